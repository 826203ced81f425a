import astropy.units as u
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from astropy import units
from astropy.coordinates import SkyCoord
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

import gpuvar
from gpuvar.matching import StarTables, sky, with_stars
from gpuvar.matching.catalogue import read_catalogues
from gpuvar.matching.distances import PRIOR_SCALE, parallax_distance


def joined(tables, deredden=False, **stars):
    stars.setdefault("source_id", [f"star {i}" for i in range(len(stars.get("ra", [0])))])
    return StarTables.open(tables, deredden).join(pa.table(stars)).to_pydict()


@pytest.fixture
def samples(survey_data):
    return survey_data.parent / "formats" / "crossmatch"


def test_cds_answer_gives_the_nearest_row_without_its_upper_limit(samples):
    path = samples / "query_res.csv"
    for found in (
        joined(path, ra=[267.22029, 274.83971], dec=[-20.35869, -25.42714]),
        joined(path, source_id=[1, 2]),
    ):
        assert found["j_mag"] == [9.931, 9.368]
        assert found["k_mag"] == [None, 7.919]


def test_gaia_archive_row(samples):
    path = samples / "1714556098855O-result.csv"
    row = pd.read_csv(path).to_dict("records")[0]
    found = joined(path, source_id=[f"EDR3_{row['source_id']}", str(row["source_id"] + 1)])
    for ours, theirs in {"g_mag": "phot_g_mean_mag", "bp_rp": "bp_rp", "ra": "ra"}.items():
        assert found[ours] == [pytest.approx(row[theirs]), None]
    assert found["parallax_err"][0] == pytest.approx(row["parallax_error"])


@pytest.mark.filterwarnings("ignore")
def test_gaia_joins_to_2mass_and_wise(samples):
    paths = [samples / f"sample_common_x_{name}-result.vot" for name in ("2mass", "wise")]
    wise = Table.read(paths[1])
    found = joined(paths, source_id=np.array(wise["source_id"]))
    assert found["j_mag"].count(None) >= 9
    assert found["w1_mag"].count(None) == wise["e_W1mag"].mask.sum() >= 59
    assert found["w4_mag"].count(None) == 59 + 142


def test_irsa_upload(samples):
    path = samples / "table_irsa_catalog_search_results.tbl"
    found = joined(path, ra=[40.6696, 195.353611], dec=[-0.013286, 29.31092])
    assert found["w1_mag"] == [4.541, 10.585]
    assert found["k_mag"] == [7.271, 11.724]


def test_nearest_position_agrees_with_astropy_at_the_pole_and_the_seam():
    random = np.random.default_rng(0)
    centres = SkyCoord(np.repeat([0, 0, 200], 200), np.repeat([0, 90, -45], 200), unit="deg")
    ours, theirs = (
        centres.directional_offset_by(
            random.uniform(0, 360, 600) * units.deg, random.uniform(0, 200, 600) * units.arcsec
        )
        for _ in range(2)
    )
    mags = random.uniform(8, 15, 600)
    table = {"ra": theirs.ra.deg, "dec": theirs.dec.deg, "Gmag": mags, "Jmag": mags}
    found = joined(table, ra=ours.ra.deg, dec=ours.dec.deg)
    nearest, apart, _ = ours.match_to_catalog_sky(theirs)
    for name, radius in (("g_mag", 5), ("j_mag", 10)):
        expected = np.where(apart.arcsec <= radius, mags[nearest], np.nan)
        assert 50 < np.isfinite(expected).sum() < 550
        np.testing.assert_array_equal(np.array(found[name], float), expected)


def test_a_position_from_any_table_finds_the_star_in_the_others():
    positions = {"source_id": ["a"], "ra": ["01:00:00"], "dec": ["-00 30 00"]}
    gaia = {"source_id": [2**62], "ra": [15.0], "dec": [-0.5], "bp_rp": [1.5]}
    assert joined([gaia, positions], source_id=["a", "b"])["bp_rp"] == [1.5, None]


def test_an_id_far_from_the_star_is_a_coincidence():
    table = {"id": [1, 2], "ra": [10.0, 20.0], "dec": [0.0, 0.0], "j_k": [0.1, 0.2]}
    assert joined(table, source_id=[1], ra=[20.0], dec=[0.0])["j_k"] == [0.2]


def test_units_sentinels_and_sloan_magnitudes():
    table = Table(
        {"source_id": [1], "distance": [2.0] * units.kpc, "Jmag": [99.99], "gmag": [12.0]}
    )
    found = joined(table, source_id=["1"])
    assert (found["distance"], found["j_mag"], found["g_mag"]) == ([2000], [None], [None])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"source_id": [1], "colour": [1.0]}, "needs source_id"),
        ({"j_mag": [1.0]}, "needs source_id"),
        ({"source_id": [4.1e18], "j_mag": [1.0]}, "rounded"),
        ({"source_id": [1], "j_mag": ["bright"]}, "must hold numbers"),
        ({"source_id": ["x" * 300], "j_mag": [1.0]}, "limit is 256"),
        ({"ra": ["north"], "dec": [1.0]}, "sexagesimal"),
        ("no-such-file.csv", "no-such-file"),
    ],
)
def test_refusals(table, message):
    with pytest.raises(gpuvar.GpuvarError, match=message):
        StarTables.open(table)


def test_a_table_without_rows_matches_nothing(tmp_path):
    (path := tmp_path / "empty.csv").write_text("source_id,ra,dec,Jmag\n")
    assert joined(path, ra=[1.0], dec=[1.0])["j_mag"] == [None]


@given(st.floats(-3, 300), st.floats(0.005, 2))
def test_parallax_distance_is_the_nearest_mode_of_the_posterior(parallax, error):
    r = np.geomspace(1, 1e6, 200_000)
    log_posterior = 2 * np.log(r) - r / PRIOR_SCALE - (parallax - 1000 / r) ** 2 / (2 * error**2)
    mode = r[np.argmax(np.diff(log_posterior) < 0)]
    assert parallax_distance(*np.array([[parallax], [error]]))[0] == pytest.approx(mode, 1e-3)


def test_distances_and_wesenheit_magnitudes():
    nan = np.nan
    table = {
        "source_id": [0, 1, 2, 3, 4],
        "ra": [0, 0, 80, 80, 0],
        "dec": [0, 0, -69, -69, 0],
        "r_est": [1000, nan, 9000, nan, nan],
        "parallax": [5, 10, -0.02, 2, nan],
        "pmra": [0, 0, 1.9, 1.9, nan],
        "pmdec": [0, 0, 0.3, 0.3, nan],
        "cloud": ["", "", "", "", "smc"],
        **{name: [mag] * 5 for name, mag in {"BPmag": 13, "RPmag": 12, "J": 11, "Ks": 10}.items()},
    }
    found = joined(table, source_id=table["source_id"])
    assert found["distance"] == pytest.approx([1000, 100, 49_970, 500, 62_100], 1e-3)
    assert found["cloud"] == [None, None, "LMC", None, "SMC"]
    assert (found["w_rp"][0], found["w_jk"][0]) == pytest.approx((0.7, -0.686))


def test_ogle_names_its_magellanic_stars():
    ids = ["OGLE-LMC-CEP-0001", "OGLE-BLG-CEP-001"]
    assert joined({"source_id": ids, "J": [13, 13]}, source_id=ids)["distance"] == [49_970, None]


def test_dereddening_changes_colours_and_not_wesenheit_magnitudes():
    row = {"distance": 10, "j_mag": 11, "h_mag": 10.5, "k_mag": 10, "bp_rp": 2, "w1_w2": 0.1}
    table = {name: [value] * 2 for name, value in row.items()}
    table |= {"source_id": [0, 1], "a_g_val": [0.85926, np.nan], "E(BP-RP)": [0.4, np.nan]}
    plain, corrected = (joined(table, on, source_id=[0, 1]) for on in (False, True))
    assert corrected["j_k"] == pytest.approx([1 - 0.29434 + 0.11838, 1])
    assert corrected["j_h"][0] == pytest.approx(0.5 - 0.29434 + 0.18128)
    assert corrected["w1_w2"][0] == pytest.approx(0.1 - 0.07134 + 0.05511)
    assert corrected["bp_rp"] == pytest.approx([1.6, 2])
    assert corrected["w_jk"] == plain["w_jk"]


def test_classify_carries_the_colours(device):
    time = np.linspace(0, 30, 50) ** 1.1
    curves = gpuvar.LightCurves.from_arrays([time, time[:2]], [np.sin(time), time[:2]])
    stars = pd.DataFrame({"source_id": [1, 0], "j_h": [0.5, 0.25], "h_k": [0.25, 0.25]})
    assert gpuvar.classify(curves, stars, device=device)["j_k"].to_pylist() == [0.5, 0.75]
    assert with_stars(print, None) is with_stars(print, []) is print


def test_gattinis_source_table():
    table = pa.table({"pts_key": [7], "tmcra": [10.0], "tmcdec": [20.0], "tmcjmag": [9.0]})
    found = joined(table, source_id=[7])
    assert (found["ra"], found["dec"], found["j_mag"]) == ([10], [20], [9])


@pytest.mark.parametrize("centre", [(0, 0), (359.9995, -45), (10, 89.999), (200, -90), (-3, 20)])
@pytest.mark.parametrize("max_pairs", [50, 10**6])
def test_nearest_rows_are_astropys_at_the_poles_and_across_zero(monkeypatch, centre, max_pairs):
    monkeypatch.setattr(sky, "MAX_PAIRS", max_pairs)
    random, middle = np.random.default_rng(5), SkyCoord(*centre, unit="deg")
    stars, table = (
        middle.directional_offset_by(
            random.uniform(0, 360, n) * u.deg, random.uniform(0, 90, n) * u.arcsec
        )
        for n in (400, 150)
    )
    (catalogue,) = read_catalogues({"ra": table.ra.wrap_at("180d").deg, "dec": table.dec.deg})
    row, apart, _ = stars.match_to_catalog_sky(table)
    found = catalogue.rows_by_position(stars.ra.deg, stars.dec.deg)
    np.testing.assert_array_equal(found, np.where(apart.arcsec < 10, row, -1))
    assert 0 < (found < 0).sum() < len(found)


def test_text_finds_integer_ids_only_where_it_spells_them():
    (catalogue,) = read_catalogues({"id": [7, -3, 2**63 - 1], "parallax": [1.0, 2.0, 3.0]})
    ids = ["007", "Gaia DR3 7", "-3", str(2**63 - 1), str(2**63), "x", None]
    assert catalogue.rows_by_id(pa.chunked_array([ids])).tolist() == [-1, 0, 1, 2, -1, -1, -1]
