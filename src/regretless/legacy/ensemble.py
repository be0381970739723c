"""Start the default of `combine` from the ensemble and the guard of format version 2."""

import numpy as np

from regretless.base.arrays import Floats
from regretless.guards.fallback import FallbackGuard
from regretless.legacy.old_state import OldState
from regretless.policies.forecasts import ensemble
from regretless.policies.forecasts.ensemble import Ensemble
from regretless.policies.forecasts.skill import OTHERS, OWN
from regretless.policies.forecasts.stacking import Stack

_ENSEMBLE, _GUARD = "ensemble 2", "fallback guard 1"
#: Who stands for each old member: the trimmed mean by skill, the mean by skill, and the descents.
_HEIRS = [ensemble.BY_SKILL, ensemble.BY_SKILL, ensemble.SLOW, ensemble.QUICK]
_POWER = 6  # of the relative error, in the old skill
_SETTLED_ROWS = 280.0  # after which the old slow descent's steps shrank no further
_CORRECTION_NOTES = 8


def start_ensemble(new: Ensemble, old: OldState) -> None:
    """Its weights go on about as they were, and it learns under today's rules from there."""
    learnt, corrected = old.read(_ENSEMBLE), old.has("correction 1")
    _series(new, learnt)
    sums = np.reshape(learnt["skill.sums"], new.skill.sums.shape)
    new.skill.sums[:, OWN], new.skill.sums[:, OTHERS] = _own_sums(new, sums), sums[:, OTHERS]
    new.skill.pooled[:] = _ratios(new, learnt["skill.pooled"])
    new.skill.factors[:] = _ratios(new, learnt["skill.factors"]).reshape(new.skill.factors.shape)
    _stack(new.stack, learnt)
    for row in old.record["open"]:
        issued = np.array([row["ticket"]]), np.array(row["prediction"])
        row["ticket"] = with_new_tickets(*issued, corrected)[0].tolist()


def _series(new: Ensemble, learnt: dict[str, Floats]) -> None:
    numbers, vectors = new.series.numbers, new.series.vectors
    count, experts = len(numbers), len(new.prior)
    before = np.reshape(learnt["series.numbers"], (count, 2, -1))
    rows, last, _, of_centre, of_mix, mean_square, _ = np.moveaxis(before, 2, 0)
    numbers[..., ensemble.ROWS], numbers[..., ensemble.LAST] = new.share * rows, last
    numbers[..., ensemble.ERROR] = 2 * of_centre  # which keeps the radius of the clipping
    numbers[..., ensemble.MIX_ERROR] = of_mix
    numbers[..., ensemble.SQUARES] = mean_square * np.minimum(rows, _SETTLED_ROWS)

    before = np.reshape(learnt["series.vectors"], (count, 2, -1, experts))
    vectors[:, :, OWN], vectors[:, :, OTHERS] = _own_sums(new, before), before[:, :, OTHERS]
    vectors[:, :, ensemble.SLOW_WEIGHTS :] = np.where(
        rows[..., None, None] > 0, before[:, :, -2:], new.prior
    )
    descents = vectors[:, :, ensemble.SLOW_WEIGHTS :]
    descents *= new.prior.sum() / descents.sum(axis=3, keepdims=True)  # the scale of the prior
    new.series.changed[:], new.series.edition[:] = (
        learnt["series.changed"],
        learnt["series.edition"],
    )


def _ratios(new: Ensemble, ratios: Floats) -> Floats:
    """The ratios of losses that give the weights which these ratios of errors gave."""
    return np.power(ratios, _POWER / new.skill.power)


def _own_sums(new: Ensemble, sums: Floats) -> Floats:
    own, others = sums[..., OWN, :], sums[..., OTHERS, :]
    return others * _ratios(new, own / np.maximum(others, 1e-300))


def _stack(stack: Stack, learnt: dict[str, Floats]) -> None:
    """A fit whose best weights are the old ones, held about as firmly as they were."""
    weights, members = np.array(learnt["stack.weights"]), len(stack.weights)
    firmness = np.reshape(learnt["stack.gram"], (-1, len(weights))).trace() / len(weights)
    start = stack.weights.copy()
    stack.weights[:] = np.bincount(_HEIRS[: len(weights)], weights, members)
    stack.gram[:members] = firmness * np.eye(members)
    stack.gram[members] = firmness * stack.weights + stack.ridges * (stack.weights - start)


def with_new_tickets(tickets: Floats, predictions: Floats, corrected: bool) -> Floats:
    """Today's tickets for rows that the old default issued.

    An old one has four members, their mix, the centre and ends of the range, any correction's
    notes, and then the guard's. Its first was the proposal, and is now whether that was withheld.
    """
    centre, low, high = tickets[:, 5:8].T
    members_and_mix, rest = tickets[:, [0, 0, 1, 2, 3, 4]], tickets[:, 8:].copy()
    guard = _CORRECTION_NOTES if corrected else 0
    rest[:, guard] = (predictions == rest[:, guard + 1]) & (predictions != rest[:, guard])
    return np.column_stack([members_and_mix, centre, np.maximum(centre - low, high - centre), rest])


def start_guard(new: FallbackGuard, old: OldState) -> None:
    """All accounts carry over, so the bound still covers the earlier rows."""
    learnt, safe = old.read(_GUARD), new.safe
    safe.regrets[:], safe.weights[:] = learnt["regrets"], learnt["weights"]
    safe.potential[:] = learnt["potential"]
    safe.batches[:] = old.read(_ENSEMBLE)["series.edition"][0] - 1
    new.deficits[:] = np.reshape(learnt["deficits"], new.deficits.shape)
    new.behind[:] = np.reshape(learnt["behind"], new.behind.shape)
    new.variances[:], new.overshoots[:] = learnt["squares"], learnt["overshoots"]
    new.rows[:] = old.record["next_id"]
    for kind, total in enumerate(learnt["batch"]):  # the batch under way counts as one row
        new.batch[kind] = 1.0, total**2, 0.0
