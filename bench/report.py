"""The size and CPU time of a report on a large made result: python bench/report.py [--quick]"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

import gpuvar
from gpuvar.plots.selection import id_text
from gpuvar.report import MAX_CURVES
from gpuvar.report.comparison import compare
from gpuvar.report.stars import by_priority

MADE, POINTS = 900, 500


def main() -> None:
    count, random = 100_000 if "--quick" in sys.argv else 1_000_000, np.random.default_rng(1)
    curves, truth = gpuvar.simulate(MADE, POINTS)
    copies, ids = np.arange(count) % MADE, pa.array(np.arange(count) + 2**60)
    result, labels = (
        table.take(copies).set_column(0, "source_id", ids)
        for table in (gpuvar.classify(curves), truth)
    )
    for name in ("ra", "dec", "bp_rp", "j_k", "abs_g", "w_rp", "w_jk"):
        result = result.append_column(name, [random.uniform(0, 90, count)])
    # Only the stars that the gallery will draw are given curves, so reading is not timed.
    drawn = by_priority(result, compare(result, labels, None), np.random.default_rng(0))
    drawn = drawn[:MAX_CURVES]
    stars = pa.table({"source_id": id_text(result).take(drawn)})
    curves = replace(curves.take(copies[drawn]), stars=stars)

    with tempfile.TemporaryDirectory() as folder:
        page, start = Path(folder, "report.html"), time.process_time()
        notes = gpuvar.write_report(result, curves, page, labels=labels, threads=1)
        seconds, size = time.process_time() - start, page.stat().st_size
    print(f"{count:,} stars with labels: {size / 1e6:.1f} MB in {seconds:.1f} s", *notes, sep="\n")


if __name__ == "__main__":
    main()
