import numpy as np
from builder import Quantization, schema
from comparison import Tolerance
from draft import FLOAT_OR_QUANTIZED, QUANTIZED, Draft
from halves import apply
from registry import cases

BYTES = ("int8", "uint8")


def fixed_grid(operator: str, dtype: str) -> Quantization | None:
    """What LiteRT demands of the output of a function with a known range."""
    if dtype not in BYTES:
        return Quantization(2**-15) if dtype == "int16" else None
    scale, above_least = {"TANH": (2**-7, 128), "LOG_SOFTMAX": (2**-4, 255)}.get(
        operator, (2**-8, 0)
    )
    return Quantization(scale, np.iinfo(dtype).min + above_least)


@cases("RELU", "RELU6", types=FLOAT_OR_QUANTIZED, count=1)
@cases("RELU_N1_TO_1", "RELU_0_TO_1", types=("float32", *BYTES), count=1)
def clamp(d: Draft) -> None:
    d.add([d.input(d.values(d.shape(1)), d.grid())], d.output(quantization=d.grid()))


@cases("LOGISTIC", "TANH", types=QUANTIZED, count=1)
def squash(d: Draft) -> None:
    if d.dtype == "int16":
        # LiteRT's own error. In steps of TANH, which are twice LOGISTIC's: 1.4 from its table of
        # 256 entries, 1.3 from rounding the input, 0.9 from a 15-bit factor, and the last rounding.
        d.tolerance = Tolerance(steps=4 if d.operator == "TANH" else 2)
    x = d.input(d.values(d.shape(2)), d.grid())
    d.add([x], d.output(quantization=fixed_grid(d.operator, d.dtype)))


@cases("ELU", types=("int8",))
@cases("HARD_SWISH", types=BYTES)
@cases("GELU", "LEAKY_RELU", types=FLOAT_OR_QUANTIZED)
def rectify(d: Draft) -> None:
    d.tolerance = Tolerance(steps=1)  # LiteRT rescales in fixed point, or by a reciprocal.
    options = {
        "GELU": schema.GeluOptionsT(d.chance()),
        "LEAKY_RELU": schema.LeakyReluOptionsT(d.real(-0.5, 1.5)),
    }
    x = d.input(d.values(d.shape(2)), d.grid())
    d.add([x], d.output(quantization=d.grid()), options.get(d.operator))


@cases("GELU", "SOFTMAX", types=("float16",), count=1)
def half_precision(d: Draft) -> None:
    options = schema.SoftmaxOptionsT(1) if d.operator == "SOFTMAX" else schema.GeluOptionsT()
    apply(d, [d.values(d.shape(1))], options)


@cases("PRELU", types=FLOAT_OR_QUANTIZED)
def learned_slopes(d: Draft) -> None:
    d.tolerance = Tolerance(steps=1)  # LiteRT rounds twice.
    shape = d.shape(1)
    broadcast = [d.choice([1, size]) for size in shape[d.integer(0, len(shape) - 1) :]]
    dtype = "int8" if d.dtype == "int16" else d.dtype
    slopes = d.operand(d.values(broadcast, dtype), d.grid(dtype, span=2))
    d.add([d.input(d.values(shape), d.grid()), slopes], d.output(quantization=d.grid()))


@cases("SOFTMAX", types=FLOAT_OR_QUANTIZED)
@cases("LOG_SOFTMAX", types=("float32", *BYTES))
def softmax(d: Draft) -> None:
    d.tolerance = Tolerance(steps=1)  # LiteRT approximates exp in fixed point.
    options = schema.SoftmaxOptionsT(d.real(0.5, 2)) if d.operator == "SOFTMAX" else None
    x = d.input(d.values(d.shape(1, 4, 9)), d.grid())
    d.add([x], d.output(quantization=fixed_grid(d.operator, d.dtype)), options)
