from comparison import Tolerance
from draft import Draft
from halves import apply
from registry import cases

SIGNED = ("int8", "int16")


@cases("ABS", types=("float32", "int16", "int32"), count=1)
@cases("NEG", types=("float32", "float16", "bfloat16", *SIGNED, "int32", "int64"), count=1)
@cases("SIGN", types=("float32", "float64", "int32"), count=1)
@cases("FLOOR", "ROUND", "LOGISTIC", "TANH", types=("float32", "float16", "bfloat16"), count=1)
@cases("SIN", "COS", types=("float32", "float16"), count=1)
@cases("CEIL", "EXP", "SQUARE", "ELU", "HARD_SWISH", "LOG", "SQRT", "RSQRT")
@cases("LOGICAL_NOT", types=("bool",))
def plain(d: Draft) -> None:
    values = d.values(d.shape(0, 5))
    if values.dtype.kind == "f":  # Halves and zero are where rounding and domains go wrong.
        values.flat[1::3] = (values.flat[1::3] * 2).round() / 2
    apply(d, [values])


@cases("ABS", "EXP", "LOG", "SQRT", "RSQRT", types=SIGNED)
def quantized(d: Draft) -> None:
    d.tolerance = Tolerance(steps=1)  # LiteRT rescales in fixed point, or by a reciprocal.
    grid = d.grid()
    assert grid
    least = grid.zero_point if d.operator in ("SQRT", "RSQRT") else None
    d.add([d.input(d.values(d.shape(2), low=least), grid)], d.output(quantization=d.grid()))
