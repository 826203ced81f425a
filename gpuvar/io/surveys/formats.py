"""The surveys' formats. The first whose `needs` and `file_name` fit a table reads it."""

import re
from dataclasses import replace

import numpy as np

from gpuvar.io.cleaning.rows import PLACEHOLDER, Scale
from gpuvar.io.containers.text import SECTION
from gpuvar.io.surveys.declaration import (
    MJD,
    Drop,
    Format,
    Keyword,
    Series,
    flagged,
    limit_where,
    marked,
    outside,
)

GAIA_EPOCH = 2455197.5


def asassn_band(name: str) -> str:
    """A filter, or the filter of a camera: `ba` to `bh` are V; `bi` to `bt` and `bA` on are g."""
    if re.fullmatch("b[a-zA-Z]", name):
        return "V" if "a" <= name[1] <= "h" else "g"
    return name


def asassn_name(name: str) -> str:
    """The g and V dumps spell a star's name with and without an underscore."""
    return re.sub(r"^ASASSN-V[_ ]?J", "ASASSN-V J", name)


def asassn_series(time: str, mag: str, error: str, band: str = "", band_name: str = "") -> Series:
    drop = (
        marked("quality", "(?!G$)"),
        limit_where(error, lambda v: v >= 99),
        outside(error, 0, 99),
    )
    return Series(time=time, mag=mag, mag_err=error, band=band, band_name=band_name, drop=drop)


def ztf_band(name: str) -> str:
    return {"1": "g", "2": "r", "3": "i"}.get(name, name.lower().removeprefix("z"))


def ztf_series(time: str) -> Series:
    drop = (flagged("catflags"), outside("magerr", 0))
    return Series(
        time=time, mag="mag", mag_err="magerr", band="filtercode|filterid|band", drop=drop
    )


def gaia_series(band: str, time: str, prefix: str) -> Series:
    return Series(
        time=time,
        mag=f"{prefix}_mag",
        flux=f"{prefix}_flux",
        flux_err=f"{prefix}_flux_error",
        band_name=band,
        drop=(flagged(f"variability_flag_{band.lower()}_reject"),),
    )


def neowise_series(n: int) -> Series:
    drop = (
        outside("qual_frame", 0),
        limit_where(f"w{n}sigmpro", np.isnan),
        marked("cc_flags", "." * (n - 1) + "[^0]"),
    )
    return Series(time="mjd", mag=f"w{n}mpro", mag_err=f"w{n}sigmpro", band_name=f"W{n}", drop=drop)


def space_photometry(name: str, quality: str, bad_bits: int) -> Format:
    """`bad_bits` are those of lightkurve's default mask. The other flags mark usable cadences."""
    flux = Series(
        time="time",
        flux="flux|pdcsap_flux",
        flux_err="flux_err|pdcsap_flux_err",
        band_name=name,
        drop=(flagged(quality, bad_bits),),
    )
    return Format(
        name=name,
        needs=f"time pdcsap_flux {quality}",
        series=(flux,),
        source_id=Keyword("OBJECT"),
        time_offset=Keyword("BJDREFI"),
        time_scale=Scale.BJD,
        ra=Keyword("RA_OBJ"),
        dec=Keyword("DEC_OBJ"),
    )


SKY_PATROL_2 = Format(
    name="ASAS-SN Sky Patrol 2",
    needs="jd flux mag mag_err limit fwhm cam|camera",
    series=(asassn_series("jd", "mag", "mag_err", "phot_filter|filter|band|cam|camera"),),
    source_id="asas_sn_id",
    time_scale=Scale.JD,
    spell_band=asassn_band,
    camera="cam|camera",
    ra="ra_deg",
    dec="dec_deg",
)
ZTF_IRSA = Format(
    name="ZTF from IRSA",
    needs="hjd mag magerr catflags",
    series=(ztf_series("hjd"),),
    source_id="oid",
    time_scale=Scale.HJD,
    spell_band=ztf_band,
    camera="field",
    ra="ra",
    dec="dec",
)
ATLAS_CUTS = (
    outside("duJy", 0, 10000),
    flagged("err"),
    *(outside(column, 100, 10460) for column in ("x", "y")),
    *(outside(column, 1.6, 5) for column in ("maj", "min")),
    outside("apfit", -1, -0.1),
    *(outside(column, 17) for column in ("mag5sig", "Sky")),
)

FORMATS = (
    Format(
        name="ASAS-SN database, Sky Patrol 1 or g-band dump",
        needs="hjd camera mag mag_err flux flux_err",
        series=(asassn_series("hjd", "mag", "mag_err", "filter|band|camera"),),
        spell_id=asassn_name,
        time_scale=Scale.HJD,
        spell_band=asassn_band,
        camera="camera",
    ),
    Format(
        name="ASAS-SN V-band dump",
        file_name="ASASSN-VJ",
        needs="1 2 3 4 5",
        series=(asassn_series("1", "2", "3", band_name="V"),),
        spell_id=asassn_name,
        time_scale=Scale.HJD,
    ),
    SKY_PATROL_2,
    replace(
        SKY_PATROL_2,
        name="ASAS-SN Sky Patrol 2, web download",
        needs="jd flux mag mag_error limit fwhm",
        series=(asassn_series("jd", "mag", "mag_error", "filter|camera"),),
        source_id=Keyword("ASAS-SN SkyPatrol ID"),
    ),
    Format(
        name="ZTF bulk release",
        needs="hmjd mag magerr catflags",
        series=(ztf_series("hmjd"),),
        source_id="objectid|ps1_objid",
        time_offset=MJD,
        time_scale=Scale.HJD,
        spell_band=ztf_band,
        camera="fieldid",
        ra="objra|ra",
        dec="objdec|dec",
    ),
    ZTF_IRSA,
    replace(
        ZTF_IRSA,
        name="ZTF without heliocentric times",
        needs="mjd mag magerr catflags",
        series=(ztf_series("mjd"),),
        time_offset=MJD,
        time_scale=Scale.JD,
    ),
    Format(
        name="Gaia epoch photometry",
        needs="g_transit_time g_transit_mag",
        series=(
            gaia_series("G", "g_transit_time", "g_transit"),
            gaia_series("BP", "bp_obs_time", "bp"),
            gaia_series("RP", "rp_obs_time", "rp"),
        ),
        source_id="source_id",
        time_offset=GAIA_EPOCH,
        time_scale=Scale.BJD,
        ra="ra",
        dec="dec",
    ),
    Format(
        name="Gaia epoch photometry, a row a band",
        needs="time mag band rejected_by_variability",
        series=(
            Series(
                time="time",
                mag="mag",
                flux="flux",
                flux_err="flux_error",
                band="band",
                drop=(flagged("rejected_by_photometry"), flagged("rejected_by_variability")),
            ),
        ),
        source_id="source_id",
        time_offset=GAIA_EPOCH,
        time_scale=Scale.BJD,
    ),
    Format(
        name="OGLE",
        file_name="OGLE",
        needs="1 2 3",
        series=(Series(time="1", mag="2", mag_err="3", drop=(outside("3", 0),)),),
        time_offset=2450000,
        time_scale=Scale.HJD,
    ),
    Format(
        name="Catalina",
        needs="mjd mag magerr blend",
        series=(
            Series(
                time="mjd",
                mag="mag",
                mag_err="magerr",
                band_name="CV",
                drop=(flagged("Blend"), outside("Magerr", 0)),
            ),
        ),
        source_id="InputID|MasterID|ID",
        time_offset=MJD,
        time_scale=Scale.JD,
        camera="ID|MasterID",
        spell_camera=lambda number: number[:1],
        ra="ra",
        dec="decl|dec",
    ),
    Format(
        name="ASAS-3",
        needs="hjd mag_0 mer_0 grade",
        # The aperture that suits the star comes first, whatever its number.
        series=(
            Series(
                time="hjd",
                mag="2",
                mag_err="7",
                band_name="V",
                drop=(Drop("2", lambda v: v > 29.99, PLACEHOLDER), marked("GRADE", "[^AB]")),
            ),
        ),
        source_id=Keyword("desig"),
        time_offset=2450000,
        time_scale=Scale.HJD,
        camera=SECTION,
        ra=Keyword("cra", factor=15),
        dec=Keyword("cdec"),
    ),
    Format(
        name="ATLAS forced photometry",
        needs="mjd uJy duJy F",
        series=(Series(time="mjd", flux="uJy", flux_err="duJy", band="F", drop=ATLAS_CUTS),),
        time_offset=MJD,
        time_scale=Scale.JD,
        camera="Obs",
        spell_camera=lambda exposure: exposure[:3],
        ra="ra",
        dec="dec",
        zero_point=23.9,
        detection_sigma=3,
    ),
    Format(
        name="Rubin forced sources",
        needs="midpointMjdTai psfFlux psfDiffFlux",
        series=(
            Series(
                time="midpointMjdTai",
                flux="psfFlux",
                flux_err="psfFluxErr",
                band="band",
                drop=(flagged("psfFlux_flag"), flagged("pixelFlags_saturatedCenter")),
            ),
        ),
        source_id="diaObjectId|objectId",
        time_offset=MJD,
        time_scale=Scale.JD,
        ra="ra|coord_ra",
        dec="dec|coord_dec",
        zero_point=31.4,
        detection_sigma=0,
    ),
    space_photometry("Kepler", "SAP_QUALITY", 1_130_799),
    space_photometry("TESS", "QUALITY", 17_087),
    Format(
        name="NEOWISE",
        needs="mjd w1mpro w1sigmpro",
        series=(neowise_series(1), neowise_series(2)),
        source_id="allwise_cntr|cntr_01",
        time_offset=MJD,
        time_scale=Scale.JD,
        ra="ra",
        dec="dec",
    ),
    Format(
        name="AAVSO",
        needs="jd magnitude band observer_code",
        series=(
            Series(
                time="jd",
                mag="magnitude",
                mag_err="uncertainty",
                band="band",
                drop=(marked("Validation Flag", "[TD]$"), marked("Band", "N/A$")),
            ),
        ),
        source_id="star_name",
        spell_id=lambda name: " ".join(name.upper().split()),
        time_scale=Scale.JD,
        camera="observer_code",
    ),
    Format(
        name="EROS-2",
        needs="date MagR ErMagR MagB ErMagB",
        series=tuple(
            Series(time="date", mag=f"Mag{band}", mag_err=f"ErMag{band}", band_name=band)
            for band in "RB"
        ),
        time_offset=2450000,
        time_scale=Scale.HJD,
    ),
    Format(
        name="Palomar Gattini-IR",
        needs="obsjd magpsf magpsferr",
        series=(
            Series(
                time="obsjd",
                mag="magpsf",
                mag_err="magpsferr",
                limit="magpsflim",
                band_name="J",
                drop=(limit_where("magpsf", np.isnan), flagged("flags", 2 | 4 | 32)),
            ),
        ),
        source_id="pts_key",
        time_scale=Scale.JD,
        ra="tmcra",
        dec="tmcdec",
        caveat="Palomar Gattini-IR gives times in steps of 0.25 d, so short periods are lost",
    ),
)
