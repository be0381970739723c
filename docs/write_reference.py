"""Write python.md from the docstrings: uv run python docs/write_reference.py"""

import inspect
import re
from functools import cached_property
from pathlib import Path

import regretless as rl

PAGE = Path(__file__).with_name("python.md")
#: A name is listed under the first of these folders that holds its module.
SECTIONS = {
    "The defaults": (
        "recipes.auto",
        "recipes.contextual",
        "recipes.combiner",
        "recipes.guard",
        "shell.forecasts",
    ),
    "What every learner has": ("shell",),
    "Runs and their results": ("runs",),
    "Named learners": ("policies", "recipes"),
    "Action sets": ("games.actions",),
    "Adversaries and losses": ("games",),
    "Exact analysis": ("exact", "solver"),
    "Files and errors": ("",),
}


def call(name: str, function: object) -> str:
    parameters = inspect.signature(function).parameters.values()
    plain = [
        p.replace(annotation=p.empty) for p in parameters if p.name not in ("self", "progress")
    ]
    return name + re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(plain)))


def summary(subject: object) -> str:
    """The first paragraph, on one line."""
    return " ".join((subject.__doc__ or "").strip().split("\n\n")[0].split())


def members(cls: type) -> list[str]:
    """The methods and properties that the guides mention. The others are not promised."""
    listed = [getattr(rl, name) for name in rl.__all__]
    found = {}
    for base in cls.__mro__:
        if base is not cls and (base in listed or not base.__module__.startswith("regretless")):
            break
        found = vars(base) | found
    guides = [
        path for path in PAGE.parent.glob("*.md") if path.stem not in ("python", "architecture")
    ]
    shown = set(re.findall(r"[.`]([a-z]\w*)", "".join(path.read_text("utf-8") for path in guides)))
    lines = []
    for name, member in sorted(found.items()):
        if name in shown and summary(member):
            if inspect.isfunction(member):
                lines.append(f"  - `.{call(name, member)}`: {summary(member)}")
            elif isinstance(member, property | cached_property):
                lines.append(f"  - `.{name}`: {summary(member)}")
    return lines


def entry(name: str) -> list[str]:
    subject = getattr(rl, name)
    made = inspect.isclass(subject) and hasattr(subject, "from_settings")
    function = subject.__init__ if made else subject
    title = call(name, function) if inspect.isfunction(function) and name != "Learner" else name
    held = name in ("Learner", "Combiner", "Decision", "Run", "Combination")
    return [f"- **`{title}`**: {summary(subject)}", *(members(subject) if held else ())]


def page() -> str:
    lines = [
        "# Python names",
        "",
        "Each is `regretless.NAME`, and `help` says more. `write_reference.py` writes",
        "this page from the docstrings. [Exact analysis](exact.md) covers `regretless.paper`.",
    ]
    left = [name for name in sorted(rl.__all__, key=str.lower) if name != "paper"]
    for title, folders in SECTIONS.items():
        starts = tuple(f"regretless.{folder}" for folder in folders)
        names = [name for name in left if getattr(rl, name).__module__.startswith(starts)]
        left = [name for name in left if name not in names]
        lines += ["", f"## {title}", "", *(line for name in names for line in entry(name))]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
