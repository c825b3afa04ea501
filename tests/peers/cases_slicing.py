import numpy as np
from builder import constant, schema
from draft import Draft
from moving import EVERYTHING, INDEX_TYPES, NUMBERS, NUMBERS_AND_BOOL, Mover, without
from registry import cases


@cases("SLICE", types=(*EVERYTHING, "uint32", "float16"))
def slice_(d: Draft) -> None:
    m = Mover(d)
    shape, index = d.shape(1, 5), [d.choice(INDEX_TYPES)]
    begin = [d.integer(0, size - 1) for size in shape]
    sizes = [d.choice([-1, d.integer(1, n - b)]) for n, b in zip(shape, begin, strict=True)]
    d.add([m.input(shape), m.steering(begin, index), m.steering(sizes, index)], m.output())


@cases("STRIDED_SLICE", types=(*EVERYTHING, "uint32"), count=6)
def strided_slice(d: Draft) -> None:
    m = Mover(d)
    shape = d.shape(1, 4, 6)
    options = schema.StridedSliceOptionsT()
    entries: list[tuple[int, int, int]] = []
    axis = 0
    while axis < len(shape):
        bit, size = 1 << len(entries), shape[axis]
        if not options.newAxisMask and d.chance(0.15):
            options.newAxisMask |= bit
            entries.append((0, 0, 1))
            continue
        if not options.ellipsisMask and d.chance(0.15):
            options.ellipsisMask |= bit
            entries.append((0, 0, 1))
            axis = d.integer(axis + 1, len(shape))
            continue
        axis += 1
        if d.chance(0.2):
            options.shrinkAxisMask |= bit
            entries.append((m.axis(size), 0, 1))
            continue
        step = d.choice([1, 1, 2, 3, -1, -2])
        low, high = d.integer(0, size // 2) - d.choice([0, size]), d.integer(size // 2, size + 1)
        entries.append((low, high, step) if step > 0 else (high, low - 1, step))
        options.beginMask |= bit * d.chance(0.3)
        options.endMask |= bit * d.chance(0.3)
    x = m.input(shape)
    d.add([x, *map(m.steering, zip(*entries, strict=True))], m.output(), options)


@cases("STRIDED_SLICE", count=4)
def strided_slice_by_offset(d: Draft) -> None:
    """LiteRT crashes unless they are constants."""
    m = Mover(d)
    shape = d.shape(1, 4, 6)
    begin = [d.integer(0, size - 1) for size in shape]
    entries = [(b, d.integer(1, n - b), d.integer(1, 2)) for n, b in zip(shape, begin, strict=True)]
    steering = map(constant, np.int32(entries).T)
    d.add([m.input(shape), *steering], m.output(), schema.StridedSliceOptionsT(offset=True))


@cases("DYNAMIC_UPDATE_SLICE", types=without(NUMBERS_AND_BOOL, "uint8"))
def dynamic_update_slice(d: Draft) -> None:
    m = Mover(d)
    shape = d.shape(1)
    start = d.values([len(shape)], d.choice(INDEX_TYPES), -1, 4)
    update = [d.integer(1, size) for size in shape]
    d.add([m.input(shape), m.operand(update), d.operand(start)], m.output())


@cases("SPLIT", types=NUMBERS)
def split(d: Draft) -> None:
    m = Mover(d)
    shape, parts = d.shape(1), d.integer(1, 3)
    axis = m.axis(len(shape))
    shape[axis] *= parts
    inputs = [m.steering(axis), m.input(shape)]
    d.add(inputs, [m.output() for _ in range(parts)], schema.SplitOptionsT(parts))


@cases("SPLIT_V", types=NUMBERS)
def split_v(d: Draft) -> None:
    m = Mover(d)
    shape, sizes = d.shape(1), [d.integer(0, 3) for _ in range(d.integer(0, 3))] + [2]
    axis = m.axis(len(shape))
    shape[axis] = sum(sizes)
    if d.chance():
        sizes[m.axis(len(sizes))] = -1
    inputs = [m.input(shape), m.steering(sizes, INDEX_TYPES), m.steering(axis)]
    d.add(inputs, [m.output() for _ in sizes], schema.SplitVOptionsT(len(sizes)))


@cases("UNPACK", types=without(NUMBERS_AND_BOOL, "int64"))
def unpack(d: Draft) -> None:
    m = Mover(d)
    shape = d.shape(1)
    axis = m.axis(len(shape))
    outputs = [m.output() for _ in range(shape[axis])]
    d.add([m.input(shape)], outputs, schema.UnpackOptionsT(shape[axis], axis))


@cases("PACK", types=(*NUMBERS, "uint32"))
def pack(d: Draft) -> None:
    m = Mover(d)
    shape = d.shape(0, 3)
    inputs = [m.input(shape), *(m.operand(shape) for _ in range(d.integer(0, 3)))]
    d.add(inputs, m.output(), schema.PackOptionsT(len(inputs), m.axis(len(shape) + 1)))


@cases("CONCATENATION", types=(*NUMBERS_AND_BOOL, "uint32"))
def concatenation(d: Draft) -> None:
    m = Mover(d)
    shape = d.shape(1, 5)
    axis = m.axis(len(shape))
    inputs = [m.input(shape)]
    for _ in range(d.integer(0, 3)):
        shape[axis] = d.integer(1, 4)
        inputs.append(m.operand(shape))
    d.add(inputs, m.output(), schema.ConcatenationOptionsT(axis))


@cases("CONCATENATION", types=["uint8"], count=4)
def concatenation_of_other_scales(d: Draft) -> None:
    shape = d.shape(1)
    inputs = [d.input(d.values(shape), d.grid()) for _ in range(3)]
    d.add(inputs, d.output(quantization=d.grid()), schema.ConcatenationOptionsT(len(shape) - 1))


@cases("TRANSPOSE", types=NUMBERS_AND_BOOL)
def transpose(d: Draft) -> None:
    m = Mover(d)
    shape = d.shape(1, 6, 4)
    permutation = d.rng.permutation(len(shape)) - np.int32(d.choice([0, len(shape)]))
    d.add([m.input(shape), m.steering(permutation)], m.output())
