import shutil

import matplotlib
import numpy as np
import pandas as pd
import pytest

import regretless as rl

pytestmark = pytest.mark.slow

matplotlib.use("agg")
NAMES = ["<script>alert(1)</script>", "$x^$", "_é [bold]&amp;"]
BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    if BROWSER is None:
        pytest.skip("no Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER, args=QUIET)


def opened(browser, path):
    """The page's text and its pictures' text, once it has loaded with no error and no request."""
    page, trouble = browser.new_page(), []
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda found: trouble.append(found))
    page.on("request", lambda request: request.url != path.as_uri() and trouble.append(request.url))
    page.goto(path.as_uri(), wait_until="networkidle")
    assert trouble == []
    assert page.locator("script").count() == 0
    assert page.locator("figure svg").first.bounding_box()["height"] > 200
    assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
    return page.inner_text("body"), page.locator("svg text").all_text_contents()


@pytest.fixture
def table(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).random((200, 4)), columns=[*NAMES, "y"])
    frame.to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


@pytest.mark.parametrize("command", [["replay"], ["combine", "--actual", "y"]], ids=lambda c: c[0])
def test_names_are_shown_as_typed(browser, cli, table, command):
    outcome = cli(*command, table, "--report", page := table.with_suffix(".html"))
    text, pictured = opened(browser, page)
    for name in NAMES:
        assert name in text and name in pictured and name in outcome.out


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("replay --example roads", "Generated data"),
        ("audit --learner hedge --experts 3 --horizon 10", "2.1312"),
        ("simulate --learner hedge --adversary comb --horizon 10 --horizon 100", "guarantee"),
    ],
)
def test_other_reports(browser, cli, tmp_path, line, words):
    assert cli(*line.split(), "--report", tmp_path / "page.html").status == 0
    assert words in opened(browser, tmp_path / "page.html")[0]


@pytest.mark.parametrize("shape", [(10**6, 3), (2000, 1000), (1, 2)])
def test_pages_stay_small(tmp_path, shape):
    table = np.random.default_rng(0).random(shape)
    for result in (
        rl.replay(rl.auto(shape[1]), table),
        rl.combine(table, table.mean(axis=1), "mlpoly"),
    ):
        result.report(tmp_path / "page.html")
        assert (tmp_path / "page.html").stat().st_size < 500_000


@pytest.mark.parametrize(
    "make",
    [
        lambda: rl.replay(rl.auto(2), [[0, 1], [1, 0]]),
        lambda: rl.combine([[1.0, 2.0], [2.0, 4.0]], [1.5, 2.5]),
        lambda: rl.solve(3, 10),
        lambda: rl.audit(rl.Hedge(2, 5)),
        lambda: rl.simulate("hedge", "comb", 10, seeds=3, actions=3),
    ],
)
def test_every_result_shows_itself(make):
    from matplotlib import pyplot

    result = make()
    assert isinstance(result.plot(), matplotlib.axes.Axes)
    pyplot.close("all")
    assert result.to_frame().height > 0
    assert result.summary().title in " ".join(repr(result).split())
    assert result._repr_html_().startswith("<h1>")
    assert result._repr_html_().count('class="note"') == len(result.summary().notes)
