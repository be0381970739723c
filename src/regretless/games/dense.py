"""Small dense linear algebra for compiled code. A factor L is kept in a lower triangle."""

import math

from regretless.base.arrays import Floats
from regretless.base.jit import jit, native
from regretless.base.numerics import dot
from regretless.base.random import Random

_LEAST_PIVOT = 1e-15  # relative to its diagonal entry: anything smaller is rounding


@jit(inline=True)
def add_multiple(out: Floats, scale: float, values: Floats) -> None:
    for i in range(len(values)):
        out[i] += scale * values[i]


@jit
def forward(factor: Floats, vector: Floats) -> None:
    """Replace the vector by L⁻¹ vector. It may be shorter than the factor."""
    first = 0
    while first < len(vector) and vector[first] == 0.0:
        first += 1
    for i in range(first, len(vector)):
        vector[i] = (vector[i] - dot(factor[i, first:i], vector[first:i])) / factor[i, i]


@jit
def backward(factor: Floats, vector: Floats) -> None:
    """Replace the vector by L⁻ᵀ vector."""
    for i in range(len(vector) - 1, -1, -1):
        vector[i] /= factor[i, i]
        add_multiple(vector, -vector[i], factor[i, :i])


@jit
def cholesky(matrix: Floats, size: int) -> None:
    """Replace the lower triangle of a positive definite leading block by its factor."""
    for i in range(size):
        row = matrix[i, :i]
        forward(matrix, row)
        matrix[i, i] = math.sqrt(max(matrix[i, i] - dot(row, row), _LEAST_PIVOT * matrix[i, i]))


@native
def fill_normal(out: Floats, random: Random) -> None:
    """Standard normal draws, by Marsaglia's polar method."""
    filled = 0
    while filled < len(out):
        x, y = 2.0 * random.uniform() - 1.0, 2.0 * random.uniform() - 1.0
        square = x * x + y * y
        if 0.0 < square < 1.0:
            scale = math.sqrt(-2.0 * math.log(square) / square)
            out[filled] = x * scale
            out[min(filled + 1, len(out) - 1)] = y * scale
            filled += 2
