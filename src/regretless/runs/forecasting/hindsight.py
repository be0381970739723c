"""The best that could have been done with the forecasts, had the outcomes been known."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Floats, Ints
from regretless.base.errors import ConvergenceError, InputError
from regretless.base.jit import call
from regretless.games.forecast_losses import Loss, StandardLoss
from regretless.runs.forecasting.sheet import Sheet

_LINEAR_PROGRAM_ROWS = 25_000  # with more, the total loss is smooth enough to descend
_MOST_SWITCH_CELLS = 5 * 10**7
_MOST_MIXED = 2000  # experts


@dataclass(frozen=True)
class Benchmark:
    """One way to use the forecasts, on the rows whose outcome is known."""

    predictions: Floats
    loss: float  # the total
    rmse: float
    mae: float
    weights: Floats | None = None  # of a fixed mix
    path: Ints | None = None  # the expert of each row, for a sequence


class Hindsight:
    """A missing forecast counts as the average of those in its row."""

    def __init__(self, sheet: Sheet, loss: Loss) -> None:
        known = ~np.isnan(sheet.outcomes)
        if not known.any():
            raise InputError("hindsight needs a row whose outcome is known")
        self._loss, self._outcomes, values = loss, sheet.outcomes[known], sheet.table.values[known]
        self._present = np.ones(values.shape[1], np.bool_)
        if np.isnan(values).any() or sheet.masks.min() < 1:
            awake = sheet.awake()[known]
            values, self._present = np.where(awake > 0, values, 0.0) * awake, awake.any(axis=0)
            values += (1 - awake) * (values.sum(axis=1) / awake.sum(axis=1))[:, None]
        self._forecasts = np.ascontiguousarray(values[:, self._present])
        self._squared = isinstance(loss, StandardLoss) and loss.squared

    @property
    def is_quick(self) -> bool:
        """Whether the two mixes take no more than a second or two."""
        rows, experts = self._forecasts.shape
        if self._squared:
            return experts <= 300 and rows * experts**2 <= 10**9
        return experts <= 100 and rows * experts <= (
            10**6 if isinstance(self._loss, StandardLoss) else 10**4
        )

    @cached_property
    def convex(self) -> Benchmark:
        """The best fixed weights that are not negative and total 1."""
        return self._mix(convex=True)

    @cached_property
    def linear(self) -> Benchmark:
        """The best fixed weights of any sign and total."""
        return self._mix(convex=False)

    def sequence(self, switches: int) -> Benchmark:
        """The best choice of one expert for each row that changes at most this many times."""
        rows, experts = self._forecasts.shape
        levels = min(checks.whole("switches", switches, least=0), rows - 1) + 1
        if levels * max(rows, experts) > _MOST_SWITCH_CELLS:
            most = _MOST_SWITCH_CELLS // max(rows, experts) - 1
            raise InputError(f"switches must be at most {most:,} for a table of this size")
        leaders, starts = np.zeros((2, rows, levels), np.int32)
        scratch = (
            np.zeros((levels, experts)),
            np.zeros((levels, experts), np.int32),
            np.zeros(experts),
        )
        call(_best_paths, self._loss, self._forecasts, self._outcomes, leaders, starts, *scratch)
        path, stop, level = np.zeros(rows, np.int64), rows, levels - 1
        while stop > 0:
            start = starts[stop - 1, level]
            path[start:stop] = leaders[stop - 1, level]
            stop, level = start, level - 1
        predictions = self._forecasts[np.arange(rows), path]
        return self._judge(predictions, path=np.flatnonzero(self._present)[path])

    def _judge(self, predictions: Floats, **how: np.ndarray) -> Benchmark:
        errors = predictions - self._outcomes
        loss = call(_total, self._loss, predictions, self._outcomes, np.zeros(len(errors)))
        rmse, mae = math.sqrt(np.mean(errors**2)), float(np.abs(errors).mean())
        return Benchmark(predictions, loss, rmse, mae, **how)

    def _mix(self, convex: bool) -> Benchmark:
        checks.whole("a best mix's number of experts", self._forecasts.shape[1], most=_MOST_MIXED)
        found = self._least_squares(convex)
        if not self._squared:
            exact = (
                isinstance(self._loss, StandardLoss) and len(self._outcomes) <= _LINEAR_PROGRAM_ROWS
            )
            found = self._linear_program(found, convex) if exact else self._descend(found, convex)
        if convex:
            found = np.maximum(found, 0.0) / np.maximum(found, 0.0).sum()
        weights = np.zeros(len(self._present))
        weights[self._present] = found
        return self._judge(self._forecasts @ found, weights=weights)

    @cached_property
    def _triangle(self) -> Floats:
        """R of the QR factorisation of [errors, outcomes], in pieces that fit the cache."""
        triangle = np.empty((0, self._forecasts.shape[1] + 1))
        step = max(4096, 8 * triangle.shape[1])
        for start in range(0, len(self._outcomes), step):
            outcomes = self._outcomes[start : start + step, None]
            piece = np.hstack([self._forecasts[start : start + step] - outcomes, outcomes])
            triangle = np.linalg.qr(np.vstack([triangle, piece]), mode="r")
        return triangle

    def _least_squares(self, convex: bool) -> Floats:
        from scipy.optimize import nnls

        errors, outcomes = self._triangle[:, :-1], self._triangle[:, -1]
        if not convex:
            forecasts = errors + outcomes[:, None]
            sizes = _or_one(np.linalg.norm(forecasts, axis=0))
            return np.linalg.lstsq(forecasts / sizes, outcomes)[0] / sizes
        # The least |E v|² + (Σv - 1)² over v ≥ 0 is at a multiple of the best convex weights.
        sizes = np.linalg.norm(errors, axis=0)
        if not sizes.min() > 0:
            return (sizes == 0) / np.count_nonzero(sizes == 0)
        system = np.vstack([errors / sizes, sizes.min() / sizes])
        found = nnls(system, np.eye(1, len(system), len(errors))[0], maxiter=100 * len(sizes))[0]
        return found / sizes / (found / sizes).sum()

    def _linear_program(self, start: Floats, convex: bool) -> Floats:
        """Solve the dual, which has a bounded variable for each row and a constraint an expert."""
        from scipy.optimize import linprog

        assert isinstance(loss := self._loss, StandardLoss)
        outcomes = self._outcomes
        scales = (
            np.abs(outcomes).min() / np.abs(outcomes) if loss.relative else np.ones(len(outcomes))
        )
        box = np.outer(scales, [loss.below, loss.above])
        residuals = self._forecasts @ start - outcomes
        unit = float(_or_one(np.abs(residuals).mean()))
        if convex:
            errors = (self._forecasts - outcomes[:, None]).T
            sizes = _or_one(np.abs(errors).mean(axis=1))
            limits = np.hstack([-errors / sizes[:, None], sizes.min() / sizes[:, None]])
            costs, box = -np.eye(1, len(box) + 1, len(box))[0], np.vstack([box, [-np.inf, np.inf]])
            answer = linprog(costs, limits, np.zeros(len(limits)), bounds=box, method="highs-ipm")
        else:
            basis = self._whitening() * math.sqrt(len(outcomes))
            limits = (self._forecasts @ basis).T
            if not len(limits):
                return start
            answer = linprog(
                -residuals / unit, None, None, limits, np.zeros(len(limits)), box, "highs-ipm"
            )
        if not answer.success:
            raise ConvergenceError(f"the best mix was not found: {answer.message}")
        if convex:
            return -answer.ineqlin.marginals * (sizes.min() / sizes)
        return start + unit * basis @ answer.eqlin.marginals

    def _whitening(self) -> Floats:
        """Changes of the weights that change the predictions in orthonormal ways."""
        forecasts = self._triangle[:, :-1] + self._triangle[:, -1:]
        sizes = _or_one(np.linalg.norm(forecasts, axis=0))
        _, values, vectors = np.linalg.svd(forecasts / sizes, full_matrices=False)
        kept = values > 1e-12 * values[0]
        return vectors[kept].T / values[kept] / sizes[:, None]

    def _descend(self, start: Floats, convex: bool) -> Floats:
        from scipy.optimize import minimize

        forecasts, slopes = self._forecasts, np.zeros(len(self._outcomes))
        residuals = forecasts @ start - self._outcomes
        first = call(_total, self._loss, forecasts @ start, self._outcomes, slopes)
        unit = float(_or_one(np.abs(slopes * residuals).sum()))
        basis = np.eye(len(start)) if convex else self._whitening() * np.linalg.norm(residuals)

        def objective(move: Floats) -> tuple[float, Floats]:
            predictions = forecasts @ (start + basis @ move)
            total = call(_total, self._loss, predictions, self._outcomes, slopes)
            return (total - first) / unit, slopes @ forecasts @ basis / unit

        answer = minimize(
            objective,
            np.zeros(basis.shape[1]),
            jac=True,
            method="SLSQP",
            bounds=[(-weight, None) for weight in start] if convex else None,
            constraints={"type": "eq", "fun": np.sum, "jac": np.ones_like} if convex else (),
            options={"ftol": 1e-11, "maxiter": 1000},
        )
        if not answer.success:
            raise ConvergenceError(f"the best mix was not found: {answer.message}")
        return start + basis @ answer.x


def _or_one(sizes: Floats) -> Floats:
    return np.where(sizes > 0, sizes, 1.0)


def _total(loss: Loss, predictions: Floats, outcomes: Floats, slopes: Floats) -> float:
    total = 0.0
    for t in range(len(outcomes)):
        total += loss.value(predictions[t], outcomes[t])
        slopes[t] = loss.slope(predictions[t], outcomes[t])
    return total


def _best_paths(
    loss: Loss,
    forecasts: Floats,
    outcomes: Floats,
    leaders: np.ndarray,
    starts: np.ndarray,
    totals: Floats,
    since: np.ndarray,
    costs: Floats,
) -> None:
    """`totals[s, k]` is the least loss with at most s switches that ends on k, `since` that row.

    For each row and s, the best such k goes to `leaders` and its `since` to `starts`.
    """
    for t in range(len(outcomes)):
        for k in range(len(costs)):
            costs[k] = loss.value(forecasts[t, k], outcomes[t])
        for level in range(len(totals) - 1, -1, -1):
            entry = totals[level - 1, leaders[t - 1, level - 1]] if t and level else np.inf
            best = 0
            for k in range(len(costs)):
                if entry < totals[level, k]:
                    totals[level, k], since[level, k] = entry, t
                totals[level, k] += costs[k]
                if totals[level, k] < totals[level, best]:
                    best = k
            leaders[t, level], starts[t, level] = best, since[level, best]
