"""Generates C for a model, builds it, and holds its outputs to `reference`."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from comparison import Tolerance, assert_agree
from programs import User

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]


def run(*words: str | Path, status: int = 0) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(words, capture_output=True, text=True)
    assert result.returncode == status, result.stderr[-3000:]
    return result


def generate(user: User, model: Path, name: str) -> Path:
    user.onecc("codegen", "-b", "c", "--", model, "-o", name)
    return user.folder / name


def build(folder: Path, *flags: str) -> Path:
    run("cc", *STRICT, *flags, *sorted(folder.glob("*.c")), "-lm", "-o", folder / "program")
    return folder / "program"


def outputs_of_both(
    user: User, model: Path, program: Path, inputs: Sequence[np.ndarray]
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The program's, then those of `reference`."""
    folder = program.parent
    words: list[str | Path] = ["infer", model, "-b", "reference", "--output_dir", folder]
    for index, values in enumerate(inputs):
        np.save(folder / f"input_{index}.npy", values)
        values.tofile(folder / f"input_{index}")
        words += ["--input", folder / f"input_{index}.npy"]
    user.onecc(*words)
    results = [folder / f"output_{i}" for i in range(len(list(folder.glob("output_*.npy"))))]
    run(program, *(folder / f"input_{index}" for index in range(len(inputs))), *results)
    expected = [np.load(f"{path}.npy") for path in results]
    actual = [
        np.fromfile(path, like.dtype).reshape(like.shape)
        for path, like in zip(results, expected, strict=True)
    ]
    return actual, expected


def assert_matches(actual: Sequence[np.ndarray], expected: Sequence[np.ndarray]) -> None:
    """Integers must be equal."""
    assert expected
    assert_agree(actual, expected, Tolerance(), [False] * len(expected))


def check(user: User, model: Path, inputs: Sequence[np.ndarray], name: str, *flags: str) -> Path:
    folder = generate(user, model, name)
    assert_matches(*outputs_of_both(user, model, build(folder, *flags), inputs))
    return folder
