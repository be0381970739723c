"""A learner's logs: its decisions as a table, and a table as decisions to learn from."""

import logging
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from regretless.base.arrays import Floats, Ints
from regretless.base.containers import UserInput
from regretless.base.errors import InputError
from regretless.base.numerics import copy
from regretless.files.key import starts
from regretless.games.round import ON_TIME
from regretless.shell import batches
from regretless.shell.answers import Answers, Names
from regretless.shell.learnt import LearntIds
from regretless.shell.player import Player
from regretless.shell.problem import Problem

if TYPE_CHECKING:
    import polars

    from regretless.files.logs import Log
    from regretless.shell.features import Features

_log = logging.getLogger("regretless")


def log_frame(
    ids: Ints,
    actions: Ints,
    probabilities: Floats,
    *,
    names: Sequence[str] | None = None,
    outcomes: tuple[str, Floats] | None = None,
    all_probabilities: Floats | None = None,
    features: Mapping[str, Floats | list[str | None]] | None = None,
) -> "polars.DataFrame":
    """A log, from arrays with an entry for each of its rows.

    `actions` are indices into `names`, if there are any. `outcomes` is "loss" or "gain", and the
    values, with NaN for an empty one. `all_probabilities` has a column for each coordinate.
    """
    import polars as pl

    columns = {
        "id": np.asarray(ids, np.int64),
        "action": np.array(names)[actions] if names else np.asarray(actions, np.int64),
        "probability": np.minimum(probabilities, 1.0),
    }
    if outcomes is not None:
        columns[outcomes[0]] = outcomes[1]
    if all_probabilities is not None:
        for i, column in enumerate(all_probabilities.T):
            columns[f"probability_{names[i] if names else i}"] = np.minimum(column, 1.0)
    own = dict(features or {})
    if taken := own.keys() & {*columns, "loss", "gain"}:
        raise InputError(f"a log needs the name {taken.pop()!r}, which a feature has")
    texts = {name: pl.String for name, cells in own.items() if isinstance(cells, list)}
    return pl.DataFrame(columns | own, schema_overrides=texts, nan_to_null=True)


def log_of(
    problem: Problem,
    names: Names,
    answers: Answers,
    features: "Features | None",
    ids: Ints,
    rounds: np.ndarray,
    losses: UserInput,
    all_probabilities: bool,
) -> "polars.DataFrame":
    """The table that `Learner.to_log` returns, for the stored rounds with these ids."""
    row, place = np.nonzero(np.arange(problem.actions.max_size) < rounds["size"])
    actions, outcomes = rounds["action"][row, place], None
    if losses is not None:
        seen = _seen(problem, names, answers, ids, rounds, losses)
        outcomes = problem.limits.noun, seen[row, place * (problem.feedback == "semi")]
    return log_frame(
        ids[row],
        actions,
        rounds["weights"][row, actions],
        names=names,
        outcomes=outcomes,
        all_probabilities=rounds["weights"][row] if all_probabilities else None,
        features=features.columns(rounds["context"][row]) if features else None,
    )


def _seen(
    problem: Problem,
    names: Names,
    answers: Answers,
    ids: Ints,
    rounds: np.ndarray,
    losses: UserInput,
) -> Floats:
    """A row of losses for each decision. None stands for a decision that has had no answer."""
    if not len(ids):
        return np.empty((0, 1))
    losses = batches.in_order_of(ids.tolist(), [losses] if np.isscalar(losses) else losses)
    if isinstance(losses, list | tuple) and len(losses) == len(ids) and problem.feedback == "semi":
        sizes = rounds["size"][:, 0].tolist()
        losses = [[None] * n if row is None else row for row, n in zip(losses, sizes, strict=True)]
    raw = rounds.view(np.uint8).reshape(len(rounds), -1)
    return answers.read_batch(raw, losses, np.arange(len(rounds)), names)


def unlearnt(log: "Log", problem: Problem, learnt: LearntIds) -> "Log":
    """The rows that have an outcome, and that the learner has not had before."""
    if log.noun != problem.limits.noun:
        raise InputError(
            f"the log has a {log.noun} in each row, and the learner takes a "
            f"{problem.limits.noun}: use gains={log.noun == 'gain'}"
        )
    log = log.without_repeats()
    empty = np.isnan(log.outcomes)
    if empty.any() and problem.sees_totals and (codes := log.decisions()) is not None:
        empty = np.isin(codes, codes[empty])  # a total is about all of its decision's rows
    earlier, log = len(log.notes), log.keeping(~empty, f"with no {log.noun}")
    for note in log.notes[earlier:]:
        _log.warning(note)
    earlier, log = len(log.notes), log.keeping(~learnt.has(log.own_ids), "learnt from before")
    for note in log.notes[earlier:]:
        _log.info(note)
    return log


class LoggedDecisions(NamedTuple):
    """In the order of learning. Decision n has the rows from `edges[n]` up to `edges[n + 1]`."""

    actions: Ints  # the coordinate of each row
    losses: Floats  # the loss of each row. A decision's total stands in each of its rows.
    edges: Ints
    order: Ints  # where each row is in the log as it was given

    @property
    def first_rows(self) -> Ints:
        """Where each decision starts in the log as it was given."""
        return self.order[self.edges[:-1]]


def decisions_in(log: "Log", problem: Problem, actions: Ints) -> LoggedDecisions:
    """Check a log whose rows have these actions against the problem, and sort it into decisions."""
    order, edges = _grouped(log, problem, actions)
    losses = _checked_losses(log, problem, order, edges)
    return LoggedDecisions(actions[order], losses, edges, order)


def _grouped(log: "Log", problem: Problem, actions: Ints) -> tuple[Ints, Ints]:
    """The rows in the order of learning, and where each decision's start in that."""
    order, most = log.order(), problem.actions.max_size
    if most == 1:
        log.check_one_arm_each("this learner")
    if most == 1 or (codes := log.decisions()) is None:
        if most > 1 and problem.feedback == "bandit":
            raise InputError("a log of totals needs an `id` that each decision's rows share")
        return order, np.arange(len(log) + 1)
    first = np.unique(codes[order], return_index=True)[1]
    order = order[np.argsort(first[codes[order]], kind="stable")]
    edges, pairs = starts(codes[order]), codes * (actions.max() + 1) + actions
    if np.diff(edges).max() > most or len(np.unique(pairs)) < len(log):
        raise InputError(
            f"the rows of one id must be one action, of at most {most} different choices"
        )
    return order, edges


def _checked_losses(log: "Log", problem: Problem, order: Ints, edges: Ints) -> Floats:
    limits, outcomes = problem.limits, log.outcomes[order]
    if problem.feedback != "bandit" or problem.actions.max_size == 1:
        limits.check_table(log.table.select((log.table.names or ())[:1]))
        return limits.to_loss(outcomes)
    counts = np.diff(edges)
    sizes, totals = np.repeat(counts, counts), np.repeat(outcomes[edges[:-1]], counts)
    if len(bad := np.flatnonzero(outcomes != totals)):
        where = log.table.where(int(order[bad[0]]), 0)
        raise InputError(f"{where}: each row of a decision must hold its total")
    for start in edges[:-1].tolist():
        place = log.table.where(int(order[start]))
        limits.check_sum(place, float(outcomes[start]), int(sizes[start]))
    return limits.to_loss(outcomes, sizes.astype(np.float64))


def observe_all(
    player: Player, actions: Ints, losses: Floats, edges: Ints, contexts: Floats
) -> None:
    """Compiled, for a policy that `LearnsFromLogs`. Its model needs no importance weights."""
    round = player.decision
    round.timing[0] = ON_TIME
    for n in range(len(contexts)):
        start, stop = edges[n], edges[n + 1]
        round.size[0] = stop - start
        copy(actions[start:stop], round.action)
        copy(losses[start:stop], player.seen)
        copy(contexts[n], round.context)
        player.policy.observe(round, player.seen)  # type: ignore[attr-defined]
