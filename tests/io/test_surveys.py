"""Real files against independently computed figures, and documented formats against made ones."""

import csv
from pathlib import Path

import numpy as np
import pytest

from gpuvar.io import Reader, ReadOptions, read

AS_WRITTEN = {"heliocentric": False, "align_cameras": False}
EXPECTED = Path(__file__).parents[3] / "shared" / "formats" / "expected.csv"
ROWS = list(csv.DictReader(EXPECTED.read_text().splitlines())) if EXPECTED.exists() else []
UNNAMED_OFFSETS = {"user/1013184.csv": 2400000.5}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["file"])
def test_sample(samples, row):
    offset = UNNAMED_OFFSETS.get(row["file"])
    curves = read(samples / row["file"], time_offset=offset, **AS_WRITTEN)
    assert (curves.n_points > 0).sum() == int(row["sources"])
    assert len(curves.time) == int(row["points"])
    assert len(curves.band_names) == int(row["bands"])
    if row["first_time_jd"]:
        assert curves.time.min() == pytest.approx(float(row["first_time_jd"]), abs=1e-6)
    if row["median_mag"]:
        assert np.median(curves.mag) == pytest.approx(float(row["median_mag"]), abs=2e-4)
    else:
        assert curves.stars["mag_scale"].to_pylist() == ["relative"]


def test_all_samples_in_one_run_keep_their_ids_and_points(samples):
    reader = Reader([samples / row["file"] for row in ROWS])
    (curves,) = reader
    assert not reader.failures
    assert len(curves.time) == sum(int(row["points"]) for row in ROWS)
    named = {"RX BOO", "170049+0044.0", "60130040391", "12702", "1143", "KIC 10666592", "707"}
    assert named | {"3470927899858715008", "1238039401351044100"} < set(
        curves.source_id.to_pylist()
    )


def test_sky_patrol_versions_are_told_apart(samples):
    reader = Reader([samples / "asassn/light_curve*", samples / "asassn/*-light-curves.csv"])
    (curves,) = reader
    assert curves.stars["time_scale"].to_pylist() == ["HJD", "JD"]
    assert "8 minutes from heliocentric" in reader.notices[0]


def test_correction_agrees_with_ztf_own(samples, save):
    path = samples / "ztf/5146019876066016000.csv"
    ours = read(save("mjd.csv", path.read_text().replace("hjd", "unused")))
    # ZTF's mjd is the start of a 30 s exposure, and its hjd the middle.
    np.testing.assert_allclose((read(path).time - ours.time) * 86400, 15, atol=3)


def test_ztf_ids_join_by_position(samples):
    curves = read(samples / "ztf/*[0g].[ct]*", join_radius=1.5)
    assert curves.source_id.to_pylist() == [1342108400003276, 730114100000093]
    assert curves.n_points.tolist() == [125, 28]


def test_gaia_errors_come_from_the_flux(samples):
    curves = read(samples / "gaia/3470927899858715008.csv", band="G")
    assert curves.mag_err[0] == pytest.approx(1.0857 / 654.3976, rel=1e-4)


def test_rubin_difference_flux_on_request(samples):
    curves = read(samples / "rubin", columns={"flux": "psfDiffFlux"})
    assert not curves.in_magnitudes[0]
    assert curves.n_points[0] == 6


def test_asassn_dumps_make_one_star(save):
    save(
        "g_band_lcs/ASASSN-V_J000000.19+320847.2.dat",
        "HJD\tcamera\tmag\tmag_err\tflux\tflux_err\tFWHM\tIMAGE\n"
        "2458300.5\tbA\t14.5\t0.02\t5.7\t0.1\t1.5\tcoadd_1\n"
        "2458301.5\tbi\t>17.2\t99.99\t0.1\t0.1\t1.5\tcoadd_2\n",
    )
    save(
        "vardb_files/ASASSN-VJ000000.19+320847.2.dat",
        "ASASSN-V J000000.19+320847.2\nHJD MAG MAG_ERR FLUX (mJy) FLUX_ERR\n"
        "2457000.5 14.1 0.03 8.8 0.2\n2457001.5 99.99 99.99 0.0 0.2\n2457002.5 14.2 0.03 8.0 0.2\n",
    )
    curves = read(".")
    assert curves.source_id.to_pylist() == ["ASASSN-V J000000.19+320847.2"]
    assert curves.mag.tolist() == [14.1, 14.2, 14.5]
    assert curves.to_table()["band"].to_pylist() == ["V", "V", "g"]
    assert curves.stars["n_upper_limits"].to_pylist() == [2]


def test_gattini_flags_and_non_detections(save):
    rows = [
        f"77,{2458500 + n}.25,11.5,0.05,14.0,{flags}" for n, flags in enumerate([0, 1, 8, 2, 4, 33])
    ]
    header = "pts_key,obsjd,magpsf,magpsferr,magpsflim,flags"
    reader = Reader(save("pgir.csv", "\n".join([header, *rows, "77,2458600.5,,,14.0,0"])))
    (curves,) = reader
    assert curves.time.tolist() == [2458500.25, 2458501.25, 2458502.25]
    assert curves.band_names == ("J",)
    assert reader.dropped == {"flags set": 3, "upper limit": 1}
    assert "0.25 d" in reader.notices[0]


def test_ogle_bands_come_from_folders_and_full_dates_stay(save):
    save("phot/I/OGLE-BLG-1.dat", "5000.5 15.0 0.01\n5001.5 15.1 0.01\n")
    save("phot/V/OGLE-BLG-1.dat", "2455002.5 16.0 0.01\n")
    assert read("phot").to_table().select(["source_id", "time", "band"]).to_pydict() == {
        "source_id": ["OGLE-BLG-1"] * 3,
        "time": [2455000.5, 2455001.5, 2455002.5],
        "band": ["I", "I", "V"],
    }


def test_a_header_outranks_a_survey_file_name(save):
    curves = read(save("OGLE-mine.csv", "mag,time,err\n15.0,5000.5,0.01\n"))
    assert (curves.time[0], curves.mag[0]) == (5000.5, 15)


@pytest.mark.parametrize(("level", "is_difference"), [(0, True), (2000, False)])
def test_atlas_difference_jobs_are_recognised(save, level, is_difference):
    flux = level + np.round(500 * np.sin(np.arange(50.0)))
    flux[0] = 4
    rows = "".join(f"{59000 + n}.5 {value} 10 o 0\n" for n, value in enumerate(flux))
    reader = Reader(save("job.txt", "###MJD uJy duJy F err\n" + rows), ReadOptions(**AS_WRITTEN))
    (curves,) = reader
    assert curves.in_magnitudes[0] != is_difference
    np.testing.assert_allclose(
        curves.mag, -flux if is_difference else 23.9 - 2.5 * np.log10(flux[1:])
    )
    assert reader.dropped == ({} if is_difference else {"upper limit": 1})
