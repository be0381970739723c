"""Evaluate a policy on a log whose rows each had their own candidates."""

import itertools
from collections.abc import Sequence

import numpy as np

from regretless.base.arrays import Floats
from regretless.base.containers import UserInput, as_array, is_mapping
from regretless.base.errors import InputError
from regretless.files.logs import Log
from regretless.files.names import quoted
from regretless.games.actions.candidates import Candidates
from regretless.recipes.candidates import CandidateAuto
from regretless.runs.evaluation.target import LoggedOffer, Target
from regretless.shell.candidates import logs, offers
from regretless.shell.candidates.ids import labels_of, text_of
from regretless.shell.candidates.learner import CandidateLearner, EncodedContext
from regretless.shell.contexts import contexts_for
from regretless.shell.transaction import Transaction


def read_offers(log: Log, policy: UserInput, arms: Sequence[str] | None) -> tuple[Log, Target]:
    """The log without the candidates' columns, and the policy's probabilities.

    The target has two arms: the candidate that was logged, and all the others together.
    """
    if arms is not None:
        raise InputError("a log of candidates lists them in each row: leave out arms (--arms)")
    listed, (texts, codes) = logs.logged_offers(log), logs.logged_ids(log)
    logged = _places(log, listed, [texts[code] for code in codes.tolist()], "the action")
    own = _feature_names(listed) - {*getattr(getattr(policy, "features", None), "names", ())}
    plain = logs.without_candidates(log, [at for at, n in enumerate(log.given.names) if n in own])
    chances = _chances(plain, listed, policy)
    taken = np.array([row[place] for row, place in zip(chances, logged, strict=True)])
    rows = [*itertools.starmap(LoggedOffer, zip(listed, logged, chances, strict=True))]
    both = np.column_stack([taken, np.maximum(1.0 - taken, 0.0)])
    return plain, Target(("logged", "another"), np.zeros(len(log), np.int64), both, rows)


def _feature_names(listed: Sequence[UserInput]) -> set[str]:
    rows = (row for offer in listed if isinstance(offer, dict) for row in offer.values())
    return set[str]().union(*(row for row in rows if isinstance(row, dict)))


def _places(log: Log, listed: Sequence[UserInput], ids: Sequence[str], whose: str) -> list[int]:
    """Where each row's id stands among its candidates."""
    for row, (offer, id) in enumerate(zip(listed, ids, strict=True)):
        if id not in offer:
            where = log.given.table.where(row)
            raise InputError(f"{where}: {whose} {quoted(id)} is not among the row's candidates")
    return [[*offer].index(id) for offer, id in zip(listed, ids, strict=True)]


def _chances(log: Log, listed: Sequence[UserInput], policy: UserInput) -> list[Floats]:
    """For each row, the policy's probability of each of its candidates."""
    if isinstance(policy, CandidateLearner):
        return _of_learner(log, listed, policy)
    if isinstance(policy, str) and policy == "uniform":
        return [np.full(len(offer), 1 / max(len(offer), 1)) for offer in listed]
    if isinstance(policy, str | int | np.integer):
        policy = [policy] * len(log)
    ids = np.empty(0) if is_mapping(policy) or not np.iterable(policy) else as_array(policy)
    if ids.shape != (len(log),) or ids.dtype.kind not in "iuUO":
        raise InputError(
            'on a log of candidates, a policy is a learner with Candidates, "uniform", an id, or '
            "an id for each row"
        )
    texts = [text_of(id) for id in ids.tolist()]
    places = _places(log, listed, texts, "the policy's")
    return [np.eye(1, len(offer), place)[0] for offer, place in zip(listed, places, strict=True)]


def _of_learner(log: Log, listed: Sequence[UserInput], learner: CandidateLearner) -> list[Floats]:
    if learner.actions.max_size > 1:
        raise InputError("evaluate is for a choice of one candidate, and not for slates")
    with learner.lock, Transaction(*learner.mark_features()) as trial:
        chances = learner.weights_of_each(_queries(log, listed, learner))
        trial.rewind()
    return chances


def _queries(
    log: Log, listed: Sequence[UserInput], learner: CandidateLearner
) -> list[tuple[offers.OfferParts, EncodedContext | None]]:
    """Each row's offer and context, as far as the learner has a use for them."""
    contexts: list[EncodedContext | None] = [None] * len(log)
    if learner.features is not None:
        contexts = [*map(EncodedContext, contexts_for(learner.features, log, len(log)))]
    described = learner.described is not None
    parts = (
        ([*offer], [*offer.values()] if described and isinstance(offer, dict) else None)
        for offer in listed
    )
    return [*zip(parts, contexts, strict=True)]


def forecasts(
    log: Log,
    rows: Sequence[LoggedOffer],
    features: Sequence[str],
    categories: Sequence[str],
    ends: Floats,
) -> tuple[Floats, Floats]:
    """As `forecasts.forecasts`: each row's, from a model that has learnt only the earlier rows."""
    listed = [row.offer for row in rows]
    first = next(iter(listed[0].values())) if isinstance(listed[0], dict) else None
    names = sorted(_feature_names(listed))
    described = Candidates(
        names or len(first if isinstance(first, list) else ()),
        categories=[name for name in categories if name in names],
    )
    in_context = [name for name in categories if name in features]
    model = CandidateAuto(described, features or None, categories=in_context)
    queries, outcomes, edges = _queries(log, listed, model), log.outcomes, np.arange(2)
    taken, direct = np.zeros((2, len(log)))
    for n in log.order().tolist():
        ((ids, given), context), place = queries[n], rows[n].place
        model.ask(labels := labels_of(ids), given, context)
        model.drawing.look(len(ids))
        offer = model.drawing.offer
        means = np.clip(offer.means[: len(ids)], *ends)
        taken[n], direct[n] = means[place], rows[n].chances @ means
        contexts = np.empty((1, 0)) if context is None else context.row[None]
        model.observe(
            [text_of(labels[place])],
            offer.rows[[place]],
            outcomes[n : n + 1],
            edges,
            contexts,
        )
    return taken, direct
