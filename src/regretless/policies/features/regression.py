"""The Bayesian regression of a choice's loss on the context x, its features q, and who it is.

| weights        | a fixed choice has                   | a candidate has                  |
|----------------|--------------------------------------|----------------------------------|
| own, full      | its level, x's numbers, and selected | its level                        |
| shared, full   | the intercept                        | the intercept, q, and selected   |
| `common`       | x                                    | x                                |
| `crossed`      | the rest of x, for each choice       | x times q                        |
| `described`    |                                      | the rest of q                    |
| `personal`     |                                      | x's first inputs, for each id    |

Full weights have a `JointPosterior`, and the others are each a `DiagonalTable`. Selected terms are
the curves and products that `Screening` has found. Weights are in the losses' units, or in logits,
and variances are in units of the noise.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Flags, Floats, State
from regretless.base.jit import jit, kernel
from regretless.base.numerics import fill
from regretless.policies.features.constants import FeatureConstants
from regretless.policies.features.diagonal import DiagonalTable, diagonal
from regretless.policies.features.inputs import CATEGORIES, Entries, Inputs, entries, inputs
from regretless.policies.features.posterior import JointPosterior, posterior
from regretless.policies.features.screening import Screening, screening
from regretless.policies.features.terms import INTERCEPT, PLAIN, SELECTED

# The vector of inputs has 1, then x · q where both are as long, then x's inputs, and then q's.
_MATCH, FIRST_INPUT = 1, 2
# Limits on time and memory.
_MOST_FULL, _MOST_COVARIANCES = 512, 1 << 20  # features, and choices times their square
_MOST_CROSSED, _MOST_CELLS = 1024, 1 << 21  # q's numbers, and weights of x times q
_MOST_TESTS = 1 << 17  # for all choices together
_INDICATORS, _PAIRED, _PERSONAL, _SELECTED, _BUCKETS = 32, 64, 32, 24, 128


@kernel
class Regression(NamedTuple):
    context: Inputs
    features: Inputs  # of the choices
    posterior: JointPosterior
    common: DiagonalTable
    crossed: DiagonalTable
    described: DiagonalTable
    personal: DiagonalTable
    screening: Screening
    joined: State  # (1,) int64: how many places of x, or of q, have been offered a full weight
    selected: State  # (1,) how many terms screening has added
    information: State  # (2,) Σ 1 / noise over the answers, and their number
    factor: State  # (1,) on the constants' guesses
    fading: State  # (1,) the constant of that name for its link
    noise: State  # (1,) the usual variance of a loss about its mean, or 0 until there is one
    ratios: State  # (K,) each choice's noise over that
    fixed: bool  # whether the choices are fixed, and not candidates
    most_selected: int
    inputs: Floats
    q_crossed: Floats  # a view of those that `crossed` has columns for
    x_personal: Floats  # and `personal`
    who: Entries  # the choice, as a row of `personal`
    constants: FeatureConstants

    def read_context(self, row: Floats, learning: bool) -> None:
        if learning:
            self.context.note(row)
        self.context.read(row, learning, self.inputs[FIRST_INPUT:])

    def project(self, first: int, last: int) -> None:
        """Apply the weights to the context, for any candidate or for these fixed choices."""
        if len(self.context.means):
            _project(self, first, last)

    def read_choice(self, row: Floats, learning: bool) -> None:
        """After the context, a candidate's features. To learn, note them before `project`."""
        if len(self.inputs) > FIRST_INPUT:
            _read_choice(self, row, learning)

    def predict(self, i: int) -> tuple[float, float, float]:
        """The mean and two parts of its variance: the choice's own, in its noise, and the shared.

        They leave out `common_variance`, which is the same for all choices.
        """
        mean, own, shared = self.posterior.predict(i)
        if self.fixed:
            mean += self.common.means[0] + self.crossed.means[i]
            return mean, own + self.crossed.variances[i], shared
        if len(self.inputs) == FIRST_INPUT:
            return mean, own, shared
        more, more_own, more_shared = _predict_tables(self, i)
        return mean + more, own + more_own, shared + more_shared

    def common_variance(self) -> float:
        return self.common.variances[0]

    def learn(self, i: int, error: float, total: float, information: float, damping: float) -> None:
        """From the last prediction's error, whose variance is `total`, in the usual noise.

        Each unit of the weights' variance had lowered that prediction by `damping`.
        """
        _learn(self, i, error, total, information, damping)

    def restart(self, i: int) -> None:
        """Forget what is a choice's own."""
        self.posterior.restart(i)
        if self.fixed:
            self.crossed.clear_column(i)
        else:
            self.personal.clear_row(i)

    def clear(self) -> None:
        """Forget all the weights, but not which terms there are. Then call `start`."""
        _clear(self)

    def start(self, factor: float, level: float, intercept: float) -> None:
        """Set the priors from the constants times `factor`, and from these two variances."""
        posterior, constants, self.factor[0] = self.posterior, self.constants, factor
        posterior.own.guesses[INTERCEPT], posterior.shared.guesses[INTERCEPT] = level, intercept
        for terms in (posterior.own, posterior.shared):
            terms.guesses[SELECTED] = factor * constants.selected
        self.common.guess[0] = factor * constants.common
        self.described.guess[0] = factor * constants.shared
        self.crossed.guess[0] = factor * (constants.sparse if self.fixed else constants.crossed)
        self.personal.guess[0] = factor * constants.crossed
        posterior.start()


@jit(inline=True)
def _not_full(side: Inputs) -> int:
    """How many of the entries have no full weight."""
    return side.entries.sizes[1 if side.sparse else 0]


@jit
def _project(model: Regression, first: int, last: int) -> None:
    x = model.context.entries
    model.common.project(x, x.sizes[1], 0, 1)
    if model.fixed:
        model.crossed.project(x, _not_full(model.context), first, last)
        model.posterior.own.read(model.inputs)
    else:
        model.crossed.project(x, x.sizes[1], 0, model.features.used[0])


@jit
def _read_choice(model: Regression, row: Floats, learning: bool) -> None:
    x, q, start = model.context, model.features, FIRST_INPUT + model.context.width()
    q.read(row, learning, model.inputs[start:])
    if len(row) == len(x.means) > 1:
        match = 0.0
        for column in range(len(row), 2 * len(row)):
            if x.places[column] and q.places[column]:
                left, right = FIRST_INPUT + x.places[column], start + q.places[column]
                match += model.inputs[left - 1] * model.inputs[right - 1]
        model.inputs[_MATCH] = match / len(row) ** 0.75  # its size is from √F to F
    model.posterior.shared.read(model.inputs)


@jit
def _predict_tables(model: Regression, i: int) -> tuple[float, float, float]:
    model.who.columns[0], x = i, model.x_personal[: model.context.used[0]]
    model.personal.project(model.who, 1, 0, len(x))
    model.described.project(model.features.entries, _not_full(model.features), 0, 1)
    personal, own = model.personal.combine(x)
    crossed, shared = model.crossed.combine(model.q_crossed[: model.features.used[0]])
    mean = personal + crossed + model.common.means[0] + model.described.means[0]
    return mean, own, shared + model.described.variances[0]


@jit
def _learn(
    model: Regression, i: int, error: float, total: float, information: float, damping: float
) -> None:
    posterior, ratio, noise = model.posterior, model.ratios[i], model.noise[0]
    model.information[0] += information
    model.information[1] += 1.0
    posterior.learn(i, error, total, ratio)
    if not model.fixed:
        posterior.own_covariances[i, 0, 0] += model.constants.drift * model.factor[0]
    if len(model.inputs) > FIRST_INPUT:
        _learn_tables(model, i, error, total, damping)
        _guess_plain(model)
        _join_inputs(model)
        if noise and len(model.screening.scores):
            _screen(model, i, error, total)
    if noise:
        model.posterior.review(i, noise, ratio)
        if model.fixed:  # one that is seldom chosen must not keep an outdated prior
            other = int(model.information[1]) % (4 * len(model.ratios))
            if other < len(model.ratios):
                posterior.review(other, noise, model.ratios[other])
        posterior.review_shared(noise)
    posterior.own.refresh()
    posterior.shared.refresh()


@jit
def _learn_tables(model: Regression, i: int, error: float, total: float, damping: float) -> None:
    x, q, one = model.context.entries, model.features.entries, model.inputs[:1]
    noise = model.noise[0] or math.inf  # until there is a noise, weights are no evidence
    model.common.learn(x, x.sizes[1], 0, one, error, total, noise, damping)
    if model.fixed:
        count = _not_full(model.context)
        model.crossed.learn(
            x, count, i, one, error, total / model.ratios[i], noise * model.ratios[i], damping
        )
        return
    model.who.columns[0] = i
    model.crossed.learn(
        x, x.sizes[1], 0, model.q_crossed[: model.features.used[0]], error, total, noise, damping
    )
    model.described.learn(q, _not_full(model.features), 0, one, error, total, noise, damping)
    model.personal.learn(
        model.who, 1, 0, model.x_personal[: model.context.used[0]], error, total, noise, damping
    )


@jit
def _join_inputs(model: Regression) -> None:
    """Give a full weight to each new number of x for fixed choices, and of q for candidates."""
    side = model.context if model.fixed else model.features
    while model.joined[0] < side.used[0] and not side.sparse:
        place = model.joined[0]
        model.joined[0] += 1
        if not model.fixed:
            model.posterior.add_shared(0, FIRST_INPUT + model.context.width() + place, PLAIN)
        elif side.is_number(place):
            model.posterior.add_own(0, FIRST_INPUT + place, PLAIN)
    numbers = side.entries.sizes[1] - side.entries.sizes[0]
    if side.sparse and not model.joined[0] and numbers > side.buckets:
        model.joined[0] = 1
        for index in range(side.width() - side.buckets, side.width()):
            if model.fixed:
                model.posterior.add_own(0, FIRST_INPUT + index, PLAIN)
            else:
                model.posterior.add_shared(0, FIRST_INPUT + model.context.width() + index, PLAIN)


@jit
def _screen(model: Regression, i: int, error: float, total: float) -> None:
    tests, posterior, constants = model.screening, model.posterior, model.constants
    information = model.ratios[i] / total
    step = information * error / math.sqrt(model.noise[0] * model.ratios[i])
    tests.add(i if model.fixed else 0, model.inputs, step, 0.5 * (information + step * step))
    prior = constants.selected * model.factor[0]
    test = tests.examine(prior, constants.margin)
    if test < 0:
        return
    left, right = tests.lefts[test], tests.rights[test]
    terms = posterior.own if model.fixed else posterior.shared
    j = terms.find(left, right)
    if j < terms.used[0]:
        terms.families[j] = SELECTED
    elif model.selected[0] < model.most_selected:
        model.selected[0] += 1.0
        tests.discount(constants.kept)
        model.context.need(right - FIRST_INPUT)
        model.features.need(right - FIRST_INPUT - model.context.width())
        if model.fixed:
            posterior.add_own(left, right, SELECTED)
        else:
            posterior.add_shared(left, right, SELECTED)


@jit(inline=True)
def _guess_plain(model: Regression) -> None:
    """The guess counts for less as the data grow, or useless weights would never shrink to 0."""
    constants, posterior, information = model.constants, model.posterior, model.information[0]
    terms, guess = posterior.shared, constants.shared
    count = model.features.numbers[0] + model.features.used[1]
    if model.fixed:
        terms, guess, count = posterior.own, constants.slopes, model.context.numbers[0]
        information /= max(posterior.known[0], 1.0)
    guess *= model.factor[0] / max(count, 1.0)
    terms.guesses[PLAIN] = guess / (1.0 + guess * information / model.fading[0]) ** 2


@jit
def _clear(model: Regression) -> None:
    fill(model.information, 0.0)
    for table in (model.common, model.crossed, model.described, model.personal):
        table.clear()
    model.posterior.clear()


def needs_sparse(features: int, choices: int) -> bool:
    """Whether full covariances would be too large."""
    return features > _MOST_FULL or choices * features**2 > _MOST_COVARIANCES


class Shape(NamedTuple):
    """What decides the size of a regression for fixed choices."""

    categorical: Flags  # (F,) which features hold categories. The shell sets it.
    categories: int  # how many there is room for
    sparse: bool
    planned: int  # the number of choices that its limits are set for, whatever is added later


def for_fixed(choices: int, shape: Shape, constants: FeatureConstants) -> Regression:
    count, planned = len(shape.categorical), shape.planned
    numbers, buckets = count, 0
    if shape.sparse:
        numbers = _PAIRED
        buckets = min(_BUCKETS, math.isqrt(_MOST_COVARIANCES // planned)) * (count > _BUCKETS)
    x = inputs(shape.categorical, shape.categories, shape.sparse, numbers, _INDICATORS, buckets)
    spare_tests = _MOST_TESTS // planned - x.width()
    selected = min(_SELECTED, math.isqrt(_MOST_TESTS // planned)) if spare_tests > 0 else 0
    paired = min(len(x.blank), _PAIRED, math.isqrt(2 * max(spare_tests, 0)))
    width, families = FIRST_INPUT + x.width(), CATEGORIES + count
    return _regression(
        context=x,
        features=inputs(np.zeros(0, np.bool_), 0, False, 0, 0, 0),
        posterior=posterior(
            choices, 1 + (buckets if shape.sparse else count) + selected, 1, constants
        ),
        crossed=diagonal(len(x.counts), choices, families, constants.doubt),
        personal=diagonal(0, 0, 1, constants.doubt),
        screening=screening(choices if selected else 0, width, FIRST_INPUT + np.arange(paired)),
        fixed=True,
        most_selected=selected,
        constants=constants,
    )


def for_candidates(
    context: Flags,
    context_room: int,
    described: Flags,
    described_room: int,
    choices: int,
    constants: FeatureConstants,
) -> Regression:
    """The flags say which features hold categories, and the rooms how many there may be."""
    x = inputs(context, context_room, len(context) > _MOST_FULL, _MOST_CROSSED, _INDICATORS, 0)
    sparse = len(described) > _MOST_FULL
    q = inputs(described, described_room, sparse, _MOST_CROSSED, 2 * _INDICATORS, sparse * _BUCKETS)
    columns = min(len(q.blank), _MOST_CELLS // max(2 * len(context), 1))
    rows = min(len(x.counts), _MOST_CELLS // max(columns, 1))
    start, width = FIRST_INPUT + x.width(), FIRST_INPUT + x.width() + q.width()
    paired = [np.arange(min(len(side.blank), _PAIRED // 2)) for side in (x, q)]
    selected = 2 * _SELECTED if width > FIRST_INPUT else 0
    return _regression(
        context=x,
        features=q,
        posterior=posterior(choices, 1, 1 + (q.buckets or len(q.blank)) + selected, constants),
        crossed=diagonal(rows, columns, CATEGORIES + len(context), constants.doubt),
        personal=diagonal(choices, min(len(x.blank), _PERSONAL), 1, constants.doubt),
        screening=screening(1, width, np.concatenate([FIRST_INPUT + paired[0], start + paired[1]])),
        fixed=False,
        most_selected=selected,
        constants=constants,
    )


def _regression(
    context: Inputs,
    features: Inputs,
    posterior: JointPosterior,
    crossed: DiagonalTable,
    personal: DiagonalTable,
    screening: Screening,
    fixed: bool,
    most_selected: int,
    constants: FeatureConstants,
) -> Regression:
    """Call `start` before it is used."""
    common, described = (
        diagonal(len(side.counts), 1, CATEGORIES + len(side.means), constants.doubt)
        for side in (context, features)
    )
    values, who = np.zeros(FIRST_INPUT + context.width() + features.width()), entries(1)
    values[0] = who.values[0] = 1.0
    return Regression(
        context=context,
        features=features,
        posterior=posterior,
        common=common,
        crossed=crossed,
        described=described,
        personal=personal,
        screening=screening,
        joined=np.zeros(1, np.int64),
        selected=np.zeros(1),
        information=np.zeros(2),
        factor=np.ones(1),
        fading=np.ones(1),
        noise=np.zeros(1),
        ratios=np.ones(len(posterior.counts)),
        fixed=fixed,
        most_selected=most_selected,
        inputs=values,
        q_crossed=values[FIRST_INPUT + context.width() :][: len(crossed.means)],
        x_personal=values[FIRST_INPUT:][: len(personal.means)],
        who=who,
        constants=constants,
    )
