"""Every exported learner, and compositions of them, each small enough to test in every way."""

import numpy as np

import regretless as rl

EDGES = [("s", "a"), ("s", "b"), ("a", "b"), ("a", "t"), ("b", "t"), ("s", "t")]


def roads(cyclic=False):
    return rl.Paths(EDGES + [("b", "a")] * cyclic, "s", "t")


def trees():
    return rl.SpanningTrees(EDGES)


def mixed():
    return rl.Product(rl.Subsets(4, 2), rl.Rankings(2))


def listed():
    return rl.Listed([[1, 1, 0, 0], [0, 1, 1, 1], [1, 0, 0, 1], [0, 0, 1, 0]])


def on(learner, actions, feedback="full", **options):
    def make(horizon=120, seed=0):
        return getattr(rl, learner)(
            actions() if callable(actions) else actions,
            feedback=feedback,
            horizon=horizon,
            seed=seed,
            **{"loss_range": (0, 1)} | options,
        )

    return make


def subsets():
    return rl.Subsets(5, 2)


EXPERTS = {
    "hedge": on("Hedge", 3),
    "hedge-anytime": lambda horizon=None, seed=0: rl.Hedge(3, seed=seed),
    "minimax-2": on("Minimax", 2),
    "minimax-3": on("Minimax", 3),
    "minimax-4": on("Minimax", 4),
    "minimax-stopping": lambda horizon=None, seed=0: rl.Minimax(3, stop_probability=0.1, seed=seed),
    "near-minimax": on("NearMinimax", 5),
    "near-minimax-anytime": lambda horizon=None, seed=0: rl.NearMinimax(4, seed=seed),
    "comb": on("Comb", 3),
    "comb-rollouts": on("Comb", 4, rollouts=5),
    "adahedge": on("AdaHedge", 3),
    "follow-the-leader": on("FollowTheLeader", 3),
    "mlpoly": on("MLPoly", 3),
    "boa": on("BOA", 3),
    "mlprod": on("MLProd", 3),
    "fixed-share": on("FixedShare", 3),
    "auto-3": on("auto", 3),
    "auto-6": on("auto", 6),
    "auto-no-horizon": lambda horizon=None, seed=0: rl.auto(4, loss_range=(0, 1), seed=seed),
    "auto-no-range": lambda horizon=None, seed=0: rl.auto(4, seed=seed),
    "guard-mlpoly": lambda horizon=120, seed=0: rl.Guard(rl.MLPoly(3), horizon, seed=seed),
    "guard-guard-leader": lambda horizon=120, seed=0: rl.Guard(
        rl.Guard(rl.FollowTheLeader(3), horizon, budget=horizon / 2), horizon, seed=seed
    ),
}
BANDITS = {
    "exp3": on("Exp3", 5, "bandit"),
    "minimax-arms": on("Minimax", 2, "bandit", tolerance=0.01),
    "tsallis-inf": on("TsallisINF", 5, "bandit"),
    "near-minimax-arms": on("NearMinimax", 5, "bandit"),
    "auto-arms": on("auto", 5, "bandit"),
}
COMBINATORIAL = {
    "linexp-subsets-full": on("LinExp", subsets),
    "linexp-cycles-semi": on("LinExp", lambda: roads(cyclic=True), "semi"),
    "linexp-trees-full": on("LinExp", trees),
    "linpoly-rankings-semi": on("LinPoly", lambda: rl.Rankings(3), "semi"),
    "near-minimax-subsets-semi": on("NearMinimax", subsets, "semi"),
    "exp2-subsets-semi": on("Exp2", subsets, "semi"),
    "exp2-paths-bandit": on("Exp2", roads, "bandit"),
    "scrible-product-bandit": on("Scrible", mixed, "bandit"),
    "minimax-listed-full": on("Minimax", lambda: rl.Listed([[1, 1, 0], [0, 0, 1]])),
    "scrible-listed-bandit": on("Scrible", listed, "bandit"),
    "linexp-subsets-bandit": on("LinExp", subsets, "bandit"),
    "ftpl-listed-semi": on("FTPL", listed, "semi"),
    "auto-paths-full": on("auto", roads),
    "auto-subsets-semi": on("auto", subsets, "semi"),
    "auto-no-projection-full": on("auto", lambda: rl.Product(roads(cyclic=True), trees())),
    "auto-no-projection-semi": on("auto", lambda: rl.Product(roads(cyclic=True), trees()), "semi"),
    "auto-paths-bandit": on("auto", roads, "bandit"),
}
LEARNERS = EXPERTS | BANDITS | COMBINATORIAL
COMBINERS = {
    "combiner-auto": lambda: rl.Combiner(list("abc")),
    "combiner-auto-blocks": lambda: rl.Combiner(3, loss="pinball", quantile=0.8, block=3),
    "combiner-corrected": lambda: rl.Combiner(3, correct=True, interval=0.9),
    "combiner-median": lambda: rl.Combiner(3, "median"),
    "combiner-mlpoly": lambda: rl.Combiner(3, "mlpoly", "absolute"),
    "combiner-ridge": lambda: rl.Combiner(3, "ridge"),
    "combiner-guard": lambda: rl.Combiner(3, rl.Guard(rl.AdaHedge(3), 100), gradient=False),
}


def losses_for(learner, rounds, seed=0):
    """Losses in [0, 1] with better and worse coordinates."""
    rng, dimension = np.random.default_rng(seed), learner.actions.dimension
    return rng.random((rounds, dimension)) * np.linspace(0.4, 1, dimension)
