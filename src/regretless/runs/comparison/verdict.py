"""The result of `compare`, and how it describes itself."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, Ints
from regretless.display.content import Chart, Lines, Listing, Ranges, Series, Shares, Summary
from regretless.display.result import Column, JsonValue, Result
from regretless.display.words import counted, number
from regretless.files.names import some

_TOO_SLOW = 25  # times as long as with an even split. With explore=0.05 it is at most about 10.
_SHOWN = 1e-3, 1e6  # the range within which evidence is given
_MOST_CURVES = 8


class ArmFigures(NamedTuple):
    name: str | int
    decisions: int
    possible: int  # the decisions in which it had a chance, which its mean is about
    mean: float  # NaN if it has had no outcome
    lower: float  # infinite if nothing limits it
    upper: float


class Contest(NamedTuple):
    """The leader against one other arm."""

    rival: str | int
    difference: float  # the leader's outcome less the rival's, where both had a chance
    overlap: float  # the recent mean of w₁w₂/(w₁ + w₂), from their chances
    settled: bool = False  # whether the evidence is enough for a winner
    beaten: bool = False  # whether it is enough even if the leader never wins
    evidence: float = math.nan
    history: Floats | None = None  # of the evidence, at the end of each period
    decisions_needed: float = math.inf  # roughly, to settle it if the difference holds


def as_shown(log_evidence: Floats) -> Floats:
    return np.clip(np.exp(np.minimum(log_evidence, 100)), *_SHOWN)


class ShareHistory(NamedTuple):
    decisions: Ints  # up to the end of each period
    traffic: Floats  # (periods, arms) each arm's share


@dataclass(frozen=True, repr=False, eq=False)
class Verdict(Result):
    """The `winner` among a log's arms, or None, and a limit on its `regret`. The frame has each
    arm's mean, with an interval."""

    winner: str | int | None
    leader: str | int  # the arm that has done best so far, which may be luck
    regret: float | None  # to the best arm in hindsight, at most. None if nothing limits it.
    regret_where_possible: float  # to each arm in the decisions where that had a chance, at most
    confidence: float
    noun: str  # "loss" or "gain"
    rows: int
    empty: int  # rows with no outcome
    total: float  # of the outcomes
    arms: Sequence[ArmFigures]
    contests: Sequence[Contest]
    share_history: ShareHistory | None
    obstacles: Sequence[str]  # why the log can never name a winner
    advice: Sequence[str]  # on what would make it name one sooner
    notes: Sequence[str]

    @property
    def warnings(self) -> list[str]:
        """What keeps the log from a verdict, and what to do about it."""
        return [*self.obstacles, *self._hindrances(), *self.advice]

    @property
    def _leader(self) -> ArmFigures:
        return next(arm for arm in self.arms if arm.name == self.leader)

    @property
    def _level(self) -> str:
        return f"{100 * self.confidence:.10g}%"

    @property
    def _needed(self) -> float:
        return len(self.arms) / (1 - self.confidence)

    @property
    def _open(self) -> list[Contest]:
        return [contest for contest in self.contests if not contest.settled]

    def _slowness(self, contest: Contest) -> float:
        """How many times as long it takes as with an even split."""
        return 1 / (2 * len(self.arms) * contest.overlap) if contest.overlap else math.inf

    @property
    def _starved(self) -> list[Contest]:
        """Those that are far slower than they could be, and are not about to be settled."""
        return [
            contest
            for contest in self._open
            if self._slowness(contest) > _TOO_SLOW and contest.decisions_needed > self.rows
        ]

    def _hindrances(self) -> Iterator[str]:
        if apart := [contest.rival for contest in self._starved if not contest.overlap]:
            yield (
                f"There is no exploration between {_named(self.leader)} and {_named(*apart)}: "
                "lately no decision gave both a chance, so more like them can never decide. Share "
                "out the traffic. To leave out a retired arm, list the others in arms= (--arms)."
            )
        if slow := [contest for contest in self._starved if contest.overlap]:
            yield (
                f"There is too little exploration ever to decide between {_named(self.leader)} and "
                f"{_named(*(contest.rival for contest in slow))}: an even split would learn "
                f"{_roughly(max(map(self._slowness, slow)))} times as fast. Give every arm a "
                "steady share, as auto does with explore=0.2."
            )
        if self.empty and self.winner is None:
            yield (
                f"The {self.noun} is empty in {counted(self.empty, 'row')}, and the worst is "
                "assumed there. If no answer means a known outcome, such as no sale, fill that in. "
                "If they still wait for one, end the log before the oldest of them."
            )

    # In words.

    def summary(self) -> Summary:
        conclusions = [*self._verdict(), *self.warnings, *self._on_regret()]
        title = (
            f"Comparison of {counted(len(self.arms), 'arm')} in {counted(self.rows, 'decision')}"
        )
        return Summary(title, conclusions, [*self._listings()], [*self._small_print()])

    def _verdict(self) -> Iterator[str]:
        if self.winner is not None:
            yield f"{_named(self.winner)} is the best, with {self._level} confidence. You may stop."
        elif self.obstacles:
            yield "This log cannot name a winner as it is."
        else:
            yield "There is no winner yet."
        if lead := self._lead():
            yield lead
        if self.winner is not None or self.obstacles:
            return
        if beaten := [contest.rival for contest in self.contests if contest.beaten]:
            yield f"You may drop {_named(*beaten)}: {_named(self.leader)} is better."
        more = max(contest.decisions_needed for contest in self._open)
        if math.isfinite(more) and not self._starved:
            yield f"If the lead is real, a verdict may take some {_roughly(more)} more decisions."
        yield from self._on_stopping()

    def _lead(self) -> str | None:
        leader, sign = self._leader, 1 if self.noun == "gain" else -1
        gaps = {contest.rival: contest.difference for contest in self.contests} or {
            arm.name: leader.mean - arm.mean for arm in self.arms if arm is not leader
        }
        if not (gaps := {name: gap for name, gap in gaps.items() if not math.isnan(gap)}):
            return None
        gap = gaps[nearest := min(gaps, key=lambda name: sign * gaps[name])]
        if not gap:
            return f"So far {_named(leader.name)} and {_named(nearest)} are level."
        theirs = leader.mean - gap
        change = f" ({number(100 * abs(gap) / theirs, 3)}%)" if min(theirs, leader.mean) > 0 else ""
        opening = (
            "Its"
            if self.winner is not None
            else f"{_named(leader.name)} leads, perhaps by luck: its"
        )
        return (
            f"{opening} mean {self.noun} is {number(abs(gap), 3)}{change} "
            f"{'above' if gap > 0 else 'below'} that of {_named(nearest)}"
            f"{', the nearest' * (len(gaps) > 1)}."
        )

    def _on_stopping(self) -> Iterator[str]:
        """What is risked by settling for the leader, which matters if the arms are nearly equal."""
        leader = self._leader
        if any(arm.possible < self.rows for arm in self.arms):
            return
        gaps = [
            arm.upper - leader.lower if self.noun == "gain" else leader.upper - arm.lower
            for arm in self.arms
            if arm is not leader
        ]
        if 0 < max(gaps) < abs(leader.mean) / 4:
            yield (
                f"No arm was better than {_named(leader.name)} by more than {number(max(gaps), 2)} "
                "a decision. If that is too little to matter, you may stop and keep it."
            )

    def _on_regret(self) -> Iterator[str]:
        if self.regret is None:
            return
        share = ""
        if 0 < self.regret < self.total:
            percent = number(100 * self.regret / self.total, 2)
            share = f", or {percent}% of the log's total {self.noun}"
        yield (
            "The regret so far, against always taking the best arm, is at most "
            f"{number(self.regret, 3)}{share}."
        )
        if self.regret_where_possible < self.regret:
            yield (
                "Counting each arm only in the decisions where it had a chance, the limit is "
                f"{number(self.regret_where_possible, 3)}."
            )

    def _listings(self) -> Iterator[Listing]:
        rows = [
            (str(arm.name), arm.decisions, *map(_finite, (arm.mean, arm.lower, arm.upper)))
            for arm in self.arms
        ]
        header = "arm", "decisions", f"mean {self.noun}", "lower", "upper"
        yield Listing(f"Arms, with {self._level} intervals", header, rows)
        if tested := [contest for contest in self.contests if contest.history is not None]:
            yield Listing(
                f"{_named(self.leader)} against each other arm",
                ("arm", "difference", "evidence", "needed"),
                [
                    (str(c.rival), c.difference, float(f"{c.evidence:.3g}"), self._needed)
                    for c in tested
                ],
            )

    def _small_print(self) -> Iterator[str]:
        if self.contests:
            yield (
                f"A winner, the intervals and the regret each hold with {self._level} confidence, "
                "however often you look, and even if the traffic adapts or the outcomes drift."
            )
        if self.winner is not None and self.contests[0].history is not None:
            yield "Arms are tested in pairs, so there can be a winner while intervals overlap."
        lead = self._leader.mean
        gaps = {arm.name: lead - arm.mean for arm in self.arms}
        if any(abs(c.difference - gaps[c.rival]) > 1e-6 * abs(lead) for c in self.contests):
            yield (
                "A difference gives most weight to the decisions in which both arms had a good "
                "chance, so it is not quite the difference of the means."
            )
        if partial := [arm.name for arm in self.arms if arm.possible < self.rows]:
            yield (
                f"{_named(*partial)} had no chance in some decisions. A mean is about those in "
                "which its arm had one, and a difference about those in which both had."
            )
        if self.empty and self.winner is not None:
            yield f"The worst is assumed in {counted(self.empty, 'row')} with no {self.noun}."
        yield from self.notes

    # As pictures and as data.

    def charts(self) -> list[Chart]:
        names = [str(arm.name) for arm in self.arms]
        sign = -1 if self.noun == "gain" else 1
        best = sorted(self.arms, key=lambda arm: np.nan_to_num(sign * arm.mean, nan=math.inf))
        title = f"Each arm's mean {self.noun}, with its {self._level} interval"
        ends = [(str(arm.name), arm.lower, arm.mean, arm.upper) for arm in best]
        charts: list[Chart] = [Ranges(title, f"mean {self.noun}", ends)]
        if self.share_history is None:
            return charts
        decisions = self.share_history.decisions
        closest = sorted(self.contests, key=lambda contest: contest.evidence)[:_MOST_CURVES]
        curves = [
            Series(f"than {c.rival}", decisions, c.history)
            for c in closest
            if c.history is not None
        ]
        if curves:
            needed = Series("needed", decisions, np.full(len(decisions), self._needed), "dashed")
            title = f"The evidence that {self.leader} is better"
            charts.append(Lines(title, "decisions", "evidence", [*curves, needed], log_y=True))
        traffic = self.share_history.traffic
        return [
            *charts,
            Shares("Each arm's share of the traffic", decisions, traffic, names, "decisions"),
        ]

    def columns(self) -> dict[str, Column]:
        names, decisions, _, means, lower, upper = zip(*self.arms, strict=True)
        figures = {"mean": means, "lower": lower, "upper": upper}
        return {"action": names, "decisions": decisions} | {
            name: np.array(values) for name, values in figures.items()
        }

    def to_dict(self) -> dict[str, JsonValue]:
        arms: list[JsonValue] = [
            {"action": arm.name, "decisions": arm.decisions}
            | {key: _finite(getattr(arm, key)) for key in ("mean", "lower", "upper")}
            for arm in self.arms
        ]
        contests: list[JsonValue] = [
            {"action": contest.rival, "beaten": contest.beaten or self.winner is not None}
            | {key: _finite(getattr(contest, key)) for key in ("difference", "evidence")}
            for contest in self.contests
        ]
        return {
            "winner": self.winner,
            "leader": self.leader,
            "regret": self.regret,
            "regret_where_possible": _finite(self.regret_where_possible),
            "confidence": self.confidence,
            "outcome": self.noun,
            "rows": self.rows,
            "empty": self.empty,
            "arms": arms,
            "rivals": contests,
            "evidence_needed": self._needed,
            "warnings": self.warnings,
            "notes": [*self._small_print()],
        }


def _named(*names: str | int) -> str:
    return some([*map(str, names)])


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _roughly(count: float) -> str:
    return number(float(f"{max(math.ceil(count), 1):.2g}"))
