"""`classify` and `features` with the lpv model, and the commands that review and check its result.

No package runs this search, so the peer is the paper's features from the quickest libraries.
"""

import inspect
from functools import cache, partial

import numpy as np
import pyarrow as pa

import gpuvar
from gpuvar.io.writing.results import write
from speed.loads import Load, scratch
from speed.timing import Bench

DAYS = 1400
RESULT_STARS = (1_000, 100_000)


class Giants(Load):
    """Waves of 300 to 600 days. They pass the prefilter, and so pay for every feature."""

    @property
    def curves(self) -> gpuvar.LightCurves:
        return _giants(self)


@cache
def _giants(load: Giants) -> gpuvar.LightCurves:
    plain, random = Load(**vars(load)).curves, np.random.default_rng(1)
    star, err = plain.star_of_row(), plain.mag_err
    angle = 2 * np.pi * plain.time / random.uniform(300, 600, load.stars)[star]
    mag = random.normal(10 - 0.4 * plain.band + 0.4 * np.sin(angle + 0.3 * np.sin(angle)), err)
    ids = plain.source_id.combine_chunks()
    return plain.from_rows(ids, star, plain.time, mag, err, plain.band, plain.band_names)


ONE, THOUSAND = Giants(1, 300, days=DAYS), Giants(1_000, 300, days=DAYS)
SIZES = ((1_000, 80), (100_000, 30), (100, 3_000), (1, 100_000), (1_000, None), (1_000, 300, 3))
LOADS = (ONE, THOUSAND, *(Giants(*size, days=DAYS) for size in SIZES))


def paper_features():
    """A function of one curve. It stands alone, so that a script can hold its source."""
    import celerite2
    import light_curve as lc
    import numpy as np

    statistics = lc.Extractor(lc.Eta(), lc.StetsonK(), lc.InterPercentileRange(0.1))
    frequency = np.linspace(0, 0.1, 513)
    periodogram = lc.Periodogram(freqs=2 * np.pi * frequency, fast=True)

    def chi2(time, values, err, frequency):
        angle = 2 * np.pi * frequency * time
        terms = np.array([np.ones(len(time)), np.cos(angle), np.sin(angle)]) / err
        fitted = np.linalg.solve(terms @ terms.T, terms @ (values / err)) @ terms
        return np.sum((values / err - fitted) ** 2)

    def features(time, mag, err):
        found = statistics(time, mag, err, sorted=True, check=False)
        period = 1 / frequency[4 + periodogram.power(time, mag)[4:].argmax()]
        mag, term = mag - mag.mean(), celerite2.terms.Matern32Term(sigma=mag.std(), rho=period)
        process = celerite2.GaussianProcess(term, time, yerr=err, check_sorted=False)
        smooth = process.predict(mag, np.linspace(time[0], time[-1], 500))
        flux, slope = 10 ** (-0.4 * smooth), np.diff(smooth)
        peak = (4 + np.abs(np.fft.rfft(flux - flux.mean(), 2048)[4:]).argmax()) / 4 / np.ptp(time)
        flux = 10 ** (-0.4 * mag)
        fits = chi2(time, mag, err, peak), chi2(time, flux, 0.921 * flux * err, peak)
        return period, *found, np.ptp(smooth), slope.min(), slope.max(), *fits

    return features


FEATURES_SCRIPT = f"""{inspect.getsource(paper_features)}
import sys, numpy as np, pyarrow as pa, pyarrow.parquet as pq
table, features = pq.ParquetFile(sys.argv[1]).read(), paper_features()
starts = np.flatnonzero(np.diff(table["source_id"].to_numpy())) + 1
stars = zip(*(np.split(table[name].to_numpy(), starts) for name in ("time", "mag", "mag_err")))
columns = np.array([features(*star) for star in stars]).T
pq.write_table(pa.table(dict(zip("abcdefghi", columns))), sys.argv[2])
"""
MATCH = """
import sys, numpy as np, pandas as pd
from scipy.spatial import KDTree
def vectors(table):
    ra, dec = np.radians([table.ra, table.dec])
    return np.c_[np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)]
stars, labels = map(pd.read_parquet, sys.argv[1:3])
apart, rows = KDTree(vectors(labels)).query(vectors(stars), distance_upper_bound=2.4e-5)
"""
REVIEW_SCRIPT = f"""{MATCH}
stars = stars[~stars.source_id.isin(labels.source_id) & np.isinf(apart)]
doubt = (stars.prob_lpv - 0.5).abs()
sure = stars[doubt > 0.4].sample(frac=1).groupby("lpv_class").head(50)
pd.concat([stars.loc[doubt.nsmallest(200).index], sure]).to_csv(sys.stdout)
"""
RELABEL_SCRIPT = f"""{MATCH}
stars["group"] = stars.verdict.where(stars.verdict != "ok", stars.lpv_class)
labels = pd.concat([labels.drop(index=rows[np.isfinite(apart)]), stars[["source_id", "group"]]])
labels.drop_duplicates("source_id", keep="last").to_csv(sys.stdout)
"""
CHECK_SCRIPT = f"""{MATCH}
miras = stars[(stars.prob_lpv > 0.5) & (stars.amplitude > 0.4)]
print(np.polyfit(np.log10(miras.best_period), np.log10(miras.amplitude), 1, cov=True))
found = np.isfinite(apart) & (stars.prob_lpv > 0.5)
stars, labels = stars[found], labels.iloc[rows[found]]
print(labels.group.value_counts(), np.mean(abs(stars.best_period / labels.period.values - 1) < 0.1))
"""


@cache
def _tables(stars: int) -> dict[str, str]:
    """The files of a made result, of labels for a third of it, and of a review."""
    random = np.random.default_rng(2)
    result = gpuvar.classify(THOUSAND.curves, model="lpv").take(np.arange(stars) % THOUSAND.stars)
    own = {
        "source_id": np.arange(stars),
        "ra": random.uniform(0, 360, stars),
        "dec": random.uniform(-30, 80, stars),
        "prob_lpv": random.beta(0.3, 0.3, stars),
    }
    others = {name: result[name] for name in result.column_names if name not in own}
    result = pa.table(own | others)
    labels = result.select(["source_id", "ra", "dec", "lpv_class", "best_period"])[::3]
    tables = {
        "result": result,
        "labels": labels.rename_columns({"lpv_class": "group", "best_period": "period"}),
        "review": result[:400].append_column("verdict", [["ok", "VAR"] * 200]),
    }
    paths = {name: str(scratch() / f"lpv-{name}-{stars}.parquet") for name in tables}
    for name, table in tables.items():
        write([table], paths[name])
    return paths


def _file(stars: int, name: str) -> str:
    return _tables(stars)[name]


def rows(bench: Bench) -> None:
    peer, features, out = (
        "celerite2 and light-curve",
        cache(paper_features),
        scratch() / "o.parquet",
    )
    for job, loads in ((gpuvar.classify, LOADS), (gpuvar.extract_features, (ONE, THOUSAND))):
        for load in loads:
            ours = bench.whole(
                lambda job=job, load=load: job(load.curves, model="lpv", device=bench.device)
            )
            theirs = bench.per_star(load, lambda star: features()(*star[:3]))
            bench.row(f'`{job.__name__}(model="lpv")`', load, ours, {peer: theirs})
    for command, load in (("classify", ONE), ("classify", THOUSAND), ("features", THOUSAND)):
        ours = bench.command(command, load.file, "--model", "lpv", "-o", out)
        theirs = bench.script(FEATURES_SCRIPT, load.file, out)
        bench.row(f"`gpuvar {command} --model lpv`", load, ours, {peer: theirs})

    for stars in RESULT_STARS:
        result, labels, review = (partial(_file, stars, n) for n in ("result", "labels", "review"))
        for command, given, option, script in (
            ("lpv-review", result, "--labels", REVIEW_SCRIPT),
            ("lpv-relabel", review, "--labels", RELABEL_SCRIPT),
            ("lpv-check", result, "--catalogue", CHECK_SCRIPT),
        ):
            ours = bench.command(command, given, option, labels)
            theirs = {"pandas and SciPy": bench.script(script, given, labels)}
            bench.row(f"`gpuvar {command}`", f"{stars:,} stars", ours, theirs)
