"""From what a user asks for to the kernel that combines."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless.base import checks
from regretless.base.errors import InputError
from regretless.games.actions.experts import Experts, as_experts
from regretless.games.forecast_losses import Loss, StandardLoss
from regretless.learners import catalogue
from regretless.learners.experts.regrets import RegretLearner, as_prior
from regretless.learners.forecasting import ridge
from regretless.learners.forecasting.blend import blend
from regretless.learners.forecasting.desk import Mixer
from regretless.learners.forecasting.panel import member_count
from regretless.learners.forecasting.taught import LossLesson, RegretLesson, Taught
from regretless.learners.foreign import as_learner
from regretless.learners.learner import Learner

#: The rules whose state for an expert who has never spoken does not depend on the others.
JOINABLE = ("auto", "mlpoly", "boa", "ridge")


@dataclass(frozen=True)
class Choice:
    name: str
    mixer: Mixer
    note_size: int = 0
    learner: Learner | None = None


def rule_name(name: str) -> str:
    """The name as listed, however it was typed."""
    if name.lower() == "ridge":
        return "ridge"
    try:
        return catalogue.canonical(name)
    except InputError:
        return checks.one_of("learner", name, [*catalogue.LEARNERS, "ridge"])


def choose_rule(experts: Experts, loss: Loss, block: int, settings: dict[str, Any]) -> Choice:
    """`settings` are a `Combiner`'s. A learner of ours among them is replaced by a copy."""
    given, gradient = settings["learner"], settings["gradient"]
    options = {key: settings[key] for key in ("prior", "loss_range", "horizon")}
    prior = as_prior(options["prior"], experts)
    if gradient not in (None, True, False):
        raise InputError(f"gradient must be True, False or None, not {gradient!r}")
    if not isinstance(given, str):
        _refuse(options, "give it to the learner itself")
        if isinstance(given, Learner):
            settings["learner"] = given = copy.deepcopy(given)
        return _taught(as_learner(given), experts, block, gradient, prior)
    settings["learner"] = name = rule_name(given)
    if name not in ("auto", "ridge"):
        return _taught(
            catalogue.build(name, experts, seed=0, **options), experts, block, gradient, prior
        )
    _refuse({**options, "prior": None, "gradient": gradient}, f"{name} needs none")
    if name == "auto":
        return Choice(name, blend(prior, block), member_count(block) + 1)
    if not (isinstance(loss, StandardLoss) and loss.squared):
        raise InputError("ridge takes only the square loss")
    checks.whole("ridge's number of experts", experts.dimension, most=ridge.MOST_EXPERTS)
    return Choice(name, ridge.ridge(prior))


def _refuse(options: dict[str, Any], advice: str) -> None:
    for option, value in options.items():
        if value is not None:
            raise InputError(f"leave out {option}: {advice}")


def _taught(
    learner: Learner, experts: Experts, block: int, gradient: Any, prior: np.ndarray
) -> Choice:
    own = as_experts(learner.actions, "a combination").dimension
    if own != experts.dimension:
        raise InputError(f"{learner.name} weighs {own} experts, and there are {experts.dimension}")
    if learner.names and experts.names and learner.names != experts.names:
        raise InputError(f"{learner.name} names other experts, or has them in another order")
    learner.require_exact_weights("combining")
    limits, player = learner.limits, learner.player
    on_gradients = not limits.declared if gradient is None else bool(gradient)
    lesson = (
        RegretLesson(learner.rule, on_gradients, np.zeros(own))
        if isinstance(learner, RegretLearner) and not limits.declared
        else LossLesson(
            player.rule,
            on_gradients,
            limits.low,
            limits.high,
            prior,
            player.observed,
            np.zeros(own),
        )
    )
    live = player.weights, player.rounds, learner.horizon or 2**62
    published = learner.weights() if block > 1 else player.weights
    strayed = np.array([learner.rounds > 0], np.int64)
    mixer = Taught(
        lesson, *live, block > 1, published, player.rounds.copy(), strayed, prior, np.zeros(own)
    )
    return Choice(learner.name, mixer, 1, learner)
