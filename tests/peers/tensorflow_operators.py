"""A seeded case or more for each TensorFlow operator, with attributes away from their defaults."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from tensorflow.compiler.tf2xla.ops import gen_xla_ops
from tensorflow_graphs import tf

op = tf.raw_ops
rng = np.random.default_rng(5)


@dataclass
class Case:
    function: Callable
    inputs: tuple[np.ndarray, ...]
    # Gives the expected values where TensorFlow has no CPU kernel for `function`.
    oracle: Callable | None
    # Whether the import needs the inputs' sizes.
    needs_sizes: bool


# By family, then by label.
FAMILIES: dict[str, dict[str, Case]] = {}


def case(name: str, function: Callable, *inputs, oracle=None, needs_sizes=False) -> None:
    """Adds to the last family."""
    cases = next(reversed(FAMILIES.values()))
    label = next(f"{name}-{i}" for i in range(100) if f"{name}-{i}" not in cases)
    cases[label] = Case(function, tuple(map(np.asarray, inputs)), oracle, needs_sizes)


def raw(name: str, oracle=None, needs_sizes=False, **arguments) -> None:
    """Arrays become the graph's inputs. All else is a constant or an attribute."""
    fed = {key: value for key, value in arguments.items() if isinstance(value, np.ndarray)}

    def function(*tensors):
        return getattr(op, name)(**{**arguments, **dict(zip(fed, tensors, strict=True))})

    case(name, function, *fed.values(), oracle=oracle, needs_sizes=needs_sizes)


def floats(*shape, low=-2.0, high=2.0, dtype=np.float32):
    return np.asarray(rng.uniform(low, high, shape), dtype)


def weights(*shape, **bounds):
    return floats(*shape, **bounds).tolist()


def ints(*shape, low=-9, high=10, dtype=np.int32):
    return np.asarray(rng.integers(low, high, shape), dtype)


def bools(*shape):
    return np.asarray(rng.random(shape) < 0.5)


def with_zeros(*shape):
    return np.abs(floats(*shape)) * bools(*shape)


UNARY = """Abs Asinh Atan Ceil Cos Cosh Erf Erfc Exp Expm1 Floor Inv Neg OnesLike Reciprocal Rint
Sigmoid Sign Sin Sinh Square Tanh ZerosLike"""
BINARY = """Add AddV2 Div Equal FloorDiv FloorMod Greater GreaterEqual Less LessEqual Maximum
Minimum Mod Mul NotEqual SquaredDifference Sub TruncateDiv TruncateMod"""


def elementwise() -> None:
    for name in UNARY.split():
        raw(name, x=floats(2, 5))
    for name in ("Acos", "Asin", "Atanh", "Tan"):
        raw(name, x=floats(2, 5, low=-0.95, high=0.95))
    for name in ("Acosh", "Log", "Log1p", "Rsqrt", "Sqrt"):
        raw(name, x=floats(7, low=1.1, high=9))
    for name in ("Abs", "Neg", "Round", "Sign", "Square", "ZerosLike"):
        raw(name, x=ints(6))
    for name in ("IsFinite", "IsInf", "IsNan"):
        raw(name, x=np.float32([1, np.inf, -np.inf, np.nan]))
    for name in ("Elu", "Relu", "Relu6", "Selu", "Softplus", "Softsign", "LeakyRelu"):
        raw(name, features=floats(3, 4, low=-9, high=9))
    raw("Relu6", features=ints(9))
    raw("Softplus", features=np.float32([-200, 200]))
    raw("LeakyRelu", features=floats(8), alpha=0.7)
    raw("Round", x=np.float32([-1.5, -0.5, 0.5, 1.5, 2.5, 2.6]))
    case("gelu", tf.nn.gelu, floats(3, 4))
    for name in BINARY.split():
        raw(name, x=floats(2, 1, 3), y=floats(4, 1))
        raw(name, x=ints(4, 3), y=np.int32([-4, 3, 1]))
    raw("RealDiv", x=floats(2, 3), y=floats(3))
    raw("Atan2", y=floats(2, 3), x=floats(3))
    raw("Pow", x=floats(2, 3, low=0.1), y=floats(3))
    raw("Pow", x=floats(2, 3), y=2.0)
    for name in ("DivNoNan", "MulNoNan"):
        raw(name, x=floats(12), y=with_zeros(12))
    for name in ("Xdivy", "Xlog1py", "Xlogy"):
        raw(name, x=np.float32([0, 0, 2, -3]), y=np.float32([0, -1, 3, 0.5]))
    for name in ("LogicalAnd", "LogicalOr"):
        raw(name, x=bools(3, 4), y=bools(4))
    raw("LogicalNot", x=bools(5))
    raw("BitwiseXor", x=ints(6), y=ints(6))
    raw("RightShift", x=ints(6, high=999), y=ints(6, low=0))
    case("AddN", lambda *x: op.AddN(inputs=x), floats(2, 3), floats(2, 3), floats(2, 3))
    raw("ClipByValue", t=floats(3, 3), clip_value_min=-0.5, clip_value_max=floats(low=0))
    raw("BiasAdd", value=floats(2, 3, 4), bias=weights(4))
    raw("BiasAdd", value=floats(2, 3, 3, 3), bias=floats(3), data_format="NCHW")
    raw("BiasAddV1", value=floats(2, 4), bias=floats(4))
    raw("Select", condition=bools(3), x=floats(3, 3), y=floats(3, 3))
    raw("Select", condition=bools(2, 3), x=ints(2, 3), y=ints(2, 3))
    raw("SelectV2", condition=bools(3), t=floats(3, 3), e=floats())
    for dtype in (tf.int32, tf.int64, tf.bool, tf.float16, tf.float64):
        raw("Cast", x=floats(6, low=-9, high=9), DstT=dtype)
    raw("Mul", x=floats(4, dtype=np.float16), y=floats(4, dtype=np.float16))
    case("true_division", lambda x: tf.cast(x / 3, tf.int32), ints(6))
    raw("Bitcast", input=floats(3), type=tf.uint8)
    raw("Bucketize", input=floats(9), boundaries=[-1, 0, 0.5])
    for part in (op.Real, op.Imag):
        case("RFFT", lambda x, f=part: f(input=tf.signal.rfft(x, [8])), floats(2, 6))
    case("RFFT2D", lambda x: tf.abs(tf.signal.rfft2d(x, [4, 8])), floats(2, 4, 9))


def quantization() -> None:
    raw("FakeQuantWithMinMaxArgs", inputs=floats(20, low=-9, high=9))
    coarse = {"num_bits": 4, "narrow_range": True}
    raw("FakeQuantWithMinMaxArgs", inputs=floats(20), min=0.3, max=1.5, **coarse)
    raw("FakeQuantWithMinMaxVars", inputs=floats(20), min=-0.7, max=1.1, **coarse)
    raw("FakeQuantWithMinMaxVars", inputs=floats(20), min=floats(high=0), max=floats(low=0))
    raw("FakeQuantWithMinMaxVars", inputs=floats(20), min=0.0, max=0.0)
    ranges = {"min": [-1, -0.3, 0.2], "max": [0.5, 2, 1]}
    raw("FakeQuantWithMinMaxVarsPerChannel", inputs=floats(6, 3), **ranges, **coarse)
    ends = {"input_min": -0.7, "input_max": 1.1}
    raw("QuantizeAndDequantizeV2", input=floats(4, 5), **ends)
    raw("QuantizeAndDequantizeV2", input=floats(20), **ends, **coarse, range_given=True)
    raw("QuantizeAndDequantizeV3", input=floats(20), **ends, num_bits=5, signed_input=False)
    raw("QuantizeAndDequantizeV4", input=floats(20), **ends, round_mode="HALF_UP")
    ends = {"input_min": ranges["min"], "input_max": ranges["max"], "range_given": True}
    raw("QuantizeAndDequantizeV3", input=floats(2, 3, 4), **ends, num_bits=6, axis=1)
    for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED"):
        for dtype, stored in ((np.uint8, tf.quint8), (np.int8, tf.qint8)):
            codes = ints(5, low=0, high=256).astype(dtype)

            def dequantize(x, codes=codes, stored=stored, mode=mode):
                return x + tf.quantization.dequantize(tf.constant(codes, stored), -1.3, 2.1, mode)

            case("Dequantize", dequantize, floats(5))


def after_nothing(x):
    with tf.control_dependencies([tf.no_op()]):
        return x + 1


def shapes() -> None:
    x = floats(2, 3, 4)
    raw("Shape", input=x, out_type=tf.int64)
    raw("Size", input=x, out_type=tf.int64)
    raw("Size", input=floats())
    raw("Rank", input=x)
    case("ShapeN", lambda *x: op.ShapeN(input=x), x, floats(5))
    raw("Reshape", tensor=x, shape=[-1, 6])
    raw("Reshape", tensor=x, shape=np.int64([4, -1]))
    case("sizes", lambda x: tf.reshape(x, tf.unstack(tf.shape(x))[::-1]), x)
    case(
        "sizes", lambda x: tf.reshape(x, tf.concat([[-1], tf.slice(tf.shape(x), [2], [-1])], 0)), x
    )
    raw("Squeeze", input=floats(1, 3, 1), axis=[-1])
    raw("Squeeze", input=floats(1, 3, 1))
    raw("ExpandDims", input=x, axis=-2)
    raw("Transpose", x=x, perm=[2, 0, 1])
    raw("Transpose", x=x, perm=np.int32([1, 2, 0]))
    case("ConcatV2", lambda *x: tf.concat(x, -2), x, floats(2, 1, 4))
    case("Concat", lambda *x: op.Concat(concat_dim=1, values=x), x, floats(2, 1, 4))
    case("Pack", lambda *x: tf.stack(x, -2), x, x + 1)
    raw("Unpack", value=x, num=3, axis=-2)
    raw("Split", axis=2, value=x, num_split=2)
    raw("SplitV", value=x, size_splits=[1, -1, 2], axis=-1, num_split=3)
    raw("Slice", input=x, begin=[1, 0, 1], size=[1, -1, 2])
    raw("Slice", input=x, begin=np.int32([0, 1, 1]), size=[2, 2, -1])
    case("StridedSlice", lambda x: [x[1, ::-1, None, 1:-1], x[..., -1], x[:, 5:]], x)
    case("StridedSlice", lambda x, i: x[:, i, i:], x, np.int32(1))
    case("StridedSlice", lambda x: tf.strided_slice(x, np.int64([1]), np.int64([2**40])), x)
    pads = [[1, 0], [0, 2], [1, 1]]
    raw("Pad", input=x, paddings=pads)
    raw("PadV2", input=x, paddings=np.int64(pads), constant_values=1.5)
    for mode in ("REFLECT", "SYMMETRIC"):
        raw("MirrorPad", input=x, paddings=pads, mode=mode)
    raw("Tile", input=x, multiples=[2, 1, 3])
    raw("BroadcastTo", input=floats(3, 1), shape=[2, 3, 4])
    raw("BroadcastArgs", s0=np.int32([3, 1]), s1=np.int32([2, 1, 4]))
    raw("Fill", dims=np.int32([2, 3]), value=floats())
    raw("Empty", shape=np.int32([2, 3]), dtype=tf.int32, init=True)
    raw("Range", start=np.array(7, np.int32), limit=-3, delta=-4)
    raw("LinSpace", start=floats(), stop=3.0, num=5)
    raw("ReverseV2", tensor=x, axis=[0, -1])
    raw("ReverseSequence", input=x, seq_lengths=np.int64([2, 4, 1]), seq_dim=2, batch_dim=1)
    raw("Roll", input=x, shift=np.int32([-1, 5]), axis=[1, -1])
    raw("InvertPermutation", x=np.int32([2, 0, 3, 1]))
    for name in ("PreventGradient", "Snapshot", "StopGradient"):
        raw(name, input=x)
    raw("CheckNumerics", tensor=x, message="check")
    raw("EnsureShape", input=x, shape=[2, None, 4])
    raw("PlaceholderWithDefault", input=x, shape=[None, 3, 4])
    case("IdentityN", lambda *x: tf.identity_n(x), x, ints(2))
    case("NoOp", after_nothing, x)
    case("Print", lambda x: op.Print(input=x, data=[x], first_n=0), x)


def indexing() -> None:
    x, places = floats(3, 4, 2), np.int32([[2, 1], [0, 3], [1, 1]])
    raw("Gather", params=x, indices=np.int64([[2], [0]]))
    raw("GatherV2", params=x, indices=places, axis=1, batch_dims=1)
    raw("GatherV2", params=weights(5, 4), indices=places, axis=-1)
    raw("GatherNd", params=x, indices=places)
    raw("ScatterNd", indices=np.int32([[1], [3], [1]]), updates=floats(3, 2), shape=[5, 2])
    for name in ("TensorScatterAdd", "TensorScatterSub", "TensorScatterUpdate"):
        raw(name, tensor=x, indices=places, updates=floats(3, 2))
    stitch = partial(tf.dynamic_stitch, [[0, 3], 1, [[2, 3]]])
    case("DynamicStitch", lambda *x: stitch(x), floats(2, 2), floats(2), floats(1, 2, 2))
    case("Stitch", lambda x: op.ParallelDynamicStitch(indices=[[1], [0]], data=[x, -x]), x[:1])
    sparse = {"sparse_indices": np.int32([[0, 1], [2, 0]]), "sparse_values": floats(2)}
    raw("SparseToDense", **sparse, output_shape=[3, 2], default_value=7.0)
    raw("OneHot", indices=places, depth=3, on_value=2.5, off_value=-1.0, axis=1)
    raw("Where", condition=bools(3, 4))
    raw("Unique", x=ints(12, low=0, high=5), out_idx=tf.int64)
    raw("ListDiff", x=ints(9, low=0, high=5), y=np.int32([1, 3]), out_idx=tf.int64)
    raw("TopKV2", input=floats(2, 6), k=3, index_type=tf.int64)
    raw("SegmentSum", data=x, segment_ids=np.int64([0, 2, 2]))
    for name in ("Max", "Min", "Prod", "Sum"):
        raw("UnsortedSegment" + name, data=x, segment_ids=np.int32([1, 0, 1]), num_segments=2)
    raw("MatrixBandPart", input=floats(2, 4, 5), num_lower=1, num_upper=-1)
    raw("MatrixBandPart", input=ints(4, 3), num_lower=-1, num_upper=0)
    raw("MatrixDiag", diagonal=floats(2, 3))
    raw("MatrixSetDiag", input=x, diagonal=floats(3, 2))
    for version in ("V2", "V3"):
        square = {"k": 0, "num_rows": -1, "num_cols": -1}
        raw("MatrixDiag" + version, diagonal=floats(2, 3), **square, padding_value=4.0)
        raw("MatrixSetDiag" + version, input=x, diagonal=floats(3, 2), k=0)
    raw("MatrixDiagPart", input=floats(2, 3))
    raw("MatrixDiagPartV3", input=x, k=0, padding_value=0.0)
    case(
        "XlaDynamicUpdateSlice",
        gen_xla_ops.xla_dynamic_update_slice,
        *(floats(4), floats(2), np.int32([1])),
        oracle=lambda x, update, _: tf.concat([x[:1], update, x[3:]], 0),
    )


def reductions() -> None:
    x = floats(2, 3, 4)
    for name in ("Max", "Mean", "Min", "Prod", "Sum"):
        raw(name, input=x, axis=[0, -1], keep_dims=True)
        raw(name, input=ints(3, 4), axis=1)
    raw("Sum", input=x, axis=np.int64([1]))
    case("Sum", lambda x: tf.reduce_sum(x, []), x)
    for name in ("All", "Any"):
        raw(name, input=bools(6, 2), axis=1, keep_dims=True)
    raw("ArgMax", input=x, dimension=1)
    raw("ArgMin", input=x, dimension=-1, output_type=tf.int32)
    raw("Cumsum", x=x, axis=1, exclusive=True, reverse=True)
    raw("Cumprod", x=x, axis=-1, exclusive=True, reverse=True)
    raw("L2Loss", t=x)
    raw("SoftmaxCrossEntropyWithLogits", features=x[0], labels=with_zeros(3, 4))
    raw("SparseSoftmaxCrossEntropyWithLogits", features=x[0], labels=np.int64([3, 0, 1]))
    raw("Softmax", logits=x)
    raw("LogSoftmax", logits=x)
    raw("LRN", input=floats(1, 2, 2, 12))
    raw("LRN", input=floats(1, 2, 2, 7), depth_radius=2, bias=0.5, alpha=0.3, beta=0.75)
    raw("MatMul", a=floats(2, 3), b=weights(3, 4))
    raw("MatMul", a=floats(3, 3), b=weights(3, 3), transpose_a=True, transpose_b=True)
    raw("MatMul", a=weights(3, 2), b=floats(3, 4), transpose_a=True)
    raw("BatchMatMul", x=x, y=floats(2, 3, 5), adj_x=True)
    raw("BatchMatMulV2", x=x, y=floats(5, 1, 2, 4), adj_y=True)
    raw("BatchMatMulV2", x=x, y=weights(3, 5), adj_x=True)
    raw("BatchMatMulV3", x=x, y=weights(4, 2), Tout=tf.float32)
    kernel = weights(3, 4, 2)
    for equation, shape in (("abc,cde->abde", (4, 2, 3)), ("...bc,...dc->...db", (2, 5, 4))):
        case("Einsum", lambda *x, e=equation: op.Einsum(inputs=x, equation=e), x, floats(*shape))
    case("Einsum", lambda x: op.Einsum(inputs=[x], equation="aba->b"), floats(3, 2, 3))
    case("Einsum", lambda x: tf.einsum("abc,bcd->ad", x, tf.constant(kernel)), x)


def normalizations() -> None:
    moments = {"mean": weights(3), "variance": weights(3, low=0.1)}
    factors = {"scale": weights(3), "offset": weights(3), **moments}
    for name, attributes in (
        ("FusedBatchNorm", {}),
        ("FusedBatchNormV2", {"is_training": False, "epsilon": 0.1}),
        ("FusedBatchNormV3", {"is_training": False, "data_format": "NCHW"}),
        ("FusedBatchNormV3", {"exponential_avg_factor": 0.3}),
    ):
        norm = partial(getattr(op, name), **factors, **attributes)
        case(name, lambda x, norm=norm: norm(x=x)[:3], floats(2, 3, 3, 3))


def windowed(name: str, data: str, shape: tuple, lists: dict, **arguments) -> None:
    """In both layouts. `lists` have an entry for each spatial axis."""
    rank, last, first = len(shape), *(("NHWC", "NCHW") if len(shape) == 4 else ("NDHWC", "NCDHW"))

    def apply(x, layout):
        given = {}
        for key, values in lists.items():
            edge = {"explicit_paddings": [[0, 0]] * 2, "input_sizes": values[-2:]}.get(key, [1, 1])
            inner = values[:-2] if key == "input_sizes" else values
            full = [edge[0], *inner, edge[1]] if layout == last else [*edge, *inner]
            given[key] = np.ravel(full).tolist()
        return getattr(op, name)(**{data: x}, **given, **arguments, data_format=layout)

    def through_last(x):
        y = apply(tf.transpose(x, [0, *range(2, rank), 1]), last)
        return tf.transpose(y, [0, rank - 1, *range(1, rank - 1)])

    x = floats(*shape)
    case(name, partial(apply, layout=last), x)
    case(name, partial(apply, layout=first), np.moveaxis(x, -1, 1).copy(), oracle=through_last)


def windows() -> None:
    image, volume = (2, 7, 8, 4), (2, 5, 6, 4, 2)
    uneven = {"explicit_paddings": [[1, 0], [2, 1]]}
    for name, filters in (
        ("Conv2D", weights(3, 2, 4, 5)),
        ("DepthwiseConv2dNative", weights(3, 2, 4, 2)),
    ):
        convolve = partial(windowed, name, "input", image, filter=filters)
        convolve({"strides": [2, 2]}, padding="SAME")
        convolve({"strides": [1, 1], **uneven}, padding="EXPLICIT")
    convolve = partial(windowed, "Conv2D", "input", image, padding="VALID")
    convolve({"strides": [1, 1], "dilations": [2, 3]}, filter=weights(3, 2, 4, 5))
    convolve({"strides": [2, 3]}, filter=weights(2, 2, 2, 6))
    convolve({"strides": [1, 2]}, filter=weights(2, 2, 1, 8))
    raw(
        "Conv2D",
        input=floats(*image),
        filter=floats(2, 2, 4, 3),
        strides=[1] * 4,
        padding="SAME",
        needs_sizes=True,
    )
    windowed(
        "Conv3D",
        "input",
        volume,
        {"strides": [2, 1, 2]},
        filter=weights(2, 3, 2, 2, 3),
        padding="SAME",
    )

    spread = partial(windowed, "Conv2DBackpropInput", "out_backprop", filter=weights(3, 2, 5, 4))
    spread((2, 4, 3, 4), {"input_sizes": [7, 9, 2, 5], "strides": [2, 3]}, padding="SAME")
    spread((2, 3, 3, 4), {"input_sizes": [8, 6, 2, 5], "strides": [2, 2]}, padding="VALID")
    spread(
        (2, 3, 4, 4), {"input_sizes": [7, 6, 2, 5], "strides": [2, 2], **uneven}, padding="EXPLICIT"
    )
    taps, gapped = floats(3, 2, 5, 4), np.zeros((5, 4, 5, 4), np.float32)
    gapped[::2, ::3] = taps
    same = {"input_sizes": [2, 5, 5, 5], "strides": [1] * 4, "padding": "SAME"}
    raw(
        "Conv2DBackpropInput",
        **{"out_backprop": floats(2, 5, 5, 4), "filter": taps.tolist(), "dilations": [1, 2, 3, 1]},
        **same,
        oracle=lambda x: op.Conv2DBackpropInput(out_backprop=x, filter=gapped, **same),
    )
    sizes = {"input_sizes": [4, 3, 5, 1, 3], "strides": [2, 1, 2]}
    windowed(
        "Conv3DBackpropInputV2",
        "out_backprop",
        (1, 2, 3, 3, 2),
        sizes,
        filter=weights(2, 3, 2, 3, 2),
        padding="SAME",
    )

    for padding in ("SAME", "VALID"):
        for name, data in (("AvgPool", "value"), ("MaxPool", "input"), ("MaxPoolV2", "input")):
            windowed(name, data, image, {"ksize": [3, 2], "strides": [2, 3]}, padding=padding)
        for name in ("AvgPool3D", "MaxPool3D"):
            windowed(
                name, "input", volume, {"ksize": [3, 2, 3], "strides": [2, 1, 2]}, padding=padding
            )
    windowed(
        "MaxPool",
        "input",
        image,
        {"ksize": [3, 3], "strides": [2, 1], **uneven},
        padding="EXPLICIT",
    )
    raw("SpaceToBatchND", input=floats(2, 5, 3), block_shape=[3], paddings=[[1, 0]])
    raw("BatchToSpaceND", input=floats(6, 2, 2, 1), block_shape=[2, 3], crops=[[0, 1], [2, 0]])
    raw("SpaceToBatch", input=floats(1, 3, 4, 2), paddings=[[1, 0], [0, 0]], block_size=2)
    raw("BatchToSpace", input=floats(4, 2, 2, 1), crops=[[0, 1], [0, 0]], block_size=2)
    for name in ("DepthToSpace", "SpaceToDepth"):
        windowed(name, "input", (1, 4, 6, 8), {}, block_size=2)


def images() -> None:
    for name in ("ResizeBilinear", "ResizeNearestNeighbor"):
        for mode in ({}, {"align_corners": True}, {"half_pixel_centers": True}):
            raw(name, images=floats(2, 5, 7, 2), size=[8, 3], **mode)
        raw(name, images=ints(1, 3, 3, 1, low=0, dtype=np.uint8), size=np.int32([4, 5]))
    crops = {"image": floats(2, 6, 7, 3), "boxes": floats(5, 4, low=-0.2, high=1.2)}
    crops["box_ind"] = ints(5, low=0, high=2)
    raw("CropAndResize", **crops, crop_size=[3, 4])
    raw("CropAndResize", **crops, crop_size=[1, 5], method="nearest", extrapolation_value=3)
    found = {"boxes": floats(30, 4, low=0), "scores": floats(30), "max_output_size": 12}
    raw("NonMaxSuppression", **found, iou_threshold=0.2)
    raw("NonMaxSuppressionV2", **{**found, "max_output_size": 2**31 - 1}, iou_threshold=0.1)
    found |= {"iou_threshold": 0.2, "score_threshold": 0.5}
    raw("NonMaxSuppressionV3", **found)
    raw("NonMaxSuppressionV4", **found, pad_to_max_output_size=True)
    for sigma in (0.0, 0.4):
        raw("NonMaxSuppressionV5", **found, soft_nms_sigma=sigma)
    # These overlap by exactly the threshold.
    halves = {"boxes": np.float32([[0, 0, 2, 2], [0, 0, 2, 1]]), "scores": np.float32([2, 1])}
    raw("NonMaxSuppressionV2", **halves, max_output_size=2, iou_threshold=0.5)


def random_numbers() -> None:
    for name in ("RandomStandardNormal", "RandomUniform"):
        raw(name, shape=np.int32([2, 5]), dtype=tf.float32, seed=3, seed2=4)
    raw("Multinomial", logits=floats(1, 5), num_samples=8, seed=3, seed2=4, output_dtype=tf.int32)


def lists() -> None:
    def edits(x, i):
        kind = {"element_shape": -1, "element_dtype": tf.float32}
        items = op.TensorListFromTensor(tensor=x, element_shape=[-1])
        items = op.TensorListPushBack(input_handle=items, tensor=x[0] * 2)
        items = op.TensorListSetItem(input_handle=items, index=i, item=-x[1])
        items, last = op.TensorListPopBack(input_handle=items, **kind)
        items = op.TensorListScatterIntoExistingList(
            input_handle=items, tensor=x[:2], indices=[3, 0]
        )
        items = op.TensorListResize(input_handle=items, size=i + 4)
        return [
            last,
            op.TensorListLength(input_handle=items),
            op.TensorListGetItem(input_handle=items, index=i, **kind),
            op.TensorListGather(input_handle=items, indices=[3, 1], **kind),
            op.TensorListStack(input_handle=items, **kind),
        ]

    def ragged(x, y):
        kind = {"element_shape": [-1, 2], "element_dtype": tf.float32}
        items = op.EmptyTensorList(**kind, max_num_elements=-1)
        for item in (x, y, x[:0], y * 2):
            items = op.TensorListPushBack(input_handle=items, tensor=item)
        no_sizes = tf.zeros([0], tf.int64)
        joined = op.TensorListConcatV2(input_handle=items, **kind, leading_dims=no_sizes)
        return joined, op.TensorListGetItem(input_handle=items, index=0, **kind)

    def sparse(x):
        kind = {"element_shape": [2], "element_dtype": tf.float32}
        some = op.TensorListScatterV2(tensor=x, indices=[2, 0], element_shape=[2], num_elements=4)
        none = op.TensorListReserve(**kind, num_elements=3)
        return [op.TensorListStack(input_handle=items, **kind) + x[0] for items in (some, none)]

    case("TensorList", edits, floats(3, 2), np.int32(1))
    case("TensorList", ragged, floats(1, 2), floats(3, 2))
    case("TensorList", sparse, floats(2, 2))


for family in (
    elementwise,
    quantization,
    shapes,
    indexing,
    reductions,
    normalizations,
    windows,
    images,
    random_numbers,
    lists,
):
    FAMILIES[family.__name__] = {}
    family()
