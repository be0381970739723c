import pytest

pytestmark = pytest.mark.slow


def test_solve(cli):
    answer = cli("solve", "--experts", 4, "--horizon", 40, "--threads", 2, "--json").json
    assert answer["value"] == pytest.approx(3.987808362621199, abs=1e-9)
    assert 0 < answer["error_bound"] <= 1e-9
    answer = cli("solve", "--experts", 3, "--stop-probability", 0.1, "--json").json
    assert answer["value"] == pytest.approx(1.3764944032)


def test_solve_exactly(cli):
    assert "65/48" in cli("solve", "--experts", 3, "--horizon", 6, "--exact").out
    answer = cli("solve", "--experts", 3, "--horizon", 10_000, "--exact", "--json").json
    assert len(answer["fraction"]) > 5000 and answer["error_bound"] == 0


@pytest.mark.parametrize(
    ("adversary", "value"), [("comb", 49 / 32), ("1,3", 25 / 16), ("best", 25 / 16)]
)
def test_solve_against_ranks(cli, adversary, value):
    answer = cli("solve", "--experts", 5, "--horizon", 5, "--adversary", adversary, "--json").json
    assert answer["value"] == value


@pytest.mark.parametrize("learner", ["hedge", "follow-the-leader", "adahedge"])
def test_the_audit_table_replays(cli, tmp_path, learner):
    game, table = ("--learner", learner, "--horizon", 4, "--range", -1, 1), tmp_path / "worst.csv"
    worst = cli("audit", *game, "--experts", 2, "--levels", 4, "--out", table, "--json").json
    assert worst["exact"] and worst["grid"] == pytest.approx([-1, -1 / 3, 1 / 3, 1])
    replayed = cli("replay", table, *game, "--json").json["learners"][learner]
    assert replayed["regret"] == pytest.approx(worst["regret"], abs=1e-12)


def test_solve_and_audit_action_sets(cli, tmp_path):
    (edges := tmp_path / "edges.csv").write_text("edge,source,target\nx,a,b\ny,b,c\nz,a,c\n")
    (rows := tmp_path / "rows.csv").write_text("time,y,z\n0,0,1\n1,1,0\n")
    for options, value in [
        (["--experts", 4, "--choose", 2, "--adversary", "l2"], 1),
        (["--experts", 3, "--rank"], 2.5),
        (["--graph", edges, "--tree"], 5 / 6),
        (["--graph", edges, "--from", "a", "--to", "c"], 8 / 9),
        (["--graph", edges, "--from", "c", "--to", "a", "--two-way"], 8 / 9),
        (["--actions", rows], 8 / 9),
        (["--experts", 2, "--feedback", "bandit"], 0.5),
    ]:
        game = *options, "--horizon", 2, "--json"
        assert cli("solve", *game).json["value"] == pytest.approx(value, abs=1e-6)
        worst = cli("audit", "--learner", "minimax", *game).json
        assert worst["regret"] == pytest.approx(value, abs=1e-6)


def test_a_bad_entry_of_an_action_is_named(cli, tmp_path):
    (rows := tmp_path / "rows.csv").write_text("x,y,empty\n1,0,\n0,2,\n")
    assert "row 2 (line 3), column 'y'" in cli("solve", "--actions", rows, "--horizon", 2).err


def test_the_audit_report(cli, tmp_path):
    page = tmp_path / "audit.html"
    outcome = cli("audit", "--learner", "hedge", "--experts", 3, "--horizon", 10, "--report", page)
    assert "2.131224" in outcome.out and "2.131224" in page.read_text("utf-8")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("solve --experts 4", "--horizon"),
        ("solve --horizon 4", "one of --experts"),
        ("solve --experts 4 --choose 2 --rank --horizon 4", "only one of"),
        ("solve --experts 4 --tree --horizon 4", "need --graph"),
        ("solve --actions rows.csv --rank --horizon 4", "the whole set"),
        ("simulate --graph edges.csv --experts 3", "one of --experts"),
        ("simulate --choose 4", "from 1 to 3"),
        ("solve --experts 10 --horizon 1000", "would fit"),
        ("solve --experts 4 --horizon 5 --adversary zigzag", "comb"),
        ("audit --learner hegde --experts 3 --horizon 5", "Did you mean 'hedge'"),
        ("audit --learner hedge --experts 3 --horizon 5 --levels 1", "levels"),
    ],
)
def test_bad_input(cli, line, complaint):
    outcome = cli(*line.split())
    assert outcome.status == 2 and complaint in outcome.err and not outcome.out
