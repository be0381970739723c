"""Format version 2 saved each part's arrays as a list. This table gives them their names.

The table describes files that exist, so it does not follow later changes to the kernels. An array's
name is the path of its field within the part, as format version 3 has it.
"""

from collections.abc import Collection
from typing import Any

import numpy as np

from regretless.base.errors import InputError
from regretless.shell.parts import NamedArrays


def _within(field: str, names: str) -> str:
    return " ".join(f"{field}.{name}" for name in names.split())


# The arrays of kernels that stood in several parts.
_ADAHEDGE = "gaps mixability_gap mass"
_CLOSED_FORM = "gaps rounds near.place near.terms far.place far.terms"
_ESTIMATES = "tally.totals tally.rounds"
_MIXTURE = "projection.mixture.atoms projection.mixture.shares"
_ML_POLY = "regrets squares rates leads peak spent"
_EXCESS_ACCOUNT = _within("account", "excess worst overshoot waiting open_shares most_waiting")
_BY_SERIES = _within("series", "numbers vectors changed edition")
_POTENTIAL_GUARD = "safe_weights potential reusable reuse_cost busy regret open_risk extra_budget"
_TRACKER = _within(
    "tracker", f"rounds means furthest shares {_within('meta', _ADAHEDGE)} leader_losses"
)
_REGRESSION = _within(
    "regression",
    f"{_within('terms', 'rounds counts means variances scales')} counts noises weights "
    "covariances priors precisions scores evidence pooled first_guess",
)

# The kernels that could stand in one field.
_LEADERS = ["mean multipliers", f"{_MIXTURE} mean multipliers"]
_MIRROR_RULES = [
    *(f"{_within('leader', leader)} duals totals rounds local_norms" for leader in _LEADERS),
    "inner.gaps inner.rounds local_norms",  # Exp3
    "mean totals local_norms",  # Cleb with a user's own function
]
_REGRET_RULES = [
    _ML_POLY,
    "scores squares rates",  # BOA
    "logs regrets squares costs peak mass",  # ML-Prod
    "plays",  # fixed share, as given
    f"grid.plays {_within('meta', _ML_POLY)} {_within('guard.potential', _ML_POLY)} "
    "guard.pending guard.shares meta_weights typical",  # fixed share, self-tuned
]
_RULES = [
    "",  # a user's own Python object
    "gaps",  # minimax with a random stop
    "gaps rounds",  # Hedge, near-minimax and follow the leader
    "gaps rounds fractional",  # comb
    "gaps rounds fractional evaluator.random.counter",  # comb with rollouts, in a guard
    "positions.points positions.shares rounds",  # minimax, solved for experts
    "positions.points positions.shares left sampler.shares",  # and for an action set
    _ADAHEDGE,
    _CLOSED_FORM,
    _ESTIMATES,  # Exp2
    *_MIRROR_RULES,
    *(_within("inner", rule) for rule in _REGRET_RULES),
]

#: For each part, the names of its arrays in the order saved, for each form that it could take.
LAYOUTS = {
    "player 1": ["random.counter rounds"],
    "forecast player 1": ["issued rounds published"],
    # Textbook learners
    "textbook 1": [f"weights {_within('rule', rule)}" for rule in _RULES],
    "from totals 1": [f"weights rounds {_within('rule', rule)}" for rule in _MIRROR_RULES],
    "exp2 1": [_ESTIMATES],
    "scrible 1": [_ESTIMATES, f"{_ESTIMATES} barrier.flow"],
    "ftpl 1": [f"{_within('method.leader', _ESTIMATES)} recent"],
    "solved arms 1": ["difference left"],
    # Proposers of decisions, and their models
    "leading experts 1": [f"{_TRACKER} weights leaders ties"],
    "leading actions 1": [f"{_TRACKER} leaders"],
    "independent model 2": [
        "counts levels noises seen_at changed_at changes rises drops transients explained "
        "scores clock"
    ],
    "linear model 1": [
        f"{_within('posterior', posterior)} origin squares cusums age"
        for posterior in ("gram evidence factor means", "offsets variances level")
    ],
    "contextual model 1": [
        f"{_REGRESSION} outcomes outcome_counts linear transients explained seen_at "
        "transient_share cusums changed stacking"
    ],
    "contextual totals model 1": [f"{_REGRESSION} noise"],
    "extremes 1": ["least negated"],
    "optimism 1": ["rounds"],
    "silence 1": ["cusums since asked missed totals silent"],
    # Forecasts
    "ensemble 2": [
        f"{_BY_SERIES} skill.sums skill.pooled skill.factors stack.gram stack.weights stack.rows"
    ],
    "correction 1": [f"{_BY_SERIES} grams slopes trials noise weights"],
    "intervals 1": [f"{_BY_SERIES} leads factors logs steps"],
    "ridge 1": ["slopes roots errors unit published"],
    "reduction 1": [
        "published published_at unpublished",
        *(
            f"published published_at unpublished {_within('learner.rule', rule)} learner.learnt"
            for rule in _REGRET_RULES
        ),
    ],
    # Guards
    "exact guard 1": [f"{_within('safe', _CLOSED_FORM)} {_POTENTIAL_GUARD}"],
    "near-minimax guard 1": [f"safe.gaps safe.rounds {_POTENTIAL_GUARD}"],
    "lanes 1": ["gaps sizes free made size pooled credit"],
    "range-free guard 1": [f"{_within('safe', _ADAHEDGE)} safe_weights {_EXCESS_ACCOUNT} carried"],
    "action set guard 1": [
        f"{_within('safe', safe)} totals paid gap {_EXCESS_ACCOUNT} draw_excess carried"
        for safe in ("random.counter mean", *(f"{own} temperature waited" for own in _LEADERS))
    ],
    "exp3 guard 1": ["totals pending baselines counts paid made waiting time lost excess log_arms"],
    "budget guard 1": [
        f"{_within('safe', safe)} totals paid floor scale use slack share rounds baselines counts"
        for safe in (
            *(_within("leader", leader) for leader in _LEADERS),
            f"{_within('leader', _ESTIMATES)} drawn.random.counter drawn.mean",
        )
    ],
    "reserve guard 1": ["behind rounds handed_over"],
    "exploring 1": ["decisions"],
    "fallback guard 1": ["regrets potential weights deficits batch squares overshoots behind"],
}


def named(part: str, arrays: list[Any], expected: Collection[str] = ()) -> NamedArrays:
    """Name a part's arrays. Where forms differ only in their names, `expected` decides."""
    layouts = [layout.split() for layout in LAYOUTS.get(part, ())]
    forms = [dict(zip(names, arrays, strict=True)) for names in layouts if _fits(names, arrays)]
    if len(forms) > 1:
        forms = [form for form in forms if form.keys() == set(expected)]
    if len(forms) != 1:
        raise InputError(f"the part {part!r} does not fit")
    return forms[0]


def _fits(names: list[str], arrays: list[Any]) -> bool:
    """Sizes tell apart the two forms of the budget guard that have as many arrays."""
    if len(names) != len(arrays):
        return False
    sizes = dict(zip(names, map(np.size, arrays), strict=True))
    one_count = sizes.get("safe.leader.tally.rounds", 1) == 1
    return one_count and sizes.get("safe.leader.projection.mixture.shares", 2) > 1


def upgraded_record(record: dict[str, Any]) -> dict[str, Any]:
    """Two fields of an open forecast have been renamed, and `gains` has become their offset.

    The policy had not been told of the answers that were held, so they are all fresh.
    """
    if backlog := record.get("backlog"):
        record = record | {"backlog": backlog | {"fresh": [key for key, *_ in backlog["held"]]}}
    names = {"horizon": "lead", "tilt": "quantile_offset"}
    opened = [{names.get(key, key): value for key, value in row.items()} for row in record["open"]]
    opened = [row | {"reaches": []} for row in opened]  # no model had its own interval
    gains = {"gains": 0.0 if record["gains"] else None} if "gains" in record else {}
    return record | {"open": opened} | gains
