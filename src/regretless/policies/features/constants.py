"""The constants of the model for features.

A variance is in squared logits while losses take two values, and otherwise in units of the noise.
They are a kernel's fields, so the benchmarks can switch one off without compiling again.
"""

from typing import NamedTuple

from regretless.base.jit import kernel


@kernel
class FeatureConstants(NamedTuple):
    # First guesses at the variance that each part of the regression explains.
    slopes: float = 8.0  # a fixed choice's weights on numbers
    sparse: float = 1.0  # its weights on categories and sparse numbers
    common: float = 0.3  # the context's effect on all choices alike
    shared: float = 0.3  # a candidate's features
    crossed: float = 0.2  # those, or its id, times the context
    offset: float = 0.35  # a choice's own level
    selected: float = 0.4  # each curve or product that screening adds
    linear: float = 0.15  # the factor on all these where the link is linear
    level: float = 4.0  # with that link, a fixed choice's own level, as roads may differ widely
    # Priors.
    fading: float = 10.0  # a guess fades once it is this many variances of an estimate
    linear_fading: float = 25.0  # the same where the link is linear, as rare sales are noisy
    guess_weight: float = 3.0  # degrees of freedom that it counts for in its family's prior
    family_weight: float = 1.0  # and that a family's prior counts for in a term's
    belief: float = 0.7  # the share of the squared weights that counts as evidence
    doubt: float = 2.0  # the variance of the logarithm of a diagonal table's guess
    # Screening.
    margin: float = 1.0  # nats by which a term's evidence must beat ln(the terms tried)
    kept: float = 0.85  # the share of the other terms' evidence that stands once one is added
    # Exploration.
    optimism: float = 0.75  # in standard deviations, times √ln(what is yet to be learnt)
    linear_optimism: float = 0.4  # the same, where the link is linear
    candidate_optimism: float = 1.3  # the factor on those for candidates
    spread: float = 0.002  # the share of the variance that is sampled
    neglect: float = 1.0  # the floor is whole for a choice unseen for this many of its intervals
    # Changes.
    handicap: float = 5.0  # nats by which following a swing must predict better than not
    drift: float = 0.00015  # the variance that a candidate's level gains with each of its answers
    caution: float = 0.5  # the factor on a regression's errors in a choice's change test
    overshoot: float = 1.5  # the forecasts' rival is moved this many times the way to their mean
    alarm: float = 13.0  # nats by which it must win, for the regression to start again
    # Blending with the model that ignores features.
    proof: float = 1.5  # nats of evidence for the features, at which they get half the weight
    credit: float = 3.5  # nats above that, at the start
    charge: float = 0.7  # nats that this evidence loses, times ln(answers)
    setback: float = 0.3  # the most nats that one answer can take from it
    tolerance: float = 0.3  # the least share in the best blend for which features count as useful
    trust: float = 50.0  # nats, past which the evidence does not grow
    fresh: float = 0.9  # the most weight that moves to the plain model, for a choice just seen
    repeated: float = 20.0  # how many times less is learnt from a loss right after another


CONSTANTS = FeatureConstants()
