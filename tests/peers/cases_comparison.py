from draft import Draft
from halves import apply
from registry import cases

EQUALITIES = ("EQUAL", "NOT_EQUAL")
ORDERS = ("LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")


@cases(*EQUALITIES, *ORDERS, types=("float32", "float16", "int32", "int64"), count=1)
@cases(*EQUALITIES, types=("bool",), count=1)
@cases("LESS", "GREATER", types=("bfloat16",), count=1)
@cases("LOGICAL_AND", "LOGICAL_OR", types=("bool",), count=3)
def plain(d: Draft) -> None:
    operands = [d.values(shape, low=-2, high=2) for shape in d.broadcast_shapes()]
    if operands[0].dtype.kind == "f":
        for values in operands:
            values.round(out=values)  # So that some are equal.
            values.flat[4::5] = float("nan")
    apply(d, operands, result="bool")


@cases(*EQUALITIES, types=("string",))
def strings(d: Draft) -> None:
    d.add([d.operand(d.values(shape)) for shape in d.broadcast_shapes()], d.output("bool"))


@cases("EQUAL", *ORDERS, types=("int16",), count=1)
def sixteen_bits(d: Draft) -> None:
    # LiteRT orders these as stored, and equates them in 256ths. On one coarse grid, both are right.
    grid = d.grid(span=1024) if d.chance() else None
    operands = [d.operand(d.values(shape, low=-2, high=2), grid) for shape in d.broadcast_shapes()]
    d.add(operands, d.output("bool"))


@cases(*EQUALITIES, *ORDERS, types=("int8", "uint8"), count=1)
def quantized(d: Draft) -> None:
    grids = [d.grid(span=d.choice([0.5, 8])) for _ in range(2)]
    operands = []
    for shape, grid in zip(d.broadcast_shapes(), grids, strict=True):
        assert grid
        values = d.values(shape, low=grid.zero_point - 4, high=grid.zero_point + 4)
        operands.append(d.operand(values, grid))
    d.add(operands, d.output("bool"))
