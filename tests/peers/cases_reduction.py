import numpy as np
from builder import Tensor, constant, schema
from draft import QUANTIZED, Draft
from registry import cases

NUMBERS = ("float32", "int32", "int64")


def axes_of(d: Draft, shape: list[int]) -> Tensor:
    """They may be negative, may repeat, and may be none."""
    count = d.integer(1, len(shape)) if d.chance(0.9) else 0
    return d.operand(d.values([count], "int32", -len(shape), len(shape) - 1))


@cases("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", types=(*NUMBERS, *QUANTIZED))
@cases("SUM", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN", types=("bool",), count=1)
@cases("REDUCE_ANY", "REDUCE_ALL", types=("bool",), count=4)
def reduce(d: Draft) -> None:
    shape, grid = d.shape(1, 5, 2 if d.dtype == "bool" else 5), d.grid()
    spans = {"MEAN": 8, "SUM": 64}
    to = d.grid(span=spans[d.operator]) if d.operator in spans and d.chance(0.8) else grid
    inputs = [d.input(d.values(shape), grid), axes_of(d, shape)]
    d.add(inputs, d.output(quantization=to), schema.ReducerOptionsT(d.chance()))


@cases("REDUCE_PROD", types=(*NUMBERS, "int8", "int16"))
def product(d: Draft) -> None:
    shape = d.shape(1, 3, 2)
    values = d.values(shape, low=-9, high=9) if d.dtype in NUMBERS else d.values(shape)
    inputs = [d.input(values, d.grid(span=3)), axes_of(d, shape)]
    d.add(inputs, d.output(quantization=d.grid()), schema.ReducerOptionsT(d.chance()))


@cases("ARG_MAX", "ARG_MIN", types=("float32", "int8", "uint8", "int32", "bool"))
def place_of_extreme(d: Draft) -> None:
    shape, result = d.shape(1, 5), d.choice(["int32", "int64"])
    axis = d.values(d.choice([[], [1]]), d.choice(["int32", "int64"]), -len(shape), len(shape) - 1)
    table = schema.ArgMaxOptionsT if d.operator == "ARG_MAX" else schema.ArgMinOptionsT
    inputs = [d.input(d.values(shape, low=0, high=3), d.grid()), d.operand(axis)]
    d.add(inputs, d.output(result), table(getattr(schema.TensorType, result.upper())))


@cases("CUMSUM", types=NUMBERS)
def running_sum(d: Draft) -> None:
    shape = d.shape(1)
    inputs = [d.input(d.values(shape)), d.operand(np.int32(d.integer(-len(shape), len(shape) - 1)))]
    d.add(inputs, d.output(), schema.CumsumOptionsT(d.chance(), d.chance()))


@cases("REDUCE_WINDOW", types=(*NUMBERS, "float64", *QUANTIZED, "bool"), count=1)
def windows(d: Draft) -> None:
    shape = [size + 2 for size in d.shape(1, 3)]
    sizes, strides, dilations = (constant(d.values([len(shape)], "int64", 1, 2)) for _ in range(3))
    start = d.operand(d.values([], low=0, high=3))
    inputs = [d.input(d.values(shape, low=0, high=3)), start, sizes, strides, dilations]
    d.add(inputs, d.output(), schema.ReduceWindowOptionsT(d.integer(1, 6)))


@cases("SEGMENT_SUM", types=("float32", "int32"))
def sorted_segments(d: Draft) -> None:
    shape = d.shape(1)
    ids = np.cumsum([0, *d.values([shape[0] - 1], "bool")], dtype=np.int32)
    d.add([d.input(d.values(shape)), d.operand(ids)], d.output())


@cases(
    *(f"UNSORTED_SEGMENT_{how}" for how in ("SUM", "PROD", "MAX", "MIN")),
    types=("float32", "int32"),
)
def unsorted_segments(d: Draft) -> None:
    shape, segments = d.shape(1, 4, 3), d.integer(1, 4)
    ids = d.values(shape[: d.integer(1, len(shape))], "int32", -1, segments - 1)
    data = d.input(d.values(shape, low=-2, high=2))
    d.add([data, d.operand(ids), d.operand(np.int32(segments))], d.output())
