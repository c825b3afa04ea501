"""Holds `auto`, after profiling, against each backend alone.

Usage: auto_placement.py [--backends A,B] [--rounds N] MODEL...
"""

import argparse
import json
from pathlib import Path

from own_daemon import onecc, own_daemon

# A backend that takes this many times the best one's time is measured only once.
HOPELESS = 1.5


def profile(model: Path, *flags: str) -> tuple[float, set[str]]:
    """The least latency, and the backends that ran something."""
    report = json.loads(onecc("profile", model, "--json", "--runs", "100", *flags).stdout)
    used = {task["backend"] for task in report["operators"] if task["kernel"] != "none"}
    return report["latency_ms"]["min"], used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--backends", default="cpu,opencl")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    singles = arguments.backends.split(",")
    print("| Model |", " | ".join([*singles, "auto", "auto / best", "auto runs on"]), "|")
    with own_daemon():
        for model in arguments.models:
            onecc("profile", model, "--backends", arguments.backends, "--runs", "1")
            least: dict[str, float] = {}
            for _ in range(arguments.rounds):
                for plan in [*singles, "auto"]:
                    if plan in least and least[plan] > HOPELESS * min(least.values()):
                        continue
                    ms, used = profile(model, "-b", plan)
                    least[plan] = min(ms, least.get(plan, ms))
            ratio = least["auto"] / min(least[plan] for plan in singles)
            cells = [f"{ms:.3f}" for ms in least.values()] + [
                f"{ratio:.2f}",
                " ".join(sorted(used)),
            ]
            print(f"| {model.parent.name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
