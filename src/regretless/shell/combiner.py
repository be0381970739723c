"""The calls of a `Combiner`. They check input, and play one row at a time on its engine."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from regretless.base import checks
from regretless.base.arrays import Floats
from regretless.base.containers import UserInput
from regretless.base.errors import InputError
from regretless.contracts.guarantee import Guarantee
from regretless.contracts.status import FINE
from regretless.files.key import key_text
from regretless.files.labels import names_in
from regretless.files.table import Table
from regretless.shell.bounds import StatesBound
from regretless.shell.engine import Record
from regretless.shell.forecast_engine import MOST_LEADS, ForecastEngine, ForecastRule
from regretless.shell.forecasts import Forecast, Quantiles
from regretless.shell.inputs import ValuePerChoice, outcome_of
from regretless.shell.levels import by_level
from regretless.shell.newcomers import with_newcomer
from regretless.shell.preparing import Calls, Preparable
from regretless.shell.saving import saved_names

_ARRAY, _WHOLE = np.ndarray, slice(None)  # quicker as globals than if made in each call


class Combining(Preparable, StatesBound):
    """Plays the rule that it is given. `Combiner` makes that from a user's arguments.

    To issue a forecast or to learn from one is a single compiled step, beside which a transaction
    would be slow. If Ctrl-C comes once that step is made, the rest of the call is carried out.
    """

    # The per-row methods read slots, which stay quick whatever happens to the instance's dict.
    __slots__ = ("_limited", "block", "engine", "levels", "names")

    engine: ForecastEngine

    def __init__(
        self, rule: ForecastRule, series: Iterable[Hashable], leads: Iterable[Hashable]
    ) -> None:
        self.engine = ForecastEngine(rule, series, leads)
        self.name, self.names, self.loss = rule.name, rule.experts.names, rule.loss
        self.block, self.levels, self.interval = rule.block, rule.levels, rule.interval
        self._limited = bool(rule.learner or rule.levels)  # so that `predict` may be refused
        # The engine adds to these lists, so a twin that is made from the settings has every label.
        self.settings |= {"series": self.engine.series.names, "horizons": self.engine.leads.names}

    @abstractmethod
    def _widened(self, experts: int | tuple[str, ...]) -> tuple[Record, ForecastRule]:
        """Its settings and its rule for these experts, of which the last is new."""

    @property
    def experts(self) -> int:
        """How many there are."""
        return self.engine.rule.experts.dimension

    @property
    def rounds(self) -> int:
        """How many rows it has learnt from."""
        return self.engine.rounds

    @property
    def finished(self) -> bool:
        """Whether its learner has reached a horizon."""
        return (learner := self.engine.rule.learner) is not None and learner.finished

    @property
    def open_forecasts(self) -> list[int]:
        """The ids that wait for an outcome, oldest first."""
        with self.engine.lock:
            return list(self.engine.open_rounds.records)

    @property
    def guarantee(self) -> Guarantee:
        """Its bound, with what that is compared with and where it comes from."""
        with self.engine.lock:
            return self.engine.guarantee()

    @property
    def bound_note(self) -> str:
        """Where the bound comes from, or why there is none."""
        return self.guarantee.note or f"{self.name} claims no bound with these settings."

    def weights(
        self, awake: ValuePerChoice | None = None, series: Hashable = None, horizon: Hashable = None
    ) -> Floats:
        """The next row's weights before any trimming, among all experts or those `awake`."""
        engine = self.engine
        with engine.lock:
            alike = np.full(self.experts, self.loss.function.nearest(0.0))
            engine.inbox.take(alike, awake, self.names)
            return engine.weights(series, horizon, self._row(engine.open_rounds.next_id))

    def predict(
        self,
        forecasts: ValuePerChoice,
        awake: ValuePerChoice | None = None,
        series: Hashable = None,
        horizon: Hashable = None,
    ) -> Forecast:
        """Combine one row, given in order or by name. NaN, None or a name left out is missing.

        `series` and `horizon` are any labels, such as a store and the number of weeks ahead.
        """
        engine = self.engine
        try:
            engine.lock.acquire()  # quicker than `with`. Within `try`, Ctrl-C cannot leave it held.
            opened, inbox = engine.open_rounds, engine.inbox
            records, key = opened.records, opened.next_id
            if self._limited or (records and len(records) >= opened.limit):
                self._check_can_issue(None)
            if type(forecasts) is _ARRAY and awake is None and not inbox.masked:
                try:
                    inbox.cells[_WHOLE] = forecasts  # a view takes only float64 of the right shape
                except (TypeError, ValueError):
                    inbox.take(forecasts, None, self.names)
            else:
                inbox.take(forecasts, awake, self.names)
            try:
                if series is None and horizon is None and self.block == 1:
                    step = engine.steps.predict_plain
                    value = step()
                else:
                    at, lead, opens = self._enter(series, horizon)
                    value = engine.steps.predict(at, lead, 0.0, opens)
                if value != value:
                    self._check_query()
                if type(forecasts) is not _ARRAY and not self.names and type(forecasts) is not list:
                    self.names = names_in(forecasts, self.experts)
                forecast = Forecast(value)
                forecast.id, forecast._layout = key, engine.layout
                opened.next_id = key + 1  # this and the next line are `store_as`, without the call
                records[key] = forecast._record = opened.bytes.tobytes()
            except BaseException:
                self._store_if_issued(key)
                raise
            return forecast
        finally:
            try:  # noqa: SIM105
                engine.lock.release()
            except RuntimeError:  # Ctrl-C came before the lock was taken
                pass

    def predict_quantiles(
        self,
        forecasts: ArrayLike | Mapping[str, ArrayLike],
        series: Hashable = None,
        horizon: Hashable = None,
    ) -> Quantiles:
        """Combine each expert's quantiles at `levels`: a row for each, or by name.

        Quantiles in a dict, a Series or a frame that are labelled by level are matched by it.
        """
        engine = self.engine
        with engine.lock:
            if not (levels := self.levels):
                raise InputError("predict_quantiles needs a Combiner that was given levels")
            self._check_can_issue(levels)
            rows, opened = by_level(forecasts, levels), engine.open_rounds
            for row in rows:
                engine.inbox.take(row, None, self.names)
                self._check_query()
            (at, lead, opens), first = self._enter(series, horizon), opened.next_id
            values, weights = np.empty(len(levels)), np.empty((len(levels), self.experts))

            def issue_the_rest() -> None:
                for n in range(opened.next_id - first, len(levels)):
                    engine.inbox.take(rows[n], None, self.names)
                    values[n] = engine.steps.predict(at, lead, 2 * levels[n] - 1, opens)
                    weights[n] = opened.round.weights
                    opened.store_as(first + n)

            try:
                issue_the_rest()
            except BaseException:
                self._store_if_issued(first)
                if opened.next_id > first:
                    issue_the_rest()
                raise
            order = np.argsort(values, kind="stable")
            return Quantiles(levels, values[order], weights[order], range(first, opened.next_id))

    def update(self, outcome: float, forecast: Forecast | Quantiles | int | None = None) -> None:
        """Learn the outcome of a forecast: the one given, or its id, or else the oldest open."""
        engine = self.engine
        try:
            engine.lock.acquire()  # as in `predict`
            if type(outcome) is not float:
                outcome = outcome_of(outcome)
            if self.levels is not None:
                self._update_levels(outcome, self._keys_of(forecast))
                return
            opened, steps = engine.open_rounds, engine.steps
            records, learnt, step = opened.records, steps.rounds[0], steps.learn
            if forecast is None and records:
                key = next(iter(records))
            elif type(forecast) is Forecast and forecast.id in records:
                key = forecast.id
            else:
                key = self._recall(forecast)
            opened.bytes[_WHOLE] = records[key]
            try:
                if (status := step(outcome)) != FINE:
                    raise engine.refusal(status, self._row(key), 0, outcome)
                del records[key]
            except BaseException:
                if steps.rounds[0] != learnt:
                    records.pop(key, None)
                raise
        finally:
            try:  # noqa: SIM105
                engine.lock.release()
            except RuntimeError:
                pass

    def expire(self, forecast: Forecast | Quantiles | int | None = None, *, keep: int = 0) -> int:
        """Give up on one open forecast, or on all but the newest `keep`. Returns how many."""
        engine = self.engine
        with engine.lock:
            opened, each = engine.open_rounds, engine.rows_each
            if forecast is None:
                keys = opened.all_but_newest(checks.whole("keep", keep, least=0) * each)
            else:
                keys = [*self._keys_of(forecast)]
            if keys:
                with engine.transaction(closing=keys, plays=False):
                    opened.close(keys)
                    engine.departures.add("expired")
            return len(keys) // each

    def add(self, name: str | None = None) -> int:
        """Let in an expert whose forecasts were missing until now. Returns its index."""
        engine = self.engine
        with engine.lock:
            settings, names = self.settings, self.names

            def rewind() -> None:
                self.settings, self.names = settings, names

            with engine.transaction(rewind, closing=()):
                self.settings, rule = self._widened(with_newcomer(name, self.experts, names))
                self.names = rule.experts.names
                engine.admit(rule)
            return self.experts - 1

    def _bind_steps(self) -> None:
        self.engine.steps.bind_all()

    def _rehearsal(self) -> Calls:
        nearest, levels = self.loss.function.nearest, self.levels
        row = [nearest(value) for value in np.linspace(0.25, 0.75, self.experts).tolist()]

        def predict(label: Hashable = None) -> object:
            if levels is None:
                return self.predict(row, None, label, label)
            return self.predict_quantiles([[value] * len(levels) for value in row], label, label)

        return [
            predict,
            lambda: self.update(nearest(1.0)),
            lambda: self.guarantee,
            self._bind_steps,
            lambda: predict("new"),  # for which the policy is built anew, with more room
            self.weights,
        ]

    def snapshot(self) -> Record:
        with self.engine.lock:
            return self.engine.snapshot({"name": self.name, "names": self.names and [*self.names]})

    def restore(self, snapshot: Record) -> None:
        record = snapshot["record"]
        names = saved_names(record, self.names, self.experts)
        with self.engine.lock:
            self.engine.restore(snapshot)
            self.name, self.names = str(record["name"]), names

    def __repr__(self) -> str:
        waiting = len(self.engine.open_rounds.records)
        return (
            f"<Combiner: {self.name}, {self.experts} experts, {self.loss.name} loss, "
            f"{self.rounds:,} outcomes learnt from, {waiting:,} awaited>"
        )

    def _check_can_issue(self, levels: tuple[float, ...] | None) -> None:
        learner, opened = self.engine.rule.learner, self.engine.open_rounds
        if levels != self.levels:
            raise InputError("this Combiner has levels: call predict_quantiles")
        if learner is not None and learner.finished:
            raise learner.past_horizon()
        if len(opened.records) + self.engine.rows_each > opened.limit:
            raise opened.overflow()

    def _check_query(self) -> None:
        engine = self.engine
        if (status := engine.steps.check()) != FINE:
            raise engine.refusal(status, self._row(engine.open_rounds.next_id), 0, np.nan)

    def _row(self, key: int) -> Table:
        """A table of one row with this id, by which errors name it and its experts."""
        return Table(self.engine.inbox.query.forecasts[None], self.names, places=np.array([key]))

    def _enter(self, series: Hashable, lead: Hashable) -> tuple[int, int, bool]:
        """The numbers of the next row's series and lead time, and whether it opens a block."""
        engine = self.engine
        place, opens = engine.next_place()
        at = 0 if series is None else engine.series.of(series)
        number = 0 if lead is None else engine.leads.of(lead)
        if (series is not None and not at) or (lead is not None and not number):
            self._check_query()  # so that a refused row brings in no label
            engine.join(*([] if label is None else [key_text(label)] for label in (series, lead)))
            at, number = engine.series.of(series), engine.leads.of(lead)
        return at, place if lead is None else min(number, MOST_LEADS - 1), opens

    def _store_if_issued(self, first: int) -> None:
        """For a call that was interrupted, whose ids start here: open the last row it issued."""
        last, opened = self.engine.steps.issued[0] - 1, self.engine.open_rounds
        if last >= first and last not in opened.records:
            opened.store_as(last)

    def _recall(self, handle: UserInput) -> int:
        """Put back the open row that a caller names, or the oldest, and return its id."""
        opened = self.engine.open_rounds
        if handle is None:
            if not opened.records:
                raise InputError("no forecast waits for an outcome: call predict first")
            handle = next(iter(opened.records))
        return opened.recall(getattr(handle, "id", handle))

    def _keys_of(self, handle: UserInput) -> range:
        """The ids of the rows of one forecast: one for each level, if it has levels."""
        if self.levels is None:
            return range(key := self._recall(handle), key + 1)
        key = self._recall(handle.ids[0] if isinstance(handle, Quantiles) else handle)
        offset = self.engine.open_rounds.round.quantile_offset.item()
        gaps = [abs(2 * level - 1 - offset) for level in self.levels]
        first = key - gaps.index(min(gaps))
        return range(first, first + len(gaps))

    def _update_levels(self, outcome: float, keys: range) -> None:
        engine = self.engine
        opened, steps, before = engine.open_rounds, engine.steps, engine.steps.rounds[0]

        def learn_the_rest() -> None:
            for key in keys[steps.rounds[0] - before :]:
                opened.recall(key)
                if (status := steps.learn(outcome)) != FINE:
                    raise engine.refusal(status, self._row(key), 0, outcome)
            for key in keys:
                opened.records.pop(key, None)

        if engine.rule.learner is not None:  # whose range or horizon may refuse a later level
            with engine.transaction(closing=keys):
                learn_the_rest()
            return
        try:
            learn_the_rest()
        except BaseException:
            if steps.rounds[0] > before:
                learn_the_rest()
            raise
