import json

import numpy as np
import polars as pl
import pytest

from regretless.cli.main import main

pytestmark = pytest.mark.slow


def test_features_by_night_give_what_one_run_does(tmp_path, capsys):
    rng, hours = np.random.default_rng(0), np.arange(24 * 40)
    wet, day = rng.random(len(hours)) < 0.4, (hours % 24 > 7) & (hours % 24 < 19)
    table = pl.DataFrame(
        {
            "date": np.datetime64("2024-01-01") + hours // 24,
            "hour": hours % 24,
            "sky": np.where(wet, "rain", "sun"),
            "bike": 20 + 30 * wet + rng.random(len(hours)),
            "car": 10 + 25 * day + rng.random(len(hours)),
        }
    )

    def replay(rows, *options):
        rows.write_csv(tmp_path / "trips.csv")
        assert main(["replay", str(tmp_path / "trips.csv"), *options, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    features, state = ["--features", "Sky,hour", "--categories", "hour"], str(tmp_path / "s.json")
    whole = replay(table.reverse(), *features)
    assert whole["columns"] == ["bike", "car"] and whole["learners"]["auto"]["regret"] < -2500
    replay(table[:500], *features, "--state", state)
    assert replay(table, "--state", state)["learners"] == whole["learners"]
