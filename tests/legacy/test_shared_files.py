"""The SQLite files of shared learners that releases have written must open, and go on."""

import json
import shutil
from pathlib import Path

import pytest
from databases import go_on_shared, start_shared

import regretless as rl

KEPT = sorted(Path(__file__).parents[1].glob("saved/*/shared/*.db"))


@pytest.fixture(autouse=True)
def compile_only_what_is_used(monkeypatch):
    monkeypatch.setattr(rl.Learner, "prepare", lambda learner: None)


def check_goes_on(kept, expected, copy):
    found = go_on_shared(kept.stem, shutil.copy(kept, copy))
    assert found["rounds"] == expected["rounds"] == 120
    assert found["log"] == expected["log"]
    assert found["weights"] == pytest.approx(expected["weights"], abs=0.1)


@pytest.mark.parametrize("kept", KEPT, ids=lambda kept: f"{kept.parts[-3]}/{kept.stem}")
def test_a_kept_file_opens_whole(kept, tmp_path):
    check_goes_on(kept, json.loads(kept.with_suffix(".expected").read_text()), tmp_path / "copy.db")


def test_a_file_that_is_kept_now_opens_whole(tmp_path):
    start_shared("features", kept := tmp_path / "features.db")
    expected = go_on_shared("features", shutil.copy(kept, tmp_path / "first.db"))
    check_goes_on(kept, expected, tmp_path / "copy.db")
