"""The names that people give their columns, in `plain` spelling."""

import re
from functools import lru_cache
from itertools import chain

from gpuvar.io.containers.raw_table import plain

_ERROR = "(e|err|error|errors|errs|er|unc|uncertainty|sig|sigma|std)"
_MAG = "(mag|mags|magnitude|magnitudes)"

# For each role, patterns from the most to the least telling. Two columns that fit the first
# pattern that fits any are ambiguous.
PATTERNS = {
    "source_id": (
        "sourceid",
        "(dia)?objectid|objid|oid|starid|targetid|lcid",
        "(star|object|obj|source|target)(name)?",
        "id|ticid|tic|kic|kepid|asassnid",
        "name|designation|identifier",
    ),
    "time": (
        r"(obs|time)?([hb]?m?jd|m[hb]jd|rjd|b[tk]jd)(obs|utc|tdb|tt|tai|mid|s)?(24\d{5,6})?"
        "|(obs)?times?(d|days?|s|sec|seconds|h|hours|min)?|t|days?|(modified)?juliand(ate|ay)",
        "(obs|ut|utc)?date(time|obs|utc)?|timestamp|utc?|isot?|epoch",
    ),
    "mag": (_MAG, "(psf|cal|app|diff|delta|rel)mag|mag(psf|auto|cal|aper)", "m"),
    "mag_err": (
        f"{_MAG}{_ERROR}|({_ERROR}|d){_MAG}",
        f"(psf|cal|app|diff|delta|rel)mag{_ERROR}|mag(psf|cal)?{_ERROR}(psf|auto|aper)?|sigmapsf",
        f"m{_ERROR}|dm|(?!e$){_ERROR}",
    ),
    "flux": (
        "flux(es)?([munµ]?jy)?",
        "(psf|rel|relative|norm|normali[sz]ed)flux|counts|rate",
        "sapflux",
    ),
    "flux_err": (
        f"flux{_ERROR}([munµ]?jy)?|({_ERROR}|d)flux",
        f"((psf|sap|rel|relative|norm|normali[sz]ed)flux|counts|rate){_ERROR}",
        f"(?!e$){_ERROR}",
    ),
    "diff_flux": ("(psf|forc)?diff(erence|im)?flux|fluxdiff",),
    "diff_flux_err": (f"((psf|forc)?diff(erence|im)?flux|fluxdiff){_ERROR}",),
    "band": (
        "bands?",
        "(phot)?filters?(code|name)?|passband|bandpass|filt|flt",
        "filterid|fid",
        "(obs|phot|photometric)?((pass|wave)?bands?|bandpass|filt(er)?)(name|code|label|id|used)?",
    ),
    "camera": ("camera|cam",),
    "ra": ("ra", "(obj|coord)?ra(deg|j2000|icrs)?"),
    "dec": ("dec", "(obj|coord)?de(c|cl)?(deg|j2000|icrs)?"),
    "is_limit": ("(is)?upperlimit|islimit|isul|uplim",),
}
# A table with a column for each band: mag_g and mag_err_g, or Vmag and e_Vmag.
BAND_MAG = re.compile(r"mag[_ ]?(?!er$)([a-z]{1,2})|(?![ed]_?mag)([a-z]{1,2})[_ ]?mag", re.I)
BAND_ERROR = f"mag{_ERROR}{{0}}|(mag{{0}}|{{0}}mag|{{0}}){_ERROR}|{_ERROR}(mag{{0}}|{{0}}mag|{{0}})"
ERROR_OF = f"{{0}}{_ERROR}|({_ERROR}|d){{0}}"
# A calendar date and the time of day, in two columns. Only UT may be in decimal hours.
DATE = "(obs|utc?)?date(obs|utc?)?"
UT = "utc?(time|obs|start|mid|h|hours)?"
CLOCK = f"{UT}|(obs|start)?time(obs|utc?|ofday)?|hms"
MAY_BE_YEARS = re.compile(r".*(date|year|yr|epoch).*")
MAY_BE_ID = re.compile(r".*(star|source|object|target|gaia|cat).*|.*name")
MAY_BE_BAND = re.compile(r".*(band|filter).*|colou?r|channel")
BAND_VALUE = re.compile(
    r"((?i:ztf|sdss|lsst|ps1?)[ _.-]?|z)?[ugriz]['p]?|[VRI]c?|[BR]P|Ks|W[1-4]|C[VR]|T[BGR]",
)
"""Cells that surely name a band. Those of `MAY_BE_BAND_VALUE` are as often grades or answers."""
MAY_BE_BAND_VALUE = re.compile("[UBGYJHKCybvco]|[Cc]lear")
MAY_BE_FLAG = re.compile(r".*(flags?|quality)")

_KNOWN = re.compile("|".join([*chain(*PATTERNS.values()), r".{0,7}(mag|flux).{0,7}"]))
_LEADING = re.compile("|".join([*PATTERNS["time"], *PATTERNS["source_id"]]))


@lru_cache(4096)
def is_known(name: str) -> bool:
    return bool(_KNOWN.fullmatch(plain(name)))


def is_header(names: list[str]) -> bool:
    """Whether these are surely the names of columns, not the words of a title or comment."""
    return sum(map(is_known, names)) > 1 and any(_LEADING.fullmatch(plain(n)) for n in names)
