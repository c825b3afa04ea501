from builder import schema
from draft import CLAMPS, Draft
from registry import cases


@cases("ADD", "SUB", "MUL", types=("float32", "int8", "uint8"), count=3)
def arithmetic(d: Draft) -> None:
    options = getattr(schema, f"{d.operator.capitalize()}OptionsT")(d.choice(CLAMPS))
    operands = [d.operand(d.values(shape), d.grid()) for shape in d.broadcast_shapes()]
    d.add(operands, d.output(quantization=d.grid(span=16)), options)
