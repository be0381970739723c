"""A summary and its charts as one HTML page, with no scripts and nothing to fetch."""

import io
import warnings
from collections.abc import Sequence

import jinja2

from regretless.display.content import Chart, Summary
from regretless.display.words import cell
from regretless.files.atomic import FilePath, replacing

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("regretless.display"), autoescape=True)
_TEMPLATES.filters["cell"] = cell
_TEMPLATES.globals["most_rows"] = 200


def as_fragment(summary: Summary) -> str:
    """For a notebook."""
    return _TEMPLATES.get_template("summary.html").render(summary=summary, figures=())


def write_page(path: FilePath, summary: Summary, charts: Sequence[Chart]) -> None:
    figures = [(chart.title, _as_svg(chart, salt)) for salt, chart in enumerate(charts)]
    page = _TEMPLATES.get_template("page.html").render(summary=summary, figures=figures)
    with replacing(path) as stream:
        stream.write(page.encode(errors="replace"))


def _as_svg(chart: Chart, salt: int) -> str:
    import matplotlib
    from matplotlib.figure import Figure

    from regretless.display import plots

    figure, svg = Figure(figsize=plots.SIZE, layout="constrained"), io.StringIO()
    keep_text = matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": str(salt)})
    with keep_text, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, in its own fonts
        plots.draw(chart, figure.subplots())
        bare = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(svg, format="svg", metadata=bare)
    return svg.getvalue()[svg.getvalue().index("<svg") :]
