"""A call of each operator that `reference` runs on quantized tensors, for tests of exporting."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from builder import Quantization, Tensor, constant, schema

SHAPE = [1, 4, 4, 4]
TANH = schema.ActivationFunctionType.TANH
FUNCTIONS = """ABS CEIL COS ELU EXP FLOOR GELU HARD_SWISH LOGISTIC NEG RELU RELU6 RELU_0_TO_1
    RELU_N1_TO_1 ROUND SIGN SIN SQUARE TANH LOG_SOFTMAX ZEROS_LIKE"""
PAIRINGS = "ADD_N FLOOR_DIV FLOOR_MOD MAXIMUM MINIMUM PRELU SQUARED_DIFFERENCE"


@dataclass
class Call:
    name: str
    inputs: list[Tensor]
    options: Any = None


def grid(dtype: str, reach: float, shift: int = 0) -> Quantization:
    if dtype == "int16":
        return Quantization(reach / 32768, 0)
    return Quantization(reach / 128, shift + (128 if dtype == "uint8" else 0))


def integers(*values: Any) -> Tensor:
    return constant(np.int32(values))


def layers(x: Tensor, random: np.random.Generator) -> Iterator[Call]:
    """With the weights that TFLite's schemes have for such activations."""
    is_unsigned = x.dtype == "uint8"

    def weights(shape: list[int], axis: int | None) -> Tensor:
        values = random.integers(-127, 128, shape)
        if is_unsigned:
            return constant(np.uint8(values + 128), Quantization(0.002, 128))
        if axis is None:
            return constant(np.int8(values), Quantization(0.002, 0))
        scales = random.uniform(0.001, 0.002, shape[axis])
        return constant(np.int8(values), Quantization(scales, [0] * shape[axis], axis))

    steps = {"strideW": 1, "strideH": 1}
    yield Call("CONV_2D", [x, weights([4, 3, 3, 4], 0)], schema.Conv2DOptionsT(**steps))
    options = schema.Conv2DOptionsT(**steps, fusedActivationFunction=TANH)
    yield Call("CONV_2D", [x, weights([4, 1, 1, 4], 0)], options)
    for axis in (3, None):
        options = schema.DepthwiseConv2DOptionsT(**steps, depthMultiplier=1)
        yield Call("DEPTHWISE_CONV_2D", [x, weights([1, 3, 3, 4], axis)], options)
    for axis in (0, None):
        yield Call("FULLY_CONNECTED", [x, weights([3, 4], axis)], schema.FullyConnectedOptionsT())
        options = schema.TransposeConvOptionsT(**steps)
        yield Call("TRANSPOSE_CONV", [integers(*SHAPE), weights([4, 3, 3, 4], axis), x], options)
    for axis in (1, None):
        yield Call("BATCH_MATMUL", [x, weights([4, 3], axis)], schema.BatchMatMulOptionsT())


def calls(x: Tensor, positive: Tensor, random: np.random.Generator) -> Iterator[Call]:
    """Both operands have SHAPE."""
    yield from layers(x, random)
    for name in FUNCTIONS.split():
        yield Call(name, [x])
    for name in ("LOG", "RSQRT", "SQRT"):
        yield Call(name, [positive])
    yield Call("LEAKY_RELU", [x], schema.LeakyReluOptionsT(alpha=0.2))
    yield Call("SOFTMAX", [x], schema.SoftmaxOptionsT(beta=1))
    yield Call("L2_NORMALIZATION", [x], schema.L2NormOptionsT())
    yield Call(
        "LOCAL_RESPONSE_NORMALIZATION", [x], schema.LocalResponseNormalizationOptionsT(4, 1, 1, 0.5)
    )

    for name in ("ADD", "SUB", "MUL", "DIV"):
        yield Call(name, [x, positive], getattr(schema, f"{name.title()}OptionsT")())
    for name in PAIRINGS.split():
        yield Call(name, [x, positive])
    yield Call("POW", [positive, x])
    yield Call("BATCH_MATMUL", [x, positive], schema.BatchMatMulOptionsT())
    yield Call("CONCATENATION", [x, positive], schema.ConcatenationOptionsT(axis=1))
    yield Call("PACK", [x, positive], schema.PackOptionsT(valuesCount=2))
    yield Call("SELECT_V2", [constant([True, False, False, True]), x, positive])
    slopes = Quantization([0.1, 0.2, 0.3, 0.4], [0] * 4)
    yield Call("PRELU", [x, constant(np.ones(4, x.dtype), slopes)])

    for name in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN"):
        yield Call(name, [x, integers(3)], schema.ReducerOptionsT())
    for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
        yield Call(name, [x], schema.Pool2DOptionsT(0, 1, 1, 2, 2))

    paddings = integers([0, 0], [1, 1], [1, 0], [0, 0])
    yield Call("PAD", [x, paddings])
    yield Call("MIRROR_PAD", [x, paddings], schema.MirrorPadOptionsT())
    yield Call("SLICE", [x, integers(0, 1, 0, 0), integers(1, 2, 4, 4)])
    yield Call("TRANSPOSE", [x, integers(0, 3, 1, 2)])
    yield Call("TILE", [x, integers(1, 2, 1, 1)])
    yield Call("REVERSE_V2", [x, integers(1)])
    yield Call("BROADCAST_TO", [x, integers(2, 4, 4, 4)])
    yield Call("GATHER", [x, integers(2, 0)], schema.GatherOptionsT(axis=1))
    yield Call("GATHER_ND", [x, integers([0, 1])])
    yield Call("SPACE_TO_DEPTH", [x], schema.SpaceToDepthOptionsT(2))
    yield Call("DEPTH_TO_SPACE", [x], schema.DepthToSpaceOptionsT(2))
    yield Call("SPACE_TO_BATCH_ND", [x, integers(2, 2), integers([0, 0], [0, 0])])
    yield Call("BATCH_TO_SPACE_ND", [x, integers(1, 1), integers([0, 1], [0, 0])])
    yield Call("RESIZE_BILINEAR", [x, integers(8, 8)], schema.ResizeBilinearOptionsT())
    options = schema.ResizeNearestNeighborOptionsT()
    yield Call("RESIZE_NEAREST_NEIGHBOR", [x, integers(8, 8)], options)
