"""The default for partial feedback under load, bursts, rare gains, silence and adversaries."""

import heapq

import numpy as np
import pytest

import regretless as rl

ITEMS = np.array([0.1, 0.2, 0.5, 0.6])
KINDS = {
    "arms": lambda **options: rl.auto(4, "bandit", **options),
    "items": lambda **options: rl.auto(rl.Subsets(4, 2), "semi", **options),
    "totals": lambda **options: rl.auto(rl.Subsets(4, 2), "bandit", **options),
}
every_kind = pytest.mark.parametrize("kind", KINDS)


def answer(learner, losses, decision):
    learner.update(losses if learner.feedback == "semi" else float(losses.sum()), decision)


def uses_of_the_first(learner, table):
    actions = rl.replay(learner, table, history=True).record.actions
    return (actions == 0).any(axis=1)


def latencies(learner, servers, gap, requests=3000, lost=0.0, **query):
    """Each server takes 10 ms over a request, one at a time."""
    free_at, coming, waited, rng = np.zeros(servers), [], [], np.random.default_rng(0)
    for n in range(requests):
        while coming and coming[0][0] <= n * gap:
            answer(learner, *heapq.heappop(coming)[2:])
        decision = learner.choose(**query)
        free_at[decision.action] = np.maximum(free_at[decision.action], n * gap) + 10
        waited.append((seen := free_at[decision.action] - n * gap).mean())
        if rng.random() >= lost:
            heapq.heappush(coming, (n * gap + seen.max(), n, seen, decision))
    return np.mean(waited[requests // 3 :])


@pytest.mark.parametrize("lost", [0, 0.1])
@pytest.mark.parametrize("seed", range(3))
def test_it_does_not_crowd_one_server(seed, lost):
    # Round robin takes 10 ms. A lost answer looks like a busy server for a while.
    assert latencies(rl.auto(3, "bandit", seed=seed), 3, gap=5, lost=lost) < (25 if lost else 12)


def test_it_does_not_crowd_one_server_with_features():
    assert latencies(rl.auto(3, "bandit", features=1, seed=0), 3, gap=5, context=[1.0]) < 12


@pytest.mark.parametrize("feedback", ["semi", "bandit"])
def test_it_does_not_crowd_items_or_edges(feedback):
    assert latencies(rl.auto(rl.Subsets(6, 2), feedback, seed=0), 6, gap=5) < 13
    roads = rl.Paths([(0, 1), (1, 4), (0, 2), (2, 4), (0, 3), (3, 4)], 0, 4)
    assert latencies(rl.auto(roads, feedback, seed=0), 6, gap=5) < 13


def test_a_batch_under_load_is_spread_as_single_decisions_would_be():
    batched, single = (rl.auto(3, "bandit", seed=0) for _ in range(2))
    latencies(batched, 3, gap=5, requests=900), latencies(single, 3, gap=5, requests=900)
    actions = batched.choose_many(12).actions[:, 0]
    assert actions.tolist() == [single.choose().action.item() for _ in range(12)]
    assert np.bincount(actions, minlength=3).min() > 0


@pytest.mark.parametrize("prior", [[0.5, 0.4], [0.1, 0.0]])
def test_a_wrong_prior_is_soon_overruled(prior):
    learners = (rl.auto(2, "bandit", gains=True, prior=prior, seed=seed) for seed in range(10))
    shares = [uses_of_the_first(each, np.tile([0.1, 0.9], (150, 1))).mean() for each in learners]
    assert np.mean(shares) < 0.1 and max(shares) < 0.3


def test_a_first_large_batch_is_not_taken_for_silence():
    learner = KINDS["arms"](seed=0)
    rl.replay(learner, np.random.default_rng(0).normal(ITEMS, 0.02, (2000, 4)))
    assert learner.choose_many(500).probabilities[:, 0].min() > 0.98


@every_kind
def test_a_burst_of_calls_is_not_taken_for_silence(kind):
    learner = KINDS[kind](seed=0)
    rl.replay(learner, np.random.default_rng(0).normal(ITEMS, 0.02, (2000, 4)))
    for most_elsewhere in 12, 2:  # the second is no surprise
        burst = [learner.choose() for _ in range(100)]
        assert sum(1 - decision.probabilities[0] for decision in burst) < most_elsewhere
        for decision in burst:
            answer(learner, ITEMS[decision.action], decision)


def served(learner, losses, waits):
    """The arms chosen. The answer to decision t comes `waits[t, arm]` decisions later.

    Those that are left come together at the end.
    """
    coming, chosen = [], []
    for t in range(len(losses)):
        while coming and coming[0][0] <= t:
            learner.update(*heapq.heappop(coming)[2:])
        chosen.append(arm := (decision := learner.choose()).action.item())
        heapq.heappush(coming, (t + waits[t, arm], t, float(losses[t, arm]), decision))
    for *_, loss, decision in coming:
        learner.update(loss, decision)
    return np.array(chosen)


@pytest.mark.parametrize("seed", range(3))
def test_answers_do_not_wait_for_slow_ones_if_waits_say_nothing(seed):
    rng = np.random.default_rng(seed)
    losses, waits = rng.normal(ITEMS, 0.05, (1500, 4)), rng.exponential(500, (1500, 4))
    assert (served(KINDS["arms"](seed=seed), losses, waits)[500:] == 0).mean() > 0.95


def test_answers_wait_once_sales_are_seen_to_come_first():
    """The first page sells the largest baskets, and the last earns the most."""
    shares = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        sold = rng.random((5000, 1)) < [0.04, 0.08, 0.1, 0.3]
        gains = sold * rng.exponential([2.0, 1, 1, 1], (5000, 4))
        learner = KINDS["arms"](gains=True, seed=seed)
        shares.append((served(learner, gains, np.where(sold, 10, 500))[2500:] == 3).mean())
    assert np.mean(shares) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_each_answer_is_learnt_once_as_waits_turn_harmless_and_then_telling(seed):
    rng, learner = np.random.default_rng(seed), KINDS["arms"](seed=seed)
    losses, waits = rng.normal(ITEMS, 0.5, (1500, 4)), rng.uniform(0, 200, (1500, 4))
    waits[700:] = np.where(losses[700:] > 0.3, 200, 20)
    served(learner, losses, waits)
    sampler = learner.engine.player.policy.proposer
    assert sampler.traffic.lateness.telling[0] and sampler.model.clock[0] == 1500


@pytest.mark.parametrize("wait", [1, 40])
def test_quick_sales_of_varying_amounts_seldom_move_traffic_before_the_misses_come(wait):
    largest = []
    for seed in range(7):
        rng = np.random.default_rng(seed)
        sold = rng.random((1000, 1)) < [0.04, 0.08, 0.08, 0.15]
        gains = sold * rng.lognormal([1.0, 0, 0, 0], 0.3, (1000, 4))
        waits = np.where(sold, rng.exponential(wait, (1000, 1)), 1000)
        chosen = served(KINDS["arms"](gains=True, seed=seed), gains, waits)
        largest.append(np.bincount(chosen).max())
    assert np.median(largest) < 300  # a few sales can pass for load, by chance


def test_timeouts_that_arrive_together_count_in_full_if_they_were_no_run():
    shares = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        losses = rng.normal([0.1, 0.3, 0.5, 0.6], 0.05, (3000, 4))
        losses[rng.random(3000) < 0.04, 0] = 20.0
        shares.append((served(KINDS["arms"](seed=seed), losses, 50 * losses)[1800:] == 0).mean())
    assert np.mean(shares) < 0.1


def test_a_cycle_that_all_arms_share_does_not_unseat_the_best():
    cycle, shares = np.sin(np.arange(10_000)[:, None] / 300), []
    for seed in range(6):
        table = np.random.default_rng(seed).normal(cycle + np.array([0, 0.5, 0.6, 0.7]), 0.3)
        shares.append(uses_of_the_first(KINDS["arms"](seed=seed), table)[4000:].mean())
    assert np.mean(shares) > 0.9


def test_a_poor_arm_that_becomes_the_best_is_found():
    shares = []
    for seed in range(20):
        table = np.random.default_rng(seed).normal([1.5, 0.5, 0.7, 0.9], 0.2, (10_000, 4))
        table[5000:, 0] -= 1.5
        shares.append(uses_of_the_first(KINDS["arms"](seed=seed), table)[5000:].mean())
    assert np.mean(shares) > 0.75


@pytest.mark.parametrize("seed", range(4))
def test_a_days_open_decisions_are_not_taken_for_load(seed):
    learner, rng = rl.auto(3, "bandit", gains=True, seed=seed), np.random.default_rng(seed)
    by_hour = np.linspace(1.5, 0.5, 1000)  # so the loss does rise as the day's decisions pile up
    for _ in range(15):
        batch = learner.choose_many(1000)
        rates = np.array([0.04, 0.1, 0.05])[batch.actions[:, 0]] * by_hour
        learner.update_many(rng.random(1000) < rates, batch)
    assert (batch.actions == 1).mean() > 0.9


@every_kind
@pytest.mark.parametrize("timeouts", [1, 2, 4, 8, 30])
def test_a_burst_of_timeouts_is_forgiven(kind, timeouts):
    learner, rng = KINDS[kind](seed=timeouts), np.random.default_rng(0)
    rl.replay(learner, rng.normal(ITEMS, 0.02, (1000, 4)))
    while timeouts:
        losses = rng.normal(ITEMS[(decision := learner.choose()).action], 0.02)
        losses[decision.action == 0] = 30.0
        timeouts -= 0 in decision.action
        answer(learner, losses, decision)
    assert (~uses_of_the_first(learner, rng.normal(ITEMS, 0.02, (20_000, 4)))).sum() < 2000


@every_kind
def test_rare_large_gains_count_in_full(kind):
    wrong = 0
    for seed in range(10):
        luck = np.random.default_rng(seed).random((20_000, 4))
        gains = [100.0, 10, 10, 10] * (luck < np.array([0.01, 0.05, 0.05, 0.05]))
        wrong += uses_of_the_first(KINDS[kind](gains=True, seed=seed), gains)[10_000:].mean() < 0.5
    assert wrong <= (2 if kind == "totals" else 1)


@every_kind
@pytest.mark.parametrize(("loss_range", "expired"), [(None, False), (None, True), ((-1, 2), False)])
def test_a_dead_favourite_is_left_out_until_it_answers(kind, loss_range, expired):
    learner, rng = KINDS[kind](seed=0, loss_range=loss_range), np.random.default_rng(0)
    rl.replay(learner, rng.normal(ITEMS, 0.02, (2000, 4)))
    wasted = 0
    for _ in range(4000):
        if 0 in (decision := learner.choose()).action:
            wasted += 1
            if expired:
                learner.expire(decision)
        else:
            answer(learner, rng.normal(ITEMS[decision.action], 0.02), decision)
    assert wasted < (1500 if expired else 400)
    used = []
    for _ in range(4000):
        used.append(0 in (decision := learner.choose()).action)
        answer(learner, rng.normal(ITEMS[decision.action], 0.02), decision)
    assert np.mean(used[3000:]) > 0.9


@every_kind
@pytest.mark.parametrize("seed", range(4))
def test_a_recovered_favourite_is_back_soon(kind, seed):
    table = np.random.default_rng(seed).normal(ITEMS, 0.02, (7000, 4))
    table[2000:3000, 0] = 2.0
    assert uses_of_the_first(KINDS[kind](seed=seed), table)[6000:].mean() > 0.9


@every_kind
@pytest.mark.parametrize("together", [False, True])
def test_dropping_every_decision_alike_changes_nothing(kind, together):
    learner = KINDS[kind](seed=0)
    rl.replay(learner, np.random.default_rng(0).normal(ITEMS, 0.02, (2000, 4)))
    before = learner.choose_many(2).probabilities[0]
    for _ in range(300):
        decision = learner.choose()
        if not together:
            learner.expire(decision)
    learner.expire()
    after = np.mean([learner.expire(d := learner.choose()) * d.probabilities for _ in range(20)], 0)
    assert after == pytest.approx(before, abs=0.01 if kind == "arms" else 0.15)


def hidden_while_ignored(learner, rounds, noticed):
    """The regret to the first choice, which loses nothing while it is seldom tried."""
    regret, punishing, left, d = 0.0, True, 50, learner.actions.dimension
    for _ in range(rounds):
        decision, left = learner.choose(), left - 1
        weight = decision.probabilities[0]
        if not punishing and weight > noticed:
            punishing, left = True, 10
        elif punishing and left <= 0 and weight < noticed:
            punishing = False
        losses = np.full(d, 1.0 if punishing and left > 0 else 0.8)
        losses[0] = punishing
        answer(learner, losses[decision.action], decision)
        regret += losses[decision.action].sum() - losses[: len(decision.action)].sum()
    return regret


@pytest.mark.parametrize(("arms", "noticed"), [(2, 0.02), (3, 0.003), (3, 0.05), (10, 0.01)])
def test_with_no_range_an_adversary_gets_no_more_than_twice_the_bound(arms, noticed):
    learner, rounds = rl.auto(arms, "bandit", seed=1), 60_000
    bound = rl.auto(arms, "bandit", rounds, (0, 1)).bound
    assert hidden_while_ignored(learner, rounds, noticed) < 2 * bound
    assert learner.bound is None


def test_with_no_range_a_set_is_guarded_too():
    bound = rl.auto(rl.Subsets(4, 2), "semi", 30_000, (0, 1)).bound
    assert hidden_while_ignored(KINDS["items"](seed=1), 30_000, 0.1) < 2 * bound


def test_with_no_range_totals_are_guarded_too():
    learner = KINDS["totals"](seed=1)
    assert hidden_while_ignored(learner, 60_000, 0.1) < 5000  # unguarded, it is about 8,600
    assert learner.bound is None and learner.weights().min() > 0


def test_an_early_trial_does_not_hand_totals_over_to_the_reserve():
    table = np.random.default_rng(0).normal(ITEMS, 0.02, (300, 4))
    assert max(rl.replay(KINDS["totals"](seed=seed), table).regret for seed in range(200)) < 30


def test_quiet_totals_do_not_keep_a_poor_item_beside_good_ones():
    rng, regrets = np.random.default_rng(0), []
    for seed in range(8):
        table = rng.normal(rng.uniform(0.5, 1.5, 40), 0.03, (2000, 40))
        regrets.append(rl.replay(rl.auto(rl.Subsets(40, 5), "bandit", seed=seed), table).regret)
    assert np.mean(regrets) < 180  # with a ridge that stays at 1, it is about 400


@pytest.mark.parametrize("outlier", [1e9, -1e9])
def test_one_outlier_does_not_blind_the_guard(outlier):
    learner, rounds = rl.auto(2, "bandit", seed=1), 30_000
    rl.replay(learner, np.random.default_rng(0).random((50, 2)))
    learner.update(outlier, learner.choose())
    bound = rl.auto(2, "bandit", rounds, (0, 1)).bound
    assert hidden_while_ignored(learner, rounds, 0.02) < 2 * bound


@every_kind
def test_neither_units_nor_an_offset_matter(kind):
    table = np.random.default_rng(0).normal(ITEMS, 0.3, (400, 4))
    runs = [rl.replay(KINDS[kind](seed=0), t, history=True) for t in (table, 1e6 * table - 3e6)]
    assert runs[0].history == pytest.approx(runs[1].history, abs=1e-6)


def test_a_sample_of_the_latencies_is_learnt_from_at_once():
    """Sales that come before their misses are as sparse, but they are gains."""
    rng, learner, poor = np.random.default_rng(0), rl.auto(3, "bandit", seed=0), 0
    for _ in range(3000):
        decision = learner.choose()
        poor += decision.action[0] != 0
        if rng.random() < 0.1:
            learner.update(rng.normal(1 + decision.action[0], 0.1), decision)
    assert poor < 400  # held back as sales are, it is 726
