"""90% intervals on many kinds of data, against the quantiles of past errors, and their ablation."""

from dataclasses import replace
from unittest import mock

import numpy as np

from benchmarks.forecasting.cases import Case, geometric_mean
from benchmarks.forecasting.generated import GENERATED
from benchmarks.forecasting.real import real_families
from benchmarks.forecasting.uncertain import UNCERTAIN, with_own_intervals
from benchmarks.harness import Bench
from regretless.policies.forecasts.intervals import with_interval

_REAL = ("polls", "German prices", "tourism", "car parts, square loss", "temperature")
_GENERATED = (
    "few rows",
    "short series",
    "heavy tails",
    "common shocks",
    "level shifts",
    "biased majority",
)
_FEWEST, _MOST = 10, 5000  # past errors that the baseline uses
_FIXED = 1e12  # rows: no data outweighs a starting value that is worth so many
_WITHOUT = {
    "the recent error": {"by_quick": 0.0, "weight_rows": _FIXED},
    "the row's spread": {"by_spread": 0.0, "weight_rows": _FIXED},
    "fitted weights": {"weight_rows": _FIXED},
    "the pool's start for a series": {"series_rows": 1e-9},
    "a factor for each horizon": {"lead_rows": _FIXED},
    "the mean error of like series": {"alike": 1.0},
    "the bias": {"bias_rows": _FIXED},
    "a learnt shape": {"shape_rows": _FIXED},
    "the logistic start": {"shape_rows": 1e-3},
    "the level that moves with the misses": {"by_misses": 0.0},
    "less weight for a large batch": {"batch": 1.0},
    "a shock to all series as one error": {"shock": 0.0},
    "forgetting the pool's first batches": {"recency": 0.0},
    "the pause between fits": {"pause": 1},
    "the limit on outliers": {"outlier": 1e9},
}


def _baseline(case: Case, predictions: np.ndarray) -> np.ndarray:
    """Two quantiles of all series' scaled errors at the row's horizon, or NaN if too few."""
    errors, leads = (case.outcomes - predictions) / case.scales, case.times - case.cutoffs
    ends = np.full((2, len(errors)), np.nan)
    for lead in np.unique(leads):
        rows = np.flatnonzero(leads == lead)
        known = np.searchsorted(case.times[rows], case.cutoffs[rows], "right")
        for count in np.unique(known[known >= _FEWEST]):
            past = np.sort(errors[rows[max(count - _MOST, 0) : count]])
            rank = max((len(past) + 1) // 20, 1)
            ends[:, rows[known == count]] = [[past[rank - 1]], [past[-rank]]]
    ends = predictions + ends * case.scales
    return np.maximum(ends, 0) if case.outcomes.min() >= 0 else ends


def _scored(case: Case, ends: np.ndarray, rows: np.ndarray) -> tuple[float, float]:
    """The interval score and the coverage on these rows."""
    lower, upper = ends
    missed = np.maximum(lower - case.outcomes, 0) + np.maximum(case.outcomes - upper, 0)
    score = case.mean((upper - lower + 20 * missed) / case.scales, rows)
    return score, float(np.mean(missed[rows] == 0))


def _ends(case: Case) -> np.ndarray:
    mix = case.combined(interval=0.9)
    return np.array([mix.lower, mix.upper])


class _Family:
    """Its cases, each with the rows that the baseline covers and the baseline's score."""

    def __init__(self, cases: list[Case]) -> None:
        self.cases = []
        for case in cases:
            ends = _baseline(case, case.combined().predictions)
            rows = ~np.isnan(ends[0])
            self.cases.append((case, rows, _scored(case, ends, rows)[0]))

    def measure(self) -> tuple[float, float]:
        """The score over the baseline's, and the coverage."""
        found = np.array([_scored(case, _ends(case), rows) for case, rows, _ in self.cases])
        return geometric_mean(found[:, 0] / [plain for *_, plain in self.cases]), found[:, 1].mean()


def _own_intervals(seed: int, useful: bool) -> float:
    """The score with the models' own intervals, over that without."""
    ratios = []
    for plain in GENERATED["equal models"](seed) + GENERATED["short series"](seed):
        case, columns = with_own_intervals(plain, seed, useful)
        rows = case.cutoffs >= case.times.min()
        own = _ends(replace(case, table=case.table.with_columns(**columns)))
        ratios.append(_scored(case, own, rows)[0] / _scored(case, _ends(case), rows)[0])
    return geometric_mean(ratios)


def _changed(**changes: float) -> mock._patch:
    return mock.patch.object(
        with_interval, "CONSTANTS", with_interval.CONSTANTS._replace(**changes)
    )


def run(bench: Bench) -> None:
    seeds = range(bench.seed, bench.seed + (1 if bench.quick else 3))
    makers = {name: GENERATED[name] for name in _GENERATED} | UNCERTAIN
    families = {name: _Family(cases) for name, cases in real_families().items() if name in _REAL}
    families |= {
        name: _Family([case for seed in seeds for case in make(seed)])
        for name, make in makers.items()
    }
    ratios = {}
    for name, family in families.items():
        ratios[name], coverage = family.measure()
        what = f"90% intervals, {name}: score over the baseline's"
        bench.record(what, ratios[name], at_most=1.15, detail=f"covers {coverage:.1%}")
    bench.record("90% intervals: geometric mean", geometric_mean(ratios.values()), at_most=0.97)

    useful = _own_intervals(bench.seed, useful=True)
    bench.record("with the models' useful intervals: score over that without", useful, at_most=0.9)
    useless = _own_intervals(bench.seed, useful=False)
    bench.record("with their useless intervals: score over that without", useless, at_most=1.05)
    if bench.quick:
        return
    with _changed(power=0.0):
        equal = _own_intervals(bench.seed, useful=True)
    bench.record("without weights for the models' intervals: score over the full", equal / useful)
    for part, changes in _WITHOUT.items():
        with _changed(**changes):
            found = {name: family.measure() for name, family in families.items()}
        costs = {name: ratio / ratios[name] for name, (ratio, _) in found.items()}
        held = [coverage for _, coverage in found.values()]
        worst = max(costs, key=lambda name: costs[name])
        what = f"without {part}: score over the full"
        detail = f"{worst} {costs[worst]:.3f}; covers {min(held):.1%} to {max(held):.1%}"
        bench.record(what, geometric_mean(costs.values()), detail=detail)
