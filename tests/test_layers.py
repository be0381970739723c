import ast
import collections
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import regretless

ROOT = Path(regretless.__file__).parent
LAYERS = [
    "base",
    "files",
    "display",
    "solver",
    "games",
    "contracts",
    "shell",
    "policies",
    "guards",
    "recipes",
    "runs",
    "legacy",
    "service",
    "exact",
    "cli",
]
DOORS = {  # the only imports of `legacy`, which are made on meeting an old version
    "regretless.shell.saving": "regretless.legacy.upgrade",
    "regretless.runs.nightly.job": "regretless.legacy.job_rows",
}


def imports():
    """Each module's imports from the package, those inside functions included."""
    paths = {
        ".".join(p.relative_to(ROOT.parent).with_suffix("").parts): p
        for p in ROOT.glob("*/**/*.py")
    }
    found = {}
    for module, path in paths.items():
        found[module] = set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{module}: the compile cache follows absolute imports only"
                named = {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
                found[module] |= named & paths.keys()
    return found


def test_imports_point_one_way():
    def layer(module):
        return LAYERS.index(module.split(".")[1])

    graph = imports()
    for module, door in DOORS.items():
        graph[module] -= {door}
    assert [(a, b) for a, used in graph.items() for b in used if layer(b) > layer(a)] == []
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)


def test_kernels_and_the_shell_do_not_speak_of_old_formats():
    old = re.compile(r"handover|adopt\(|format version [12]|version [=<>]+ \d", re.IGNORECASE)
    folders = "contracts", "shell", "policies", "guards", "recipes"
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*.py")]
    assert [path.name for path in paths if old.search(path.read_text("utf-8"))] == []


def test_legacy_is_imported_only_for_an_old_file(tmp_path):
    program = """
import pickle, sys
import regretless as rl, regretless.cli.main, regretless.runs.nightly.job
rl.Hedge(3).save(sys.argv[1])
pickle.loads(pickle.dumps(rl.load(sys.argv[1])))
print("regretless.legacy" in sys.modules)
rl.load(sys.argv[2])
print("regretless.legacy" in sys.modules)
"""
    old = Path(__file__).parent / "saved" / "version-2" / "hedge.json"
    command = [sys.executable, "-c", program, tmp_path / "new.json", old]
    assert subprocess.check_output(command, text=True).split() == ["False", "True"]


def test_only_the_shell_reaches_into_a_player():
    """A kernel may hold one as its own field, which it gets from `Engine.as_kernel`."""
    paths = [path for path in ROOT.rglob("*.py") if ROOT / "shell" not in path.parents]
    reaching = [
        f"{path.name}: {ast.unparse(node)}"
        for path in paths
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Attribute) and node.attr == "player"
        if ast.unparse(node.value) != "self"
    ]
    assert reaching == []


def test_no_class_name_stands_twice():
    names = collections.Counter(
        node.name
        for path in ROOT.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_the_parts_of_a_learner_keep_to_their_own_private_members():
    parts = "answers delivery engine guarantee logs problem queries recipe steps transaction"
    others = [
        f"{name}: {ast.unparse(node)}"
        for name in parts.split()
        for node in ast.walk(ast.parse((ROOT / "shell" / f"{name}.py").read_text("utf-8")))
        if isinstance(node, ast.Attribute) and re.match("_[a-z]", node.attr)
        if ast.unparse(node.value) != "self"
    ]
    assert others == []
