"""Bandit learners in plain Python, written in the ways that researchers write them."""

import math
import pickle
import random

import numpy as np
import pytest

import regretless as rl

RATE = 0.2
TABLE = 1.0 * (np.random.default_rng(0).random((600, 3)) < [0.7, 0.2, 0.6])


class Exp3:
    """It states probabilities, and leaves the draw to us."""

    def __init__(self, arms, seed=0):
        self.totals, self.seed = np.zeros(arms), seed

    def probabilities(self):
        weights = np.exp(-RATE * (self.totals - self.totals.min()))
        return weights / weights.sum()

    def update(self, arm, loss):
        self.totals[arm] += loss / self.probabilities()[arm]


class NamedAsForExperts(Exp3):
    weights, probabilities = Exp3.probabilities, None

    def update(self, loss, action):
        self.totals[action] += loss / self.weights()[action]


class ToldTheProbability(Exp3):
    def update(self, chosen_arm, cost, *, p):
        self.totals[chosen_arm] += cost / p


class WithAProperty(Exp3):
    probabilities = property(Exp3.probabilities)

    def update(self, i, loss, /):
        self.totals[i] += loss / self.probabilities[i]


class DrawsForItself(Exp3):
    """Its `update` needs what `select_arm` noted, and its `weights` are not probabilities."""

    def __init__(self, arms):
        super().__init__(arms)
        self.rng, self.weights = np.random.default_rng(0), np.ones(arms)

    def select_arm(self):
        self.last = self.probabilities()
        return self.rng.choice(len(self.last), p=self.last)

    def update(self, arm, loss):
        self.totals[arm] += loss / self.last[arm]


class WithRewards(Exp3):
    def update(self, arm, reward):
        super().update(arm, 1 - reward)


class LowerConfidence:
    """It only chooses, and has a method called `bound`."""

    def __init__(self, arms):
        self.counts, self.sums = [0] * arms, [0.0] * arms

    def bound(self, arm):
        if not self.counts[arm]:
            return -math.inf
        width = math.sqrt(2 * math.log(sum(self.counts)) / self.counts[arm])
        return self.sums[arm] / self.counts[arm] - width

    def choose(self):
        return min(range(len(self.counts)), key=self.bound)

    def update(self, arm, loss):
        self.counts[arm] += 1
        self.sums[arm] += loss


class RemembersItsArm(LowerConfidence):
    def choose(self):
        self.arm = super().choose()
        return self.arm

    def update(self, loss):
        super().update(self.arm, loss)


class Thompson:
    """It draws from the generators that all of Python shares."""

    def __init__(self, n_arms):
        self.n_arms, self.tallies = n_arms, np.ones((2, n_arms))

    def pull(self):
        if random.random() < 0.05:
            return random.randrange(self.n_arms)
        return np.random.beta(*self.tallies).argmin()

    def update(self, arm, loss):
        self.tallies[:, arm] += loss, 1 - loss


class AroundOurs:
    def __init__(self, arms):
        self.inner, self.arms = rl.Exp3(arms, rate=RATE, seed=0), int(arms)

    def choose(self):
        return self.inner.choose()

    def update(self, loss, decision):
        self.inner.update(loss, decision)


class Stubborn:
    bound = 10.0

    def __init__(self, arms):
        self.first, self.shown = np.eye(arms)[0], []

    def probabilities(self):
        return self.first

    def update(self, arm, loss):
        self.shown.append(arm)


LIKE_EXP3 = [Exp3, NamedAsForExperts, ToldTheProbability, WithAProperty]
EVERY = [*LIKE_EXP3, DrawsForItself, LowerConfidence, RemembersItsArm, Thompson]


@pytest.mark.parametrize("make", LIKE_EXP3)
def test_a_replay_is_that_of_our_own_exp3(make):
    own, ours = rl.replay(make(3), TABLE), rl.replay(rl.Exp3(3, rate=RATE, seed=0), TABLE)
    assert own.loss == ours.loss and own.weights == pytest.approx(ours.weights)


@pytest.mark.parametrize("make", [*EVERY, AroundOurs])
def test_it_learns_in_a_replay(make):
    random.seed(0), np.random.seed(0)
    run = rl.replay(make(3), TABLE, history=True)
    assert run.regret < 70 and run.weights.argmax() == 1
    assert run.bound is None and make.__name__ in str(run)


def test_a_table_holds_rewards_for_a_learner_that_takes_them():
    run = rl.replay(WithRewards(3), 1 - TABLE)
    assert run.regret == rl.replay(Exp3(3), TABLE).regret and "gain" in str(run)


@pytest.mark.parametrize("make", [*EVERY, WithRewards])
def test_check_learner_passes_it_and_leaves_the_shared_generators(make):
    np.random.seed(5)
    rl.check_learner(make(3), rounds=40, seeds=2)
    assert np.random.random() == np.random.RandomState(5).random()


def test_check_learner_finds_faults():
    class Disobedient(Stubborn):
        def choose(self):
            return 1

    class Restless(Exp3):
        def probabilities(self):
            self.totals[0] += 0.1
            return super().probabilities()

    for make, fault in (Disobedient, "not follow"), (Restless, "reading"), (Stubborn, "the bound"):
        with pytest.raises(AssertionError, match=fault):
            rl.check_learner(make(3), seeds=2)


def test_simulate_takes_the_class_and_follows_its_seed():
    def rows(**options):
        learners = [Exp3, WithRewards, DrawsForItself, LowerConfidence]
        return rl.simulate(learners, "switching", 60, seeds=4, actions=3, **options).rows

    first = rows()
    assert first == rows(workers=1) != rows(seed=1)
    assert {row.feedback for row in first} == {"bandit"}
    assert first[0].mean_regret == first[1].mean_regret


def test_simulate_gives_a_number_to_a_class_that_only_stores_it():
    class InTurn:
        def __init__(self, k):
            self.k, self.pulls = k, 0

        def choose(self):
            return self.pulls % self.k

        def update(self, arm, loss):
            self.pulls += 1

    steady = rl.CustomAdversary(3, lambda *_: [0, 1, 1])
    assert rl.simulate(InTurn, steady, 30, seeds=2).rows[0].mean_regret == 20


def test_a_summary_does_not_take_past_pulls_for_the_next_play_or_ask_for_a_range():
    run = rl.replay(LowerConfidence(3), TABLE)
    assert "pulls so far" in str(run) and "next" not in str(run).lower() and "range" not in str(run)
    assert "Next round" in str(rl.replay(Exp3(3), TABLE))


def test_a_generator_with_a_fixed_seed_still_draws_afresh_in_each_game():
    steady = rl.CustomAdversary(2, lambda *_: [0, 1])
    assert rl.simulate(DrawsForItself, steady, 30, seeds=6).rows[0].standard_error > 0


@pytest.mark.parametrize("make", [*LIKE_EXP3, DrawsForItself, WithRewards])
def test_an_audit_is_that_of_our_own_exp3(make):
    worst = rl.audit(make(2), 4)
    assert worst.exact and worst.value == pytest.approx(rl.solve(2, 4, feedback="bandit").value)
    assert worst.regret == pytest.approx(rl.audit(rl.Exp3(2, rate=RATE), 4).regret, abs=1e-12)


@pytest.mark.parametrize("make", [LowerConfidence, RemembersItsArm])
def test_a_learner_that_is_not_random_can_be_made_to_lose_nearly_every_round(make):
    def worst(learner, left, best):
        """The other arm loses nothing while it is not pulled."""
        if not left:
            return 0
        arm, regrets = learner.choose(), []
        for loss in 0.0, 1.0:
            twin = pickle.loads(pickle.dumps(learner))
            twin.update(arm, loss)
            regrets.append(loss * (arm != best) + worst(twin, left - 1, best))
        return max(regrets)

    expected = max(worst(LowerConfidence(2), 7, best) for best in (0, 1))
    assert rl.audit(make(2), 7).regret == expected > 3


def test_an_audit_reports_a_broken_claim():
    assert "It breaks the learner's own bound" in str(rl.audit(Stubborn(2), 12))


def test_an_audit_refuses_what_it_cannot_make_exact():
    class NotesItsDraw(DrawsForItself):
        def select_arm(self):
            self.totals[arm := super().select_arm()] += 1
            return arm

    for learner in Thompson(2), NotesItsDraw(2), rl.Guard(Exp3(2), 3):
        with pytest.raises(rl.InputError, match="random draws of its own"):
            rl.audit(learner, 3)


def test_a_guard_saves_a_stubborn_learner_and_shows_it_only_its_own_arm():
    table, learner = np.tile([1.0, 0.0], (3000, 1)), Stubborn(2)
    guard = rl.Guard(learner, horizon=3000, seed=0)
    assert guard.bound == rl.auto(2, "bandit", horizon=3000, loss_range=(0, 1)).bound
    run = rl.replay(guard, table)
    assert run.regret < run.bound < 1000 and guard.bound_kind == "on average"
    assert set(learner.shown) == {0}


@pytest.mark.parametrize("make", [Exp3, ToldTheProbability, DrawsForItself])
def test_a_guard_follows_a_good_learner(make):
    run = rl.replay(rl.Guard(make(3), loss_range=(0, 0.5), seed=0), TABLE / 2)
    assert run.regret < 35 and run.weights.argmax() == 1


def test_a_guard_hands_on_rewards_as_they_were_given():
    class UpToTwo(Exp3):
        def update(self, arm, reward):
            super().update(arm, 2 - reward)

    by_reward = rl.replay(rl.Guard(UpToTwo(3), loss_range=(0, 2), seed=0), 2 - TABLE)
    by_loss = rl.replay(rl.Guard(Exp3(3), loss_range=(0, 2), seed=0), TABLE)
    assert by_reward.regret == by_loss.regret and (by_reward.weights == by_loss.weights).all()


def test_a_guard_takes_late_answers_and_is_pickled():
    guard = rl.Guard(ToldTheProbability(3), seed=0)
    rl.check_learner(guard, rounds=30, seeds=2)
    decisions = [guard.choose() for _ in range(5)]
    guard.expire(decisions.pop())
    twin = pickle.loads(pickle.dumps(guard))
    for one in guard, twin:
        for decision in reversed(decisions):
            one.update(0.5, decision.id)
    assert (guard.choose().probabilities == twin.choose().probabilities).all()
    assert guard.settings["learner"].totals.sum() > 2 and guard.bound is not None


def test_reading_a_guards_weights_teaches_the_learner_nothing_twice():
    looked_at, left_alone = ToldTheProbability(3), ToldTheProbability(3)
    for learner in looked_at, left_alone:
        guard = rl.Guard(learner, seed=0)
        for decision in reversed([guard.choose() for _ in range(5)]):
            guard.update(0.5, decision)
            if learner is looked_at:
                guard.weights(), guard.weights()
        guard.choose()
    assert (looked_at.totals == left_alone.totals).all()


def test_a_guard_keeps_to_the_available_arms_and_charges_an_expiry():
    guard = rl.Guard(Stubborn(3), horizon=500, seed=0)
    for _ in range(200):
        decision = guard.choose(available=[1, 2])
        assert decision.probabilities[0] == 0
        guard.update(0.5, decision)
    before = guard.bound
    guard.expire(guard.choose())
    assert guard.bound == pytest.approx(before + 1, abs=0.5)
    assert not guard.recipe.policy.guard.waiting[0]


def having(**methods):
    return type("Mine", (), methods)()


def even(self):
    return [0.5, 0.5]


def learn(self, arm, loss):
    pass


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (having(update=learn), r"probabilities\(\) or choose\(\); Mine has neither"),
        (having(choose=lambda self: 0), r"update\(arm, loss\)"),
        (having(weights=even, update=lambda self, x, y: 0), r"what Mine.update\(x, y\) takes"),
        (having(weights=even, update=lambda self, arm, loss, t: 0), "name its arguments"),
        (having(weights=even, update=lambda self, loss: 0, feedback="bandit"), "take the arm"),
        (having(weights=lambda self: [1, 1], update=learn), "total 1"),
        (having(choose=lambda self, t: 0, update=learn), "no arguments, and needs t"),
        (having(choose=lambda self: 2, update=learn), "from 0 to 1, not 2"),
        (having(choose=lambda self: (0, 0.5), update=learn), "number of an arm"),
        (having(choose=lambda self: 0, update=lambda self, a, loss, p: 0), "needs probabilities"),
        (Exp3(3), "needs 3 columns"),
    ],
)
def test_refusals(learner, message):
    with pytest.raises(rl.InputError, match=message):
        rl.replay(learner, TABLE[:, :2])


def test_other_refusals():
    with pytest.raises(rl.InputError, match="set its attribute arms"):
        rl.check_learner(having(choose=lambda self: 0, update=learn))
    with pytest.raises(rl.InputError, match=r"needs probabilities\(\)"):
        rl.Guard(LowerConfidence(2))
    with pytest.raises(rl.InputError, match="budget"):
        rl.Guard(Exp3(2), 10, budget=5)
    with pytest.raises(rl.InputError, match="needs full feedback"):
        rl.Combiner(2, Exp3(2))
