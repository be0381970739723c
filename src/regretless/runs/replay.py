"""Play a learner through a table of losses, in one compiled loop."""

from typing import Any

import numpy as np

from regretless.base.arrays import Floats
from regretless.base.errors import InputError
from regretless.base.jit import call
from regretless.base.progress import Progress, unwatched
from regretless.files.frames import as_table
from regretless.files.table import Table
from regretless.learners.foreign import as_learner
from regretless.learners.learner import Learner
from regretless.learners.player import Player, Turn
from regretless.runs.chunks import chunks
from regretless.runs.ledger import Ledger, Trace, empty_ledger, empty_trace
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
        table = _checked(learner, table)
        learner.names = learner.names or table.names
        trace = empty_trace(len(table), actions.dimension, actions.most_ones, history)
        for start, stop in chunks(len(table), actions.dimension, progress):
            rows = np.require(table.values[start:stop], np.float64, ["C", "A"])
            call(_play_rows, learner.player, learner.turn, ledger, trace, rows, start)
        return Run.of(learner, table, ledger, trace, counted)


def _checked(learner: Learner, table: Table) -> Table:
    if learner.names and table.names:
        table = table.select(learner.names)
    wanted, found = learner.actions.dimension, table.values.shape[1]
    if found != wanted:
        raise InputError(f"the learner needs {wanted} columns of losses, and the table has {found}")
    if learner.horizon is not None and learner.rounds + len(table) > learner.horizon:
        raise learner.past_horizon(len(table))
    if len(table):
        learner.limits.check_table(table)
        if learner.open_decisions:
            learner.bound_lapse = "rounds were replayed while decisions were open"
    return table


def _play_rows(
    player: Player, turn: Turn, ledger: Ledger, trace: Trace, rows: Floats, first: int
) -> None:
    mark = trace.next_mark()
    for t in range(len(rows)):
        if first + t == mark:
            trace.before(player.weights)
        cost = turn.play(player, rows[t])
        ledger.add(cost, rows[t])
        if first + t == mark:
            trace.after(cost, ledger, player.draw.action[: player.draw.size()])
            mark = trace.next_mark()
