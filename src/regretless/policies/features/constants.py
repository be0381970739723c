"""The constants of the model for features.

A variance is in squared logits while losses take two values, and otherwise in units of the noise.
They are a kernel's fields, so the benchmarks can switch one off without compiling again.
"""

from typing import NamedTuple

from regretless.base.jit import kernel


@kernel
class FeatureConstants(NamedTuple):
    # First guesses at the variance that each part of the regression explains.
    slopes: float = 6.0  # a fixed choice's weights on numbers
    sparse: float = 2.0  # its weights on categories and sparse numbers
    shared: float = 0.3  # the context's effect on all choices; a candidate's features
    crossed: float = 0.3  # a candidate's features, or its id, times the context
    offset: float = 0.5  # a choice's own level
    selected: float = 0.3  # each curve or product that screening adds
    linear: float = 0.3  # the factor on these where the link is linear
    # Priors.
    fading: float = 5.0  # a guess fades once it is this many variances of an estimate
    power: float = 2.0
    sparse_power: float = 1.0
    guess_weight: float = 5.0
    family_weight: float = 1.0  # degrees of freedom that a family's prior counts for in a term's
    belief: float = 0.85
    # Screening.
    margin: float = 1.0  # nats by which a term's evidence must beat the number of terms tried
    kept: float = 0.7
    head_start: float = 0.5  # the share of its estimated weight that it starts with
    # Exploration.
    optimism: float = 0.4  # in standard deviations, times √ln(what is yet to be learnt)
    linear_optimism: float = 0.75
    spread: float = 0.01  # the share of the variance that is sampled
    neglect: float = 1.0
    # Changes.
    alarm: float = 12.0  # nats of evidence that losses are above their forecasts
    caution: float = 0.5  # the factor on a regression's errors in a choice's change test
    # Blending with the model that ignores features.
    proof: float = 2.0  # nats of evidence for the features, at which they get half the weight
    tolerance: float = 0.3  # the least share in the best blend for which they count as useful
    trust: float = 50.0  # nats, past which that evidence does not grow
    fresh: float = 0.9  # the most weight that moves to the plain model, for a choice just seen
    repeated: float = 20.0  # how many times less is learnt from a loss right after another


CONSTANTS = FeatureConstants()
