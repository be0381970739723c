import csv
import datetime
import shlex

import numpy as np
import pytest

import regretless as rl
from regretless.files.examples import polls
from regretless.solver.closed_form import game_value

LOSSES = np.random.default_rng(3).random((120, 3)).round(6)
DAY = datetime.date(2024, 1, 20)


def write(path, start=0, stop=120, losses=LOSSES):
    rows = ([DAY + datetime.timedelta(t), *losses[t].tolist()] for t in range(start, stop))
    with open(path, "w", newline="") as stream:
        csv.writer(stream).writerows([["when", "a", "b", "c"], *rows])
    return path


def test_the_example_and_the_command_that_it_prints(cli, tmp_path, monkeypatch):
    shown, found = (
        cli("replay", "--example", "polls"),
        cli("replay", "--example", "polls", "--json"),
    )
    assert "FiveThirtyEight (CC BY 4.0)" in shown.out
    learners = found.json["learners"]
    assert list(learners) == ["minimax", "comb", "hedge", "auto"]
    assert learners["auto"]["bound"] == learners["minimax"]["bound"] == 10 * game_value(3, 1422)
    table = polls().select(["five_thirty_eight", "gallup", "ipsos", "you_gov"]).values
    monkeypatch.chdir(tmp_path)
    errors = np.abs(table[:, 1:] - table[:, :1])
    np.savetxt("losses.csv", errors, "%.17g", ",", header="gallup,ipsos,you_gov", comments="")
    own = cli(*shlex.split(shown.out.split("regretless ")[-1]), "--json")
    assert own.json["learners"] == learners


def test_json_and_out_agree_with_python(cli, tmp_path):
    out = tmp_path / "out.csv"
    options = ("--learner", "minimax", "--horizon", 120, "--json", "--out", out)
    found = cli("replay", write(tmp_path / "in.csv"), *options).json
    run = rl.replay(rl.Minimax(3, 120), LOSSES, history=True)
    assert (found["rounds"], found["best_loss"]) == (120, run.best_loss)
    ours = found["learners"]["minimax"]
    assert (ours["loss"], ours["regret"], ours["bound"]) == (run.loss, run.regret, run.bound)
    assert ours["next_weights"] is None
    assert (rl.read_table(out).values[:, 1:] == run.history).all()


def test_gains_mirror_losses(cli, tmp_path):
    options = ("--range", -1, 2, "--horizon", 200, "--json")
    losses = cli("replay", write(tmp_path / "l.csv"), *options).json["learners"]["auto"]
    gains = write(tmp_path / "g.csv", losses=1 - LOSSES)
    found = cli("replay", gains, "--gains", *options).json["learners"]["auto"]
    assert found["regret"] == pytest.approx(losses["regret"])
    assert found["gain"] == pytest.approx(120 - losses["loss"])
    assert "the gain 0.9" in cli("replay", gains, "--gains", "--range", 0, 0.5).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--learner minimax", "--horizon"),
        ("--learner minimax --horizon 50", "was made for 50 rounds"),
        ("--learner minmax", "Did you mean 'minimax'"),
        ("--range 0 0.5", "row 1 (line 2), column 'c': the loss 0.801274 is outside the range"),
        ("--range 3 2", "loss_range"),
        ("--columns a,z", "'z'"),
        ("--choose 6", "--choose must be a whole number from 1 to 3"),
        ("--rank", "n x n columns"),
        ("--from a", "need --graph"),
        ("--horizon soon", "--horizon"),
        ("--example polls", "either a FILE"),
        ("--out in.csv", "would destroy"),
        ("--report nowhere/page.html", "folder does not exist"),
    ],
)
def test_bad_input_gets_one_message(cli, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    outcome = cli("replay", write("in.csv"), *options.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert outcome.err.count("error:") == 1


def test_a_forecast_row_that_a_file_passes_over_is_learnt_from_later(cli, tmp_path):
    unknown = LOSSES.copy()
    unknown[10, 2] = np.nan
    for start, stop, losses, rounds in [
        (0, 11, unknown, 10),
        (11, 12, LOSSES, 11),
        (10, 11, LOSSES, 12),
        (0, 13, LOSSES, 13),
    ]:
        path = write(tmp_path / "in.csv", start, stop, losses=losses)
        assert cli("combine", path, "--actual", "c", "--state", tmp_path / "s.json").status == 0
        assert rl.load(tmp_path / "s.json").rounds == rounds


ROUTES = "edge,source,target\n1,s,a\n2,a,t\n3,s,t\n"


@pytest.mark.parametrize(
    ("table", "options", "best", "action"),
    [
        ("1,2,3\n.1,.2,.3\n.3,.1,.2", "--graph edges.csv --from s --to t", 0.5, ["3"]),
        ("3,1,2\n.3,.1,.2\n.2,.3,.1", "--graph edges.csv --tree", 0.7, ["1", "2"]),
        ("x,y,z\n5,1,2\n5,2,1", "--choose 2", 6, ["y", "z"]),
        ("a1,a2,b1,b2\n4,1,2,6\n4,1,2,6", "--rank", 6, ["a2", "b1"]),
    ],
)
def test_action_sets(cli, tmp_path, monkeypatch, table, options, best, action):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.csv").write_text(ROUTES)
    (tmp_path / "in.csv").write_text(table)
    found = cli("replay", "in.csv", *options.split(), "--json").json
    assert (found["rounds"], sorted(found["best_action"])) == (2, action)
    assert found["best_loss"] == pytest.approx(best)


@pytest.mark.parametrize(
    ("table", "target", "message"),
    [
        ("p,q,r\n1,1,1\n1,1,1\n1,1,1\n1,,1", "t", "row 4 (line 5), column 'q'"),
        ("p,r\n1,1", "t", "'q'"),
        ("p,q,r\n1,1,1", "s", "'a'"),
    ],
)
def test_a_missing_cost_or_route_is_named(cli, tmp_path, table, target, message):
    (edges := tmp_path / "edges.csv").write_text("edge,source,target\np,s,a\nq,a,t\nr,s,t")
    (tmp_path / "in.csv").write_text(table)
    outcome = cli("replay", tmp_path / "in.csv", "--graph", edges, "--from", "a", "--to", target)
    assert outcome.status == 2 and message in outcome.err


@pytest.mark.parametrize("gains", [False, True])
def test_explore_and_prior_are_as_in_python(cli, tmp_path, gains):
    path, guesses = write(tmp_path / "in.csv"), [0.25, 0.5, 0.875]
    options = ("--explore", 0.25, "--prior", "C=0.875,a=0.25,b=0.5", *["--gains"] * gains)
    found = cli("replay", path, "--feedback", "bandit", "--range", 0, 1, *options, "--json").json
    learner = rl.auto(3, "bandit", None, (0, 1), 0, gains=gains, explore=0.25, prior=guesses)
    weights = found["learners"]["auto"]["next_weights"]
    assert list(weights.values()) == pytest.approx(rl.replay(learner, LOSSES).weights)
    assert "no value for" in cli("replay", path, "--feedback", "bandit", "--prior", "a=1").err
    assert "is for the learner auto" in cli("replay", path, "--learner", "exp3", *options).err
