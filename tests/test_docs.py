"""Run every example of the manual: each page in order, in an empty folder."""

import ast
import importlib.util
import inspect
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import regretless as rl

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIALS = [page for page in PAGES if page.parent.name == "tutorials"]
GUIDES = [page for page in PAGES if page not in TUTORIALS]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^(?:uv run )?regretless (.*)", re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def runnable(page):
    text = page.read_text("utf-8")
    if "from statsforecast import" in text and not importlib.util.find_spec("statsforecast"):
        pytest.skip("statsforecast is absent: .ci/guides runs this page")
    return text


@pytest.mark.slow
@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.name)
def test_a_tutorial_shows_what_it_prints(page, tmp_path):
    shown, copy = runnable(page), tmp_path / page.name
    copy.write_text(shown, "utf-8")
    subprocess.run([sys.executable, ROOT / "docs" / "run_tutorial.py", copy], check=True)
    # Figures differ a little between machines and libraries, so only the words must match.
    printed = copy.read_text("utf-8")
    assert re.findall("[a-z]+", printed) == re.findall("[a-z]+", shown), "run run_tutorial.py"
    assert list(tmp_path.glob("*.png"))


@pytest.mark.slow
@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    text = runnable(page)
    script = ["import shlex", "from regretless.cli.main import main as _main"]
    for language, code in BLOCK.findall(text):
        if language == "python":
            script.append(code)
        for line in COMMAND.findall(code.replace("\\\n", " ")) if language == "sh" else ():
            script.append(f"assert _main(shlex.split({line!r}, comments=True)) == 0, {line!r}")
    (tmp_path / "page.py").write_text("\n".join(script), "utf-8")
    env = os.environ | {"MPLBACKEND": "agg"}
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, env=env, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def run_example(name, folder, *arguments):
    line = [sys.executable, ROOT / "examples" / name, *arguments]
    return subprocess.run(line, cwd=folder, capture_output=True, text=True, check=True).stdout


@pytest.mark.slow
def test_the_client_leaves_a_server_that_hangs_and_returns_to_it(tmp_path):
    lines = run_example("pick_a_server.py", tmp_path).splitlines()
    assert [line.split(": ")[1].split()[0] for line in lines] == ["near", "far", "near"]


@pytest.mark.slow
def test_the_nightly_forecast_matches_one_long_run(tmp_path):
    assert run_example("nightly_forecast.py", tmp_path).endswith("The same as one long run: True\n")


@pytest.mark.slow
def test_the_readmes_picture_can_be_drawn(tmp_path):
    run_example("draw_the_case.py", tmp_path, "case.png")
    assert (tmp_path / "case.png").read_bytes().startswith(b"\x89PNG")


def test_the_page_of_python_names_follows_the_docstrings():
    written = runpy.run_path(str(ROOT / "docs" / "write_reference.py"))["page"]()
    assert written == (ROOT / "docs" / "python.md").read_text("utf-8"), "run write_reference.py"


@pytest.mark.parametrize("name", ["auto", "combine", "Combiner", "Shared"])
def test_every_parameter_is_described_with_its_default(name):
    page = (ROOT / "docs" / "parameters.md").read_text("utf-8")
    section = page.split(f"## `{name}`")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \| (?:`(.*?)` )?\| \S", section, re.MULTILINE)
    parameters = inspect.signature(getattr(rl, name)).parameters.values()
    assert [(label, ast.literal_eval(shown or "...")) for label, shown in rows] == [
        (p.name, ... if callable(p.default) else p.default) for p in parameters
    ]
