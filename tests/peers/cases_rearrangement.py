import math

import numpy as np
from builder import schema
from draft import Draft
from moving import EVERYTHING, INDEX_TYPES, NUMBERS, NUMBERS_AND_BOOL, Mover, without
from registry import cases


@cases("PAD", "PADV2", types=NUMBERS_AND_BOOL)
def pad(d: Draft) -> None:
    m = Mover(d)
    shape = d.shape(1, 5, 4)
    inputs = [m.input(shape), m.steering(d.values([len(shape), 2], "int32", 0, 2), INDEX_TYPES)]
    if d.operator == "PADV2":
        inputs.append(m.operand(d.choice([[], [1]])))
    d.add(inputs, m.output())


@cases("MIRROR_PAD", types=NUMBERS, count=3)
def mirror_pad(d: Draft) -> None:
    m = Mover(d)
    shape, symmetric = d.shape(1), d.chance()
    paddings = [[d.integer(0, size - 1 + symmetric) for _ in "ab"] for size in shape]
    options = schema.MirrorPadOptionsT(int(symmetric))
    d.add([m.input(shape), m.steering(paddings, INDEX_TYPES)], m.output(), options)


@cases("DILATE", types=(*NUMBERS, "float64", "uint32"))
def dilate(d: Draft) -> None:
    m = Mover(d)
    shape = d.shape(1)
    d.add([m.input(shape), m.steering([d.integer(1, 3) for _ in shape]), m.operand([])], m.output())


@cases("TILE", types=without(EVERYTHING, "int16"))
def tile(d: Draft) -> None:
    m = Mover(d)
    shape = d.shape(1, 4, 3)
    d.add([m.input(shape), m.steering([d.integer(1, 3) for _ in shape], INDEX_TYPES)], m.output())


@cases("BROADCAST_TO", "BroadcastTo", types=NUMBERS_AND_BOOL)
def broadcast_to(d: Draft) -> None:
    m = Mover(d)
    full = d.shape(1, 6, 4)
    shape = [d.choice([1, size]) for size in full[d.integer(0, len(full)) :]]
    output = d.add([m.input(shape), m.steering(full, INDEX_TYPES)], m.output())
    if d.operator == "BroadcastTo":
        output.shape = full
        d.oracle = lambda x, *_: [np.broadcast_to(x, full)]


@cases("REVERSE_V2", types=NUMBERS_AND_BOOL)
def reverse(d: Draft) -> None:
    m = Mover(d)
    shape = d.shape(1, 5)
    first = d.integer(0, len(shape) - 1)
    axes = np.arange(first, d.integer(first, len(shape) - 1) + 1) - d.choice([0, len(shape)])
    d.add([m.input(shape), d.operand(axes.astype(np.int32))], m.output())


@cases("REVERSE_SEQUENCE", types=without(NUMBERS, "int8"))
def reverse_sequence(d: Draft) -> None:
    m = Mover(d)
    shape = d.shape(2)
    sequence, batch = d.random.sample(range(len(shape)), 2)
    lengths = d.values([shape[batch]], d.choice(INDEX_TYPES), 0, shape[sequence])
    options = schema.ReverseSequenceOptionsT(sequence, batch)
    d.add([m.input(shape), d.operand(lengths)], m.output(), options)


@cases("SPACE_TO_DEPTH", "DEPTH_TO_SPACE", types=without(NUMBERS, "int16"))
def depth_and_space(d: Draft) -> None:
    m = Mover(d)
    block, shape = d.integer(1, 3), np.asarray(d.shape(4, 4, 3))
    if d.operator == "SPACE_TO_DEPTH":
        shape, options = shape * [1, block, block, 1], schema.SpaceToDepthOptionsT(block)
    else:
        shape, options = shape * [1, 1, 1, block**2], schema.DepthToSpaceOptionsT(block)
    d.add([m.input(shape)], m.output(), options)


@cases("SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND", types=NUMBERS)
def batch_and_space(d: Draft) -> None:
    m = Mover(d)
    block = d.shape(1, 2, 3)
    blocks = [d.integer(3, 5) for _ in block]
    margins = np.asarray([[d.integer(0, size) for _ in "ab"] for size in block])
    batch, channels = d.integer(1, 2), d.integer(1, 3)
    if d.operator == "SPACE_TO_BATCH_ND":
        shape = [batch, *(np.multiply(block, blocks) - margins.sum(1)), channels]
    else:
        shape = [batch * math.prod(block), *blocks, channels]
    d.add([m.input(shape), m.steering(block), m.steering(margins)], m.output())


@cases("MATRIX_DIAG", types=NUMBERS)
def matrix_diag(d: Draft) -> None:
    m = Mover(d)
    d.add([m.input(d.shape(1, 3))], m.output())


@cases("MATRIX_SET_DIAG", types=NUMBERS)
def matrix_set_diag(d: Draft) -> None:
    m = Mover(d)
    shape = d.shape(2)
    d.add([m.input(shape), m.operand([*shape[:-2], min(shape[-2:])])], m.output())


@cases("MatrixBandPart", types=("float32", "int32"), count=5)
def matrix_band_part(d: Draft) -> None:
    m = Mover(d)
    shape, lower, upper = d.shape(2), d.integer(-1, 3), d.integer(-1, 3)
    index = d.choice(INDEX_TYPES)
    inputs = [m.input(shape), *(d.operand(np.asarray(n, index)) for n in (lower, upper))]
    d.add(inputs, d.output(shape=shape))

    def band(x: np.ndarray, *_: np.ndarray) -> list[np.ndarray]:
        x = x if lower < 0 else np.triu(x, -lower)
        return [x if upper < 0 else np.tril(x, upper)]

    d.oracle = band
