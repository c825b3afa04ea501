"""Runs a model's file, and compares its results with a framework's."""

import numpy as np


def infer(user, file, feeds, *flags):
    words = ["infer", file, "--output_dir", "out", *flags]
    for index, values in enumerate(feeds):
        np.save(user.folder / f"x{index}.npy", values)
        words += ["--input", f"x{index}.npy"]
    for old in user.folder.glob("out/*"):
        old.unlink()
    user.onecc(*words)
    count = len(list(user.folder.glob("out/*")))
    return [np.load(user.folder / f"out/output_{index}.npy") for index in range(count)]


def assert_same(ours, theirs, names=None):
    assert len(ours) == len(theirs)
    faults = []
    for name, actual, expected in zip(names or range(len(ours)), ours, theirs, strict=True):
        expected = np.asarray(expected)
        if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
            faults.append(
                f"{name}: {actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
            )
        # Roundings add up over a layer's sums.
        elif not np.allclose(actual, expected, 1e-4, 1e-5 * np.abs(expected).max(initial=1)):
            faults.append(f"{name}: off by {np.abs(actual * 1.0 - expected).max()}")
    assert not faults, "\n".join(faults)


def ports(user, side):
    """The names and shapes of the "inputs" or "outputs" of net.circle."""
    return [(port["name"], port["shape"]) for port in user.json("inspect", "net.circle")[side]]
