from typing import Any

import numpy as np
from builder import Quantization, schema
from comparison import Tolerance
from draft import CLAMPS, QUANTIZED, Draft
from halves import apply
from registry import cases

HALVES = ("float16", "bfloat16")
INDICES = ("int32", "int64")


def options_of(d: Draft, *more: Any) -> Any:
    if d.operator not in ("ADD", "SUB", "MUL", "DIV"):
        return None
    activation = 0 if d.dtype in ("complex64", "uint32") else d.choice(CLAMPS)
    return getattr(schema, f"{d.operator.capitalize()}OptionsT")(activation, *more)


@cases("ADD", "SUB", "MUL", "DIV", count=3)
@cases("ADD", types=("float16", "int16", *INDICES), count=1)
@cases("SUB", types=INDICES, count=1)
@cases("MUL", types=("float16", "int16", *INDICES, "uint32", "complex64"), count=1)
@cases("DIV", types=("int32",))
@cases("FLOOR_DIV", types=("float32", "int8", "int16", "int32"), count=1)
@cases("FLOOR_MOD", types=("float32", "int8", "int16", *INDICES), count=1)
@cases("MAXIMUM", "MINIMUM", types=("float32", *HALVES, *QUANTIZED, *INDICES), count=1)
@cases("SQUARED_DIFFERENCE", types=("float32", "int32"))
@cases("BITWISE_XOR", types=(*QUANTIZED, "uint16", "int32", "uint32"), count=1)
def plain(d: Draft) -> None:
    a, b = (d.values(shape) for shape in d.broadcast_shapes())
    if d.operator in ("DIV", "FLOOR_DIV", "FLOOR_MOD"):
        b = np.where(abs(b) < 2, 3, b // 16 | 1 if b.dtype.kind == "i" else b).astype(b.dtype)
    apply(d, [a, b], options_of(d))


@cases("ADD", "SUB", "MUL", types=QUANTIZED, count=3)
@cases("SQUARED_DIFFERENCE", types=("int8",))
def quantized(d: Draft) -> None:
    if d.operator == "SQUARED_DIFFERENCE":  # LiteRT keeps 7 bits of the operands' fractions.
        d.tolerance = Tolerance(steps=1)
    operands = [d.operand(d.values(shape), d.grid()) for shape in d.broadcast_shapes()]
    d.add(operands, d.output(quantization=d.grid(span=16)), options_of(d))


@cases("ADD", "SUB", types=("int16",), count=4)
def power_of_two_scales(d: Draft) -> None:
    shape, coarse = d.shape(2), 2.0 ** -d.integer(10, 14)
    scales = d.rng.permutation([coarse, coarse / 2 ** d.integer(0, 4)])
    operands = [d.operand(d.values(shape), Quantization(scale)) for scale in scales]
    d.add(operands, d.output(quantization=Quantization(coarse)), options_of(d, d.chance(0.75)))


@cases("DIV", types=QUANTIZED, count=1)
def quantized_division(d: Draft) -> None:
    d.tolerance = Tolerance(steps=1)  # LiteRT multiplies by a fixed-point reciprocal.
    a, b = (d.values(shape) for shape in d.broadcast_shapes())
    grid = d.grid()
    assert grid
    b[(b == grid.zero_point) | (b == 0)] = np.iinfo(d.dtype).max
    operands = [d.input(a, d.grid()), d.operand(b, grid)]
    d.add(operands, d.output(quantization=d.grid(span=16)), options_of(d))


@cases("MAXIMUM", "MINIMUM", types=QUANTIZED, count=1)
def on_one_grid(d: Draft) -> None:
    grid = d.grid()
    operands = [d.operand(d.values(shape), grid) for shape in d.broadcast_shapes()]
    d.add(operands, d.output(quantization=grid))


@cases("POW", types=("float32", "int32"))
def power(d: Draft) -> None:
    bases, exponents = d.broadcast_shapes()
    least = -3 if d.dtype == "float32" else 0
    apply(d, [d.values(bases, low=-2, high=9), d.values(exponents, low=least, high=6)])


@cases("ATAN2", types=("float32", "float64", *HALVES), count=1)
@cases("ADD_N", types=("float32", "int32"))
def same_shapes(d: Draft) -> None:
    shape = d.shape()
    apply(d, [d.values(shape) for _ in range(d.integer(2, 5) if d.operator == "ADD_N" else 2)])


@cases("RIGHT_SHIFT", types=(*QUANTIZED, "uint16", "int32", "uint32"), count=1)
def shift(d: Draft) -> None:
    bits, distances = d.broadcast_shapes()
    limits = np.iinfo(d.dtype)
    values = d.values(bits, low=limits.min, high=limits.max)
    apply(d, [values, d.values(distances, low=max(limits.min, -2), high=limits.bits + 2)])
