from draft import QUANTIZED, Draft
from registry import cases


@cases("QUANTIZE", types=QUANTIZED)
def from_float(d: Draft) -> None:
    d.add([d.input(d.values(d.shape(), "float32"))], d.output(quantization=d.grid()))


@cases("DEQUANTIZE", types=(*QUANTIZED, "float16"))
def to_float(d: Draft) -> None:
    d.add([d.operand(d.values(d.shape()), d.grid())], d.output("float32"))
