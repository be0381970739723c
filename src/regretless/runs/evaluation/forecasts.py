"""The doubly robust estimate's forecasts of the outcomes.

Each row's come from earlier rows alone. So the estimate stays unbiased when the logging policy was
itself learning, which it would not with a model fitted to the whole log.
"""

from collections.abc import Sequence

import numpy as np

from regretless.base.arrays import Floats, Ints
from regretless.base.jit import call
from regretless.base.numerics import copy
from regretless.files.logs import Log
from regretless.games.actions.experts import Experts
from regretless.games.round import Round, blank_round
from regretless.policies.features.blend import ContextualModel, contextual
from regretless.policies.features.regression import Shape, needs_sparse
from regretless.policies.models.independent import independent
from regretless.policies.models.marginals import Marginals, marginals
from regretless.runs.evaluation.target import Target
from regretless.shell.contexts import read_contexts
from regretless.shell.features import Features


def forecasts(
    log: Log, target: Target, features: Sequence[str], categories: Sequence[str], ends: Floats
) -> tuple[Floats, Floats]:
    """For each row, the outcome expected of its action and of the policy, both within `ends`."""
    arms = len(target.names)
    known = Features(features or 1, categories, arms)
    contexts = read_contexts(known, log) if features else np.full((len(log), 1), np.nan)
    # The model of `auto` with features, without the policy around it.
    shape = Shape(known.categorical, len(known.categories), needs_sparse(known.count, arms), arms)
    model = contextual(independent(Experts(arms), None), shape)
    fixed = model, blank_round(arms, 1, 0, features=known.count), marginals(arms), ends
    rows = log.order(), contexts, target.actions, log.outcomes, target.chances
    taken, direct = np.zeros((2, len(log)))
    call(_forecast_all, *fixed, *rows, taken, direct)
    return taken, direct


def _forecast_all(
    model: ContextualModel,
    round: Round,
    beliefs: Marginals,
    ends: Floats,
    order: Ints,
    contexts: Floats,
    actions: Ints,
    outcomes: Floats,
    chances: Floats,
    taken: Floats,
    direct: Floats,
) -> None:
    """In the given `order`, fill in each row's `taken` and `direct`, and then learn its outcome."""
    round.size[0], means = 1, beliefs.means
    for n in order:
        copy(contexts[n], round.context)
        model.expect(round, beliefs)
        for arm in range(len(means)):
            means[arm] = min(max(means[arm], ends[0]), ends[1])
            direct[n] += chances[n % len(chances), arm] * means[arm]
        round.action[0], taken[n] = actions[n], means[actions[n]]
        model.observe(round, outcomes[n : n + 1])
