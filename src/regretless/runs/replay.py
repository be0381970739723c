"""Play a learner through a table of losses, in one compiled loop."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from regretless.base.arrays import Floats
from regretless.base.containers import UserInput
from regretless.base.errors import InputError
from regretless.base.numerics import copy, fill
from regretless.base.progress import Progress, unwatched
from regretless.files.frames import TableLike, as_table
from regretless.files.key import starts
from regretless.files.long import is_long, widened
from regretless.files.names import some
from regretless.files.schema import Meaning
from regretless.files.table import Table
from regretless.runs.chunks import chunks
from regretless.runs.ledger import Ledger, Recorder, empty_ledger, origin_of, recorder
from regretless.runs.run import Run
from regretless.runs.simultaneous import play_groups
from regretless.shell.foreign import AnyLearner, as_learner
from regretless.shell.learner import Learner
from regretless.shell.player import MeanTurn, Player, Turn


def replay(
    learner: AnyLearner,
    table: TableLike,
    *,
    history: bool = False,
    context: UserInput = None,
    time: str | Sequence[str] | None = None,
    series: str | Sequence[str] | None = None,
    dates: str | None = None,
    missing: Sequence[float] | None = None,
    progress: Progress = unwatched,
) -> Run:
    """Advance `learner` through `table`, which has a row for each round.

    The learner sees only what its feedback allows. Named columns are matched by name. A table
    that is refused changes nothing. `history` keeps every round's weights.

    Rows with times are played oldest first, and those of one time together. A long table has each
    series as a choice. `time`, `series`, `dates` and `missing` are as in `read_table`.

    A learner with features finds them in the table by name, or in `context`, row for row.

    >>> import regretless as rl
    >>> run = rl.replay(rl.Hedge(2, horizon=1), [[0, 1]])
    >>> run.loss, run.best_loss, run.regret
    (0.5, 0.0, 0.5)
    """
    if context is not None or (isinstance(learner, Learner) and learner.features is not None):
        from regretless.runs.feature_columns import losses_and_contexts

        learner = as_learner(learner)
        ledger = empty_ledger(learner.actions.dimension)
        meaning: Meaning = {"time": time, "series": series, "dates": dates, "missing": missing}
        with learner.lock, learner.transaction():
            rows, contexts = losses_and_contexts(learner, table, context, meaning)
            return carry_on(learner, rows, ledger, 0, history, progress, contexts)
    rows = as_table(table, time=time, series=series, dates=dates, missing=missing)
    rows = widened(rows) if is_long(rows) else rows
    learner = as_learner(learner, arms=rows.values.shape[1])
    return carry_on(learner, rows, empty_ledger(learner.actions.dimension), 0, history, progress)


def carry_on(
    learner: Learner,
    table: Table,
    ledger: Ledger,
    counted: int,
    history: bool,
    progress: Progress,
    contexts: Floats | None = None,
) -> Run:
    """`replay`, adding to a ledger that already holds `counted` rounds."""
    actions, engine = learner.actions, learner.engine
    with learner.lock, learner.transaction():
        learner.delivery.catch_up()
        given = checked(learner, table)
        table, times = given.in_order(), given.keys.times
        contexts = np.empty((len(table), 0)) if contexts is None else contexts
        contexts = contexts if given.order is None else contexts[given.order]
        learner.names = learner.names or table.names
        if len(table) and learner.open_decisions:
            engine.departures.add("replayed")
            engine.resume()  # the coming round was proposed before they were made
        turn = learner.turn
        drawn = 0 if isinstance(turn, MeanTurn) else actions.max_size
        record = recorder(len(table), actions.dimension, drawn, history)
        origin = origin_of(table.values) if actions.equal_sizes else 0.0
        ledger.offset[0] += origin * len(table)
        if times is not None and len(times.distinct) < len(table):
            groups = starts(np.sort(times.ticks))
            play_groups(learner, table.values, contexts, groups, ledger, record, origin, progress)
        else:
            fixed = turn, ledger, record, origin, contexts
            play = engine.bind(_play_rows, *fixed, like=(np.empty((0, 0)), 0))
            for start, stop in chunks(len(table), actions.dimension, progress):
                play(np.require(table.values[start:stop], np.float64, ["C", "A"]), start)
        record.costs[:] += origin * actions.max_size
        if history and given.order is not None:
            for played in (record.weights, record.costs, record.actions):
                played[given.order] = played.copy()
        return Run.of(learner, given, ledger, record, counted, table.notes)


def checked(learner: Learner, table: Table) -> Table:
    """The table in the learner's column order, and as losses, if it can play all of it."""
    learner.check_replayable()
    pairs = tuple(map(str, learner.actions.edges)) if table.names else ()
    names = pairs if set(pairs) & set(table.names or ()) else learner.names
    if names and table.names:
        chosen = table.select(names)
        unused = sorted(set(table.names) - set(chosen.names or ()))
        table = chosen.noting(f"Not used: {some(unused)}.") if unused else chosen
    wanted, found = learner.actions.dimension, table.values.shape[1]
    if found != wanted:
        aside = f" ({table.label_name!r} labels the rows)" if table.label_name else ""
        raise InputError(
            f"the learner needs {wanted} columns of losses, and the table has {found}{aside}"
        )
    if learner.horizon is not None and learner.rounds + len(table) > learner.horizon:
        raise learner.past_horizon(len(table))
    if len(table):
        learner.limits.check_table(table)
    if learner.limits.gains:
        losses = learner.limits.to_loss(np.asarray(table.values, np.float64))
        return dataclasses.replace(table, values=losses)
    return table


def _play_rows(
    player: Player,
    turn: Turn,
    ledger: Ledger,
    record: Recorder,
    origin: float,
    contexts: Floats,
    rows: Floats,
    first: int,
) -> None:
    due, round = record.next_due(first), player.coming
    for t in range(first, first + len(rows)):
        copy(contexts[t], round.context)
        turn.decide(player)
        if t == due:
            record.before(t, round.weights)
        cost = turn.settle(player, rows[t - first], origin)
        ledger.add(cost, rows[t - first], origin)
        if t == due:
            record.after(t, cost, round.action[: round.size[0]], ledger)
            due = record.next_due(t + 1)
    fill(round.context, np.nan)  # outside a replay, the coming round has no context
