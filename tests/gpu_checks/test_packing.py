"""Curves that are on a GPU are packed there, into what the host's reader would give."""

import sys
from types import ModuleType, SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from gpu_checks import mock_cupy
from survey.dumps import long_table

import gpuvar


def messy_rows(seed):
    """Shuffled, with missing values, useless errors, tied times and a star with no usable row."""
    random = np.random.default_rng(seed)
    table = long_table(int(random.integers(2, 12)), first=seed)
    rows = {name: table[name].to_numpy().copy() for name in table.column_names}
    rows["time"] = rows["time"].round(seed % 3 * 3) + 2459000 * (seed % 2)
    rows["band"] = random.integers(8, 11, len(table))
    rows["mag"][rows["source_id"] == rows["source_id"][-1]] = np.nan
    for name, values in (("time", [np.nan, np.inf]), ("mag_err", [0, -1, np.nan, np.inf])):
        rows[name][random.choice(len(table), len(values))] = values
    order = random.permutation(len(table)) if seed % 4 else np.arange(len(table))
    return {name: column[order] for name, column in rows.items()}


def uploaded(rows, device):
    return {name: device.to_device(column) for name, column in rows.items()}


def assert_same(packed, expected):
    assert packed.stars.equals(expected.stars) and packed.band_names == expected.band_names
    assert packed.to_table().equals(expected.to_table())


@pytest.mark.parametrize("seed", range(8))
def test_a_table_of_device_arrays_is_packed_as_on_the_host(seed, any_gpu):
    rows = messy_rows(seed)
    rows = {n: rows[n] for n in rows if n not in [(), ("band",), ("mag_err", "band")][seed % 3]}
    packed = gpuvar.read(uploaded(rows, any_gpu))
    assert packed.on_gpu
    assert_same(packed, gpuvar.read(pa.table(rows)))
    assert_same(packed.take([1, 0]), gpuvar.read(pa.table(rows)).take([1, 0]))


def test_lists_of_device_arrays_are_packed_there_too(any_gpu):
    rows = messy_rows(1)
    columns = [np.array_split(rows[name], 4) for name in ("time", "mag", "mag_err")]
    options = {"ids": list("abcd"), "bands": ["g", "r", "g", "i"]}
    on_device = [list(map(any_gpu.to_device, column)) for column in columns]
    packed = gpuvar.LightCurves.from_arrays(*on_device, **options)
    assert packed.on_gpu
    assert_same(packed, gpuvar.LightCurves.from_arrays(*columns, **options))
    columns[1][0][:2] = 99.99
    on_device[1] = list(map(any_gpu.to_device, columns[1]))
    assert_same(*(gpuvar.LightCurves.from_arrays(*given) for given in (on_device, columns)))


@pytest.mark.parametrize("change", ["sentinel", "mixed dates", "another column", "an option"])
def test_what_needs_the_reader_goes_through_it(change, mock_gpu):
    pytest.importorskip("astropy")
    rows, options = messy_rows(2), {"error_floor": 0.1} if change == "an option" else {}
    if change == "sentinel":
        rows["mag"][:3] = 99.999
    elif change == "mixed dates":
        rows["time"][::2] += 2459000
    elif change == "another column":
        rows["upper_limit"] = np.arange(len(rows["time"])) % 5 == 0
    packed = gpuvar.read(uploaded(rows, mock_gpu), **options)
    assert not packed.on_gpu
    assert_same(packed, gpuvar.read(pa.table(rows), **options))


def test_no_row_crosses_between_a_gpus_table_and_its_features(mock_gpu):
    table = gpuvar.simulate(18, 1000)[0].to_table().drop_columns("band")
    rows = uploaded({name: table[name].to_numpy() for name in table.column_names}, mock_gpu)
    gpuvar.feature_matrix(rows, device=mock_gpu)  # The model goes over.
    mock_cupy.tally.clear()
    matrix = gpuvar.feature_matrix(rows, device=mock_gpu)
    assert mock_cupy.tally["bytes to host"] + mock_cupy.tally["bytes to device"] < 18 * 200
    np.testing.assert_array_equal(
        matrix.values.get(), gpuvar.feature_matrix(table, device="cpu").values
    )


def test_every_function_takes_curves_on_a_gpu(mock_gpu, tmp_path):
    pytest.importorskip("matplotlib")
    table = gpuvar.simulate(3, 80)[0].to_table().drop_columns("band")
    rows = {name: table[name].to_numpy() for name in table.column_names}
    both = gpuvar.read(uploaded(rows, mock_gpu)), gpuvar.read(table)
    for function in (
        lambda c: gpuvar.classify(c, device="cpu")["best_period"],
        lambda c: gpuvar.find_periods(c, "gls")["best_period"],
        lambda c: gpuvar.periodogram(c, gpuvar.frequency_grid(c, min_period=5)),
        lambda c: gpuvar.false_alarm_level(c, 0.01, 10),
        lambda c: gpuvar.prewhiten(c, [1, 2, 3]).mag,
        lambda c: gpuvar.fourier_fits(c, [1, 2, 3]).cosine,
        lambda c: gpuvar.simulate(2, like=c)[0].mag,
        lambda c: gpuvar.read([c, c.take([0])]).time,
        lambda c: gpuvar.plot(c.take([0])).axes[0].get_xlim(),
    ):
        np.testing.assert_array_equal(*map(function, both))


class Series:
    """What gpuvar uses of cuDF 26.10's."""

    def __init__(self, series):
        self.series, self.shape, self.dtype = series, series.shape, series.dtype
        self.null_count = int(series.isna().sum())

    def __len__(self):
        return len(self.series)

    def to_cupy(self, na_value):
        return mock_cupy.DeviceArray(self.series.to_numpy(na_value=na_value))

    def factorize(self):
        codes, values = self.series.factorize(sort=True)
        return mock_cupy.DeviceArray(codes), SimpleNamespace(to_arrow=lambda: pa.array(values))


class DataFrame:
    def __init__(self, frame):
        self.frame = frame

    def __iter__(self):
        return iter(self.frame)

    def __getitem__(self, name):
        return Series(self.frame[name])

    def to_arrow(self):
        return pa.Table.from_pandas(self.frame)


def named_stars(kind):
    frame = pd.DataFrame(messy_rows(5))
    frame["band"] = frame["band"].map({8: "r", 9: "g ", 10: "g"})
    return frame.astype({"source_id": str}).astype({"source_id": kind, "band": kind})


@pytest.mark.parametrize("kind", [str, "category"])
def test_a_frame_with_names_is_packed_on_the_gpu(kind, mock_gpu, monkeypatch):
    monkeypatch.setitem(sys.modules, "cudf", ModuleType("cudf"))
    sys.modules["cudf"].DataFrame = DataFrame
    frame = named_stars(kind)
    packed = gpuvar.read(DataFrame(frame))
    assert packed.on_gpu
    assert_same(packed, gpuvar.read(frame))
    frame.loc[3, "source_id"] = None
    assert_same(gpuvar.read(DataFrame(frame)), gpuvar.read(frame))


@pytest.mark.gpu
def test_real_cudf_frames_go_in_and_come_out(gpu):
    cudf = pytest.importorskip("cudf")
    frame = named_stars(str)
    packed = gpuvar.read(cudf.from_pandas(frame))
    assert (
        packed.on_gpu and packed.to_table().to_pylist() == gpuvar.read(frame).to_table().to_pylist()
    )
    matrix = gpuvar.feature_matrix(packed, device=gpu)
    pd.testing.assert_frame_equal(
        matrix.to_cudf().to_pandas(), matrix.to_pandas(), check_index_type=False
    )
