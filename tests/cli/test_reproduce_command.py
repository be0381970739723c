"""Every verdict comes out as the page says, and a wrong learner, adversary or formula turns it."""

import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

import regretless as rl
from regretless import paper
from regretless.exact.reproduce import lemmas, lower_bounds, three_experts, upper_bounds
from regretless.exact.reproduce import reproduce as reproducing
from regretless.exact.reproduce.claims import Claim, Evidence
from regretless.games.adversaries.lower_bounds import PairedCoins
from regretless.games.adversaries.ranks import RankStrategy
from regretless.policies.combinatorial.tuned import Theorem
from regretless.recipes.catalogue import build
from regretless.solver.closed_form import comb_value, stopped_value

pytestmark = pytest.mark.slow


def idle(experts, horizon):
    return rl.Hedge(experts, horizon, rate=1e-12)


def in_one_round_of_small_losses(d, n, adversary):
    return lower_bounds.value_of_pairs(d, 1, adversary) / 10


def harmless(*game):
    """Its coins never come up."""
    pairs = rl.HiddenPairs(*game)
    pairs.strategy = lambda horizon, random: PairedCoins(np.zeros(game[0]), False)
    return pairs


def too_quick(name, actions, rate=None, **game):
    return build(name, actions, rate=rate or 10 * build(name, actions, **game).rate, **game)


def understated(name, actions, **game):
    """It steps ten times as far as its rate says."""
    learner = too_quick(name, actions, **game)
    learner.rate /= 10
    return learner


#: Between them, an experiment's wrong subjects must turn each of its verdicts.
WRONG = {
    three_experts.value: [{"formula": lambda k, t: math.sqrt(t * math.log(k) / 2)}],
    three_experts.comb_adversary: [{"forced": lambda *position: 0.65 * comb_value(*position)}],
    three_experts.comb_in_play: [{"adversary": rl.RandomLosses}],
    three_experts.learners: [{"comb": idle, "minimax": rl.Hedge}],
    three_experts.constants: [
        {
            "stopped": lambda k, stop: stopped_value(2, stop),
            "hedge": lambda k, t: rl.Hedge(k, t, rate=t**-0.5),
        }
    ],
    three_experts.five_experts: [{"rival": "twin-comb"}],
    lemmas.lemma_1: [{"moves": lambda k: [paper.comb(k)]}],
    lemmas.lemma_2: [{"norm": sum}],
    lemmas.lemmas_3_and_4: [
        {"regret": lambda move, gaps: paper.step_regret(move, gaps) + move.mean_gains[0]},
        {"splits": lambda group: 1 in group or 2 in group},
    ],
    lemmas.lemma_5: [{"twin": paper.TOP_TWO}],
    lemmas.lemma_6: [{"moves": [paper.TWIN_COMB]}, {"weight": lambda move, gaps: Fraction(0)}],
    lemmas.lemmas_7_and_8: [{"factor": Fraction(1, 7)}, {"factor": Fraction(1, 3)}],
    lemmas.proposition_1: [{"twin": paper.COMB}],
    lemmas.lemma_9: [{"bound": lambda t: t**-1.5}],
    upper_bounds.table_of_bounds: [{"rate": 1e-12}],
    upper_bounds.learning_rates: [{"make": too_quick}, {"make": understated}],
    upper_bounds.general_theorem: [{"bound": lambda learner: learner.diameter / learner.rate}],
    lower_bounds.every_learner: [{"value": in_one_round_of_small_losses}],
    lower_bounds.pairs_in_play: [{"adversary": harmless}],
    lower_bounds.alternating_quarters: [{"adversary": rl.CloseQuarters}],
    lower_bounds.exp2_is_not_minimax: [
        {"opponents": lambda d, rate: [rl.AlternatingQuarters(d)], "linexp_rate": 1e-12}
    ],
}


def test_the_papers_claims_hold_and_every_verdict_can_fail(cli, tmp_path):
    """One test, so that one process compiles the learners."""
    claims = cli("reproduce", "--out", tmp_path, "--json").json["claims"]
    verdicts = Counter(claim["verdict"] for claim in claims)
    assert verdicts == {"holds": 48, "needs correcting": 2, "not testable at this size": 2}
    corrected = [claim["claim"][:7] for claim in claims if claim["verdict"] == "needs correcting"]
    assert corrected == ["Lemma 6", "Lemma 7"]
    page = (tmp_path / "index.html").read_text("utf-8")
    assert page.count("<svg") == 4
    assert "813.39" in page  # Exp2 at its best rate, for d = 64

    turned = {
        claim.text
        for experiment, subjects in WRONG.items()
        for wrong in subjects
        for claim in experiment(**wrong).claims
        if claim.verdict == "FAILS"
    }
    assert turned == {claim["claim"] for claim in claims if "testable" not in claim["verdict"]}


def failing(experiment):
    return [claim.text.split()[0] for claim in experiment().claims if claim.verdict == "FAILS"]


def test_a_comb_adversary_that_forces_no_regret_is_noticed(monkeypatch):
    def all_lose_together(self, horizon, random):
        return RankStrategy(np.ones(3, bool), np.arange(3), np.zeros(3))

    monkeypatch.setattr(rl.CombAdversary, "strategy", all_lose_together)
    assert failing(three_experts.comb_in_play) == ["Our"]


@pytest.mark.parametrize("factor", [10, 1.2, 0.1])
def test_a_wrongly_tuned_rate_is_noticed(monkeypatch, factor):
    tune, best_rate = rl.Cleb._tune, Theorem.best_rate

    def mistune(self, *constants):
        given = self.rate
        tune(self, *constants)
        self.rate = given or factor * self.rate

    monkeypatch.setattr(rl.Cleb, "_tune", mistune)
    monkeypatch.setattr(Theorem, "best_rate", lambda *args: factor * best_rate(*args))
    assert failing(upper_bounds.learning_rates) == ["LinExp", "LinPoly", "Exp2"]


def test_theorem_3_tells_the_comb_learner_from_hedge():
    assert three_experts.learners(comb=rl.Hedge).claims[0].verdict == "FAILS"


@pytest.mark.parametrize(
    ("holds", "expected", "status"),
    [(False, True, 1), (True, False, 1), (False, False, 0), (None, True, 0)],
)
def test_a_verdict_of_fails_sets_the_status(cli, tmp_path, monkeypatch, holds, expected, status):
    finding = Evidence([Claim("One is two.", "1", holds, expected)])
    monkeypatch.setattr(reproducing, "PAPERS", {"A paper": [lambda: finding]})
    assert cli("reproduce", "--out", tmp_path).status == status
