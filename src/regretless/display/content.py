"""What a result says about itself, as plain data. The rest of this folder draws it."""

import numbers
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True)
class Listing:
    """A small table. A cell is text, a number or None."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def is_numeric(self, column: int) -> bool:
        return any(isinstance(row[column], numbers.Real) for row in self.rows)


@dataclass(frozen=True)
class Summary:
    title: str
    conclusions: Sequence[str]  # what to use next, what it gained, what is guaranteed
    listings: Sequence[Listing] = ()
    notes: Sequence[str] = ()  # small print: sources, what is proved


@dataclass(frozen=True)
class Series:
    name: str
    x: np.ndarray
    y: np.ndarray
    style: Literal["line", "dashed", "dots"] = "line"
    margin: np.ndarray | None = None  # half the width of a band around y
    colour_of: str | None = None  # the series whose colour this one shares


@dataclass(frozen=True)
class Band:
    """A shaded range. Several make a fan, with the widest first."""

    name: str
    x: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Lines:
    """Curves of any length: drawing thins them. Their x may be dates."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    log_x: bool = False
    log_y: bool = False
    bands: Sequence[Band] = ()


@dataclass(frozen=True)
class Shares:
    """Weights over time, for any number of rounds and names: drawing keeps the heaviest."""

    title: str
    rounds: np.ndarray
    weights: np.ndarray  # rounds x names
    names: Sequence[str]
    x_label: str = "round"


@dataclass(frozen=True)
class Bars:
    title: str
    value_label: str
    names: Sequence[str]
    values: Sequence[float]


@dataclass(frozen=True)
class Ranges:
    """An estimate and an interval for each name. An end may be infinite, and an estimate NaN."""

    title: str
    value_label: str
    rows: Sequence[tuple[str, float, float, float]]  # name, lower end, estimate, upper end


@dataclass(frozen=True)
class Network:
    """A graph with each edge as thick as its weight."""

    title: str
    edges: Sequence[tuple[Hashable, Hashable]]
    weights: np.ndarray
    ends: Sequence[Hashable] = ()  # nodes to mark, such as source and target


@dataclass(frozen=True)
class Grid:
    """A category in each cell of a grid. `cells[y, x]` indexes `categories`."""

    title: str
    x_label: str
    y_label: str
    cells: np.ndarray
    categories: Sequence[str]


Chart = Lines | Shares | Bars | Ranges | Network | Grid
