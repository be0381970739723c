"""Draw a chart with Matplotlib. Whatever its size, what is drawn stays small and legible."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colors, dates, patches, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from regretless.display.content import Bars, Chart, Grid, Lines, Network, Ranges, Series, Shares
from regretless.display.layout import lay_out
from regretless.display.words import number, printable

SIZE = (9.0, 4.4)
# Okabe and Ito's colours, which colour-blind readers can tell apart, and three more.
PALETTE = "#0072b2 #d55e00 #009e73 #cc79a7 #e69f00 #56b4e9 #6a3d9a #8c564b #a6a600".split()  # noqa: SIM905
GREY = "#c4c8cc"
_POINTS = 700
_MOST_SERIES = 24
_MOST_BARS = 20
_MOST_EDGES = 2500
_LONGEST_NAME = 36


def draw(chart: Chart, ax: Axes | None = None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=SIZE, layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_title(printable(chart.title), loc="left", fontweight="bold", parse_math=False)
    match chart:
        case Lines():
            _lines(chart, ax)
        case Shares():
            _shares(chart, ax)
        case Bars():
            _bars(chart, ax)
        case Ranges():
            _ranges(chart, ax)
        case Network():
            _network(chart, ax)
        case Grid():
            _grid(chart, ax)
    return ax


def _short(name: object) -> str:
    text = printable(str(name))
    return text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 1]}…"


def _thinned(count: int, most: int = _POINTS) -> np.ndarray:
    """At most `most` evenly spaced indices below `count`, the first and the last included."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _axes_labels(ax: Axes, x_label: str, y_label: str, x: np.ndarray | tuple[()] = ()) -> None:
    """`x` are some values on the horizontal axis, which may be dates or whole numbers."""
    ax.set_xlabel(printable(x_label), parse_math=False)
    ax.set_ylabel(printable(y_label), parse_math=False)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: number(value, 7)))
    if np.asarray(x).dtype.kind == "M":
        ax.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=8))
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    elif len(x) > 1 and ax.get_xscale() == "linear" and not (np.asarray(x) % 1).any():
        ax.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def _legend(ax: Axes, handles: Sequence[Artist], names: Sequence[str]) -> None:
    legend = ax.legend(
        handles, [""] * len(names), loc="upper left", bbox_to_anchor=(1.0, 1.0), frameon=False
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=_short(name), parse_math=False, fontsize=9 if len(names) < 16 else 7)


def _lines(chart: Lines, ax: Axes) -> None:
    shown, colours = chart.series[:_MOST_SERIES], dict[str, str]()
    handles: list[Artist] = []
    for series in shown:
        fresh = PALETTE[len(colours) % len(PALETTE)]
        handles.append(
            _curve(ax, series, colours.setdefault(series.colour_of or series.name, fresh))
        )
    for depth, band in enumerate(chart.bands, 1):
        ax.fill_between(band.x, band.low, band.high, alpha=0.16, color=PALETTE[0], linewidth=0)
        # A band lies on all the wider ones, so its key has the shade of that many layers.
        handles.append(patches.Patch(alpha=1 - 0.84**depth, color=PALETTE[0], linewidth=0))
    if chart.log_x:
        ax.set_xscale("log")
    ax.set_yscale("log" if chart.log_y else "linear")
    for axis in (ax.xaxis, ax.yaxis):
        if axis.get_scale() == "log":
            low, high = axis.get_data_interval()
            axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 1e3 * low else (1,)))
            axis.set_minor_formatter(ticker.NullFormatter())
    ax.grid(color="#e8eaec")
    _axes_labels(ax, chart.x_label, chart.y_label, shown[0].x if shown else ())
    _legend(ax, handles, [s.name for s in shown] + [band.name for band in chart.bands])


def _curve(ax: Axes, series: Series, colour: str) -> Artist:
    kept = _thinned(len(series.x))
    x, y = np.asarray(series.x)[kept], np.asarray(series.y)[kept]
    if series.margin is not None:
        margin = np.asarray(series.margin)[kept]
        if len(x) > 1:
            ax.fill_between(x, y - margin, y + margin, color=colour, alpha=0.2, linewidth=0)
        else:
            ax.vlines(x, y - margin, y + margin, color=colour)
    dashed = series.style == "dashed"
    marker = "_" if dashed and len(x) == 1 else "" if dashed else "o" if len(x) <= 12 else ""
    if series.style == "dots":
        return ax.plot(x, y, "o", color=colour, markersize=5 if len(x) < 60 else 2)[0]
    style = "--" if dashed else "-"
    size = 16 if dashed else 4
    return ax.plot(x, y, style, color=colour, linewidth=1.4, marker=marker, markersize=size)[0]


def _shares(chart: Shares, ax: Axes) -> None:
    kept = _thinned(len(chart.rounds), 400)
    rounds, weights = np.asarray(chart.rounds)[kept], np.nan_to_num(chart.weights[kept])
    if len(rounds) == 1:
        half = np.timedelta64(12, "h") if rounds.dtype.kind == "M" else 0.5
        rounds, weights = rounds + np.array([-1, 1]) * half, weights.repeat(2, axis=0)
    picks_several = weights.min(initial=0) >= 0 and weights.sum(axis=1).max(initial=0) > 1.5
    if picks_several and rounds.dtype.kind != "M":
        _heat_map(rounds, weights, chart.names, ax)
        return
    heaviest = np.argsort(-np.abs(weights).sum(axis=0), kind="stable")[: len(PALETTE)]
    layers, names = list(weights[:, heaviest].T), [chart.names[i] for i in heaviest]
    if others := len(chart.names) - len(heaviest):
        layers.append(weights.sum(axis=1) - weights[:, heaviest].sum(axis=1))
        names.append(f"the other {others:,}")
    colours = [*PALETTE, GREY]
    handles: Sequence[Artist]
    if (weights < 0).any():  # a linear mix, which cannot be stacked
        handles = [ax.plot(rounds, y, color=c)[0] for y, c in zip(layers, colours, strict=False)]
    else:
        handles = ax.stackplot(rounds, *layers, colors=colours, linewidth=0)
    ax.margins(0)
    _axes_labels(ax, chart.x_label, "weight", rounds)
    _legend(ax, handles[::-1], names[::-1])


def _heat_map(rounds: np.ndarray, weights: np.ndarray, names: Sequence[str], ax: Axes) -> None:
    """Where an action has many coordinates: a row for each of those that changed most."""
    interest = weights.std(axis=0) + 1e-3 * weights.mean(axis=0)
    shown = np.argsort(-interest, kind="stable")[:_MOST_BARS]
    shown = shown[np.argsort(-weights[:, shown].mean(axis=0), kind="stable")]
    extent = (rounds[0], rounds[-1], len(shown) - 0.5, -0.5)
    cells = weights[:, shown].T
    image = ax.imshow(
        cells, "Blues", vmin=0, vmax=1, aspect="auto", interpolation="none", extent=extent
    )
    ax.figure.colorbar(image, label="weight")
    some = (
        f"the {len(shown)} of {len(names):,} that changed most" if len(shown) < len(names) else ""
    )
    _axes_labels(ax, "round", some)
    ax.set_yticks(range(len(shown)), [_short(names[i]) for i in shown], parse_math=False, size=8)


def _bars(chart: Bars, ax: Axes) -> None:
    names, values = chart.names[:_MOST_BARS], chart.values[:_MOST_BARS]
    bars = ax.barh(range(len(names)), values, color=PALETTE[0])
    ax.bar_label(bars, [number(value) for value in values], padding=3, fontsize=9)
    ax.set_yticks(range(len(names)), list(map(_short, names)), parse_math=False)
    ax.set_xlabel(printable(chart.value_label), parse_math=False)
    ax.margins(x=0.1)
    ax.invert_yaxis()


def _ranges(chart: Ranges, ax: Axes) -> None:
    """An interval with no end runs to the edge, and ends in an arrow."""
    rows = chart.rows[:_MOST_BARS]
    values, places = np.array([row[1:] for row in rows]), np.arange(len(rows))
    known = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    margin = 0.15 * (np.ptp(known) or abs(known[0]) or 1.0)
    low, middle, high = np.clip(values, known.min() - margin, known.max() + margin).T
    ax.hlines(places, low, high, color=PALETTE[0], linewidth=2)
    for ends, given, arrow in (low, values[:, 0], "<"), (high, values[:, 2], ">"):
        for marker, shown in (arrow, np.isinf(given)), ("|", np.isfinite(given)):
            ax.plot(ends[shown], places[shown], marker, color=PALETTE[0], markersize=9)
    ax.plot(middle, places, "o", color=PALETTE[1])
    labelled = np.isfinite(middle) & (len(rows) <= _MOST_BARS // 2)  # or they would overlap
    for place, value in zip(places[labelled], middle[labelled], strict=True):
        where = value, place
        ax.annotate(
            number(value, 4), where, (0, 6), textcoords="offset points", ha="center", size=9
        )
    ax.grid(axis="x", color="#e8eaec")
    some = f"{len(rows)} of {len(chart.rows):,}" if len(rows) < len(chart.rows) else ""
    _axes_labels(ax, chart.value_label, some)
    ax.set_yticks(places, [_short(row[0]) for row in rows], parse_math=False)
    ax.set_ylim(len(rows) - 0.5, -0.7)


def _network(chart: Network, ax: Axes) -> None:
    places = lay_out(chart.edges, chart.ends)
    kept = np.argsort(chart.weights, kind="stable")[-_MOST_EDGES:]
    segments = [[places[node] for node in chart.edges[i]] for i in kept]
    weights = np.clip(chart.weights[kept], 0, 1)
    shades = [PALETTE[0] if weight > 0.005 else GREY for weight in weights]
    ax.add_collection(
        LineCollection(segments, linewidths=0.6 + 7 * weights, colors=shades, capstyle="round")
    )
    for node in places if len(places) <= 100 else chart.ends:
        end = node in chart.ends
        box = {"boxstyle": "round,pad=0.2", "fc": PALETTE[4] if end else "white", "ec": GREY}
        size = 9 if end else 6.5
        x, y = places[node]
        ax.text(x, y, _short(node), ha="center", va="center", size=size, bbox=box, parse_math=False)
    ax.autoscale()
    ax.set_axis_off()


def _grid(chart: Grid, ax: Axes) -> None:
    shades = [PALETTE[i % len(PALETTE)] for i in range(len(chart.categories))]
    rows, columns = chart.cells.shape
    ax.pcolormesh(
        np.arange(columns + 1) - 0.5,
        np.arange(rows + 1) - 0.5,
        np.ma.masked_less(chart.cells, 0),
        cmap=colors.ListedColormap(shades),
        vmin=-0.5,
        vmax=len(shades) - 0.5,
        edgecolors="white",
        linewidth=0.5,
    )
    _axes_labels(ax, chart.x_label, chart.y_label)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(ticker.MaxNLocator(integer=True))
    _legend(ax, [patches.Patch(color=shade) for shade in shades], chart.categories)
