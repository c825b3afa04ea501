"""Convolutions and matrix products. A type such as "int16*int8" is activations times weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import litert
import numpy as np
from builder import Graph, Model, Quantization, Tensor, constant, schema
from draft import CLAMPS, Draft
from registry import cases
from weights import ggml_weights, quantized_weights

COMMON = ("float32*float32", "float32*int8", "int8*int8", "int16*int8")
NIBBLES = ("int8*int4", "int16*int4", "float32*int4")
PADDINGS = (schema.Padding.SAME, schema.Padding.VALID)


@dataclass
class Layer:
    x: Tensor
    weights: Tensor
    bias: Tensor | None
    y: Tensor

    @property
    def inputs(self) -> list[Tensor | None]:
        return [self.x, self.weights, self.bias]

    @property
    def bias_type(self) -> int:
        """The `quantized_bias_type` that a converter writes."""
        is_narrow = self.x.dtype == "int16" and self.bias and self.bias.dtype == "int32"
        return schema.TensorType.INT32 if is_narrow else schema.TensorType.FLOAT32


def draw_layer(
    d: Draft,
    shape: Sequence[int],
    weights_shape: Sequence[int],
    axis: int,
    *,
    per_channel: bool | None = None,
    has_bias: bool = True,
    wide_biases: Sequence[str] = ("int32", "int64"),
) -> Layer:
    """`axis` of the weights counts the output channels. `per_channel` None is by chance."""
    dtype, stored = d.dtype.split("*")
    channels = weights_shape[axis]
    x = d.input(d.values(shape, dtype), d.grid(dtype))
    if stored.startswith("float"):
        weights = d.operand(d.values(weights_shape, stored, -1, 1))
    elif dtype == "uint8":
        weights = constant(d.values(weights_shape, stored), d.grid(stored, 2))
    else:
        per_channel = d.chance() if per_channel is None else per_channel
        weights = quantized_weights(d, weights_shape, stored, axis if per_channel else None)
    if dtype == "float32":
        bias = constant(d.values([channels], dtype))
    else:
        scale = np.float32(x.quantization.scale) * np.float32(weights.quantization.scale)
        levels = d.values([channels], "float64", -1, 1) / scale
        bias_type = d.choice(wide_biases) if dtype == "int16" else "int32"
        bias = constant(levels.astype(bias_type), Quantization(scale))
    span = 6 * math.sqrt(math.prod(weights_shape) / channels)
    return Layer(x, weights, bias if has_bias else None, d.output(dtype, d.grid(dtype, span)))


def draw_window(d: Draft, options: Any, axes: str = "HW") -> tuple[list[int], list[int]]:
    """Sets the options that there are, and returns the input's sizes and the window's."""
    options.padding = d.choice(PADDINGS)
    options.fusedActivationFunction = d.choice(CLAMPS)
    sizes, taps = [], [d.integer(1, 3) for _ in axes]
    for axis, count in zip(axes, taps, strict=True):
        setattr(options, f"stride{axis}", d.integer(1, 3))
        dilation = d.integer(1, 2) if hasattr(options, f"dilation{axis}Factor") else 1
        setattr(options, f"dilation{axis}Factor", dilation)
        sizes.append((count - 1) * dilation + d.integer(1, 6))
    return sizes, taps


def convolved(options: Any, sizes: list[int], taps: list[int], axes: str = "HW") -> list[int]:
    def size_after(axis: str, size: int, count: int) -> int:
        if options.padding == schema.Padding.VALID:
            size -= (count - 1) * getattr(options, f"dilation{axis}Factor")
        return math.ceil(size / getattr(options, f"stride{axis}"))

    return list(map(size_after, axes, sizes, taps))


def in_floats(d: Draft, weights: Tensor, real: np.ndarray, options: Any) -> Model:
    """The case's one operator with plain float32 weights, for LiteRT to run."""
    (op,) = d.graph.operators
    inputs = [constant(real) if tensor is weights else tensor for tensor in op.inputs]
    plain = replace(op, inputs=inputs, options=options)
    return Model([Graph(d.graph.inputs, d.graph.outputs, [plain])])


@cases("CONV_2D", types=(*COMMON, *NIBBLES, "uint8*uint8", "float32*uint8"), count=5)
def convolution(d: Draft) -> None:
    options = schema.Conv2DOptionsT()
    sizes, taps = draw_window(d, options)
    is_old_hybrid = d.dtype == "float32*uint8"
    groups, depth = 1 if is_old_hybrid else d.choice([1, 1, 2]), d.integer(1, 6)
    shape = [d.integer(1, 2), *sizes, groups * depth]
    per_channel = not is_old_hybrid and (groups > 1 or d.chance())
    layer = draw_layer(
        d, shape, [groups * d.integer(1, 5), *taps, depth], 0, per_channel=per_channel
    )
    options.quantizedBiasType = layer.bias_type
    d.add(layer.inputs, layer.y, options)


@cases("DEPTHWISE_CONV_2D", types=(*COMMON, "int8*int4", "uint8*uint8"), count=5)
def depthwise(d: Draft) -> None:
    options = schema.DepthwiseConv2DOptionsT(depthMultiplier=d.integer(1, 3))
    sizes, taps = draw_window(d, options)
    channels = d.integer(1, 8)
    layer = draw_layer(
        d,
        [d.integer(1, 2), *sizes, channels],
        [1, *taps, channels * options.depthMultiplier],
        3,
        per_channel=d.dtype == "float32*int8" or d.chance(),
        has_bias=d.chance(0.8),
        wide_biases=["int64"],
    )
    d.add(layer.inputs[: 3 if layer.bias else 2], layer.y, options)


@cases("TRANSPOSE_CONV", types=(*COMMON, "uint8*uint8"), count=6)
def transposed(d: Draft) -> None:
    options = schema.TransposeConvOptionsT()
    sizes, taps = draw_window(d, options)
    batch, depth, channels = d.integer(1, 2), d.integer(1, 6), d.integer(1, 5)
    shape = [batch, *convolved(options, sizes, taps), depth]
    layer = draw_layer(d, shape, [channels, *taps, depth], 0, per_channel=True, has_bias=d.chance())
    options.quantizedBiasType = layer.bias_type
    result = d.operand(np.int32([batch, *sizes, channels]))
    layer.y.unknown = result.data is None
    d.add([result, layer.weights, layer.x] + [layer.bias] * bool(layer.bias), layer.y, options)


@cases("Convolution2DTransposeBias", types=["float32*float32"], count=8)
def mediapipe_transposed(d: Draft) -> None:
    options = schema.TransposeConvOptionsT()
    sizes, taps = draw_window(d, options)
    options.fusedActivationFunction = schema.ActivationFunctionType.NONE
    strides, depth, channels = [options.strideH, options.strideW], d.integer(1, 6), d.integer(1, 5)
    layer = draw_layer(d, [1, *sizes, depth], [channels, *taps, depth], 0)
    result = np.multiply(sizes, strides)
    if options.padding == schema.Padding.VALID:
        result += np.subtract(taps, strides)
    d.add(layer.inputs, layer.y, np.int32([options.padding + 1, *reversed(strides)]).tobytes())
    builtin = Graph(d.graph.inputs, d.graph.outputs)
    inputs = [constant(np.int32([1, *result, channels])), layer.weights, layer.x, layer.bias]
    builtin.add("TRANSPOSE_CONV", inputs, layer.y, options)
    d.oracle = Model([builtin])


@cases("CONV_3D", "CONV_3D_TRANSPOSE", types=["float32*float32"], count=8)
def convolution_3d(d: Draft) -> None:
    options = schema.Conv3DOptionsT()
    sizes, taps = draw_window(d, options, "DHW")
    batch, depth, channels = d.integer(1, 2), d.integer(1, 3), d.integer(1, 3)
    if d.operator == "CONV_3D":
        layer = draw_layer(d, [batch, *sizes, depth], [*taps, depth, channels], 4)
        inputs = [layer.x, layer.weights]
    else:
        shape = [batch, *convolved(options, sizes, taps, "DHW"), depth]
        layer = draw_layer(d, shape, [*taps, channels, depth], 3)
        inputs = [constant(np.int32([batch, *sizes, channels])), layer.weights, layer.x]
    d.add(inputs + [layer.bias] * d.chance(), layer.y, options)


def connected_options(d: Draft) -> Any:
    return schema.FullyConnectedOptionsT(d.choice(CLAMPS), keepNumDims=d.chance())


@cases(
    "FULLY_CONNECTED",
    types=(*COMMON, *NIBBLES, "uint8*uint8", "float32*uint8", "int16*int16"),
    count=5,
)
def fully_connected(d: Draft) -> None:
    options = connected_options(d)
    options.asymmetricQuantizeInputs = d.chance()
    shape = [*d.shape(1, 2), 2 * d.integer(1, 12)]
    layer = draw_layer(
        d,
        shape,
        [d.integer(1, 40), shape[-1]],
        0,
        per_channel=d.dtype != "float32*uint8" and d.chance(),
        has_bias=d.chance(0.8),
    )
    options.quantizedBiasType = layer.bias_type
    d.add(layer.inputs, layer.y, options)


@cases("FULLY_CONNECTED", types=["uint8*uint8"], count=4)
def fully_connected_to_int16(d: Draft) -> None:
    units, depth, options = 4 * d.integer(1, 3), 16 * d.integer(1, 3), connected_options(d)
    layer = draw_layer(d, [d.choice([1, 4]), depth], [units, depth], 0)
    layer.y.dtype, layer.y.quantization = "int16", d.grid("int16", 40)
    outputs = [layer.y]
    if d.chance():
        options.weightsFormat = schema.FullyConnectedOptionsWeightsFormat.SHUFFLED4x16INT8
        layer.x.quantization.zero_point = layer.weights.quantization.zero_point = 128
        outputs.append(Tensor("uint8", layer.x.shape))
    d.add(layer.inputs, outputs, options)


@cases("FULLY_CONNECTED", types=("shuffled", "float16", "ggml_q4_0", "ggml_q8_0"))
def fully_connected_stored_otherwise(d: Draft) -> None:
    shape, options = [16 * d.integer(1, 2), 32 * d.integer(1, 2)], connected_options(d)
    plain = schema.FullyConnectedOptionsT(**vars(options))
    real = d.values(shape, "float16", -1, 1).astype(np.float32)
    if d.dtype == "shuffled":
        weights = constant(real.reshape(-1, 16, shape[1]).swapaxes(1, 2).reshape(shape))
        options.weightsFormat = 127
    elif d.dtype == "float16":
        weights = constant(real.astype(np.float16))
    else:
        weights, real = ggml_weights(d, shape, d.dtype)
    x = d.input(d.values([*d.shape(1, 2), shape[1]], "float32"))
    d.add([x, weights, constant(d.values(shape[:1], "float32"))], d.output("float32"), options)
    d.oracle = in_floats(d, weights, real, plain)


@cases("CONV_2D", "DEPTHWISE_CONV_2D", types=["float16"])
def convolution_in_halves(d: Draft) -> None:
    is_dense = d.operator == "CONV_2D"
    options = schema.Conv2DOptionsT() if is_dense else schema.DepthwiseConv2DOptionsT()
    sizes, taps = draw_window(d, options)
    weights = constant(d.values([4 if is_dense else 1, *taps, 4], low=-1, high=1))
    x, bias = d.input(d.values([1, *sizes, 4], "float32")), constant(d.values([4], "float32"))
    d.add([x, weights, bias], d.output("float32"), options)
    d.oracle = in_floats(d, weights, weights.data.astype(np.float32), options)


def draw_matrices(d: Draft, batch_axes: int = 3) -> tuple[list[int], list[int], bool, bool]:
    """Two shapes, and whether each is adjoint."""
    a, b = d.broadcast_shapes(2, batch_axes)
    rows, depth, columns = d.shape(3, 3, 9)
    adjoint_a, adjoint_b = d.chance(), d.chance()
    a = a + ([depth, rows] if adjoint_a else [rows, depth])
    return a, b + ([columns, depth] if adjoint_b else [depth, columns]), adjoint_a, adjoint_b


@cases("BATCH_MATMUL", types=(*COMMON, "int16*int16"), count=6)
def batch_matmul(d: Draft) -> None:
    # LiteRT's hybrid kernel takes the wrong rows' scales if there are several batch axes.
    a, b, adjoint_a, adjoint_b = draw_matrices(d, 1 if d.dtype == "float32*int8" else 3)
    layer = draw_layer(d, a, b, len(b) - 1 - adjoint_b, per_channel=False)
    d.add(layer.inputs[:2], layer.y, schema.BatchMatMulOptionsT(adjoint_a, adjoint_b, d.chance()))


@cases("BATCH_MATMUL", types=["int8"])
def batch_matmul_to_int32(d: Draft) -> None:
    a, b, adjoint_a, adjoint_b = draw_matrices(d)
    inputs = [d.input(d.values(shape), Quantization(1)) for shape in (a, b)]
    d.resolver = litert.OPTIMIZED
    d.add(inputs, d.output("int32"), schema.BatchMatMulOptionsT(adjoint_a, adjoint_b))


@cases("BatchMatMulV2", count=4)
def tensorflow_batch_matmul(d: Draft) -> None:
    a, b, adjoint_a, adjoint_b = draw_matrices(d)
    x, y = d.values(a), d.values(b, low=-1, high=1)
    product = (x.mT if adjoint_a else x) @ (y.mT if adjoint_b else y)
    options = {"adj_x": adjoint_a, "adj_y": adjoint_b}
    d.add([d.input(x), d.operand(y)], d.output(shape=product.shape), options)
    d.oracle = lambda *_: [product]


EQUATIONS = (
    *("ij,jk->ik", "bij,bjk->bki", "abc,cde->abde", "bnqd,bnkd->bnqk", "abcd,cde->abe", "i,i->"),
    *("i,j->ij", "...ij,...jk->...ik", "...i,ij->...j", "ij,kl->il", "ij->ji", "ijk->j", "ii->i"),
)


@cases("Einsum", types=EQUATIONS, count=1)
def einsum(d: Draft) -> None:
    equation = d.dtype
    sizes = {letter: d.shape(1, 1) for letter in equation} | {"*": d.shape(1, 2)}
    terms = equation.replace("...", "*").split("->")[0].split(",")
    shapes = [[size for letter in term for size in sizes[letter]] for term in terms]
    operands = [d.values(shape, "float32", -1, 1) for shape in shapes]
    result = np.einsum(equation, *operands)
    inputs = [d.input(operands[0]), *map(d.operand, operands[1:])]
    d.add(inputs, d.output("float32", shape=result.shape), {"equation": equation})
    d.oracle = lambda *_: [result]
