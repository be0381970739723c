"""The parts of a summary, a page or a frame that replays and combinations have in common."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from regretless.base.arrays import Floats
from regretless.display.content import Chart, Lines, Listing, Series
from regretless.display.result import JsonValue
from regretless.files.names import some
from regretless.files.schema import Schema

LISTED = 12  # choices in a listing
_VISIBLE = 5e-4  # a weight that shows as 0.1%
_ROLE_WORDS = {"issued": "issue time", "level": "quantile level", "values": "numbers"}

Curves = Mapping[str, tuple[np.ndarray, np.ndarray]]


def heaviest(weights: Floats, names: Sequence[str]) -> str:
    """Such as "60.0% on a, 30.0% on b, 9.0% on c, 1.0% on the rest". Weights may be negative."""
    top = [
        k for k in np.argsort(-np.abs(weights), kind="stable")[:3] if abs(weights[k]) >= _VISIBLE
    ]
    shares = [f"{weights[k]:.1%} on {names[k]}" for k in top]
    if abs(rest := weights.sum() - weights[top].sum()) >= _VISIBLE:
        shares.append(f"{rest:.1%} on the rest")
    return ", ".join(shares)


def next_weights(noun: str, names: Sequence[str], by_learner: Mapping[str, Floats]) -> Listing:
    weights = np.array([*by_learner.values()]).T
    sizes = np.abs(weights).max(axis=1)
    shown, title = np.sort(np.argsort(-sizes, kind="stable")[:LISTED]), "Weights to use next"
    if len(shown) < len(names):
        shown = shown[sizes[shown] >= sizes.max() / 1e4]
        title += f" (the {len(shown)} heaviest of {len(names):,})"
    rows = [(names[k], *weights[k].round(4).tolist()) for k in shown]
    return Listing(title, (noun, *by_learner), rows)


def schema_listings(schema: Schema) -> list[Listing]:
    """What the columns were taken to mean, and why. A table of numbers alone needs no word."""
    rows = [
        (_ROLE_WORDS.get(role, role), names[0] if role == "dates" else some(names, 3), reason)
        for role, (names, reason) in schema.explained().items()
    ]
    return [Listing("How the table was read", ("role", "found", "why"), rows)] if rows[1:] else []


def schema_json(schema: Schema) -> dict[str, JsonValue]:
    return {
        role: {"order": names[0], "reason": reason}
        if role == "dates"
        else {"columns": names, "reason": reason}
        for role, (names, reason) in schema.explained().items()
    }


def regret_charts(
    unit: str, regrets: Curves, bounds: Curves, on_average: Collection[str] = ()
) -> list[Chart]:
    """Each learner's regret and its bound, and the regrets alone if the bounds flatten them.

    `on_average` names the learners whose bounds one run can exceed.
    """
    lines = [Series(name, *curve) for name, curve in regrets.items()]
    alone = Lines("Regret alone" if bounds else "Regret", unit, "regret", lines)
    if not bounds:
        return [alone]
    caps = [
        Series(
            f"{name}: guarantee" + " on average" * (name in on_average),
            *curve,
            "dashed",
            colour_of=name,
        )
        for name, curve in bounds.items()
    ]
    both = Lines("Regret against its guarantee", unit, "regret", lines + caps)
    largest, cap = (max(np.abs(s.y).max(initial=0) for s in group) for group in (lines, caps))
    return [both, alone] if cap > 10 * largest else [both]


def weight_columns(prefix: str, names: Sequence[str], weights: Floats) -> dict[str, Floats]:
    return {f"{prefix}weight_{name}": column for name, column in zip(names, weights.T, strict=True)}
