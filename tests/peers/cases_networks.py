"""Small random graphs, in which operators share, overwrite and outlive each other's memory."""

import numpy as np
from builder import Tensor, constant, schema
from comparison import Tolerance
from draft import CLAMPS, Draft
from registry import cases


def grow(d: Draft, x: Tensor, other: Tensor) -> Tensor:
    """Appends operators that keep the shape, which is [1, n, n, c] with even n."""
    shape, channels = list(x.shape), x.shape[-1]

    def add(name, inputs, options=None, result=shape) -> Tensor:
        return d.graph.add(name, inputs, Tensor("float32", result), options)

    def weights(*sizes: int) -> Tensor:
        return constant(d.values(sizes, low=-0.3, high=0.3))

    kind = d.choice(["unary", "binary", "binary", "dense", "depthwise", "halves", "turn", "scale"])
    if kind == "unary":
        return add(d.choice(["RELU", "RELU6", "TANH", "LOGISTIC", "HARD_SWISH", "NEG"]), [x])
    if kind == "binary":
        return add(d.choice(["ADD", "ADD", "SUB", "MAXIMUM", "PRELU"]), [x, other])
    window = {"strideW": 1, "strideH": 1, "fusedActivationFunction": d.choice(CLAMPS[:2])}
    if kind == "dense":
        inputs = [x, weights(channels, *[d.choice([1, 3])] * 2, channels), weights(channels)]
        return add("CONV_2D", inputs, schema.Conv2DOptionsT(**window))
    if kind == "depthwise":
        inputs = [x, weights(1, 3, 3, channels), weights(channels)]
        return add("DEPTHWISE_CONV_2D", inputs, schema.DepthwiseConv2DOptionsT(**window))
    if kind == "halves":
        axis = d.integer(1, 2)
        half = [size // 2 if i == axis else size for i, size in enumerate(shape)]
        parts = [Tensor("float32", half) for _ in range(2)]
        d.graph.add("SPLIT", [constant(np.int32(axis)), x], parts, schema.SplitOptionsT(2))
        inputs = [add("TANH", [parts[1]], result=half), parts[0]]
        return add("CONCATENATION", inputs, schema.ConcatenationOptionsT(axis))
    if kind == "turn":
        return add("TRANSPOSE", [x, constant(np.int32([0, 2, 1, 3]))])
    means = add("MEAN", [x, constant(np.int32([1, 2]))], schema.ReducerOptionsT(), [1, channels])
    return add("MUL", [other, add("LOGISTIC", [means], result=[1, channels])])


@cases("ADD", count=40)
def network(d: Draft) -> None:
    d.tolerance = Tolerance(1e-4, 1e-4)  # Roundings add up over a dozen operators.
    side = 2 * d.integer(1, 4)
    tensors = [d.input(d.values([1, side, side, d.integer(1, 12)], low=-1, high=1))]
    for _ in range(d.integer(4, 14)):
        tensors.append(grow(d, d.choice(tensors[-2:]), d.choice(tensors)))
    d.add([tensors[-1], tensors[-2]], d.output())
    d.graph.outputs.append(d.choice(tensors[1:]))
