"""Off-policy evaluation: weigh each row by how much likelier the policy makes its action."""

import itertools
import math
from collections.abc import Sequence
from typing import Literal, Unpack

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Floats
from regretless.base.containers import UserInput
from regretless.base.errors import InputError
from regretless.display.words import number
from regretless.files.logs import Log, LogColumns, read_log
from regretless.files.names import listed, locate, some
from regretless.runs.evaluation.estimate import METHODS, Estimate
from regretless.runs.evaluation.interval import (
    UNBOUNDED,
    LeastTerm,
    lower_limit,
    mean_one_statistic,
)
from regretless.runs.evaluation.target import Target, aligned_with_log, read_target
from regretless.shell.bounds import StatesBound
from regretless.shell.candidates.logs import has_offers

Method = Literal["ips", "snips", "dr"]
_FEW = 30  # an effective sample size below this gets a warning
_ARM_ALONE = "the arm alone. To narrow the interval, name the features that were known beforehand"
_REJECTED_ABOVE = 4.5  # for `mean_one_statistic`, which is z²/2 at z standard deviations: z = 3


def evaluate(
    log: UserInput,
    policy: UserInput,
    method: Method = "snips",
    *,
    arms: Sequence[str] | None = None,
    features: Sequence[str] | None = None,
    categories: Sequence[str] = (),
    loss_range: tuple[float, float] | None = None,
    **columns: Unpack[LogColumns],
) -> Estimate:
    """The mean loss or gain that `policy` would have had on the rows of `log`.

    `log` is a table or a file with `action`, `loss` or `gain`, and `probability`; keywords of those
    names give others. `policy` is an arm, "uniform", a probability for each arm, a row of them or
    an arm for each row, or a learner as it is now. `arms` gives the order of named arms.
    If the log has `candidates`, it is a learner with those, "uniform", or an id for each row.

    "dr" forecasts the outcomes from `features`, which must have been known before each decision.
    By default they are the learner's, if the policy is one.
    The interval takes outcomes to lie in `loss_range`, or else in the range of the log's.

    >>> log = {"action": [0, 1, 1, 0], "loss": [1, 0, 1, 1], "probability": [0.5] * 4}
    >>> evaluate(log, 1).value
    0.5
    """
    checks.one_of("method", method, METHODS)
    if method != "dr" and (features is not None or len(categories)):
        raise InputError("features and categories are for the method dr")
    read = read_log(log, **columns)
    read.check_one_arm_each("evaluate")
    if has_offers(read) or getattr(policy, "takes_candidates", False):
        from regretless.runs.evaluation import candidates

        read, target = candidates.read_offers(read, aligned_with_log(log, policy), arms)
    else:
        target = read_target(read, aligned_with_log(log, policy), arms)
    read, target = _answered(read, target)
    logged, outcomes = read.probabilities, read.outcomes
    ends, notes = _range(read, loss_range)
    if isinstance(policy, StatesBound):
        notes.append("It holds if the learner has not learnt from these rows.")
    weights = target.chances[np.arange(len(read)) % len(target.chances), target.actions] / logged
    estimates = dict.fromkeys(("ips", "snips"), math.nan)
    taken = direct = np.zeros(len(read))  # the forecasts for the logged action, and for the policy
    # Arms that the log never took are set apart. The estimates are about the other rounds, which
    # are this `share` of the policy's.
    never = np.bincount(target.actions, minlength=len(target.names)) == 0
    never &= not target.offers  # a candidate need not have been taken in any other row
    known = target._replace(chances=np.where(never, 0.0, target.chances))
    share = min(float(known.chances.sum(axis=1).mean()), 1.0)
    if weights.any():
        total = float(weights @ outcomes)
        estimates = {"ips": total / len(read), "snips": total / float(weights.sum())}
        if loss_range is not None:  # a mean of weighted outcomes can lie outside their range
            estimates["ips"] = float(np.clip(estimates["ips"], *ends))
        if method == "dr":
            from regretless.runs.evaluation.forecasts import forecasts

            used, categories = _features(read, policy, features, categories)
            if target.offers:
                taken, direct = candidates.forecasts(read, target.offers, used, categories, ends)
                used = [*used, "the candidates"]
            else:
                taken, direct = forecasts(read, known, used, categories, ends)
            corrected = np.mean(direct + weights * (outcomes - taken)) / share
            estimates["dr"] = float(np.clip(corrected, *ends))
            notes.append(f"The outcomes are forecast from {some(used) if used else _ARM_ALONE}.")
    value, (lower, upper) = estimates.get(method, math.nan), ends
    warnings, size = _untried_arms(target, never), 0.0
    if weights.any():
        weights, direct = weights / share, direct / share
        permitted = known.largest_chance / logged.min() / share
        largest, weight_warnings = _largest_weight(weights, permitted)
        limits = (
            ends if largest is None else _interval(weights, largest, outcomes, taken, direct, ends)
        )
        lower, upper = share * limits + (1.0 - share) * ends
        lower, upper = min(lower, value), max(upper, value)
        size = float(weights.sum() ** 2 / (weights @ weights))
        few = f"The log can tell little: it is worth only {number(size, 2)} of the policy's rounds."
        warnings += weight_warnings + [few] * (size < _FEW)
    elif not warnings:
        warnings = ["The log cannot tell: no row took an action that the policy would have."]
    return Estimate(
        value=value,
        lower=float(lower),
        upper=float(upper),
        method=method,
        noun=read.noun,
        rows=len(read),
        effective_sample_size=size,
        covered=share,
        logged=float(outcomes.mean()),
        estimates=estimates,
        warnings=warnings,
        notes=[*read.notes, *notes],
    )


def _answered(log: Log, target: Target) -> tuple[Log, Target]:
    """Without the decisions that have no outcome, and those that the log repeats."""
    answered = ~np.isnan(log.outcomes)
    if not answered.any():
        raise InputError(f"no row of {log.table.source or 'the log'} has a {log.noun}")
    log, target = log.keeping(answered, f"with no {log.noun}"), target.keeping(answered)
    return log.without_repeats(), target.keeping(~log.repeated)


def _range(log: Log, declared: tuple[float, float] | None) -> tuple[Floats, list[str]]:
    outcomes = log.outcomes
    if declared is not None:
        return np.array(log.checked_range(declared)), []
    low, high = outcomes.min(), outcomes.max()
    if low == high:  # as a click or a miss would be
        low, high = min(low, 0.0), max(high, 0.0) if low else 1.0
    note = f"The interval takes every {log.noun} to lie between {number(low)} and {number(high)}."
    return np.array([low, high]), [note]


def _features(
    log: Log, policy: UserInput, features: Sequence[str] | None, categories: Sequence[str]
) -> tuple[Sequence[str], Sequence[str]]:
    """The columns from which "dr" forecasts the outcomes, and those of them that are categories.

    No other column is used unasked: one that reveals the outcome would bias the estimate.
    """
    categories = listed(categories)
    if features is None and (own := getattr(policy, "features", None)):
        if len(own.names) < own.count:  # so the policy itself takes these
            return [log.given.names[at] for at in log.spare], categories
        return own.names, [*categories, *itertools.compress(own.names, own.categorical)]
    features = listed(features)
    results = {log.places["action"], log.places[log.noun]}
    for at in results.intersection(locate(features, log.given.names, log.table.source, "column")):
        raise InputError(f"{log.given.names[at]!r} was not known before the decision: leave it out")
    if categories and not features:
        raise InputError("categories are some of the features, so name those too")
    return features, categories


def _untried_arms(target: Target, never: np.ndarray) -> list[str]:
    """A warning if the policy takes any arm that the log `never` took."""
    wanted = target.chances.mean(axis=0) * never
    if not wanted.any():
        return []
    names = [target.names[arm] for arm in np.flatnonzero(wanted).tolist()]
    return [
        f"The log cannot tell what {some(names)} would do: it never took "
        f"{'that action' if len(names) == 1 else 'those actions'}, and the policy does in "
        f"{number(100 * wanted.sum(), 3)}% of rounds. The interval allows any outcome in those."
    ]


def _largest_weight(weights: Floats, permitted: float) -> tuple[float | None, list[str]]:
    """The largest importance weight that a row outside the log could have, and any warnings.

    The weights have a mean of 1 if the log could take every action that the policy needs. A mean
    far below 1 shows that it could not, so the weight is unbounded. A mean far above 1 shows that
    the log is wrong, and the weight is then None.
    """
    largest = max(float(permitted), 2.0)
    if mean_one_statistic(weights, largest) < _REJECTED_ABOVE:
        return largest, []
    if (mean := weights.mean()) > 1:
        return None, [
            f"The weights have a mean of {number(mean, 3)}, too far above 1 to be chance: the "
            "log's probabilities are wrong, or some of its rows are left out. The interval allows "
            "any outcome."
        ]
    return UNBOUNDED, [
        f"The log cannot tell about some {number(100 * (1 - mean), 2)}% of the policy's rounds: it "
        "seems that their actions were not possible there. The interval allows any outcome in them."
    ]


def _interval(
    weights: Floats, largest: float, outcomes: Floats, taken: Floats, direct: Floats, ends: Floats
) -> Floats:
    """The interval for the mean of the doubly robust terms, direct + weight x (outcome - taken).

    IPS is the case in which both forecasts, `taken` and `direct`, are 0.
    """
    terms = direct + weights * (outcomes - taken)
    least = lower_limit(weights, terms, largest, LeastTerm(direct.min(), ends[0] - taken.max()))
    most = -lower_limit(weights, -terms, largest, LeastTerm(-direct.max(), taken.min() - ends[1]))
    return np.clip([least, most], *ends)
