import functools
import multiprocessing
import os
from concurrent import futures

import numpy as np
import pytest
from own_code import Greedy

import regretless as rl
from regretless.solver.closed_form import comb_value

GAMES = {
    "learners": ["minimax", "hedge"],
    "adversaries": "comb",
    "horizons": [30, 200],
    "actions": 3,
}


@pytest.mark.parametrize("adversary", ["comb", "twin-comb", "2"])
def test_the_mean_is_what_comb_forces(adversary):
    for row in rl.simulate(**GAMES | {"adversaries": adversary}, seeds=1000).rows:
        assert abs(row.mean_regret - comb_value(row.horizon, 0, 0)) < 3.5 * row.standard_error
        assert row.ci_low < row.mean_regret < row.ci_high
        assert row.worst_regret <= row.bound + 1e-9


def test_a_game_equals_the_replay_of_its_table():
    (row,) = rl.simulate(rl.Hedge, rl.Switching(4), 300, seeds=1).rows
    assert (
        row.mean_regret == rl.replay(rl.Hedge(4, 300), rl.Switching(4).losses(300, seed=0)).regret
    )


def test_results_depend_on_the_seed_alone():
    games = GAMES | {"learners": "exp3", "seeds": 50}
    one = rl.simulate(**games, workers=1).rows
    assert rl.simulate(**games, workers=3).rows == one
    assert rl.simulate(**games, seed=1).rows != one


def test_a_users_adaptive_adversary():
    def punish_the_favourite(t, weights, totals, rng):
        return np.arange(2) == weights.argmax()

    learners = {"leader": rl.FollowTheLeader, "slow": functools.partial(rl.Hedge, rate=0.01)}
    leader, slow = rl.simulate(learners, punish_the_favourite, 100, seeds=2, actions=2).rows
    assert (leader.adversary, leader.mean_regret) == ("punish_the_favourite", 25)
    assert slow.mean_regret < 1
    with pytest.raises(ValueError, match=r"must lie in \[0, 1\]"):
        rl.simulate("hedge", lambda *_: [0, 2], 10, actions=2)


class Fatal(rl.CombAdversary):
    """Kills the first worker process that deals for it."""

    def __init__(self, marker):
        super().__init__(3)
        self.marker, self.home = marker, os.getpid()

    def strategy(self, horizon, random):
        if os.getpid() != self.home and not self.marker.exists():
            self.marker.touch()
            os._exit(1)
        return super().strategy(horizon, random)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_process_pool_that_loses_a_worker(tmp_path):
    expected = rl.simulate(**GAMES, seeds=20).rows
    games = GAMES | {"adversaries": Fatal(tmp_path / "died")}
    with futures.ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        assert rl.simulate(**games, seeds=20, executor=pool).rows == expected
    assert (tmp_path / "died").exists()


def test_a_dask_cluster_that_loses_a_worker(cli):
    distributed = pytest.importorskip("distributed")
    expected = rl.simulate(**GAMES, seeds=40)
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, distributed.Client(cluster) as client:
        line = "simulate --learner minimax --learner hedge --adversary comb --horizon 30 "
        line += f"--horizon 200 --seeds 40 --json --scheduler {cluster.scheduler_address}"
        assert cli(*line.split()).json == expected.to_dict()
        victims = [next(iter(client.run(os.getpid).values()))]

        def kill_one(share):
            if victims:
                os.kill(victims.pop(), 9)

        survived = rl.simulate(**GAMES, seeds=40, executor=client.get_executor(), progress=kill_one)
    assert survived.rows == expected.rows
    assert not victims


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"learners": rl.Hedge(3)}, "fresh learner for each game"),
        ({"learners": "hegde"}, "Did you mean 'hedge'"),
        ({"adversaries": "1,9"}, "rank must be a whole number from 1 to 3"),
        ({"horizons": []}, "horizons must hold"),
        ({"seeds": 0}, "seeds must be"),
        ({"feedback": "bandit"}, "feedback"),
        ({"actions": None}, "needs actions"),
        ({"actions": rl.Subsets(4, 2)}, "use the adversary random"),
        ({"actions": rl.Subsets(4, 2), "adversaries": "pairs"}, "brings its own action set"),
    ],
)
def test_refusals(change, message):
    with pytest.raises(ValueError, match=message):
        rl.simulate(**GAMES | change)


def test_a_maker_that_wants_a_count_is_given_one():
    makers = {"count": Greedy, "set": lambda actions: Greedy(actions.dimension)}
    by_count, by_set = rl.simulate(makers, "comb", 10, seeds=3, actions=3).rows
    assert by_count.mean_regret == by_set.mean_regret > 0
