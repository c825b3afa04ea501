"""Seeded weights in each form of storage."""

from collections.abc import Sequence

import numpy as np
from builder import Quantization, Tensor, constant
from draft import Draft

LARGEST = {"int4": 7, "int8": 127, "uint8": 127, "int16": 32767}


def quantized_weights(
    d: Draft, shape: Sequence[int], dtype: str, axis: int | None = None
) -> Tensor:
    """Symmetric, of about -1 to 1, with a scale for each index of `axis`.

    In uint8 they are int8 bytes, as TFLite's first converter wrote hybrid weights.
    """
    largest = LARGEST[dtype]
    values = d.values(shape, "int16" if dtype == "int16" else "int8", -largest, largest)
    scale = d.values([] if axis is None else [shape[axis]], "float32", 0.5, 1.5) / largest
    return constant(values, Quantization(scale, 0, axis or 0), dtype)


def ggml_weights(d: Draft, shape: Sequence[int], dtype: str) -> tuple[Tensor, np.ndarray]:
    """The blocks, and the numbers that they stand for."""
    blocks = int(np.prod(shape)) // 32
    scales = d.values([blocks, 1], "float16", -0.05, 0.05)
    if dtype == "ggml_q4_0":
        levels = d.values([blocks, 32], "int8", -8, 7)
        codes = (levels + 8).view(np.uint8)
        codes = codes[:, :16] | codes[:, 16:] << 4
    else:
        levels = d.values([blocks, 32], "int8")
        codes = levels.view(np.uint8)
    stored = np.hstack([scales.view(np.uint8), codes])
    return Tensor(dtype, shape, data=stored), (scales.astype(np.float32) * levels).reshape(shape)
