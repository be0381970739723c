"""Combine forecasts one row at a time."""

import contextlib
import threading
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Floats
from regretless.base.errors import InputError
from regretless.base.jit import bind, compiles
from regretless.files.table import Table
from regretless.games.actions.experts import Experts, as_experts
from regretless.games.forecast_losses import LARGEST_VALUE, as_loss, complaint
from regretless.learners.experts.regrets import plain_prior, prior_with_newcomer
from regretless.learners.experts.safety import safety_bound
from regretless.learners.forecasting import desk
from regretless.learners.forecasting.blend import Blend
from regretless.learners.forecasting.entries import Forecast, check_awake, outcome_of, row_of
from regretless.learners.forecasting.rules import JOINABLE, choose_rule
from regretless.learners.forecasting.taught import Taught
from regretless.learners.learner import EVERY_RUN, Range
from regretless.learners.saving import Checkpoint, Saveable, state_arrays

MOST_EXPERTS = 100_000
_CELLS = 10**7  # caps block x experts, and open forecasts x experts
_MOST_OPEN = 100_000


class Combiner(Saveable):
    """`predict` from the experts' forecasts, and `update` when the outcome is known.

    `experts` is their number or their names, and the options are those of `combine`. Many
    forecasts may wait for their outcomes at once. A refused call changes nothing.

    >>> combiner = Combiner(["a", "b", "c"], prior=[0.5, 0.3, 0.2])
    >>> round(combiner.predict({"a": 10, "c": 24}), 9)
    14.0
    >>> combiner.update(13.0)
    """

    def __init__(
        self,
        experts: int | Iterable[str],
        learner: Any = "auto",
        loss: Any = "square",
        block: int = 1,
        *,
        quantile: float | None = None,
        gradient: bool | None = None,
        prior: Any = None,
        loss_range: Range | None = None,
        horizon: int | None = None,
    ) -> None:
        actions = as_experts(experts, "Combiner")
        self.experts = checks.whole("the number of experts", actions.dimension, most=MOST_EXPERTS)
        self.names = actions.names
        self.settings |= {
            "experts": self.names or self.experts,
            "prior": plain_prior(prior, actions),
        }
        self.block = checks.whole("block", block, most=min(_MOST_OPEN, _CELLS // self.experts))
        self.loss, self.loss_name = as_loss(loss, quantile)
        rule = choose_rule(actions, self.loss, self.block, self.settings)
        self.name, self._learner = rule.name, rule.learner
        self.lock = threading.RLock()
        row, self._buffer = desk.blank_row(self.experts, rule.note_size)
        self.desk = desk.Desk(rule.mixer, self.loss, self.block, np.zeros(3, np.int64), row)
        self._state = state_arrays(self.desk)
        self._open: dict[int, Floats] = {}
        self._forecasts, self._awake, self._weights = np.zeros((3, 1, self.experts))
        self._one_row = self._forecasts, self._awake, np.full(1, np.nan), np.zeros(1), self._weights

    @property
    def rounds(self) -> int:
        """How many outcomes it has learnt from."""
        return int(self.desk.counts[1])

    @property
    def finished(self) -> bool:
        """Whether its learner has reached a horizon."""
        return self._learner is not None and self._learner.finished

    @property
    def open_forecasts(self) -> list[int]:
        """The ids that wait for an outcome, oldest first."""
        with self.lock:
            return list(self._open)

    @property
    def bound(self) -> float | None:
        """The most that its forecasts so far can have lost to any expert's, or None."""
        with self.lock:
            if isinstance(mixer := self.desk.mixer, Blend):
                with self.trial():
                    self.desk.counts[0] = 0  # so that the next row settles the block under way
                    self._issue(0.0, 1.0)
                    return safety_bound(mixer.net)
            return None if self._learner is None or self._lapse() else self._learner.bound

    @property
    def bound_kind(self) -> str:
        return EVERY_RUN if self._learner is None else self._learner.bound_kind

    @property
    def bound_note(self) -> str:
        """Where the bound comes from, or why there is none."""
        if isinstance(self.desk.mixer, Blend):
            return (
                "The default's bound is proved for the published forecasts, over the rows so far."
            )
        if self._learner is None or self._learner.bound is None:
            return f"{self.name} claims no bound with these settings."
        lapse = self._lapse()
        return (
            f"{self.name} has no guarantee here: {lapse}." if lapse else self._learner.bound_basis
        )

    def _lapse(self) -> str | None:
        if self._learner is not None and self._learner.stop_probability is not None:
            return "its bound is a mean over a random stop, and not about one table"
        if isinstance(self.desk.mixer, Taught) and self.desk.mixer.strayed[0]:
            return "it has learnt from forecasts other than those published, as it does in blocks"
        return None if getattr(self.loss, "convex", True) else "the loss is not declared convex"

    def weights(self, awake: Any = None) -> Floats:
        """The weights of the next row, if every expert, or those `awake`, gives a forecast."""
        with self.trial():
            self._check(self._issue(0.0, self._mask(awake)))
            return self._weights[0].copy()

    def predict(self, forecasts: Any, awake: Any = None) -> Forecast:
        """Combine one row, given in order or by name. NaN, None or a name left out is missing."""
        with self.lock:
            if self._learner is not None and self._learner.finished:
                raise self._learner.past_horizon()
            if len(self._open) >= min(_MOST_OPEN, _CELLS // self.experts):
                raise InputError(
                    f"{len(self._open):,} forecasts are open, which is the limit: send their "
                    "outcomes, or drop them with expire()"
                )
            row = row_of("forecasts", forecasts, self.experts, self.names, np.nan)
            self._check(self._issue(row, self._mask(awake)))
            forecast = Forecast(self._buffer[0])
            forecast.id, forecast.weights = self.keep_open(), self._weights[0].copy()
            return forecast

    def update(self, outcome: float, forecast: Forecast | int | None = None) -> None:
        """Learn the outcome of a forecast: the one given, or its id, or else the oldest open."""
        with self.lock:
            key = self._key(forecast)
            outcome = outcome if type(outcome) is float else outcome_of(outcome)
            self._buffer[:] = self._open[key]
            with self._guarded():
                status = self._learn(key % self.block, outcome)
            if status != desk.FINE:
                raise self.refusal(status, self._place(key), 0, outcome)
            del self._open[key]

    def expire(self, forecast: Forecast | int | None = None, *, keep: int = 0) -> int:
        """Give up on one open forecast, or on all but the newest `keep`. Returns how many."""
        with self.lock:
            surplus = max(0, len(self._open) - checks.whole("keep", keep, least=0))
            keys = list(self._open)[:surplus] if forecast is None else [self._key(forecast)]
            for key in keys:
                del self._open[key]
            return len(keys)

    def add(self, name: str | None = None) -> int:
        """Let in an expert whose forecasts were missing until now. Returns its index."""
        with self.lock:
            if self.settings["learner"] not in JOINABLE:
                raise InputError(
                    f"{self.name} cannot take a new expert, as {', '.join(JOINABLE)} can; list "
                    "the expert from the start, with its forecasts missing"
                )
            if (name is None) != (self.names is None):
                raise InputError(
                    "a new expert needs a name if the others have names, and only then"
                )
            experts = self.experts + 1 if self.names is None else (*self.names, name)
            prior = prior_with_newcomer(self.settings["prior"], Experts(self.names or self.experts))
            wider = Combiner(**{**self.settings, "experts": experts, "prior": prior})
            wider._inherit(self)
            self.__dict__ = vars(wider) | {"lock": self.lock}
            return self.experts - 1

    def _inherit(self, narrower: "Combiner") -> None:
        for path, array in self._state.items():
            old = narrower._state[path]
            corner = tuple(slice(min(sizes)) for sizes in zip(array.shape, old.shape, strict=True))
            array[corner] = old[corner]
        self.desk.counts[2] = -1  # so that the next block publishes afresh
        if isinstance(mixer := self.desk.mixer, Taught):
            mixer.published[-1] = 0.0  # it counts from the next block
            mixer.lesson.rule.shares(mixer.weights)  # type: ignore[attr-defined]
        for key, record in narrower._open.items():
            self._open[key] = np.insert(record, [len(record) - narrower.experts, len(record)], 0.0)

    @contextlib.contextmanager
    def trial(self, keep: bool = False) -> Iterator[None]:
        """Hold the lock, and undo what happens within: always, or with `keep` only on an error."""
        with self.lock:
            before = Checkpoint(self._state.values())
            opened, undo = dict(self._open) if keep else self._open, True
            try:
                yield
                undo = not keep
            finally:
                if undo:
                    self._open = opened
                    before.rewind()

    def keep_open(self) -> int:
        """File the row that was just issued until its outcome comes, and return its id."""
        key = int(self.desk.counts[0]) - 1
        self._open[key] = self._buffer.copy()
        return key

    def recall(self, key: int) -> desk.Row:
        """An open row, as it was issued."""
        row, buffer = desk.blank_row(self.experts, len(self.desk.row.note))
        buffer[:] = self._open[self._key(key)]
        return row

    def refusal(self, status: int, table: Table, row: int, outcome: float) -> InputError:
        """The error behind the status of the last step, which was about this row of `table`."""
        if status == desk.NO_FORECAST:
            return InputError(f"{table.where(row)}: every forecast is missing")
        if status == desk.BAD_FORECAST:
            column = int((np.abs(self.desk.row.forecasts) > LARGEST_VALUE).argmax())
            reason = complaint("forecast", self.desk.row.forecasts[column])
            return InputError(f"{table.where(row, column)}: {reason}")
        if status == desk.BAD_OUTCOME or self._learner is None:
            return InputError(f"{table.where(row)}: {complaint('outcome', outcome)}")
        if status == desk.PAST_HORIZON:
            return InputError(f"{table.where(row)}: {self._learner.past_horizon()}")
        reason = self._learner.limits.complaint(float(self._learner.player.observed[status]))
        return InputError(f"{table.where(row, status)}: {reason}")

    def __repr__(self) -> str:
        return (
            f"<Combiner: {self.name}, {self.experts} experts, {self.loss_name} loss, "
            f"{self.rounds:,} outcomes learnt from, {len(self._open):,} awaited>"
        )

    def _mask(self, awake: Any) -> Any:
        if awake is None:
            return 1.0
        return check_awake(row_of("awake", awake, self.experts, self.names, 1.0))

    def _issue(self, forecasts: Any, awake: Any) -> int:
        self._forecasts[0], self._awake[0] = forecasts, awake
        return self.run_rows(*self._one_row, 0, 1)[0]

    def _check(self, status: int) -> None:
        if status != desk.FINE:
            raise self.refusal(status, self._place(int(self.desk.counts[0])), 0, np.nan)

    def _place(self, key: int) -> Table:
        return Table(self._forecasts, self.names, first_row=key)

    def _key(self, forecast: Any) -> int:
        if forecast is None:
            if not self._open:
                raise InputError("no forecast waits for an outcome: call predict first")
            return next(iter(self._open))
        key = getattr(forecast, "id", forecast)
        if not isinstance(key, int | np.integer) or isinstance(key, bool):
            raise InputError(f"give what predict returned, or its id, not {forecast!r:.80}")
        if key not in self._open:
            issued = 0 <= key < self.desk.counts[0]
            fate = "already has its outcome, or has expired" if issued else "is unknown"
            raise InputError(f"forecast {key} {fate}")
        return int(key)

    def _guarded(self) -> Any:
        """Our own code refuses before it changes anything. A user's may fail half way."""
        return contextlib.nullcontext() if self._compiled else self.trial(keep=True)

    @cached_property
    def _compiled(self) -> bool:
        return compiles(self.desk)

    @cached_property
    def run_rows(self) -> Any:
        """`desk.run_rows` on this desk. It checks nothing: give it only arrays that fit."""
        return bind(desk.run_rows, self.desk, like=(*self._one_row, 0, 0))

    @cached_property
    def _learn(self) -> Any:
        return bind(desk.learn, self.desk, like=(0, 0.0))

    def _arrays(self) -> dict[str, np.ndarray]:
        return self._state

    def _notes(self) -> dict[str, Any]:
        return {"name": self.name, "open": [[key, row.tolist()] for key, row in self._open.items()]}

    def _take_notes(self, notes: dict[str, Any]) -> None:
        issued = checks.whole("the rows issued", int(self.desk.counts[0]), least=0)
        self.name, self._open = str(notes["name"]), {}
        for key, values in notes["open"]:
            record = np.array(values, np.float64)
            if record.shape != self._buffer.shape or not np.isfinite(record).all():
                raise InputError(f"the open forecast {key!r} does not fit")
            self._open[checks.whole("an open forecast's id", key, 0, issued - 1)] = record
