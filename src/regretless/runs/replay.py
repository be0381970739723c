"""Play a learner through a table of losses, in one compiled loop."""

from typing import Any

import numpy as np

from regretless.base.arrays import Floats
from regretless.base.errors import InputError
from regretless.base.jit import bind
from regretless.base.progress import Progress, unwatched
from regretless.files.frames import as_table
from regretless.files.table import Table
from regretless.learners.foreign import as_learner
from regretless.learners.learner import Learner
from regretless.learners.player import MeanTurn, Player, Turn
from regretless.runs.chunks import chunks
from regretless.runs.ledger import Ledger, Recorder, empty_ledger, recorder
from regretless.runs.run import Run


def replay(
    learner: Any, table: Any, *, history: bool = False, progress: Progress = unwatched
) -> Run:
    """Advance `learner` through `table`, which has a row for each round.

    The learner sees only what its feedback allows. Named columns are matched by name. A table
    that is refused changes nothing. `history` keeps every round's weights.

    >>> import regretless as rl
    >>> run = rl.replay(rl.Hedge(2, horizon=1), [[0, 1]])
    >>> run.loss, run.best_loss, run.regret
    (0.5, 0.0, 0.5)
    """
    learner = as_learner(learner)
    ledger = empty_ledger(learner.actions.dimension)
    return carry_on(learner, as_table(table), ledger, 0, history, progress)


def carry_on(
    learner: Learner,
    table: Table,
    ledger: Ledger,
    counted: int,
    history: bool,
    progress: Progress,
) -> Run:
    """`replay`, adding to a ledger that already holds `counted` rounds."""
    actions = learner.actions
    with learner.all_or_nothing():
        table = checked(learner, table)
        learner.names = learner.names or table.names
        if len(table) and learner.open_decisions:
            learner.bound_lapse = "rounds were replayed while decisions were open"
        turn = learner.turn
        drawn = 0 if isinstance(turn, MeanTurn) else actions.most_ones
        record = recorder(len(table), actions.dimension, drawn, history)
        play = bind(_play_rows, learner.player, turn, ledger, record, like=(np.empty((0, 0)), 0))
        for start, stop in chunks(len(table), actions.dimension, progress):
            play(np.require(table.values[start:stop], np.float64, ["C", "A"]), start)
        return Run.of(learner, table, ledger, record, counted)


def checked(learner: Learner, table: Table) -> Table:
    """The table in the learner's column order, if the learner can play all of it."""
    if learner.names and table.names:
        table = table.select(learner.names)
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
    return table


def _play_rows(
    player: Player, turn: Turn, ledger: Ledger, record: Recorder, rows: Floats, first: int
) -> None:
    due = record.next_due(first)
    for t in range(first, first + len(rows)):
        if t == due:
            record.before(t, player.weights)
        cost = turn.play(player, rows[t - first])
        ledger.add(cost, rows[t - first])
        if t == due:
            record.after(t, cost, player.draw.action[: player.draw.size()], ledger)
            due = record.next_due(t + 1)
