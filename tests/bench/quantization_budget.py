"""Gives MiniLM-L6 a budget, and checks it and the speed on sentences that it has not seen.

Beyond the tests' packages it needs `pip install huggingface_hub "tokenizers<1"`. Further
arguments go to `onecc quantize`.
"""

import json
import random
import re
import statistics
import sys
import time
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from own_daemon import onecc, own_daemon
from tokenizers import Tokenizer

MINILM = "Xenova/all-MiniLM-L6-v2"
INPUTS = ["input_ids", "attention_mask", "token_type_ids"]


def sentences_of(text: str) -> list[str]:
    """The plain prose among them, shuffled."""
    found = re.findall(r"(?<=[.!?] )[A-Z][a-z][A-Za-z ,;()'-]{30,200}\.", " ".join(text.split()))
    return random.Random(1).sample(sorted(set(found)), len(set(found)))


def write_samples(sentences: list[str], folder: Path) -> Path:
    tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json"))
    tokenizer.no_padding()
    folder.mkdir()
    for number, sentence in enumerate(sentences):
        tokens = tokenizer.encode(sentence)
        columns = [tokens.ids, tokens.attention_mask, tokens.type_ids]
        arrays = {name: np.array([it], np.int64) for name, it in zip(INPUTS, columns, strict=True)}
        np.savez(folder / f"{number}.npz", allow_pickle=False, **arrays)
    return folder


def input_flags(sample: Path, scratch: Path) -> list[str]:
    for name, values in np.load(sample).items():
        np.save(scratch / f"{name}.npy", values)
    return [f"--input={name}={scratch / name}.npy" for name in INPUTS]


def cosines(model: Path, source: str, samples: Path, scratch: Path) -> list[float]:
    peer = onnxruntime.InferenceSession(source)
    found = []
    for sample in sorted(samples.iterdir()):
        onecc("infer", model, *input_flags(sample, scratch), "--output_dir", scratch)
        ours = np.load(scratch / "output_0.npy").ravel()
        theirs = peer.run(None, dict(np.load(sample)))[0].ravel()
        found.append(float(ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs)))
    return found


def latency(model: Path, flags: list[str]) -> float:
    report = onecc("profile", model, *flags, "-b", "cpu", "--threads=1", "--runs=100", "--json")
    return json.loads(report.stdout)["latency_ms"]["median"]


def main() -> None:
    source = hf_hub_download(MINILM, "onnx/model.onnx")
    manual = sentences_of(" ".join(topics.values()))
    licence = sentences_of((Path(__file__).parents[2] / "LICENSE").read_text())
    with own_daemon() as scratch:
        floats, mixed = scratch / "float.circle", scratch / "mixed.circle"
        onecc("import", "onnx", "-i", source, "-o", floats)
        onecc("optimize", "--auto", "-i", floats, "-o", floats)
        data = write_samples(manual[:128], scratch / "calibration")
        start = time.perf_counter()
        flags = ["-d", str(data), "-f", "dir", "--min_cosine=0.99", *sys.argv[1:]]
        log = onecc("quantize", "-i", floats, "-o", mixed, *flags).stderr
        print(log, f"in {time.perf_counter() - start:.0f} s")
        print(f"{mixed.stat().st_size:,} bytes, from {floats.stat().st_size:,}")
        for name, others in [("manual", manual[128:228]), ("licence", licence)]:
            found = cosines(mixed, source, write_samples(others, scratch / name), scratch)
            print(f"{len(found)} sentences of the {name}: least cosine {min(found):.4f},", end=" ")
            print(f"mean {statistics.mean(found):.4f}")
        longest = max(data.iterdir(), key=lambda it: np.load(it)["input_ids"].size)
        for sample in (data / "0.npz", longest):
            flags = input_flags(sample, scratch)
            turns = [(latency(floats, flags), latency(mixed, flags)) for _ in range(3)]
            before, after = map(min, zip(*turns, strict=True))
            tokens = np.load(sample)["input_ids"].size
            print(f"{tokens} tokens: {after:.2f} ms, from {before:.2f}: {before / after:.2f} x")


if __name__ == "__main__":
    main()
