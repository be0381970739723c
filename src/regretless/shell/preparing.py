"""`prepare()`: compile ahead all that the calls of a learner or a combiner can need.

The compiled steps are listed, so they are simply bound. Kernels also call compiled code from
Python, as when they state a bound or take a new choice. To reach that code, a new twin makes each
call once, and is then dropped. No table is read or written, as a process that has used Polars
cannot safely fork.
"""

import contextlib
import copy
from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from regretless.base.errors import InputError
from regretless.contracts.abilities import CompilesAhead, LearnsFromLogs, can
from regretless.shell import logs, parts
from regretless.shell.saving import Saveable

if TYPE_CHECKING:
    from regretless.shell.combiner import Combining
    from regretless.shell.learner import Learner

Subject = TypeVar("Subject", bound=Saveable)
# Games of up to three choices have methods of their own, so a twin grows until it is past them.
_FEWEST_GROWN = 4


def prepare_learner(learner: "Learner") -> None:
    _bind_steps(learner)
    twin = _new_twin(learner)
    _rehearse_decisions(twin)
    while twin.actions.dimension < max(learner.actions.dimension + 1, _FEWEST_GROWN):
        try:
            twin.add(_unused_name(twin.names))
        except InputError:
            break
        _bind_steps(twin)
        _rehearse_decisions(twin)


def prepare_combiner(combiner: "Combining") -> None:
    combiner.engine.steps.bind_all()
    twin = _new_twin(combiner)
    _rehearse_forecasts(twin)
    while twin.experts < max(combiner.experts + 1, _FEWEST_GROWN):
        try:
            twin.add(_unused_name(twin.names))
        except InputError:
            break
        twin.engine.steps.bind_all()
        _rehearse_forecasts(twin)


def _bind_steps(learner: "Learner") -> None:
    learner.steps.bind_all(but=() if learner.recipe.in_order else ("teach", "check"))
    if learner.feedback != "full" and can(learner.recipe.policy, LearnsFromLogs):
        counts, numbers = np.zeros(0, np.int64), np.zeros(0)
        learner.engine.bind(logs.observe_all, counts, numbers, counts, numbers[None])


def _new_twin(subject: Subject) -> Subject:
    """The settings are copied, as they may hold a user's learner, which must not be taught."""
    return subject.from_settings(copy.deepcopy(subject.settings))


def _unused_name(names: tuple[str, ...] | None) -> str | None:
    return None if names is None else max(names, key=len) + "+"


def _make_calls(twin: Saveable, calls: Iterable[Callable[[], object]]) -> None:
    """A call that is refused, such as `weights` on a network of trips, needs no code."""
    for kernel in parts.kernels_in(twin.engine.player):
        if can(kernel, CompilesAhead):
            kernel.compile_ahead()
    for make_call in calls:
        with contextlib.suppress(InputError):
            make_call()
    twin.engine.resume()  # as after a load, or a call that failed


def _rehearse_decisions(twin: "Learner") -> None:
    actions, features, limits = twin.actions, twin.features, twin.limits
    context = None if features is None else np.full(features.count, np.nan)
    ends: tuple[Hashable, ...] = actions.edges[0][:2] if actions.trips else (None, None)
    loss = min(max(0.0, limits.low), limits.high)

    def choose(left_out: int = 0) -> int:
        available = np.arange(actions.dimension) < actions.dimension - left_out
        return twin.choose(available, ends[0], ends[1], context).id

    _make_calls(
        twin,
        [
            lambda: twin.expire(choose(), outcome=loss),
            lambda: twin.expire(choose()),
            lambda: twin.expire(choose(left_out=1)),
            lambda: actions.check_available(np.ones(actions.dimension, np.bool_)),
            twin.weights,
            lambda: twin.weights_given(context),
            lambda: features and features.check(features.row[None], str),
            lambda: twin.guarantee,
        ],
    )


def _rehearse_forecasts(twin: "Combining") -> None:
    nearest = twin.loss.function.nearest
    row = [nearest(value) for value in np.linspace(0.25, 0.75, twin.experts).tolist()]

    def predict(series: Hashable = None, horizon: Hashable = None) -> None:
        if twin.levels is None:
            twin.predict(row, None, series, horizon)
        else:
            twin.predict_quantiles([[value] * len(twin.levels) for value in row], series, horizon)

    _make_calls(
        twin,
        [
            predict,
            lambda: twin.update(nearest(1.0)),
            lambda: twin.guarantee,
            lambda: predict("a series", "a lead time"),
            lambda: twin.engine.steps.bind_all(),
            twin.weights,
            twin.expire,
        ],
    )
