import astropy.units as u
import numpy as np
import pyarrow as pa
import pytest
from astropy.table import MaskedColumn
from astropy.time import Time
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuvar import GpuvarError, LightCurves

# Few distinct values, so that rows tie on every key. Two times differ by one part in 1e16.
TIMES = [-1e300, 0.0, 1.0, 2459000.5, np.nextafter(2459000.5, 3e6), 1e300, np.nan]
ROWS = st.lists(
    st.tuples(
        st.integers(0, 2),
        st.sampled_from(TIMES),
        st.integers(0, 2),
        st.sampled_from([13.0, 14.0, np.inf]),
        st.sampled_from([0.1, 0.2, 0.0, -1.0, np.nan, np.inf]),
    ),
    max_size=120,
)


@settings(max_examples=200)
@given(ROWS)
def test_rows_are_packed_as_plain_python_would(rows):
    star, time, band, mag, err = np.array(rows).reshape(-1, 5).T
    before = np.array([time, mag, err])
    names = ["r", "g", "V"]
    curves = LightCurves.from_rows(
        pa.array([7, 8, 9, 10]), star.astype(int), time, mag, err, band.astype(int), names
    )
    expected = sorted(
        (s + 7, t, names[b], m, e if 0 < e < np.inf else np.inf)
        for s, t, b, m, e in rows
        if np.isfinite(t) and np.isfinite(m)
    )
    packed = [
        (r["source_id"], r["time"], r["band"], r["mag"], r["mag_err"] or np.inf)
        for r in curves.to_table().to_pylist()
    ]
    assert packed == expected
    totals = curves.n_points + curves.stars["n_dropped"].to_numpy()
    assert totals.tolist() == [sum(row[0] == s for row in rows) for s in range(4)]
    np.testing.assert_array_equal([time, mag, err], before)


def test_arrays_may_have_units_masks_ids_and_bands():
    curves = LightCurves.from_arrays(
        [[48, 24, 72] * u.h, Time([59000.0, 59001.0], format="mjd")],
        [np.ma.array([1.0, 2.0, 3.0], mask=[0, 0, 1]), [14.0, 15.0] * u.ABmag],
        [[10, 20, 30] * u.mmag, MaskedColumn([0.1, 0.2], mask=[0, 1], unit="mag")],
        ids=["a", "007"],
        bands=["V", ["r", "g"]],
    )
    assert curves.to_table().to_pydict() == {
        "source_id": ["a", "a", "007", "007"],
        "time": [1, 2, 2459000.5, 2459001.5],
        "mag": [2, 1, 14, 15],
        "mag_err": [0.02, 0.01, 0.1, None],
        "band": ["V", "V", "r", "g"],
    }


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        (([1.0, 2.0], [1.0, 2.0]), {}, r"for one star, \[times\]"),
        (([[1, 2]], [[1, 2, 3]]), {}, "star 0 has 2 times and 3 mags"),
        (([[1], [2]], [[1], [2]], [[1]]), {}, "times has 2 stars and errs has 1"),
        (([[1]], [["bright"]]), {}, "mags must be a list of arrays of numbers"),
        (([[1]], [[1] * u.Jy]), {}, "mags must be"),
        (([np.array(["2020-01-01"], "datetime64[D]")], [[1]]), {}, "give days"),
        (([[1]], [[1]]), {"ids": [1, 2]}, "2 ids for 1 stars"),
        (([[1]], [[1]]), {"bands": [["g", "r"]]}, "one name or a name a point"),
    ],
)
def test_bad_arrays_are_explained(arguments, keywords, message):
    with pytest.raises(GpuvarError, match=message):
        LightCurves.from_arrays(*arguments, **keywords)


def test_no_stars_and_no_points():
    assert len(LightCurves.from_arrays([], [])) == 0
    assert len(LightCurves.concatenate([]).to_table()) == 0
    assert LightCurves.from_arrays([[], [1]], [[], [2]]).n_points.tolist() == [0, 1]


def test_concatenation_keeps_bands_and_ids_of_different_types():
    first = LightCurves.from_arrays([[1, 2]], [[5, 6]], ids=[2**62 + 1], bands=[["r", "z"]])
    second = LightCurves.from_arrays([[3]], [[7]], ids=["x"], bands=["g"])
    table = LightCurves.concatenate([first, second]).to_table()
    assert table["band"].to_pylist() == ["r", "z", "g"]
    assert table["source_id"].to_pylist() == [str(2**62 + 1)] * 2 + ["x"]


@given(st.lists(st.integers(0, 9), min_size=1, max_size=12), st.integers(1, 15), st.integers(1, 4))
def test_batches_respect_their_limits_and_lose_nothing(counts, max_points, max_stars):
    arrays = [np.arange(count) + 100.0 * star for star, count in enumerate(counts)]
    curves = LightCurves.from_arrays(arrays, arrays)
    pieces = list(curves.batches(max_points, max_stars))
    assert all(len(p) <= max_stars and (len(p.time) <= max_points or len(p) == 1) for p in pieces)
    whole = LightCurves.concatenate(pieces)
    assert whole.to_table() == curves.to_table()
    assert whole.stars == curves.stars


@given(st.lists(st.integers(0, 9), min_size=1, max_size=8), st.data())
def test_taken_stars_are_those_that_packing_them_alone_gives(counts, data):
    arrays = [np.arange(count) + 100.0 * star for star, count in enumerate(counts)]
    bands = [[["g", "long"][n % 2] for n in range(count)] if count % 3 else "V" for count in counts]
    stars = data.draw(st.lists(st.integers(0, len(counts) - 1)))
    taken = LightCurves.from_arrays(arrays, arrays, bands=bands).take(stars)
    some, their_bands = ([values[star] for star in stars] for values in (arrays, bands))
    alone = LightCurves.from_arrays(some, some, ids=np.array(stars, int), bands=their_bands)
    assert taken.to_table() == alone.to_table()
    assert taken.offsets.tolist() == alone.offsets.tolist()


def test_batches_copy_no_measurement():
    curves = LightCurves.from_arrays([[1, 2], [3], [4]], [[5, 6], [7], [8]])
    assert all(np.shares_memory(batch.mag, curves.mag) for batch in curves.batches(2, 2))
