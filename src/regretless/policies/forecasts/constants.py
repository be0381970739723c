"""The numbers that tune the default of `combine`. None has a unit.

`python -m benchmarks ablation` shows what each mechanism earns, by changing these. Each kernel
copies only those that it uses, as every field is looked over whenever a combiner is built.
"""

from typing import NamedTuple


class Constants(NamedTuple):
    # Outliers. A row's radius is the larger of the first two.
    deviations: float = 4.0  # in median absolute deviations of its forecasts
    errors: float = 5.0  # in typical errors of its series
    credit: float = 1.25  # outliers are followed this many times as far as their record says
    reach: float = 1.25  # they may go this many times as far as one that was right
    doubt: float = 0.25  # in far outliers: how firmly a record starts
    marginal: float = 2.0  # a higher power makes outliers near the radius count for less
    staying: float = 1.0  # the share of their weight that outliers near the last outcome start with

    # Forgetting, as the share that is lost at each step.
    quick: float = 0.05  # by skill, records and the quick descent
    typical: float = 0.02  # by a series' typical errors

    # The members.
    prior_rows: float = 3.0  # how firmly a ratio starts at 1, or at the pool's
    power: int = 3  # a model's skill is its relative loss to minus this power
    square_power: int = 1  # that for a quadratic loss, whose ratios are wider and noisier
    trim: float = 0.25  # the share of the weight that a trimmed mean drops at either end
    step: float = 0.5  # of the slow descent

    # Their mix.
    ridge: float = 2.0  # in rows: its pull towards its start
    least_error: float = 0.5  # in typical errors: a loss's curvature is measured no closer in
    first: float = 0.4  # of the starting weight goes to the first member, and the rest to all alike
    recency: float = 1.0  # batch b, of n rows, counts about as b^(recency x log2(1 + n))
