"""The race's tables, and its chart."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

from race_runtimes import FirstAnswer

PEERS = ["LiteRT", "ONNX Runtime", "OpenVINO"]


@dataclass
class Result:
    """One model on one number of threads. The dictionaries are by runtime."""

    model: str
    threads: int
    is_quantized: bool
    macs: int
    ms: dict[str, float] = field(default_factory=dict)
    load_ms: dict[str, float] = field(default_factory=dict)
    memory_mb: dict[str, float] = field(default_factory=dict)
    remarks: dict[str, str] = field(default_factory=dict)

    def add_first(self, runtime: str, first: FirstAnswer) -> None:
        self.load_ms[runtime] = min(first.load_ms, self.load_ms.get(runtime, math.inf))
        self.memory_mb[runtime] = min(first.memory_mb, self.memory_mb.get(runtime, math.inf))

    def speedup(self) -> float | None:
        """Over the fastest peer."""
        times = [self.ms[peer] for peer in PEERS if peer in self.ms]
        return min(times) / self.ms["oned"] if times else None


def figure(value: float | None) -> str:
    return "–" if value is None else f"{value:.0f}" if value >= 100 else f"{value:#.3g}"


def table(head: list[str], rows: list[list[str]]) -> str:
    lines = [head, ["---"] + ["--:"] * (len(head) - 1), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def by_model(results: list[Result]) -> dict[str, list[Result]]:
    return {it.model: [other for other in results if other.model == it.model] for it in results}


def mean_speedups(results: list[Result]) -> dict[int, float]:
    """By the number of threads."""
    return {
        threads: geometric_mean(
            speedup for it in results if it.threads == threads and (speedup := it.speedup())
        )
        for threads in dict.fromkeys(it.threads for it in results)
    }


def speed_table(results: list[Result], peak: dict[str, float]) -> str:
    def share(it: Result) -> str:
        limit = it.threads * peak["integer" if it.is_quantized else "float32"]
        return f"{100 * it.macs / (it.ms['oned'] / 1e3) / limit:.0f}"

    def ratio(speedup: float | None) -> str:
        return f"{speedup:.2f}" if speedup else "–"

    rows = [
        [model]
        + [" / ".join(figure(it.ms.get(name)) for it in runs) for name in ["oned", *PEERS]]
        + [" / ".join(ratio(it.speedup()) for it in runs), " / ".join(map(share, runs))]
        for model, runs in by_model(results).items()
    ]
    means = " / ".join(map(ratio, mean_speedups(results).values()))
    rows.append(["**Geometric mean**", "", "", "", "", f"**{means}**", ""])
    return table(["Model", "oned", *PEERS, "Times faster", "% of peak"], rows)


def loading_table(results: list[Result]) -> str:
    names = ["oned", *PEERS]
    rows = [
        [model]
        + [figure(it.load_ms.get(name)) for name in names]
        + [figure(it.memory_mb.get(name)) for name in names]
        for model, (it, *_) in by_model(results).items()
    ]
    return table(["Model", "oned, ms", *PEERS, "oned, MB", *PEERS], rows)


def tables(results: list[Result], peak: dict[str, float]) -> str:
    threads = " / ".join(map(str, mean_speedups(results)))
    notes = {f"- {it.model}: {who} {why}\n" for it in results for who, why in it.remarks.items()}
    return "\n".join(
        [
            f"Milliseconds on {threads} threads. A core's peak is {peak['float32'] / 1e9:.1f} G"
            f" multiply-adds a second in float32, and {peak['integer'] / 1e9:.1f} G in 8 bits.\n",
            speed_table(results, peak),
            "From the file to the first answer, and the memory that this adds to a process:\n",
            loading_table(results),
            "".join(sorted(notes)),
        ]
    )


def draw(results: list[Result], path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    models, means = list(by_model(results)), mean_speedups(results)
    chart = Figure(figsize=(7.5, 1.2 + 0.28 * len(models)), layout="constrained")
    axes = chart.subplots()
    height = 0.8 / len(means)
    for index, (threads, mean) in enumerate(means.items()):
        axes.barh(
            [row - 0.4 + (index + 0.5) * height for row in range(len(models))],
            [it.speedup() or 0 for it in results if it.threads == threads],
            height,
            label=f"{threads} thread{'s' * (threads > 1)}: mean {mean:.2f}",
        )
    axes.set_yticks(range(len(models)), models)
    axes.set_ylim(len(models) - 0.5, -0.5)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xlabel("Times faster than the fastest of LiteRT, ONNX Runtime and OpenVINO")
    chart.legend(loc="outside upper center", ncols=len(means), frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "oned"}):
        chart.savefig(path, metadata={"Date": None})
