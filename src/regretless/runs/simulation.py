"""What a simulation found."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from operator import attrgetter

import numpy as np

from regretless.contracts.guarantee import ON_AVERAGE
from regretless.display.content import Bars, Chart, Lines, Listing, Series, Summary
from regretless.display.result import Column, JsonValue, Result
from regretless.display.words import counted, number
from regretless.games.adversaries.adversary import Adversary
from regretless.shell.learner import UNIT_RANGE, Learner

_SEES_THE_WEIGHTS = "No guarantee applies, as this adversary sees weights that reveal the draw."
_PLAYED_BEFORE = "The learner's bound is about all its rounds, not these alone."
_IN_ADVANCE = (
    "The guarantee is against a choice that is fixed in advance. If the adversary adapts, regret "
    "to the best in hindsight can be larger."
)


@dataclass(frozen=True)
class SimulationRow:
    learner: str
    adversary: str
    feedback: str
    horizon: int
    seeds: int
    mean_regret: float
    standard_error: float | None  # None for one seed
    ci_low: float | None  # the 95% confidence interval of the mean
    ci_high: float | None
    worst_regret: float
    bound: float | None  # its mean, where it depends on the game
    bound_kind: str
    too_short: bool = False  # whether the bound rules nothing out, so that it is not to be shown
    bound_note: str = ""  # why a bound is missing or not shown, or what it leaves out

    @classmethod
    def of(
        cls, learner: str, adversary: Adversary, horizon: int, sample: Learner, games: np.ndarray
    ) -> "SimulationRow":
        from scipy.special import stdtrit

        regrets, bounds = games.T
        mean, error, low, high = float(regrets.mean()), None, None, None
        if len(regrets) > 1:
            error = float(regrets.std(ddof=1)) / math.sqrt(len(regrets))
            margin = error * float(stdtrit(len(regrets) - 1, 0.975))
            low, high = mean - margin, mean + margin
        bound = None
        if not np.isnan(bounds).any() and sample.recipe.stop_probability is None:
            bound = float(bounds[0] if np.ptp(bounds) == 0 else bounds.mean())
        rounds = max(horizon, sample.guarantee.rounds)
        worst = rounds * sample.limits.worst_regret(*UNIT_RANGE)
        guarantee = replace(sample.guarantee, value=bound).against(worst, rounds)
        note = guarantee.too_short
        too_short = bool(note)
        if sample.rounds and bound is not None:
            bound, too_short, note = None, False, _PLAYED_BEFORE
        elif adversary.reads_weights and bound is not None:
            if guarantee.needs_hidden_weights:
                bound, too_short, note = None, False, _SEES_THE_WEIGHTS
            elif sample.feedback != "full":
                note = note or _IN_ADVANCE
        figures = (mean, error, low, high, float(regrets.max()), bound, sample.bound_kind)
        name, seeds = adversary.name, len(regrets)
        return cls(learner, name, sample.feedback, horizon, seeds, *figures, too_short, note)

    @property
    def shown_bound(self) -> float | None:
        return None if self.too_short else self.bound

    @property
    def margin(self) -> float:
        return 0.0 if self.ci_high is None else self.ci_high - self.mean_regret


def _grouped(key: str, rows: Sequence[SimulationRow]) -> dict[str, list[SimulationRow]]:
    groups: dict[str, list[SimulationRow]] = {}
    for row in rows:
        groups.setdefault(getattr(row, key), []).append(row)
    return groups


@dataclass(frozen=True, repr=False)
class Simulation(Result):
    """A row for each learner, adversary and horizon."""

    rows: Sequence[SimulationRow]

    def summary(self) -> Summary:
        longest = max(row.horizon for row in self.rows)
        conclusions = []
        for adversary, rows in _grouped("adversary", self.rows).items():
            best, *others = sorted(
                (row for row in rows if row.horizon == longest), key=lambda row: row.mean_regret
            )
            reach = best.mean_regret + best.margin
            close = [r.learner for r in others if r.mean_regret - r.margin <= reach]
            figure = f"{number(best.mean_regret, 4)} ± {number(best.margin, 2)}"
            had = f"the least mean regret, {figure}" if others else f"a mean regret of {figure}"
            bound = best.shown_bound
            cap = "" if bound is None else f"; its guarantee is {number(bound, 4)}"
            cap += f" {ON_AVERAGE}" if cap and best.bound_kind == ON_AVERAGE else ""
            rivals = f" Within noise of it: {', '.join(close)}." if close else ""
            conclusions.append(
                f"Against {adversary} over {counted(longest, 'round')}, {best.learner} had "
                f"{had}{cap}.{rivals}"
            )
        header = ("learner", "adversary", "horizon", "mean regret", "± (95%)", "worst", "guarantee")
        figures = "mean_regret", "margin", "worst_regret", "shown_bound"
        table = [*map(attrgetter("learner", "adversary", "horizon", *figures), self.rows)]
        title = f"Simulation of {counted(self.rows[0].seeds, 'game')} a row"
        notes = [
            f"{r.learner} against {r.adversary}, {counted(r.horizon, 'round')}: {r.bound_note}"
            for r in self.rows
            if r.bound_note
        ]
        if means := {
            r.learner: None for r in self.rows if r.shown_bound and r.bound_kind == ON_AVERAGE
        }:
            notes.append(
                f"For {', '.join(means)} the guarantee is on the mean, and not the worst game."
            )
        return Summary(title, conclusions, [Listing("Regret", header, table)], notes)

    def charts(self) -> list[Chart]:
        groups = _grouped("adversary", self.rows)
        return [self._chart(f"Mean regret against {name}", rows) for name, rows in groups.items()]

    def _chart(self, title: str, rows: Sequence[SimulationRow]) -> Chart:
        learners = _grouped("learner", rows)
        if len(learners) == len(rows):
            bars = [(row.learner, row.mean_regret) for row in rows]
            caps = [(f"{row.learner}: guarantee", row.shown_bound) for row in rows]
            bars += [(name, cap) for name, cap in caps if cap is not None]
            return Bars(title, "regret", *zip(*bars, strict=True))
        series = []
        for name, own in learners.items():
            columns = [(r.horizon, r.mean_regret, r.margin, r.shown_bound) for r in own]
            horizons, means, margins, bounds = np.array(columns, float).T
            series.append(Series(name, horizons, means, margin=margins))
            if not np.isnan(bounds).all():
                series.append(Series(f"{name}: guarantee", horizons, bounds, "dashed", None, name))
        positive = min(row.mean_regret - row.margin for row in rows) > 0
        return Lines(title, "horizon", "regret", series, log_x=True, log_y=positive)

    def columns(self) -> dict[str, Column]:
        return {f.name: [getattr(row, f.name) for row in self.rows] for f in fields(SimulationRow)}

    def to_dict(self) -> dict[str, JsonValue]:
        return {"rows": [asdict(row) for row in self.rows]}
