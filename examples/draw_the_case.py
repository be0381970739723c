"""Draw the README's picture: `python examples/draw_the_case.py picture.png`."""

import sys

import numpy as np
from matplotlib import pyplot

import regretless as rl

ROUNDS = 2000
TABLES = {
    "Easy losses: one of three is a little better": np.random.default_rng(0).uniform(
        [0.1, 0.1, 0], [1, 1, 0.9], (ROUNDS, 3)
    ),
    "Hostile losses: the leader always loses next": rl.LeaderTrap(3).losses(ROUNDS),
}
LEARNERS = {
    "follow the leader": (lambda: rl.FollowTheLeader(3), "#d55e00"),
    "Hedge": (lambda: rl.Hedge(3, ROUNDS), "#009e73"),
    "auto": (lambda: rl.auto(3, horizon=ROUNDS, loss_range=(0, 1)), "#0072b2"),
}

figure, panels = pyplot.subplots(1, 2, figsize=(10, 3.4), sharey=True, layout="constrained")
for ax, (title, table) in zip(panels, TABLES.items(), strict=True):
    for name, (make, colour) in LEARNERS.items():
        run = rl.replay(make(), table)
        ax.plot(*run.regret_curve(), color=colour, label=name)
        if run.bound is not None:
            ax.axhline(run.bound, color=colour, linestyle="--", label=f"{name}'s guarantee")
    ax.set(xlabel="round", xlim=(0, ROUNDS), ylim=(0, 38))
    ax.set_title(title, loc="left", fontsize=11, fontweight="bold")
    ax.spines[["top", "right"]].set_visible(False)
panels[0].set_ylabel("regret")
panels[1].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
figure.savefig(sys.argv[1], dpi=130)
