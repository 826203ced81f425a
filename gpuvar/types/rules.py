"""From a group to a VSX type: section 3.4 and Table 6 of Jayasinghe et al. (2019).

A step may hand stars to a later one, never to an earlier. The numbers are in `rules.toml`.
"""

from functools import reduce

import numpy as np

from gpuvar.taxonomy import TYPES
from gpuvar.types.regions import POOR_MODULUS, Regions
from gpuvar.types.thresholds import Thresholds
from gpuvar.types.verdict import (
    ONE_CYCLE,
    SECOND,
    TWO_CYCLES,
    Evidence,
    Verdict,
    outside,
    pick,
    within,
)

HALVED = "period halved: a pulsator has one minimum a cycle"
UNUSUAL = "period unusual for its type"
APERIODIC_TYPES = ("L", "GCAS", "YSO", "CST", "VAR")


def refine(evidence: Evidence, thresholds: Thresholds) -> Verdict:
    rules = Rules(evidence, thresholds)
    steps = {
        rules.short_pulsators: ("DSCT", "RRAB", "RRC/RRD"),
        rules.delta_scuti: ("DSCT",),
        rules.rr_lyrae: ("RRAB", "RRC/RRD"),
        rules.cepheid_members: ("CEPH", "SR/IRR"),
        rules.cepheids: ("CEPH",),
        rules.binaries: ("ECL",),
        rules.rotators: ("ROT",),
        rules.miras: ("M",),
        rules.irregulars: ("SR/IRR",),
        rules.irregulars_without_gaia: ("SR/IRR",),
        rules.red_giants: ("SR/IRR",),
    }
    for step, groups in steps.items():
        if rules.of(*groups).any():  # A lone star then pays only for its own rules.
            step()
    rules.finish()
    return rules.verdict


class Rules:
    def __init__(self, evidence: Evidence, thresholds: Thresholds) -> None:
        self.evidence, self.limits, self.uses = evidence, thresholds.limits, thresholds.uses
        self.verdict = Verdict.begin(evidence)
        self.regions = Regions(evidence.stars, self.limits)
        self.stars = evidence.stars
        self.cycle = np.fmax(evidence.periods[:, ONE_CYCLE], evidence.periods[:, TWO_CYCLES] / 2)
        self.giants = np.zeros(len(evidence.group), bool)
        """The stars that earlier steps have handed to `red_giants`."""

    def of(self, *groups: str) -> np.ndarray:
        return reduce(np.logical_or, (self.verdict.group == group for group in groups))

    def short_pulsators(self) -> None:
        v, dsct, rr = self.verdict, self.limits.delta_scuti, self.limits.rr_lyrae
        v.refold(self.of("DSCT", "RRAB", "RRC/RRD"), ONE_CYCLE, HALVED)
        if self.uses("across_period_limits"):
            slow = self.of("DSCT") & (v.period > dsct.max_period)
            v.move(slow, "RRC/RRD", "too slow for a delta Scuti star")
            v.move(slow & (v.period >= dsct.rrab_from), "RRAB", "")
            fast = self.of("RRAB", "RRC/RRD") & (v.period < rr.min_period)
            v.move(fast, "DSCT", "too fast for an RR Lyrae star")

    def contact_binaries(self, stars: np.ndarray, reason: str) -> None:
        self.verdict.name(stars, "EW", reason)
        self.verdict.refold(stars, TWO_CYCLES, "period doubled")

    def delta_scuti(self) -> None:
        v, dsct, regions = self.verdict, self.limits.delta_scuti, self.regions
        faint = regions.fainter(dsct.ridge, v.period, dsct.half_width)
        binary = self.of("DSCT") & faint & within(v.period, dsct.binary_periods)
        binary &= self.uses("delta_scuti_binaries")
        self.contact_binaries(binary, "too faint for a delta Scuti star: a contact binary")
        stars = self.of("DSCT")
        v.name(stars, "DSCT")
        high = stars & (self.evidence.amplitude > dsct.hads_amplitude)
        v.name(high, "HADS", f"amplitude above {dsct.hads_amplitude:g} mag")
        off = faint | regions.brighter(dsct.ridge, v.period, dsct.half_width)
        v.doubt(stars & off, "off the delta Scuti period-luminosity relation")
        v.doubt(stars & (v.period > dsct.max_period), UNUSUAL)

    def rr_lyrae(self) -> None:
        v, rr, regions = self.verdict, self.limits.rr_lyrae, self.regions
        double = self.of("RRC/RRD") | (self.of("RRAB") & self.uses("double_mode_rrab"))
        double &= self.evidence.periodic[:, SECOND] & self.uses("double_mode")
        binary = (regions.brightest_w_rp > rr.binary_w_rp) & (self.stars["bp_rp"] > rr.binary_bp_rp)
        binary &= self.of("RRC/RRD") & ~double & self.uses("rrc_binaries")
        self.contact_binaries(binary, "too faint and red for an RRC star: a contact binary")
        if self.uses("rr_lyrae_cepheids"):
            classical, type_2 = regions.cepheid_bands(v.period)
            cepheid = classical & (v.period > rr.classical_from)
            cepheid |= type_2 & (v.period > rr.type_2_from)
            v.move(self.of("RRAB") & cepheid, "CEPH", "on a Cepheid period-luminosity relation")

        fundamental, overtone = self.of("RRAB") & ~double, self.of("RRC/RRD") & ~double
        v.name(overtone, "RRC")
        v.name(fundamental, "RRAB")
        v.doubt(overtone & outside(v.period, rr.rrc_periods), UNUSUAL)
        v.doubt(fundamental & outside(v.period, rr.rrab_periods), UNUSUAL)
        v.name(double, "RRD", "a second period at the ratio of a double-mode star")
        v.periodic |= double
        longer = (self.evidence.periods[:, SECOND] > v.period) & self.uses("fundamental_period")
        v.refold(double & longer, SECOND, "period is the fundamental mode's")
        off = regions.brighter((0, rr.w_jk[0]), v.period, 0)
        off |= regions.fainter((0, rr.w_jk[1]), v.period, 0)
        v.doubt(self.of("RRAB", "RRC/RRD") & off, "luminosity unusual for an RR Lyrae star")

    def cepheid_members(self) -> None:
        v, e, c, regions = self.verdict, self.evidence, self.limits.cepheids, self.regions
        if self.uses("semiregular_cepheids"):
            s = self.limits.semiregular_cepheids
            yellow = (e.probability < s.probability) & (self.stars["j_h"] < s.j_h)
            yellow &= (e.amplitude > s.amplitude) & v.periodic & within(v.period, s.periods)
            yellow &= self.of("SR/IRR") & np.logical_or(*regions.cepheid_bands(self.cycle))
            v.move(yellow, "CEPH", "yellow, and on a Cepheid period-luminosity relation")
        faint = self.of("CEPH") & regions.fainter(c.type_2, self.cycle, c.faint_margin)
        if self.uses("faint_cepheids"):
            v.move(faint, "ROT", "too faint for a Cepheid")
        off = faint | regions.brighter(c.classical, self.cycle, c.bright_margin)
        v.doubt(self.of("CEPH") & off, "off the Cepheid period-luminosity relations")

    def cepheids(self) -> None:
        v, e, c, regions = self.verdict, self.evidence, self.limits.cepheids, self.regions
        stars, cycle = self.of("CEPH"), self.cycle
        below = regions.below(c.divide, cycle)
        placed = np.isfinite(below) & ((regions.error < POOR_MODULUS) | (below < 0))
        type_2 = stars & np.where(placed, below >= 0, regions.halo())
        classical = stars & ~type_2
        v.note(type_2 & placed, "as faint as a type II Cepheid")
        v.note(classical & placed, "as bright as a classical Cepheid")
        v.note(type_2 & ~placed, "no good distance: taken for type II, being far from the plane")
        v.note(classical & ~placed, "no good distance: taken for a classical Cepheid")
        v.name(type_2, "CWB")
        v.name(type_2 & (cycle > c.cwa_from), "CWA")
        v.name(classical, "DCEP")
        smooth = e.r21 < np.where(cycle < c.overtone_break, *c.overtone_r21)
        overtone = classical & smooth & (cycle <= c.overtone_max_period)
        v.name(overtone, "DCEPS", "a weak second harmonic: first overtone")
        v.doubt(classical & ~overtone & (cycle <= c.dcep_from), UNUSUAL)

        rv = self.limits.rv_tauri
        alternating = stars & (v.period > np.where(type_2, rv.type_2_from, rv.classical_from))
        alternating &= (e.minima_ratio < rv.minima_ratio) & (e.amplitude > rv.amplitude)
        alternating &= within(e.periods[:, TWO_CYCLES], rv.periods)
        alternating &= self.uses("rv_tauri") | (v.fold == TWO_CYCLES)
        v.name(alternating, "RVA", "deep and shallow minima alternate")
        v.refold(alternating, TWO_CYCLES, "period doubled")
        v.refold(stars & ~alternating, ONE_CYCLE, HALVED)

    def binaries(self) -> None:
        v, e, b = self.verdict, self.evidence, self.limits.binaries
        stars = e.group == "ECL"
        lone = stars & (v.fold == ONE_CYCLE) & (e.dip < b.secondary_dip)
        if not self.uses("doubling"):
            lone &= e.binary[:, ONE_CYCLE] == "EW"
        v.refold(lone, TWO_CYCLES, "period doubled: no secondary minimum")
        kinds = pick(e.binary, np.minimum(v.fold, TWO_CYCLES))
        for kind in TYPES["ECL"]:
            v.name(stars & (kinds == kind), kind)
        slow = stars & (v.period > b.max_period) & (e.probability < b.probability)
        if self.uses("slow_binaries"):
            self.to_giants(slow & self.regions.giant, "a red giant, too slow for a likely binary")
            v.name(slow & ~self.regions.giant, "VAR", "too slow for a likely binary")
        else:
            v.doubt(slow, UNUSUAL)

    def to_giants(self, stars: np.ndarray, reason: str) -> None:
        self.giants |= stars
        self.verdict.move(stars, "SR/IRR", reason)

    def rotators(self) -> None:
        v, regions = self.verdict, self.regions
        if self.uses("giant_rotators"):
            slow = self.of("ROT") & (v.period > self.limits.rotators.giant_from) & regions.giant
            self.to_giants(slow, "a red giant, too slow for a rotator")
        stars = self.of("ROT")
        if self.uses("young_rotators"):
            be = stars & ~v.periodic & regions.gcas & regions.be_star(self.evidence.amplitude)
            v.name(be, "GCAS", "blue, luminous and not periodic")
            self.young(stars & ~be & regions.excess & ~regions.giant, "an infrared excess")
        self.spotted(self.of("ROT"), "")

    def spotted(self, stars: np.ndarray, reason: str) -> None:
        v = self.verdict
        v.name(stars, "ROT", reason)
        v.doubt(stars & v.periodic & outside(v.period, self.limits.rotators.periods), UNUSUAL)

    def young(self, stars: np.ndarray, reason: str) -> None:
        v, yso = self.verdict, self.limits.yso
        v.name(stars, "YSO", reason)
        odd = outside(v.period, yso.periods) | (yso.cycles * v.period > self.evidence.baseline)
        v.drop_period(stars & odd, "period dropped: unlikely for a young star")

    def miras(self) -> None:
        v, mira, regions = self.verdict, self.limits.mira, self.regions
        stars = self.of("M")
        odd = stars & regions.has_gaia & ~regions.giant
        if self.uses("mira_region"):
            v.name(odd, "VAR", "not a red giant, as a Mira must be")
            stars &= ~odd
        else:
            v.doubt(odd, "not a red giant, as a Mira must be")
        v.refold(stars & self.uses("mira_halving"), ONE_CYCLE, HALVED)
        if self.uses("mira_amplitude"):
            weak = stars & (self.evidence.regression_amplitude < mira.amplitude)
            self.to_giants(weak, f"amplitude below a Mira's {mira.amplitude:g} mag")
            stars &= ~weak
        v.name(stars, "M")
        v.doubt(stars & v.periodic & (v.period <= mira.min_period), UNUSUAL)

    def be_stars(self, stars: np.ndarray, reason: str) -> None:
        self.verdict.name(stars, "GCAS", reason)
        self.verdict.drop_period(stars, "period dropped: its type is irregular")
        weak = stars & ~self.regions.be_star(self.evidence.amplitude)
        self.verdict.doubt(weak, "too red or too steady for its type")

    def irregulars(self) -> None:
        regions = self.regions
        stars = (self.evidence.group == "SR/IRR") & self.of("SR/IRR")
        self.to_giants(stars & regions.giant, "a red giant by colour and luminosity")
        self.be_stars(stars & regions.gcas, "blue and luminous")
        self.young(stars & regions.dwarf & regions.excess, "not a giant, with an infrared excess")
        plain = stars & regions.dwarf & ~regions.excess
        reason = "not a giant, with no sign of an infrared excess"
        if self.uses("dwarf_irregulars"):
            self.spotted(plain, reason)
        else:
            self.verdict.name(plain, "VAR", reason)

    def irregulars_without_gaia(self) -> None:
        v, s, giants, gcas = self.verdict, self.stars, self.limits.giants, self.limits.gcas
        stars = (self.evidence.group == "SR/IRR") & self.of("SR/IRR") & ~self.regions.has_gaia
        blue = stars & (s["j_k"] < gcas.j_k) & (s["j_h"] < gcas.j_h_without_gaia)
        self.be_stars(blue, "no distance; blue in 2MASS")
        young = stars & ~blue & ~((s["j_k"] > giants.j_k) & ~(s["j_mag"] > giants.j_mag))
        if self.uses("two_mass_alone"):
            young &= np.isfinite(s["j_mag"] + s["j_h"] + s["j_k"])
            bare = young & (s["w1_w2"] <= self.limits.yso.w1_w2)
            v.name(bare, "VAR", "no distance; not a giant in 2MASS, and no infrared excess")
            self.young(young & ~bare, "no distance; not a giant in 2MASS")
        else:
            young &= self.regions.excess
            self.young(young, "no distance; an infrared excess")
        stars &= ~blue & ~young
        fast = stars & v.periodic & (v.period < giants.min_period)
        fast &= ~self.evidence.periodic[:, SECOND]
        v.doubt(fast, "no distance; too fast for a red giant")
        self.young(fast, "")
        self.to_giants(stars & ~fast, "no distance: taken for a red giant")

    def red_giants(self) -> None:
        v, e, s, g, stars = self.verdict, self.evidence, self.stars, self.limits.giants, self.giants
        searched = stars & (e.group == "SR/IRR") & np.isfinite(e.periods[:, SECOND])
        if not self.uses("giant_search"):
            searched &= (v.period < g.min_period) & e.periodic[:, SECOND]
        v.periodic &= ~searched
        if self.uses("giant_acceptance"):
            sure = stars & self.regions.giant & ~v.periodic & e.passable
            searched |= sure
            v.periodic |= sure
        v.refold(searched, SECOND, f"period from a search above {g.min_period:g} d")
        v.drop_period(stars & (v.period < g.min_period), "period dropped: too short for a giant")
        v.name(stars & ~v.periodic, "L", "no accepted period")
        stars = stars & v.periodic
        v.name(stars, "SR")
        yellow = (s["w_rp"] < g.srd_w_rp) & (s["j_k"] < g.srd_j_k) & (s["bp_rp"] < g.srd_bp_rp)
        v.name(stars & yellow, "SRD", "yellow and very luminous")
        if self.uses("mira_amplitude"):
            mira = self.limits.mira
            strong = (e.regression_amplitude > mira.amplitude) & (v.period > mira.min_period)
            v.name(stars & ~yellow & strong, "M", f"amplitude above {mira.amplitude:g} mag")

    def finish(self) -> None:
        v, least = self.verdict, self.limits.all.min_probability
        v.name(self.of("NONVAR"), "CST")
        v.periodic &= ~self.of("NONVAR", "")
        needs_period = self.of(*TYPES) & ~np.isin(v.type, APERIODIC_TYPES)
        v.doubt(needs_period & ~v.periodic, "no accepted period")
        if self.uses("low_probability"):
            v.doubt(self.evidence.probability < least, f"probability below {least:g}")
