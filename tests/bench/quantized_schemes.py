"""Times a model in each quantization scheme, against its float original.

SAMPLES is a .npz file with an array of samples under each input's name. The first is timed.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from own_daemon import onecc, own_daemon

CALIBRATED = ["int8", "uint8", "int16x8", "int16"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--threads", default="1")
    parser.add_argument("--rounds", type=int, default=5)
    flags = parser.parse_args()
    with own_daemon() as scratch:
        inputs = []
        for index, (name, stack) in enumerate(np.load(flags.samples).items()):
            np.save(scratch / f"{index}.npy", stack[:1])
            inputs += ["--input", f"{name}={scratch}/{index}.npy"]
        onecc("import", "-i", flags.model, "-o", scratch / "imported")
        onecc("optimize", "-i", scratch / "imported", "-o", scratch / "float32", "--auto")
        for scheme in ["dynamic_int8", *CALIBRATED]:
            words: list[str | Path] = ["-i", scratch / "float32", "-o", scratch / scheme]
            if scheme in CALIBRATED:
                words += ["-d", flags.samples, "--granularity", "channel", "--float_fallback"]
            onecc("quantize", *words, "--quantized_dtype", scheme)

        best = dict.fromkeys(["float32", "dynamic_int8", *CALIBRATED], float("inf"))
        for _ in range(flags.rounds):
            for scheme, so_far in best.items():
                words = [scratch / scheme, "--threads", flags.threads, "--runs", "15", *inputs]
                latency = json.loads(onecc("profile", *words, "--json").stdout)["latency_ms"]
                best[scheme] = min(so_far, latency["median"])
    print("| Scheme | ms | Ratio |\n|---|--:|--:|")
    for scheme, time in best.items():
        print(f"| `{scheme}` | {time:.3g} | {time / best['float32']:.2f} |")


if __name__ == "__main__":
    main()
