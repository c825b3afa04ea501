"""Times a cache hit, and submitting and listing as jobs pile up, for docs/operations.md."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from own_daemon import onecc, own_daemon
from serving_times import perceptron

CFG = """[onecc]
one-import-onnx=True
one-optimize=True
[one-import-onnx]
input_path={0}.onnx
output_path={0}.circle
[one-optimize]
input_path={0}.circle
output_path={0}.opt.circle
"""


def median_ms(action: Callable[[], object]) -> str:
    times = []
    for _ in range(31):
        start = time.perf_counter()
        action()
        times.append(1000 * (time.perf_counter() - start))
    return f"{statistics.median(times):.0f} ms"


def write_cfg(stem: Path, width: int) -> Path:
    perceptron(stem.with_suffix(".onnx"), [width, width])
    stem.with_suffix(".cfg").write_text(CFG.format(stem))
    return stem.with_suffix(".cfg")


def run_queued(*cfgs: Path) -> None:
    onecc("wait", onecc("submit", *cfgs).stdout.split()[-1])


def main() -> None:
    with own_daemon() as folder:
        tiny, large = write_cfg(folder / "tiny", 4), write_cfg(folder / "large", 2048)
        for cfg in tiny, large:
            attached, queued = partial(onecc, "-C", cfg), partial(run_queued, cfg)
            print(f"repeated, {cfg.stem}: {median_ms(attached)}, queued {median_ms(queued)}")
        for stored, count in (0, 1000), (1000, 10000):
            for _ in range(stored, count, 500):
                run_queued(*[tiny] * 500)
            submit, jobs = partial(onecc, "submit", tiny), partial(onecc, "jobs")
            print(f"{count} jobs: submit {median_ms(submit)}, list {median_ms(jobs)}")


if __name__ == "__main__":
    main()
