"""The checks of a catalogue of long-period variables (sections 4.1 and 4.2)."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from gpuvar.curves.arrow import distinct
from gpuvar.errors import GpuvarError
from gpuvar.evaluation.labels import LONG_TOLERANCE, number_column, rows_of, text_column
from gpuvar.evaluation.lpv.tables import require_columns, require_lpv_result
from gpuvar.evaluation.scoring import ratio
from gpuvar.io.containers.raw_table import plain
from gpuvar.matching.catalogue import read_catalogues
from gpuvar.matching.quantities import INFRARED_RADIUS
from gpuvar.models.lpv.classes import MIN_PROBABILITY

MIRA_AMPLITUDE = 0.4
"""Magnitudes in J, above which an LPV is taken for a Mira (figure 13)."""
GIANT_TYPES = {
    *("LONGPERIODV*", "AGB*", "C*", "MIRA", "OH/IR*", "RGB*"),  # SIMBAD's, from section 4.2
    *("LONGPERIODV*_CANDIDATE", "C*_CANDIDATE", "MIRA_CANDIDATE"),
    *("LP*", "AB*", "MI*", "OH*", "RG*", "LP?", "C*?", "MI?"),  # their short forms
    *("M", "SR", "SRA", "SRB", "SRC", "SRS", "L", "LB", "LC", "LSP", "OSARG", "SRV"),  # VSX, OGLE
    *("LPV", "LPV_I", "LPV_II", "SR/IRR"),
}
VAGUE_TYPES = {"VARIABLE*", "STAR", "MIDIR", "NEARIR", "V*", "*", "MIR", "NIR"}
"""Section 4.2 counts these as right too, since they do not contradict an LPV."""
TYPE_COLUMNS = ("maintype", "otype", "vartype", "type", "bestclassname", "group", "class", "label")
PERIOD_COLUMNS = ("period", "per", "p", "bestperiod", "frequency", "freq")
"""Without case or punctuation, the most telling first."""


def period_amplitude_fit(result: pa.Table) -> dict[str, Any] | None:
    """log10 amplitude = alpha log10 period + beta (equation 11), or None for too few Miras."""
    period, amplitude = number_column(result, "best_period"), number_column(result, "amplitude")
    mira = _claimed(result) & (amplitude > MIRA_AMPLITUDE) & (period > 0)
    if len(np.unique(period[mira])) < 3:
        return None
    line, covariance = np.polyfit(np.log10(period[mira]), np.log10(amplitude[mira]), 1, cov=True)
    (alpha, beta), (alpha_err, beta_err) = line.tolist(), np.sqrt(covariance.diagonal()).tolist()
    return {
        "stars": int(mira.sum()),
        "bands": [band for band in distinct(text_column(result, "band")[mira])[0] if band],
        "alpha": alpha,
        "alpha_err": alpha_err,
        "beta": beta,
        "beta_err": beta_err,
    }


def check(
    result: pa.Table,
    catalogue: pa.Table | None = None,
    radius: float = 6,
    type_column: str | None = None,
    period_column: str | None = None,
) -> dict[str, Any]:
    """Each star is matched to the catalogue's nearest within `radius` arcseconds."""
    require_lpv_result(result, "best_period", "amplitude")
    claimed = _claimed(result)
    report: dict[str, Any] = {
        "stars": len(result),
        "lpvs": int(claimed.sum()),
        "period_amplitude": period_amplitude_fit(result),
    }
    if catalogue is None:
        return report
    require_columns(catalogue, "the catalogue", *filter(None, (type_column, period_column)))
    rows = _match(result, catalogue, radius)
    other, ours = rows_of(catalogue, rows[rows >= 0]), number_column(result, "best_period")
    placed = np.isfinite(number_column(result, "ra") + number_column(result, "dec"))
    unplaced = int((claimed & ~placed).sum())
    new, claimed = int((claimed & placed & (rows < 0)).sum()), claimed[rows >= 0]
    types = _types(other, type_column)
    # VSX marks doubt with a colon, and joins alternatives with | or +.
    names, codes = distinct(types)
    main = [re.split(r"[:|+]", name.upper())[0] for name in names]
    giant, typed = np.isin(main, list(GIANT_TYPES))[codes], claimed & (types != "")
    agreed = giant | np.isin(main, list(VAGUE_TYPES))[codes]
    report["match"] = {
        "radius": radius,
        "matched": int(claimed.sum()),
        "new": new,
        "unplaced": unplaced,
        "typed": int(typed.sum()),
        "purity": ratio((typed & agreed).sum(), typed.sum()),
        "known_lpvs": int(giant.sum()),
        "completeness": ratio((giant & claimed).sum(), giant.sum()),
        "types": dict(Counter(types[typed].tolist()).most_common()),
        "periods": _period_agreement(
            ours[rows >= 0][claimed], _periods(other, period_column)[claimed]
        ),
    }
    return report


def _claimed(result: pa.Table) -> np.ndarray:
    return number_column(result, "prob_lpv") > MIN_PROBABILITY


def _match(result: pa.Table, catalogue: pa.Table, radius: float) -> np.ndarray:
    """Each star's row in the catalogue, or -1."""
    if not 0 < radius <= INFRARED_RADIUS:
        raise GpuvarError(f"the radius must be above 0 and at most {INFRARED_RADIUS:g} arcseconds")
    ra, dec = number_column(result, "ra"), number_column(result, "dec")
    if not np.isfinite(ra + dec).any():
        raise GpuvarError(
            "the result has no ra and dec: give classify a table of them with --stars"
        )
    found = read_catalogues(catalogue, required=False)
    if not found or "ra" not in found[0].columns:
        raise GpuvarError("the catalogue has no positions: it needs the columns ra and dec")
    rows = found[0].rows_by_position(ra, dec)
    return np.where(found[0].separation(rows, ra, dec) <= radius, rows, -1)


def _columns(table: pa.Table, chosen: str | None, spellings: tuple[str, ...]) -> list[str]:
    known = [name for spelt in spellings for name in table.column_names if plain(name) == spelt]
    return [chosen] if chosen else known


def _types(catalogue: pa.Table, column: str | None) -> np.ndarray:
    """From the first column that has one for the star."""
    types = np.full(len(catalogue), "")
    for name in _columns(catalogue, column, TYPE_COLUMNS):
        types = np.where(types == "", text_column(catalogue, name), types)
    return types


def _periods(catalogue: pa.Table, column: str | None) -> np.ndarray:
    """Gaia's table of LPVs gives frequencies."""
    for name in _columns(catalogue, column, PERIOD_COLUMNS):
        values = number_column(catalogue, name)
        values = np.where(values > 0, values, np.nan)
        return 1 / values if plain(name).startswith("freq") else values
    return np.full(len(catalogue), np.nan)


def _period_agreement(ours: np.ndarray, theirs: np.ndarray) -> dict[str, Any]:
    quotient = (theirs / ours)[np.isfinite(theirs / ours)]
    shares = {
        name: ratio((np.abs(factor / quotient - 1) < LONG_TOLERANCE).sum(), len(quotient))
        for name, factor in (("same", 1), ("theirs_twice", 2), ("theirs_half", 0.5))
    }
    return {"stars": len(quotient), **shares}
