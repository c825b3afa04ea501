import numpy as np
from builder import Quantization, Tensor, constant, schema
from draft import QUANTIZED, Draft
from registry import cases

CASTABLE = (
    *("float32", "float16", "float64", "complex64", "bool"),
    *("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64"),
)
REQUANTIZED = {
    "int8": QUANTIZED,
    "uint8": QUANTIZED,
    "int16": ("int8", "int16", "int32"),
    "int32": ("int8", "int16"),
}


def grid_of(d: Draft, dtype: str) -> Quantization | None:
    return Quantization(d.real(0.001, 0.01)) if dtype == "int32" else d.grid(dtype)


def channel_grids(d: Draft, shape: list[int]) -> Quantization:
    axis = d.integer(0, len(shape) - 1)
    limits = {"int8": (-9, 9), "uint8": (100, 150)}.get(d.dtype, (0, 0))
    scales = d.values([shape[axis]], "float32", 0.01, 0.1)
    return Quantization(scales, d.values([shape[axis]], "int32", *limits), axis)


@cases("QUANTIZE", types=QUANTIZED)
def from_float(d: Draft) -> None:
    shape = d.shape(1)
    grid = channel_grids(d, shape) if d.chance(0.3) else d.grid()
    d.add([d.input(d.values(shape, "float32"))], d.output(quantization=grid, shape=shape))


@cases("QUANTIZE", types=tuple(REQUANTIZED))
def requantize(d: Draft) -> None:
    to = d.choice(REQUANTIZED[d.dtype])
    d.add([d.input(d.values(d.shape()), grid_of(d, d.dtype))], d.output(to, grid_of(d, to)))


@cases("DEQUANTIZE", types=(*QUANTIZED, "float16"))
def to_float(d: Draft) -> None:
    shape = d.shape(1)
    grid = channel_grids(d, shape) if d.dtype in ("int8", "uint8") and d.chance() else d.grid()
    d.add([d.operand(d.values(shape), grid)], d.output("float32"))


@cases("DEQUANTIZE", "CAST", types=("int4",))
def from_nibbles(d: Draft) -> None:
    shape = d.shape(1)
    grid = channel_grids(d, shape) if d.operator == "DEQUANTIZE" else None
    d.add([constant(d.values(shape, "int8", -8, 7), grid, "int4")], d.output("float32"))


@cases("CAST", types=CASTABLE)
def cast(d: Draft) -> None:
    to = d.choice(CASTABLE)
    values = d.values(d.shape())
    if values.dtype.kind in "fc":
        values = np.asarray(values * 100)  # Past what 8 bits hold.
        values.flat[3::7] = np.nan
    d.add([d.operand(values)], d.output(to))


@cases("CAST", types=("bfloat16", "int4"), count=1)
def through_what_numpy_lacks(d: Draft) -> None:
    narrow = d.add([d.input(d.values(d.shape(2), "float32", -8, 7))], Tensor(d.dtype))
    d.add([narrow], d.output("float32"))


@cases("FAKE_QUANT", count=4)
def fake_quantize(d: Draft) -> None:
    low = d.real(-3, 0.5)
    options = schema.FakeQuantOptionsT(low, low + d.real(1, 5), d.integer(2, 16))
    d.add([d.input(d.values(d.shape()))], d.output(), options)


@cases("BUCKETIZE", types=("float32", "float64", "int32", "int64"), count=1)
def bucketize(d: Draft) -> None:
    boundaries = np.sort(d.values([d.integer(1, 6)], "int32", -8, 8)) / 2
    x = d.input(d.values(d.shape(1), low=-5, high=5))
    d.add([x], d.output("int32"), schema.BucketizeOptionsT(boundaries.tolist()))
