"""The engine of a `Combiner`: its rule at play, with a number for each series and lead time."""

import functools
import weakref
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Floats, Ints, cells_of
from regretless.base.errors import InputError
from regretless.base.jit import Prepared, bind, call
from regretless.contracts.abilities import ticket_size
from regretless.contracts.guarantee import Guarantee, History
from regretless.contracts.policy import ForecastPolicy
from regretless.contracts.status import BAD_FORECAST, BAD_OUTCOME, FINE, NO_FORECAST, PAST_HORIZON
from regretless.files.key import key_text
from regretless.files.table import Table
from regretless.games.actions.experts import Experts
from regretless.games.forecast_losses import NamedLoss
from regretless.games.round import ForecastRound, blank_forecast_round
from regretless.shell import forecast_player as steps
from regretless.shell.engine import Engine, Record
from regretless.shell.forecast_player import ForecastPlayer, ForecastRows, Schedule
from regretless.shell.forecasts import ForecastInbox, ForecastLayout
from regretless.shell.lazy_steps import LazySteps
from regretless.shell.learner import Learner
from regretless.shell.open_rounds import OpenRounds
from regretless.shell.possible_values import OutcomeRange, possible_values
from regretless.shell.transaction import Rewind, Transaction

MOST_LEADS = 256  # that are told apart: any more share the last one's state
_MOST_OPEN = 100_000
_OPEN_CELLS = 10**7  # caps open forecasts x experts
_SERIES_CELLS = 10**8  # caps series x experts


@dataclass(frozen=True)
class ForecastRule:
    """All that is fixed about how a `Combiner` combines."""

    name: str
    experts: Experts
    loss: NamedLoss
    block: int
    levels: tuple[float, ...] | None  # of the quantiles of one forecast, each of which is a row
    interval: float | None  # the coverage
    outcome_range: OutcomeRange | None  # if it was stated
    build: Callable[[int, int], ForecastPolicy]  # with room for this many series and lead times
    guarantee: Callable[[ForecastPolicy, History], Guarantee]  # of a policy from `build`
    learner: Learner | None = None  # that the policy plays, if any


def most_open(experts: int) -> int:
    """How many rows may wait for their outcomes at once."""
    return min(_MOST_OPEN, _OPEN_CELLS // experts)


class Numbering:
    """Numbers labels from 1, in the order in which they came. 0 is for rows that have none."""

    def __init__(self, labels: Iterable[Hashable]) -> None:
        self.names: list[str] = []
        self.numbers: dict[str, int] = {}
        self.extend(self.unknown(map(key_text, labels)))

    def of(self, label: Hashable) -> int:
        """0 for a label that has not come yet."""
        if label is None:
            return 0
        # `str` spells most labels as `key_text` does, and is quicker.
        return self.numbers.get(str(label)) or self.numbers.get(key_text(label), 0)

    def all_of(self, names: Sequence[str]) -> Ints:
        return np.fromiter(map(self.numbers.__getitem__, names), np.int64, len(names))

    def unknown(self, names: Iterable[str]) -> list[str]:
        return [name for name in dict.fromkeys(names) if name not in self.numbers]

    def extend(self, new: Sequence[str]) -> None:
        first = len(self.names) + 1
        self.names += new
        self.numbers.update(zip(new, range(first, first + len(new)), strict=True))

    def mark(self) -> Rewind:
        count = len(self.names)

        def rewind() -> None:
            for name in self.names[count:]:
                self.numbers.pop(name, None)
            del self.names[count:]

        return rewind


class ForecastEngine(Engine[ForecastPlayer, OpenRounds[ForecastRound]]):
    """`Combiner` plays it row by row through `steps`, and `combine` plays tables by `runner`."""

    def __init__(
        self, rule: ForecastRule, series: Iterable[Hashable], leads: Iterable[Hashable]
    ) -> None:
        self.rule, self.series, self.leads = rule, Numbering(series), Numbering(leads)
        self.rows_each = len(rule.levels) if rule.levels else 1  # of a forecast
        self._block_start = 0  # the id of a row that opened a block
        self._room = self._room_needed()
        super().__init__(*self._new_player())
        self._connect()

    def _room_needed(self, more_series: int = 0, more_leads: int = 0) -> tuple[int, int]:
        """For series and lead times: powers of two, so that growing takes linear time in all."""
        series, leads = len(self.series.names) + more_series, len(self.leads.names) + more_leads
        if series > (most := _SERIES_CELLS // self.rule.experts.dimension):
            checks.whole("the number of series", series, 0, most)
        slots = max(1 << leads.bit_length(), self.rule.block)
        return 1 << series.bit_length(), min(slots, MOST_LEADS)

    def _new_player(self) -> tuple[ForecastPlayer, OpenRounds[ForecastRound]]:
        rule = self.rule
        policy, experts = rule.build(*self._room), rule.experts.dimension
        round = blank_forecast_round(experts, ticket_size(policy), bool(rule.interval))
        issued, rounds, published = (np.zeros(1, np.int64) for _ in range(3))
        possible, loss = (
            possible_values(rule.outcome_range, bool(rule.interval)),
            rule.loss.function,
        )
        player = ForecastPlayer(issued, rounds, published, policy, loss, possible, round)
        return player, OpenRounds(round, "forecast", "outcome", 0, most_open(experts))

    def _connect(self) -> None:
        """Set up what single calls need, for a player with a new round."""
        self.inbox = ForecastInbox(self.rule.experts)
        self.layout = ForecastLayout.of(self.player.round, self.rule.interval is not None)
        self.steps = ForecastSteps(self)

    def transaction(
        self, *others: Rewind, closing: Collection[int] | None = None, plays: bool = True
    ) -> Transaction:
        own = self.rule, self._room, self._block_start, self.inbox, self.layout, self.steps

        def rewind() -> None:
            self.rule, self._room, self._block_start, self.inbox, self.layout, self.steps = own

        marks = self.series.mark(), self.leads.mark(), rewind
        return super().transaction(*others, *marks, closing=closing, plays=plays)

    @property
    def ticket_size(self) -> int:
        return len(self.player.round.ticket)

    def guarantee(self) -> Guarantee:
        return self.rule.guarantee(self.player.policy, History(self.rounds, None, self.departures))

    def join(self, series: Sequence[str], leads: Sequence[str]) -> None:
        """Give a number to each of these series and lead times that has none, and make room."""
        series, leads = self.series.unknown(series), self.leads.unknown(leads)
        if (room := self._room_needed(len(series), len(leads))) == self._room:
            marked = Transaction(self.series.mark(), self.leads.mark())
        else:
            marked = self.transaction(closing=(), plays=False)
        with marked:
            self.series.extend(series)
            self.leads.extend(leads)
            if room != self._room:
                self._room = room
                self.grow(self.player._replace(policy=self.rule.build(*room)))
                self.steps = ForecastSteps(self)

    def admit(self, rule: ForecastRule) -> None:
        """Go on with a rule that has one more expert. Call it within a transaction."""
        self.rule = rule
        self._room = self._room_needed()
        self.grow(*self._new_player(), newcomer=True)
        self.player.published[0] = -1  # so that the next block publishes afresh
        self._connect()

    def next_place(self) -> tuple[int, bool]:
        """The next row's place in its block, as a lead, and whether it opens that block."""
        place = (self.open_rounds.next_id - self._block_start) // self.rows_each % self.rule.block
        return min(place, MOST_LEADS - 1), place == 0

    def stand_at(self, place: int) -> None:
        """Make the next row the one at this place in its block."""
        self._block_start = self.open_rounds.next_id - place * self.rows_each

    def runner(self, rows: ForecastRows, table: Table) -> Callable[[Schedule, range], None]:
        """Plays some rounds of a schedule. It checks no shape. Errors name a row of `table`."""
        prepared = Prepared(rows)

        def run(schedule: Schedule, rounds: range) -> None:
            status, row = self.steps.run(prepared, schedule, rounds.start, rounds.stop)
            self.open_rounds.next_id = int(self.player.issued[0])
            if status != FINE:
                raise self.refusal(status, table, row, rows.outcomes[row])

        return run

    def weights(self, series: Hashable, lead: Hashable, table: Table) -> Floats:
        """Those that the row in the inbox would get. Nothing changes."""
        place, opens = self.next_place()
        place = place if lead is None else min(self.leads.of(lead), MOST_LEADS - 1)
        rows = steps.one_row(self.inbox.query, self.series.of(series), place, self.ticket_size)
        with self.transaction(closing=()) as trial:
            self.runner(rows, table)(steps.ONE_ROW[opens], range(2))
            trial.rewind()
        if np.isnan(rows.predictions[0]):
            raise InputError("awake must leave some expert awake")
        return rows.weights[0]

    def refusal(self, status: int, table: Table, row: int, outcome: float) -> InputError:
        """The error behind the status of the last step, which was about this row of `table`."""
        loss, learner, column = self.rule.loss.function, self.rule.learner, None
        if status == NO_FORECAST:
            reason = "every forecast is missing"
        elif status == BAD_FORECAST:
            forecasts, available = self.player.round.forecasts, self.player.round.available
            refused = [loss.nearest(forecast) != forecast for forecast in forecasts]
            column = int(np.argmax((available > 0) & refused))
            reason = loss.complaint("forecast", forecasts[column])
        elif status == BAD_OUTCOME and loss.accepts(outcome):
            reason = self.player.possible.complaint(outcome)
        elif status == BAD_OUTCOME or learner is None:
            reason = loss.complaint("outcome", outcome)
        elif status == PAST_HORIZON:
            reason = str(learner.past_horizon())
        else:
            column, losses = status, learner.engine.player.seen
            reason = learner.limits.complaint(float(losses[column]))
        return InputError(f"{table.where(row, column)}: {reason}")

    def snapshot(self, record: Record) -> Record:
        return super().snapshot(record | {"block_start": self._block_start})

    def restore(self, snapshot: Record, horizon: int | None = None) -> None:
        """It refuses an open row whose numbers could lead compiled code out of its arrays."""
        super().restore(snapshot, horizon)
        start, round = snapshot["record"]["block_start"], self.player.round
        self._block_start = checks.whole("block_start", start, least=-_OPEN_CELLS)
        if self.player.issued[0] != self.open_rounds.next_id:
            raise InputError("the counts of rows differ")
        for key in self.open_rounds.records:
            self.open_rounds.recall(key)
            checks.whole("a row's series", int(round.series[0]), 0, self._room[0] - 1)
            checks.whole("a row's horizon", int(round.lead[0]), 0, self._room[1] - 1)
            if not all(np.isfinite(field).all() for field in round):
                raise InputError("an open forecast does not fit")


class ForecastSteps(LazySteps):
    """A player's entry points. `predict_plain` is for a row with no series, lead or level."""

    def __init__(self, engine: ForecastEngine) -> None:
        super().__init__()
        player, query, later = engine.player, engine.inbox.query, self.later
        owner = weakref.proxy(engine)  # with no cycle, a dropped engine is freed at once

        def step(
            function: Callable[..., float], *fixed: object, like: tuple[float, ...] = ()
        ) -> object:
            return owner.atomic(bind(function, player, *fixed, like=like, brief=True))

        plain = 0, 0, 0.0, True
        self.predict = later("predict", lambda: step(steps.predict, query, like=plain))
        self.predict_plain = later("predict_plain", lambda: step(steps.predict, query, *plain))
        self.learn = later("learn", lambda: step(steps.learn, like=(0.0,)))
        self.check = later("check", lambda: bind(steps.check, player.round, player.loss, query))
        self.run = later("run", lambda: functools.partial(call, steps.run_rounds, Prepared(player)))
        # The player's counts, as views that are quick to read.
        self.issued, self.rounds = cells_of(player.issued), cells_of(player.rounds)
