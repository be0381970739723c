"""`compare`: read a log, and work out all that its range and its probabilities allow."""

import math
from collections.abc import Sequence
from typing import Unpack

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Ints
from regretless.base.containers import UserInput, holds_text
from regretless.base.errors import InputError
from regretless.display.words import counted
from regretless.files.log_arms import index_of
from regretless.files.logs import Log, LogColumns, read_log
from regretless.files.names import listed, some
from regretless.runs.comparison import soundness, wealth
from regretless.runs.comparison.allocation import Allocation, Shares, read_allocation
from regretless.runs.comparison.outcomes import Outcomes, read_outcomes
from regretless.runs.comparison.periods import Periods, periods_of
from regretless.runs.comparison.totals import MEANS, OUTCOMES, lower_total
from regretless.runs.comparison.verdict import ArmFigures, Contest, ShareHistory, Verdict, as_shown

_NO_PROBABILITIES = (
    "The log does not say what chance each arm had. For a fixed split, give shares= (--shares), as "
    "'equal' or by name. Otherwise add a column probability_NAME for each arm."
)
_ONLY_OWN = (
    "The log has only the probability of the arm taken, which makes the intervals wide and a "
    "winner slow. Add a column probability_NAME for each arm, as to_log does with "
    "all_probabilities=True."
)


def compare(
    log: UserInput,
    *,
    shares: Shares | None = None,
    arms: Sequence[str] | None = None,
    loss_range: tuple[float, float] | None = None,
    confidence: float = 0.95,
    **columns: Unpack[LogColumns],
) -> Verdict:
    """Which arm of `log` is the best, and whether the test may stop. Look as often as you like.

    `log` is a table or a file, as for `evaluate`, with every decision up to some moment. It needs
    each arm's probability, in columns `probability_NAME`. A fixed split needs only its `shares`:
    "equal", or a number for each arm by name. `arms` are those to compare, by default all.

    `loss_range` has the least and the greatest possible loss or gain, unless all are 0 or 1.

    >>> log = {"variant": ["old", "new"] * 500, "converted": [0, 1, 0, 0, 1, 1, 0, 0, 0, 0] * 100}
    >>> compare(log, shares="equal").winner
    'new'
    """
    risk = 1 - checks.real("confidence", confidence, 0.5, 1.0, ends="[)")
    read = read_log(log, **columns).without_repeats()
    read.check_one_arm_each("compare")
    outcomes = read_outcomes(read, loss_range)
    allocation = read_allocation(read, shares, [*map(str, listed(arms))])
    chosen = _chosen(allocation.names, arms)
    doubts = _doubts(read, allocation, len(chosen))
    periods = periods_of(read)

    risk_each, labels = risk / len(chosen), _labels(read, allocation.names)
    figures, regrets = zip(
        *(
            _measure(labels[arm], arm, allocation, outcomes, risk_each, not doubts)
            for arm in chosen
        ),
        strict=True,
    )
    by_arm = dict(zip(chosen, figures, strict=True))
    leader = _leader(by_arm, allocation, outcomes, paired=not doubts)
    contests = [
        _contest(leader, arm, by_arm, allocation, outcomes, periods, risk_each)
        for arm in chosen
        if arm != leader and not doubts
    ]
    won = bool(contests) and all(contest.settled for contest in contests)
    regret, regret_where_possible = np.max(regrets, axis=0).tolist()
    only_own = allocation.chances is None and allocation.taken is not None and not doubts
    return Verdict(
        winner=labels[leader] if won else None,
        leader=labels[leader],
        regret=regret if math.isfinite(regret) else None,
        regret_where_possible=regret_where_possible,
        confidence=confidence,
        noun=read.noun,
        rows=len(read),
        empty=outcomes.empty,
        total=float(np.nansum(outcomes.values)),
        arms=figures,
        contests=contests,
        share_history=_share_history(allocation, chosen, periods.of_rows),
        obstacles=[*doubts, *outcomes.obstacles],
        advice=[_ONLY_OWN] * (only_own and not won),
        notes=[*read.notes, *allocation.notes, *outcomes.notes],
    )


def _chosen(names: Sequence[str], arms: Sequence[str] | None) -> list[int]:
    chosen: dict[int, None] = {}
    for name in names if arms is None else map(str, listed(arms)):
        if (arm := index_of(name, 0, names)) is None:
            raise InputError(f"arms has {name!r}, which is none of {some(names)}")
        chosen[arm] = None
    if arms is not None and len(chosen) < 2:
        raise InputError(f"arms needs at least two to compare, of {some(names)}")
    return [*chosen]


def _labels(log: Log, names: Sequence[str]) -> Sequence[str | int]:
    """The arms as the caller knows them: whole numbers if the log holds them as numbers."""
    as_text = log.given.text or holds_text(log.given.cells(log.places["action"]))
    return names if as_text or not all(map(str.isdecimal, names)) else [*map(int, names)]


def _doubts(log: Log, allocation: Allocation, arms: int) -> list[str]:
    """Whatever keeps every theorem from this log."""
    if arms < 2:
        return [f"The log has {counted(arms, 'arm')}, so there is nothing to compare it with."]
    if allocation.taken is None:
        return [_NO_PROBABILITIES]
    doubt = soundness.repeated_users(log, allocation) or soundness.misfit(log, allocation)
    return [doubt] if doubt else []


def _measure(
    label: str | int, arm: int, allocation: Allocation, outcomes: Outcomes, risk: float, sound: bool
) -> tuple[ArmFigures, tuple[float, float]]:
    """An arm's figures, and limits on the regret to it: in all rows, and where it had a chance."""
    rows, total = allocation.rows[arm], len(allocation.actions)
    values = outcomes.values[rows]
    known = ~np.isnan(values)
    if not sound:
        plain = float(values[known].mean()) if known.any() else math.nan
        unknown = ArmFigures(label, len(rows), total, plain, outcomes.low, outcomes.high)
        return unknown, (math.inf, math.inf)
    draws = allocation.draws(arm)
    possible = total if draws.passed is None else draws.possible
    lower, upper, width = outcomes.low, outcomes.high, outcomes.width
    if possible and math.isfinite(lower):
        lower += lower_total(MEANS, outcomes.above_low(rows), draws, width, risk / 2) / possible
    if possible and math.isfinite(upper):
        upper -= lower_total(MEANS, outcomes.below_high(rows), draws, width, risk / 2) / possible
    lower, upper = np.sort(np.clip([lower, upper], outcomes.low, outcomes.high)).tolist()
    mean = math.nan
    if known.any():
        mean = min(max(np.average(values[known], weights=1 / draws.taken[known]), lower), upper)
    figures = ArmFigures(label, len(rows), possible, float(mean), lower, upper)
    if (paid := outcomes.most_paid) is None:
        return figures, (math.inf, math.inf)
    seen = outcomes.least_losses(rows)
    least = max(float(seen.sum()), lower_total(OUTCOMES, seen, draws, width, risk))
    rivalled = paid
    if possible < total:
        rivalled = paid[np.broadcast_to(allocation.chances_in(arm, np.arange(total)), total) > 0]
    return figures, (float(paid.sum()) - least, float(rivalled.sum()) - least)


def _leader(
    figures: dict[int, ArmFigures], allocation: Allocation, outcomes: Outcomes, paired: bool
) -> int:
    """The arm that leads each other one, if any does. Means may be over different rows."""
    leader, *others = sorted(
        figures, key=lambda arm: np.nan_to_num(-outcomes.sign * figures[arm].mean, nan=math.inf)
    )
    for arm in others if paired and allocation.chances is not None else ():
        if wealth.Pair.of(allocation, outcomes.gains, leader, arm).lead() < 0:
            leader = arm
    return leader


def _contest(
    leader: int,
    rival: int,
    figures: dict[int, ArmFigures],
    allocation: Allocation,
    outcomes: Outcomes,
    periods: Periods,
    risk: float,
) -> Contest:
    """The leader against one other arm. `risk` is the leader's share of the whole."""
    ours, theirs = figures[leader], figures[rival]
    overlap = _recent_overlap(allocation, leader, rival, periods.recent)
    if allocation.chances is None:  # so only the intervals can tell, which all hold together
        apart = ours.lower > theirs.upper if outcomes.sign > 0 else ours.upper < theirs.lower
        return Contest(theirs.name, ours.mean - theirs.mean, overlap, settled=apart, beaten=apart)
    pair = wealth.Pair.of(allocation, outcomes.gains, leader, rival)
    lead = outcomes.sign * outcomes.unit * pair.lead()
    if math.isinf(outcomes.width):
        return Contest(theirs.name, lead, overlap)
    history, needed = wealth.log_evidence(pair, periods.of_rows, periods.certain), -math.log(risk)
    # The evidence at any earlier moment counts too, if the log surely shows what that was.
    evidence = history.max() if periods.certain else history[-1]
    more = wealth.overlap_needed(pair, history[-1], needed) / overlap if overlap else math.inf
    return Contest(
        theirs.name,
        lead,
        overlap,
        settled=bool(evidence >= needed),
        beaten=bool(evidence >= needed + math.log(len(figures) - 1)),
        evidence=float(as_shown(evidence)),
        history=as_shown(history),
        decisions_needed=more,
    )


def _recent_overlap(allocation: Allocation, first: int, second: int, recent: Ints) -> float:
    """The mean of w₁w₂/(w₁ + w₂) in these rows: the pace at which evidence on a pair comes."""
    if allocation.chances is None:
        assert allocation.taken is not None
        # Their traffic stands in for their chances, but shows no more than was left to chance.
        traffic = [np.sum(allocation.actions[recent] == arm) + 1.0 for arm in (first, second)]
        overlap = math.prod(traffic) / sum(traffic) / len(recent)
        return float(min(overlap, 1 - allocation.taken[recent].mean()))
    ours, theirs = allocation.chances_in(first, recent), allocation.chances_in(second, recent)
    return float(np.mean(ours * theirs / np.maximum(ours + theirs, 1e-300)))


def _share_history(
    allocation: Allocation, chosen: list[int], periods: Ints | None
) -> ShareHistory | None:
    if periods is None or len(counts := np.bincount(periods)) < 2:
        return None
    taken = [np.bincount(periods[allocation.rows[arm]], minlength=len(counts)) for arm in chosen]
    return ShareHistory(counts.cumsum(), np.transpose(taken) / counts[:, None])
