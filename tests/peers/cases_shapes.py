import math

import numpy as np
from builder import constant, schema
from draft import Draft
from moving import EVERYTHING, INDEX_TYPES, NUMBERS, NUMBERS_AND_BOOL, Mover, without
from registry import cases


@cases("SHAPE", types=EVERYTHING, count=1)
def shape(d: Draft) -> None:
    dtype = d.choice(INDEX_TYPES)
    options = schema.ShapeOptionsT(getattr(schema.TensorType, dtype.upper()))
    d.add([d.input(d.values(d.shape(0, 5)), unknown=d.chance())], d.output(dtype), options)


@cases("RANK", types=NUMBERS_AND_BOOL, count=1)
def rank(d: Draft) -> None:
    d.add([d.input(d.values(d.shape(0, 5)))], d.output("int32"))


@cases("ZEROS_LIKE", types=("float32", *INDEX_TYPES))
def zeros_like(d: Draft) -> None:
    d.add([d.input(d.values(d.shape()))], d.output())


@cases("BROADCAST_ARGS", types=INDEX_TYPES, count=4)
def broadcast_args(d: Draft) -> None:
    a, b = (np.asarray(shape or [1], d.dtype) for shape in d.broadcast_shapes())
    d.add([d.input(a), d.operand(b)], d.output())


@cases("RESHAPE", types=EVERYTHING)
def reshape(d: Draft) -> None:
    m = Mover(d)
    shape = d.shape(1, 5)
    cut = d.integer(0, len(shape))
    sizes = [*reversed(shape[cut:]), math.prod(shape[:cut])]
    if d.chance():
        sizes[m.axis(len(sizes))] = -1
    if d.chance(0.3):
        d.add([m.input(shape)], m.output(), schema.ReshapeOptionsT(sizes))
    else:
        d.add([m.input(shape), m.steering(sizes)], m.output())


@cases("SQUEEZE", types=EVERYTHING)
def squeeze(d: Draft) -> None:
    m = Mover(d)
    shape = d.shape(1, 5, 2)
    ones = [axis - d.choice([0, len(shape)]) for axis, size in enumerate(shape) if size == 1]
    options = schema.SqueezeOptionsT([axis for axis in ones if d.chance()])
    d.add([m.input(shape)], m.output(), options)


@cases("EXPAND_DIMS", types=EVERYTHING)
def expand_dims(d: Draft) -> None:
    m = Mover(d)
    shape = d.shape()
    d.add([m.input(shape), m.steering(m.axis(len(shape) + 1), INDEX_TYPES)], m.output())


@cases("BITCAST", types=(*NUMBERS, "uint16", "uint32"), count=3)
def bitcast(d: Draft) -> None:
    target = np.dtype(d.choice(["uint8", "int16", "int32", "uint32", "int64"]))
    parts = target.itemsize // np.dtype(d.dtype).itemsize
    d.add([d.input(d.values(d.shape(0, 3) + [parts] * (parts > 1)))], d.output(target.name))


@cases("FILL", types=(*without(EVERYTHING, "uint8"), "float16"))
def fill(d: Draft) -> None:
    m = Mover(d)
    # LiteRT's Python interface garbles a string of rank 0.
    value = constant(d.values([])) if d.dtype == "string" else m.input([])
    d.add([m.steering(d.shape(1), INDEX_TYPES), value], m.output())


@cases("RANGE", types=("float32", *INDEX_TYPES), count=4)
def number_range(d: Draft) -> None:
    start, sign = d.values([], low=-20, high=20), d.choice([-1, 1])
    limit, delta = start + sign * d.values([], low=0, high=30), sign * d.values([], low=1, high=4)
    operands = [d.operand(np.asarray(number, d.dtype)) for number in (limit, delta)]
    d.add([d.input(start), *operands], d.output(unknown=True))


@cases("ONE_HOT", types=without(NUMBERS_AND_BOOL, "int16"))
def one_hot(d: Draft) -> None:
    m = Mover(d)
    shape, depth = d.shape(0, 3), d.integer(1, 5)
    indices = d.input(d.values(shape, d.choice(INDEX_TYPES), -1, depth))
    off = constant(d.values([]), m.grid)
    options = schema.OneHotOptionsT(d.integer(-1, len(shape)))
    d.add([indices, m.steering(depth), m.operand([]), off], m.output(), options)
