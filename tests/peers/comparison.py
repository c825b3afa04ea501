"""How far our outputs may lie from a peer's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Tolerance:
    # For floats: |ours - theirs| <= absolute + relative * |theirs|.
    relative: float = 1e-5
    absolute: float = 1e-5
    # For quantized integers. Other integers, booleans and strings are always exact.
    steps: int = 0


EXACT = Tolerance(0, 0, 0)


def assert_agree(
    ours: Sequence[np.ndarray],
    theirs: Sequence[np.ndarray],
    tolerance: Tolerance,
    quantized: Sequence[bool],
) -> None:
    """`quantized` tells, for each output, whether `tolerance.steps` applies."""
    assert len(ours) == len(theirs), f"{len(ours)} outputs, expected {len(theirs)}"
    for index, (actual, expected) in enumerate(zip(ours, theirs, strict=True)):
        name = f"output {index}"
        assert actual.shape == expected.shape, f"{name}: {actual.shape}, expected {expected.shape}"
        if expected.dtype.kind in "SOU":
            assert actual.tolist() == expected.tolist(), name
            continue
        assert actual.dtype == expected.dtype, f"{name}: {actual.dtype}, expected {expected.dtype}"
        if expected.dtype.kind in "fc":
            np.testing.assert_allclose(
                actual, expected, tolerance.relative, tolerance.absolute, err_msg=name
            )
        elif quantized[index]:
            np.testing.assert_allclose(
                actual.astype(np.int64), expected.astype(np.int64), 0, tolerance.steps, err_msg=name
            )
        else:
            np.testing.assert_array_equal(actual, expected, name)
