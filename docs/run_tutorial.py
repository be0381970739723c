"""Run a tutorial, and rewrite its output and pictures: uv run python docs/run_tutorial.py PAGE

What a block of Python prints goes into the block marked `output` that follows it.
"""

import contextlib
import io
import re
import shutil
import sys
import tempfile
from pathlib import Path

import matplotlib

STEP = re.compile(r"^```python\n(.*?)^```\n(?:\n```output\n.*?^```\n)?", re.MULTILINE | re.DOTALL)


def with_output(text: str) -> str:
    """The page, with what each of its blocks prints when they are run in order."""
    names: dict[str, object] = {"__name__": "__main__"}

    def run(step: re.Match[str]) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(step[1], names)
        lines = "".join(line.rstrip() + "\n" for line in printed.getvalue().rstrip().splitlines())
        return f"```python\n{step[1]}```\n" + (f"\n```output\n{lines}```\n" if lines else "")

    return STEP.sub(run, text)


def rewrite(page: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        text = with_output(page.read_text("utf-8"))
        for picture in re.findall(r"\]\(([\w-]+\.png)\)", text):
            shutil.copyfile(picture, page.with_name(picture))
    page.write_text(text, "utf-8")


if __name__ == "__main__":
    matplotlib.use("agg")
    rewrite(Path(sys.argv[1]).resolve())
