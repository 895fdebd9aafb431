"""Compares tf_util with its peers: `python benchmarks/speed.py [GROUP ...]`, or `make bench`.

It prints a table and draws docs/figures/speed.png. Groups that are left out keep their last rows.
"""

from __future__ import annotations

import json
import statistics
import sys
from typing import Any

import matplotlib.pyplot as plt
from comparisons import GROUPS, PYTHON, Sample
from processes import FIGURES, RESULTS, hardware, versions

# The least that the peer's time, divided by ours, should be.
TARGETS = {
    "function": 6,
    "GetFlat": 4,
    "SetFromFlat": 4,
    "soft_update": 4,
    "convolutional update": 0.95,
    "GetFlat, 10 million": 0.95,
    "SetFromFlat, 10 million": 0.95,
    "lambda_advantage [1, 2048]": 20,
    "lambda_advantage [32, 1000]": 20,
    "lambda_advantage [256, 1000]": 6,
    "DQN, CartPole": 4,
    "ES, CartPole": 30,
    "ES, Pendulum": 6,
    "ES, two ranks": 1.7,
    "runner, deepq": 1.5,
    "runner, ppo1": 1.5,
    "10,000 trajectories": 0.5,
}
HEADER = "| Work | Peer | Ours | Limit | Ratio (range) | Target |\n|---|---|---|---|---|---|"


def ratios(sides: dict[str, list[Sample]]) -> list[float]:
    """Returns the peer's time divided by ours, for each round."""
    return [peer["seconds"] / ours["seconds"] for peer, ours in zip(sides["peer"], sides["ours"])]


def describe(samples: list[Sample]) -> str:
    """Returns the median time, and the peak memory if the side had a process of its own."""
    if not samples:
        return ""
    seconds = statistics.median(sample["seconds"] for sample in samples)
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    peak = max(sample.get("megabytes", 0) for sample in samples)
    return f"{seconds * scale:.3g} {unit}" + (f", {peak:.0f} MB" if peak else "")


def table_row(name: str, sides: dict[str, list[Sample]]) -> str:
    """Returns a row of the Markdown table."""
    found = ratios(sides)
    ratio = statistics.median(found)
    target = f"{TARGETS[name]}{', missed' * (ratio < TARGETS[name])}" if name in TARGETS else ""
    times = " | ".join(describe(sides.get(side, [])) for side in ("peer", "ours", "limit"))
    return f"| {name} | {times} | {ratio:.3g} ({min(found):.3g} to {max(found):.3g}) | {target} |"


def draw(rows: dict[str, Any]) -> None:
    """Plots each ratio beside its target."""
    names = [name for name in TARGETS if name in rows][::-1]
    medians = [statistics.median(ratios(rows[name])) for name in names]
    figure, axes = plt.subplots(figsize=(8, 5.5), layout="constrained")
    axes.barh(names, [median - 1 for median in medians], left=1, label="measured")
    axes.plot([TARGETS[name] for name in names], names, "k|", markersize=14, label="target")
    axes.set(xscale="log", xlabel="Times as fast as the peer")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend()
    figure.savefig(FIGURES / "speed.png", dpi=90)


def main(chosen: list[str]) -> None:
    """Runs the chosen groups, or all."""
    groups = {group.__name__: group for group in GROUPS}
    if not set(chosen) <= set(groups):
        sys.exit(f"The groups are: {' '.join(groups)}")
    print(hardware())
    for name, python in {"ours": sys.executable, **PYTHON}.items():
        print(f"{name}: {versions(python)}")
    RESULTS.mkdir(parents=True, exist_ok=True)
    stored = RESULTS / "speed.json"
    rows = json.loads(stored.read_text()) if stored.exists() else {}
    print(HEADER, flush=True)
    for group in chosen or groups:
        for name, sides in groups[group]():
            rows[name] = sides
            stored.write_text(json.dumps(rows))
            print(table_row(name, sides), flush=True)
    draw(rows)


if __name__ == "__main__":
    main(sys.argv[1:])
