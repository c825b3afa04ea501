"""Cases whose type may be a 16-bit float. A .npy file cannot hold bfloat16, so the model casts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from builder import Tensor
from comparison import Tolerance
from draft import Draft

# One unit in the last place: LiteRT and we may round an intermediate differently.
LAST_PLACE = {"float16": 2**-10, "bfloat16": 2**-7}


def apply(
    d: Draft, operands: Sequence[np.ndarray], options: Any = None, result: str | None = None
) -> None:
    """Adds the operator on unquantized operands. Its output has their type, or else `result`."""
    if d.dtype in LAST_PLACE:
        d.tolerance = Tolerance(relative=LAST_PLACE[d.dtype])
    inputs = [d.input(operands[0]), *map(d.operand, operands[1:])]
    if d.dtype == "bfloat16":
        inputs = [d.graph.add("CAST", [operand], Tensor("bfloat16")) for operand in inputs]
    if (result or d.dtype) == "bfloat16":
        d.graph.add("CAST", [d.add(inputs, Tensor("bfloat16"), options)], d.output("float32"))
    else:
        d.add(inputs, d.output(result), options)
