import numpy as np
from builder import Quantization, schema
from comparison import Tolerance
from draft import FLOAT_OR_QUANTIZED, Draft
from registry import cases


def unit_grid(dtype: str) -> Quantization | None:
    """What LiteRT demands of an output in [0, 1]."""
    if dtype == "float32":
        return None
    return Quantization(2**-15) if dtype == "int16" else Quantization(2**-8, np.iinfo(dtype).min)


@cases("RELU", "RELU6", "RELU_N1_TO_1", types=("float32", "int8", "uint8"))
def clamp(d: Draft) -> None:
    d.add([d.input(d.values(d.shape()), d.grid())], d.output(quantization=d.grid()))


@cases("SOFTMAX", types=FLOAT_OR_QUANTIZED[:3])
def softmax(d: Draft) -> None:
    d.tolerance = Tolerance(steps=1)  # LiteRT approximates exp in fixed point.
    x = d.input(d.values(d.shape(1, 4, 9)), d.grid())
    d.add([x], d.output(quantization=unit_grid(d.dtype)), schema.SoftmaxOptionsT(d.real(0.5, 2)))
