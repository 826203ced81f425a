"""No command loses light curves, or leaves half a file in place of a whole one."""

import errno
import io
from pathlib import Path

import pytest
from survey.dumps import run

import gpuvar

SUFFIXES = ["csv", "parquet", "ecsv", "fits", "vot"]


@pytest.fixture(autouse=True)
def made(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("-n 9 --points 60 -o made.parquet", "simulate").status == 0
    return gpuvar.read("made.parquet").to_table().to_pandas()


def assert_kept(path, arguments, command):
    before = Path(path).read_bytes()
    outcome = run(f"{arguments} -o {path}", command)
    assert outcome.status == 1 and "holds light curves" in outcome.said
    assert Path(path).read_bytes() == before


@pytest.mark.parametrize("command", ["classify", "periods", "features", "convert", "simulate"])
@pytest.mark.parametrize("path", ["mine.csv", "mine.parquet", "two_times.csv"])
def test_a_users_light_curves_are_never_replaced(made, command, path):
    made.to_csv("mine.csv", index=False)
    made.to_parquet("mine.parquet")
    made.rename(columns={"time": "mjd"}).assign(MJD=1).to_csv("two_times.csv")
    assert_kept(path, "-n 9" if command == "simulate" else "made.parquet", command)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_only_the_command_that_wrote_light_curves_replaces_them(suffix):
    for _ in range(2):
        assert run(f"made.parquet -o all.{suffix}", "convert").status == 0
        assert run(f"-n 9 --points 60 -o again.{suffix}", "simulate").status == 0
    assert_kept(f"all.{suffix}", "made.parquet", "classify")
    assert_kept(f"all.{suffix}", "-n 9", "simulate")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_result_with_an_epoch_and_magnitudes_is_replaced(suffix):
    Path("stars.csv").write_text("source_id,ra,dec,phot_g_mean_mag,bp_rp\n0,10,20,13.5,0.8\n")
    Path(f"out.{suffix}").write_bytes(b"\0 not a table")
    for _ in range(2):
        assert run(f"made.parquet --stars stars.csv -o out.{suffix}", "classify").status == 0


@pytest.mark.parametrize("path", ["star.png", "star.svg", "star.pdf", "page.html"])
def test_a_full_disk_leaves_the_old_figure_or_page(path, monkeypatch):
    class Full(io.FileIO):
        def write(self, data):
            super().write(data[:10])
            raise OSError(errno.ENOSPC, "No space left on device")

    assert run("made.parquet -o result.parquet", "classify").status == 0
    opening = Path.open
    Path(path).write_text("old")
    monkeypatch.setattr(
        Path,
        "open",
        lambda p, mode="r", *a, **k: Full(p, "w") if mode == "wb" else opening(p, mode, *a, **k),
    )
    given = ("result.parquet", "report") if path.endswith("html") else ("--id 0", "plot")
    with pytest.raises(OSError, match="No space"):
        run(f"{given[0]} made.parquet -o {path}", given[1])
    assert Path(path).read_text() == "old"
    assert not list(Path().glob(".gpuvar-*"))
