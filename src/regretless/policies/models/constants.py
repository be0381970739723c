"""The constants of the default for partial feedback. Time is counted in decisions.

They are a kernel's fields, so the benchmarks can switch one off without compiling again.
"""

from typing import NamedTuple

from regretless.base.jit import kernel


@kernel
class SamplingConstants(NamedTuple):
    # Shared by several parts.
    few: float = 6.0  # losses: too few to tell a choice's noise, or whether it drifts
    brief: float = 20.0  # a brief memory, in one choice's answers
    short: float = 40.0  # a short memory, in the same
    long: float = 2000.0  # a long memory, in all answers
    wild: float = 4.0  # standard deviations, past which an error is clipped
    # Level.
    width: float = 3.0  # the choices' means differ by at least this many variances of an estimate
    reach: float = 1000.0  # ranges, past which a first gain is taken for a mistake
    guess_error: float = 0.5  # of a guess at a choice's mean, as a share of the guesses' spread
    # Drift.
    handicap: float = 11.0  # nats by which a filter must predict better than none
    drift_spread: float = 0.15  # the share of a transient's variance that counts as doubt
    common: float = 1.0  # the most by which a transient is taken to be common to all choices
    # Change test.
    alarm: float = 5.5  # nats of evidence for a change
    bet: float = 0.6  # the shift that it is quickest to find, in standard deviations
    doubt: float = 3.0  # losses that the other arms' means count for, once a favourite has changed
    # Load.
    proof: float = 3.7  # the t statistic that shows load
    crowding: float = 5.0  # the price of an open decision, in slopes: it delays later ones too
    least_slope: float = 0.2  # a choice's, as a share of the pooled one
    upkeep: float = 0.4  # the share of the proof that keeps load priced, as balancing hides it
    fading: float = 2.0  # usual waits, in which an unanswered decision fades from the count
    # Late answers, and silence.
    telling: float = 3.7  # the t statistic that shows that waits say something of losses
    unanswered: float = 4.0  # open decisions, in usual waits, that show only some answers have come
    patience: float = 1.5  # times the longest recent streak with no answer, which is suspect
    inquiry: float = 2.0  # usual waits, for which many of a suspect's decisions go elsewhere
    missing: float = 0.3  # the share of its decisions that any choice may miss
    silence: float = 11.0  # nats of evidence that a choice misses more than the others
    # Exploration.
    spread: float = 0.7  # the share of the posterior variance that is sampled, over ∛(choices)
    floor: float = 0.25  # each of d choices is tried with a probability of this over √(d t),
    head_start: float = 1000.0  # where t starts at this many rounds for each choice
    recheck: float = 0.25  # over √(rounds since), the probability of trying a favourite that failed
    untold: float = 200.0  # over d², that rate's factor where a first rare gain may be yet to come
    flat: float = 0.01  # the share of the typical noise under which that is taken to be so
    # Action sets.
    samples: int = 8  # of the losses, for each decision
    trip_samples: int = 2  # the same for a trip, whose search of a whole network is slow
    optimism: float = 0.45  # about an item that has not been seen, in standard deviations
    trip_optimism: float = 0.15  # the same for an edge, where each trip has its own ends
    unseen_spread: float = 0.03  # the share of its variance that is sampled
    road_error: float = 0.1  # of a guess at an edge's mean, as a share of that guess
    # Totals.
    total_spread: float = 0.5  # the share of the posterior's standard deviation that is sampled
    widening: float = 0.1  # the ridge is this times noise / the variance of the means, up to 1
    total_weight: float = 0.5  # of an error in the change test, as errors lean one way at first
    kept: float = 0.1  # the most of the evidence that outlasts a change,
    kept_rounds: float = 0.2  # and the most rounds' worth of it, for each coordinate


CONSTANTS = SamplingConstants()
