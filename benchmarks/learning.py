"""Trains each preset on five seeds that it was not tuned on: `make learning`.

It prints a table and draws docs/figures/learning.png. Runs stay in runs/benchmarks, and one that
is finished there is not repeated.
"""

from __future__ import annotations

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from processes import CORES, FIGURES, RESULTS, hardware, run_example
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

SEEDS = range(101, 106)
# The example, the environment, the target, and whether each seed or their mean must reach it.
TASKS = [
    ("dqn", "CartPole-v1", 475, np.min),
    ("dqn", "Acrobot-v1", -85, np.mean),
    ("dqn", "MountainCar-v0", -115, np.mean),
    ("es", "CartPole-v1", 475, np.min),
    ("es", "Pendulum-v1", -200, np.mean),
    ("es", "Swimmer-v5", 300, np.mean),
]
CURVES = {"dqn": "selection/return", "es": "episode/return"}
HEADER = "| Example | Environment | Steps | Selection steps | Each seed | Mean | Target |"


def folder(example: str, env: str, seed: int) -> Path:
    """Returns where a run is kept."""
    return RESULTS / f"{example}-{env}-{seed}"


def train(example: str, env: str, seed: int) -> dict[str, Any]:
    """Returns the result of a run, training it if need be."""
    logdir = folder(example, env, seed)
    if not (logdir / "result.json").exists():
        run_example(example, f"--env={env} --seed={seed} --resume", logdir, CORES)
    return json.loads((logdir / "result.json").read_text())


def table_row(task: tuple[Any, ...], results: list[dict[str, Any]]) -> str:
    """Returns a row of the Markdown table."""
    example, env, target, judge = task
    scores = [result["eval_mean_return"] for result in results]
    steps, selection = (
        np.mean([result.get(key, 0) for result in results])
        for key in ("env_steps", "selection_steps")
    )
    missed = ", missed" if judge(scores) < target else ""
    cells = [
        *(example.upper(), env, f"{steps:,.0f}", f"{selection:,.0f}"),
        ", ".join(f"{score:.0f}" for score in scores),
        f"{np.mean(scores):.1f}",
        f"{'each' if judge is np.min else 'mean'} {target}{missed}",
    ]
    return f"| {' | '.join(cells)} |"


def draw() -> None:
    """Plots each seed's curve, and the target."""
    figure, grid = plt.subplots(2, 3, figsize=(11, 5.5), layout="constrained")
    for axes, (example, env, target, _) in zip(grid.flat, TASKS):
        for seed in SEEDS:
            events = EventAccumulator(str(folder(example, env, seed)), {"scalars": 0}).Reload()
            points = events.Scalars(CURVES[example])
            axes.plot([p.step / 1000 for p in points], [p.value for p in points], linewidth=0.8)
        axes.axhline(target, color="black", linestyle=":")
        axes.set(title=f"{example.upper()}, {env}", xlabel="1,000 steps", ylabel=CURVES[example])
    figure.savefig(FIGURES / "learning.png", dpi=90)


def main() -> None:
    """Trains as many runs at once as there are cores."""
    print(hardware(), HEADER, "|---" * 7 + "|", sep="\n", flush=True)
    with ThreadPoolExecutor(len(CORES)) as pool:
        runs = [[pool.submit(train, *task[:2], seed) for seed in SEEDS] for task in TASKS]
        for task, futures in zip(TASKS, runs):
            print(table_row(task, [future.result() for future in futures]), flush=True)
    draw()


if __name__ == "__main__":
    main()
