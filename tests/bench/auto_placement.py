"""Holds `auto`, after profiling, against each backend alone.

Usage: auto_placement.py [--backends A,B] [--rounds N] MODEL...
"""

import argparse
import json
from pathlib import Path

from own_daemon import onecc, own_daemon

# How long each plan runs in a round, since a burst of noise can outlast many short runs.
ROUND_MS = 100


def profile(model: Path, runs: int, *flags: str) -> tuple[float, set[str]]:
    """The least latency, and the backends that ran something."""
    report = json.loads(onecc("profile", model, "--json", "--runs", str(runs), *flags).stdout)
    used = {task["backend"] for task in report["operators"] if task["kernel"] != "none"}
    return report["latency_ms"]["min"], used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--backends", default="cpu,opencl")
    parser.add_argument("--rounds", type=int, default=8)
    arguments = parser.parse_args()
    singles = arguments.backends.split(",")
    print("| Model |", " | ".join([*singles, "auto", "auto / best", "auto runs on"]), "|")
    with own_daemon():
        for model in arguments.models:
            onecc("profile", model, "--backends", arguments.backends, "--runs", "1")
            least = {plan: profile(model, 10, "-b", plan)[0] for plan in [*singles, "auto"]}
            for _ in range(arguments.rounds):
                for plan, best in least.items():
                    # With the remembered variants: tuning anew would add its own noise.
                    runs = max(5, int(ROUND_MS / best))
                    ms, used = profile(model, runs, "-b", plan, "--no_tune")
                    least[plan] = min(ms, best)
            ratio = least["auto"] / min(least[plan] for plan in singles)
            cells = [f"{ms:.3f}" for ms in least.values()] + [
                f"{ratio:.2f}",
                " ".join(sorted(used)),
            ]
            print(f"| {model.parent.name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
