"""The members of the default: ways to weigh the experts, from the steadiest to the quickest.

Each is a row of positive weights. They are not scaled, so an expert who has not yet spoken keeps
its prior and changes nothing for the others. Nothing here depends on the loss's type, so it runs
compiled under a user's own loss too.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import jit, kernel, native
from regretless.base.numerics import copy, dot, exp_in_place, fill, total
from regretless.games.ties import difference
from regretless.learners.experts.mlpoly import Polynomial, polynomial
from regretless.learners.forecasting.desk import Row
from regretless.learners.forecasting.least_squares import (
    FITS,
    FLOOR,
    LeastSquares,
    add_row,
    least_squares,
    refit,
)
from regretless.learners.forecasting.taught import linear_regrets
from regretless.learners.forecasting.trackers import Compass, compass, newest_share, stride, track

#: Each tracker's step, whether that shrinks like 1/√t, and its pull towards the experts with the
#: least error. The last two have their own weights for each seat of a block.
_TRACKERS = (
    (0.5, 1.0, 1e-5),
    (0.03, 0.0, 1e-5),
    (0.3, 0.0, 1e-5),
    (3.0, 0.0, 1e-5),
    (3.0, 0.0, 0.1),
    (0.5, 1.0, 1e-5),
    (0.1, 0.0, 1e-5),
)
_SEATED = 2
_POLY, _FORM, _FIRST_FIT = 1, 2, 3  # member 0 is the prior
_FIRST_TRACKER = _FIRST_FIT + len(FITS)
_SHARED = _FIRST_TRACKER + len(_TRACKERS) - _SEATED
_FORM_MEMORY, _FORM_RATE = 0.9, 0.5
_JUDGE_MEMORY = 0.999


@kernel
class Panel(NamedTuple):
    live: State  # (rows, K) the shared members' weights, and then each seat's
    published: State  # (rows, K) as they were at the start of the block
    energies: State  # (rows,) the trackers' running means of their squared gradients
    steps: State  # (rows,) how many steps each tracker has taken
    poly: Polynomial
    form: State  # (K,) how much better than the rest each expert has lately been
    way: Compass
    fit: LeastSquares
    judge: Polynomial  # ML-Poly over the M members
    verdicts: State  # (M,) its regrets in the block under way
    trust: State  # (M,) its weights
    prior: Floats
    own: Floats  # (M,) what each member would forecast now
    slopes: Floats  # (M,) the loss's slopes there
    scratch: Floats  # (K,)


def member_count(block: int) -> int:
    return _SHARED + (_SEATED if block > 1 else 0)


def panel(prior: Floats, block: int) -> Panel:
    experts, members = len(prior), member_count(block)
    rows = _SHARED + (members - _SHARED) * block
    return Panel(
        np.tile(prior, (rows, 1)),
        np.tile(prior, (rows, 1)),
        np.zeros(rows),
        np.zeros(rows),
        polynomial(prior),
        np.zeros(experts),
        compass(experts),
        least_squares(experts),
        polynomial(np.ones(members)),
        np.zeros(members),
        np.full(members, 1 / members),
        prior,
        np.zeros(members),
        np.zeros(members),
        np.zeros(experts),
    )


@jit(inline=True)
def _place(member: int, seat: int) -> int:
    return member if member < _SHARED else member + _SEATED * seat


@native
def propose(board: Panel, row: Row, seat: int, out: Floats) -> float:
    """Write the judge's mix of the members, note their forecasts, and return its own."""
    fill(out, 0.0)
    for member in range(len(board.trust)):
        row.note[member] = row.restrict(
            board.published[_place(member, seat)], board.prior, board.scratch
        )
        for k in range(len(out)):
            out[k] += board.trust[member] * board.scratch[k]
    mass = total(out)
    for k in range(len(out)):
        out[k] /= mass
    return row.within(dot(out, row.forecasts))


@native
def rehearse(board: Panel, row: Row, seat: int) -> None:
    for member in range(len(board.own)):
        board.own[member] = row.mean(board.live[_place(member, seat)])


@native
def study(
    board: Panel, row: Row, seat: int, outcome: float, regrets: Floats, calm: float, weight: float
) -> None:
    """Learn from a row, scaled down by `calm`. `weight` is its weight in a least-squares fit."""
    way = board.way
    way.aim(row, outcome, calm, board.prior)
    for member in range(_FIRST_TRACKER, len(board.own)):
        step, shrinks, pull = _TRACKERS[member - _FIRST_TRACKER]
        place, slope = _place(member, seat), calm * board.slopes[member]
        board.steps[place] += 1.0
        change = slope * slope * way.reach[0] - board.energies[place]
        board.energies[place] += newest_share(board.steps[place]) * change
        step = step / math.sqrt(max(board.steps[place], 1.0)) if shrinks else step
        error = difference(board.own[member], outcome)
        length = stride(way, error, slope, step, board.energies[place])
        track(way, board.live[place], row.awake, length, pull)
    for n in range(len(board.fit.grams)):
        add_row(board.fit, n, row, board.own[_FIRST_FIT + n], outcome, weight, way.counts)
    usual = dot(way.metric, regrets)
    for k in range(len(regrets)):
        gain = calm * calm * (regrets[k] - row.awake[k] * usual)
        board.form[k] += gain - row.awake[k] * (1.0 - _FORM_MEMORY) * board.form[k]
    linear_regrets(row, board.own[_POLY], calm * calm * board.slopes[_POLY], board.scratch)
    board.poly.absorb(board.scratch)


@native
def renew(board: Panel, stake: float) -> None:
    """Bring the published weights up to date. `stake` is a typical row's loss."""
    for n in range(len(board.fit.grams)):
        refit(board.fit, n, board.live[_FIRST_FIT + n], board.prior, board.way.counts)
    board.poly.weights(board.live[_POLY])
    for k in range(len(board.prior)):
        board.live[_POLY, k] += FLOOR * board.prior[k]
    if stake > 1e-290:
        _follow_form(board.form, stake, board.prior, board.live[_FORM])
    for place in range(len(board.live)):
        copy(board.live[place], board.published[place])
    board.judge.fade(_JUDGE_MEMORY)
    board.judge.absorb(board.verdicts)
    board.judge.weights(board.trust)
    fill(board.verdicts, 0.0)


@jit(inline=True)
def _follow_form(form: Floats, stake: float, prior: Floats, out: Floats) -> None:
    top = form[0]
    for k in range(len(form)):
        top = max(top, form[k])
    for k in range(len(form)):
        out[k] = max(_FORM_RATE * (form[k] - top) / stake, -200.0)
    exp_in_place(out)
    for k in range(len(form)):
        out[k] *= prior[k]
