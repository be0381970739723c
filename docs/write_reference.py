"""Write python.md from the docstrings: uv run python docs/write_reference.py"""

import inspect
import re
from pathlib import Path

import regretless as rl

PAGE = Path(__file__).with_name("python.md")
OPENING = """\
# Python names

Each is `regretless.NAME`, and `help` says more. This page is written from the docstrings.
`regretless.paper` is [with the proofs](proofs/theory.md#the-papers-machinery).

In a learner's parameters, `...` stands for
`actions, horizon=None, *, loss_range=None, feedback='full', seed=None`. `actions` is an action set,
a number of experts or their names. A `rate` is per unit of your losses.

Every result prints as a summary, and has `plot()` (Matplotlib axes), `to_frame()` (Polars),
`to_dict()` and `report("page.html")`. An `InputError` is a `ValueError`."""
#: A name is listed under the first of these folders that holds its module.
SECTIONS = {
    "The defaults": ("recipes.auto", "recipes.contextual", "recipes.guard"),
    "Combining forecasts": ("recipes.combiner", "runs.forecasting", "shell.forecasts"),
    "What every learner has": ("shell",),
    "Runs and their results": ("runs",),
    "Named learners": ("policies", "recipes"),
    "Action sets": ("games.actions",),
    "Adversaries and losses": ("games",),
    "Exact analysis": ("exact", "solver"),
    "Files and errors": ("",),
}
#: The methods and properties to list. Others are in the guides, or are not meant for users.
MEMBERS = {
    "Learner": """weights weights_given choose choose_many update update_many expire open_decisions
        add remove rounds bound bound_basis guarantee to_log learn_from prepare reseed save""",
    "Decision": "name names probabilities",
    "Combiner": "predict predict_quantiles update expire open_forecasts add weights prepare",
    "Run": "history",
    "SolvedGame": "at",
}
#: Classes that users are handed, and do not make.
HANDED = (
    "Learner Batch Run Combination Quantiles Estimate Verdict Simulation SolvedGame Position "
    "WorstCase"
)
SHARED = ("actions", "horizon=None", "loss_range=None", "feedback='full'", "seed=None")


def call(name: str, function: object) -> str:
    """With `...` in place of the parameters that learners share, and no `progress`."""
    parameters = inspect.signature(function).parameters.values()
    plain = [
        p.replace(annotation=p.empty) for p in parameters if p.name not in ("self", "progress")
    ]
    if [*map(str, plain[:2])] == [*SHARED[:2]] and "feedback" in [p.name for p in plain]:
        return f"{name}({', '.join(['...', *(str(p) for p in plain if str(p) not in SHARED)])})"
    return name + re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(plain)))


def summary(subject: object) -> str:
    """The first paragraph, on one line."""
    return " ".join((subject.__doc__ or "").strip().split("\n\n")[0].split())


def entry(name: str) -> list[str]:
    subject = getattr(rl, name)
    function = subject.__init__ if inspect.isclass(subject) else subject
    made = inspect.isfunction(function) and name not in HANDED.split()
    lines = [f"- **`{call(name, function) if made else name}`**: {summary(subject)}"]
    for label in MEMBERS.get(name, "").split():
        member = getattr(subject, label)
        title = call(label, member) if inspect.isfunction(member) else label
        lines.append(f"  - `.{title}`: {summary(member)}")
    return lines


def page() -> str:
    lines = [OPENING]
    left = [name for name in sorted(rl.__all__, key=str.lower) if name != "paper"]
    for title, folders in SECTIONS.items():
        starts = tuple(f"regretless.{folder}" for folder in folders)
        names = [name for name in left if getattr(rl, name).__module__.startswith(starts)]
        left = [name for name in left if name not in names]
        names.sort(key=lambda name: (name[0].isupper(), name not in MEMBERS))  # functions first
        lines += ["", f"## {title}", "", *(line for name in names for line in entry(name))]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
