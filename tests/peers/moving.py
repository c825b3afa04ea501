"""What the cases of the operators that only move elements share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from builder import Quantization, Tensor
from comparison import EXACT
from draft import FLOAT_OR_QUANTIZED, Draft

INDEX_TYPES = ("int32", "int64")
NUMBERS = (*FLOAT_OR_QUANTIZED, *INDEX_TYPES)
NUMBERS_AND_BOOL = (*NUMBERS, "bool")
EVERYTHING = (*NUMBERS_AND_BOOL, "string")


def without(types: Sequence[str], *left_out: str) -> list[str]:
    return [dtype for dtype in types if dtype not in left_out]


class Mover:
    """Tensors of the case's type, all on one scale, which must come out exactly."""

    def __init__(self, d: Draft) -> None:
        self.d = d
        self.grid: Quantization | None = d.grid()
        self.is_steered_at_run_time = False
        d.tolerance = EXACT

    def input(self, shape: Sequence[int]) -> Tensor:
        return self.d.input(self.d.values(shape), self.grid)

    def operand(self, shape: Sequence[int]) -> Tensor:
        return self.d.operand(self.d.values(shape), self.grid)

    def steering(self, values: Any, types: Sequence[str] = ("int32",)) -> Tensor:
        """Integers that decide the output's shape."""
        tensor = self.d.operand(np.asarray(values, self.d.choice(types)))
        self.is_steered_at_run_time |= tensor.data is None
        return tensor

    def output(self, dtype: str | None = None) -> Tensor:
        grid = None if dtype else self.grid
        return self.d.output(dtype, grid, unknown=self.is_steered_at_run_time)

    def axis(self, rank: int) -> int:
        return self.d.integer(-rank, rank - 1)
