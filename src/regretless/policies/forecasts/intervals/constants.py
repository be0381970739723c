"""Every constant of the intervals. `benchmarks/sections/intervals.py` switches each part off."""

from typing import NamedTuple


class IntervalConstants(NamedTuple):
    """A number of `rows` says how much evidence an estimate's starting value is worth."""

    quick: float = 0.2  # the gain of a series' recent error, and of its bias
    slow: float = 0.005  # that of its usual error, and what the pool forgets at a publication
    outlier: float = 25.0  # an error counts as at most this many scales, as a rare sale may be
    in_unit: float = 0.125  # the share of a series' own error in its unit, within the pool
    by_quick: float = 0.15  # the starting weight of the recent error in a row's scale
    by_spread: float = 0.25  # that of the models' disagreement
    by_pool: float = 0.15  # that of the pool's guess. The usual error has the rest.
    by_own: float = 0.7  # the starting weight of the models' own intervals, against all those
    alike: float = 3.0  # a series may be like the others if its error is within this factor
    series_rows: float = 6.0  # a series starts from the pool
    lead_rows: float = 10.0  # a lead time starts from the mean of all
    weight_rows: float = 20.0  # the weights start as above
    bias_rows: float = 20.0  # the share of a series' bias that will persist starts at 0
    shape_rows: float = 40.0  # the scaled errors start as logistic ones
    by_misses: float = 0.003  # the gain by which the quantiles' level moves with the misses
    batch: float = 0.5  # n errors known at once share their shocks, and count as n^batch
    shock: float = 0.25  # a batch with under this part of its coverage counts down to one error
    recency: float = 1.0  # how soon the pool forgets its first batches, as in `kept_after`
    pause: int = 16  # the weights and the quantiles are slow to find, and wait for this many rows
    least_weight: float = 0.1  # of a model's own interval if its forecast has none, times K
    power: float = 20.0  # of the likelihood of a row, in the weight of a model's own intervals
