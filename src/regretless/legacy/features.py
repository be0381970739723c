"""The successors of the models for features in version 2.

Those had a regression for each choice, with no shared weights. Its weights and their covariances
become the choice's own. Screening and the shared weights start afresh.
"""

import numpy as np

from regretless.base.arrays import Floats
from regretless.legacy.old_state import OldState
from regretless.policies.features.blend import ContextualModel
from regretless.policies.features.inputs import Inputs
from regretless.policies.features.regression import FIRST_INPUT, Regression
from regretless.policies.features.terms import PLAIN
from regretless.policies.features.totals import ContextualTotals

Learnt = dict[str, Floats]


def contextual_model(model: ContextualModel, old: OldState) -> None:
    learnt, predictor = _take(old, "contextual model 1"), model.predictor
    regression, counts = predictor.regression, learnt["counts"]
    for name in ("outcomes", "outcome_counts", "linear"):
        getattr(predictor, name)[:] = learnt[name]
    for name in ("transients", "explained", "seen_at", "transient_share", "changed"):
        getattr(model, name)[:] = learnt[name]
    if predictor.linear[0]:
        regression.noise[0] = counts @ learnt["noises"] / max(counts.sum(), 1.0)
        predictor.noises[:], predictor.noise_counts[1:] = learnt["noises"], counts
        predictor.noise_counts[0] = counts.sum()
        noisy = (counts > 1.0) & (learnt["noises"] > 0.0)
        regression.ratios[noisy] = learnt["noises"][noisy] / regression.noise[0]
        predictor.start()
    _carry_over(regression, learnt, information=1.0 if predictor.linear[0] else 0.2)
    # The regression keeps the say that it had: all, or none.
    agreement, squares, error = learnt["stacking"]
    model.stacking[:] = agreement, squares, error, counts.sum()
    was_used = agreement + 50.0 * error > 0.2 * (squares + 50.0 * error)
    model.evidence[0] = model.constants.trust / 2 if was_used else 0.0


def contextual_totals(model: ContextualTotals, old: OldState) -> None:
    learnt = _take(old, "contextual totals model 1")
    model.regression.noise[0], model.rounds[0] = learnt["noise"]
    _carry_over(model.regression, learnt, information=1.0)


def _take(old: OldState, name: str) -> Learnt:
    arrays = old.take(name).items()
    return {path.removeprefix("regression."): np.ravel(own).astype(float) for path, own in arrays}


def _carry_over(regression: Regression, learnt: Learnt, information: float) -> None:
    """`information` is that of one answer, as it was not kept."""
    _statistics(regression.context, learnt)
    _full_weights(regression, learnt)
    _sparse_weights(regression, learnt)
    regression.information[:] = np.array([information, 1.0]) * learnt["counts"].sum()


def _statistics(inputs: Inputs, learnt: Learnt) -> None:
    count = len(inputs.means)
    inputs.rows[:], inputs.counts[:count] = learnt["terms.rounds"], learnt["terms.counts"]
    for name in ("means", "variances", "scales"):
        getattr(inputs, name)[:] = learnt[f"terms.{name}"]
    inputs.numbers[0] = np.count_nonzero(inputs.counts)
    columns = count + np.flatnonzero(inputs.scales)[: len(inputs.placed)]
    inputs.used[0], inputs.placed[: len(columns)] = len(columns), columns
    inputs.places[columns] = 1 + np.arange(len(columns))


def _full_weights(regression: Regression, learnt: Learnt) -> None:
    posterior, counts = regression.posterior, learnt["counts"]
    d, seen, inputs = len(counts), counts > 0.0, regression.context
    kept = np.r_[0, [] if inputs.sparse else 1 + np.flatnonzero(inputs.scales)].astype(int)
    size, width = len(kept), len(learnt["weights"]) // d
    for place in range(size - 1):
        posterior.own.append(0, FIRST_INPUT + place, PLAIN)
    regression.joined[0] = size - 1
    posterior.counts[:], posterior.known[0] = counts, seen.sum()
    weights = learnt["weights"].reshape(d, width)[:, kept]
    if seen.any():  # the levels were about 0, and are now about the shared intercept
        posterior.weights[0] = weights[seen, 0].mean()
        posterior.covariance[0, 0] = 1.0 / counts.sum()
        weights[:, 0] -= posterior.weights[0]
    covariances = learnt["covariances"].reshape(d, width, width)[:, kept][:, :, kept]
    priors = learnt["priors"].reshape(d, width)[:, kept]
    posterior.own_weights[:, :size], posterior.own_priors[:, :size] = weights, priors
    posterior.own_covariances[:, :size, :size] = covariances
    if regression.noise[0]:
        evidence = posterior.evidence[:, :size]
        evidence[..., 0] = weights**2 / (regression.noise[0] * regression.ratios[:, None])
        evidence[..., 1] = (1.0 - priors * np.einsum("ijj->ij", covariances)).clip(0.0)
        evidence[~seen] = 0.0
        posterior.own.squares[:size], posterior.own.freedoms[:size] = evidence.sum(axis=0).T
    posterior.own.refresh()


def _sparse_weights(regression: Regression, learnt: Learnt) -> None:
    """The old columns had numbers only with `sparse`."""
    table, count = regression.crossed, len(regression.context.means)
    rows = np.r_[: count * (1 + regression.context.sparse), 2 * count : len(table.scores)]
    table.precisions[rows] = learnt["precisions"].reshape(len(rows), -1)
    table.scores[rows] = learnt["scores"].reshape(len(rows), -1)
    table.reached[0] = 1 + np.flatnonzero(table.precisions.any(axis=1)).max(initial=-1)
    squares, freedoms = learnt["pooled"].reshape(-1, 2).T
    guesses = learnt["first_guess"][[0] + [1] * (len(squares) - 1)]
    table.size[:] = learnt["counts"].sum()  # as if the inputs' squares had summed to 1 an answer
    table.scales[:] = (squares + 10.0 * guesses) / (freedoms + 10.0) / table.guess[0]
