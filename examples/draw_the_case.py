"""Draw the README's picture: `python examples/draw_the_case.py picture.png`."""

import sys

import numpy as np
from matplotlib import pyplot

import regretless as rl

EXPERTS, ROUNDS, SHORT = 10, 2000, 20
LEARNERS = {
    "follow the leader": (lambda k, rounds: rl.FollowTheLeader(k), "#d55e00"),
    "Hedge": (rl.Hedge, "#009e73"),
    "auto": (lambda k, rounds: rl.auto(k, horizon=rounds, loss_range=(0, 1)), "#0072b2"),
}
BANDITS = {
    "auto": (rl.auto, "#0072b2"),
    "TsallisINF (textbook)": (rl.TsallisINF, "#e69f00"),
    "Exp3 (textbook)": (rl.Exp3, "#009e73"),
    "NearMinimax": (rl.NearMinimax, "#cc79a7"),
}


def changing_best() -> np.ndarray:
    best = np.arange(ROUNDS)[:, None] >= 0.6 * ROUNDS
    noise = np.random.default_rng(0).uniform(0, 0.8, (ROUNDS, EXPERTS))
    return noise + 0.2 * (np.arange(EXPERTS) != best)


def against_its_favourites(learner: rl.Learner) -> np.ndarray:
    """The heaviest experts lose, up to half of the weight. Near the end, all but one do."""
    table = np.zeros((ROUNDS, EXPERTS))
    for t, losses in enumerate(table):
        weights = learner.weights()
        order = np.argsort(-weights, kind="stable")
        losses[order[weights[order].cumsum() - weights[order] < 0.5]] = 1.0 if t else 0.5
        if t >= ROUNDS - 80:
            losses[:] = np.arange(EXPERTS) != order[0]
        learner.update(losses)
    return table


figure, axes = pyplot.subplots(2, 2, figsize=(10, 7), layout="constrained")
easy, hostile, promises, arms = axes.flat
counts = range(2, EXPERTS + 1)
for name, (make, colour) in LEARNERS.items():
    tables = {easy: changing_best(), hostile: against_its_favourites(make(EXPERTS, ROUNDS))}
    for ax, table in tables.items():
        run = rl.replay(make(EXPERTS, ROUNDS), table)
        ax.plot(*run.regret_curve(), color=colour, label=name)
        if run.bound is not None:
            ax.axhline(run.bound, color=colour, linestyle="--", label=f"{name}'s guarantee")
    if run.bound is not None:
        bounds = [make(k, SHORT).bound for k in counts]
        promises.plot(counts, bounds, "--", color=colour, label=name)
values = [rl.solve(k, SHORT).value for k in counts]
promises.plot(counts, values, "k.", label="the least possible")

horizons = [root**2 for root in range(1, 21)]
for name, (make, colour) in BANDITS.items():
    bounds = [make(2, horizon=n, feedback="bandit", loss_range=(0, 1)).bound for n in horizons]
    arms.plot(horizons, bounds, "--", color=colour, label=name)
solved = [10, 50, 100, 200, 300, 400]
values = [rl.solve(2, rounds, feedback="bandit", tolerance=0.05).value for rounds in solved]
arms.plot(solved, values, "k.", label="the least possible")

ticks = range(0, ROUNDS + 1, 500)
easy.set(xlabel="round", ylabel="regret", xticks=ticks)
hostile.set(xlabel="round", xticks=ticks, ylim=(0, 60))
promises.set(xlabel="experts", ylabel="regret", ylim=(0, None))
arms.set(xlabel="rounds", ylabel="mean regret", ylim=(0, 110))
titles = (
    "Ten experts: the best changes",
    "Ten experts: hostile losses",
    "Guarantees for 20 rounds, with every loss seen",
    "Guarantees for two arms, with one loss seen",
)
for ax, title in zip(figure.axes, titles, strict=True):
    ax.set_title(title, loc="left", fontsize=11, fontweight="bold")
    ax.spines[["top", "right"]].set_visible(False)
easy.legend(loc="lower left", frameon=False)
promises.legend(loc="lower right", frameon=False)
arms.legend(loc="upper left", frameon=False)
figure.savefig(sys.argv[1], dpi=110)
