import math

import numpy as np
from builder import Tensor, constant, schema
from draft import Draft
from moving import EVERYTHING, INDEX_TYPES, NUMBERS, NUMBERS_AND_BOOL, Mover, without
from registry import cases
from weights import ggml_weights, quantized_weights


@cases("GATHER", types=EVERYTHING, count=4)
def gather(d: Draft) -> None:
    m = Mover(d)
    # LiteRT gathers strings only from a vector.
    shape = d.shape(1, 1 if d.dtype == "string" else 4)
    axis = d.integer(0, len(shape) - 1)
    shared = d.integer(0, axis)
    picks = shape[:shared] + d.shape(0, 2)
    indices = d.values(picks, d.choice(["int16", *INDEX_TYPES]), 0, shape[axis] - 1)
    options = schema.GatherOptionsT(axis - d.choice([0, len(shape)]), shared)
    if len(picks) > shared and d.chance():
        options.batchDims -= len(picks)
    d.add([m.operand(shape), d.input(indices)], m.output(), options)


@cases("GATHER", types=["int4"])
def gather_nibbles(d: Draft) -> None:
    table = quantized_weights(d, [6, 4], "int4")
    picked = Tensor("int4", quantization=table.quantization)
    d.add([table, d.input(d.values([5], "int32", 0, 5))], picked, schema.GatherOptionsT())
    d.graph.add("DEQUANTIZE", [picked], d.output("float32"))


@cases("GATHER", types=("ggml_q4_0", "ggml_q8_0"))
def gather_blocks(d: Draft) -> None:
    table, real = ggml_weights(d, [5, 64], d.dtype)
    indices = d.input(d.values(d.shape(1, 2), "int32", 0, 4))
    d.add(
        [table, indices], d.output("float32", shape=[*indices.shape, 64]), schema.GatherOptionsT()
    )
    d.oracle = lambda picks: [real[picks]]


def coordinates(d: Draft, rows: list[int], sizes: list[int], dtype: str) -> np.ndarray:
    return d.rng.integers(0, sizes, [*rows, len(sizes)]).astype(dtype)


@cases("GATHER_ND", types=EVERYTHING)
def gather_nd(d: Draft) -> None:
    m = Mover(d)
    shape = d.shape(1)
    indexed = shape[: d.integer(1, len(shape))]
    indices = coordinates(d, d.shape(0, 2), indexed, d.choice(["int16", *INDEX_TYPES]))
    d.add([m.input(shape), d.operand(indices)], m.output())


@cases("SCATTER_ND", types=without(NUMBERS_AND_BOOL, "int16"))
def scatter_nd(d: Draft) -> None:
    m = Mover(d)
    shape, rows = d.shape(1), d.shape(1, 2)
    depth = d.integer(1, len(shape))
    indices = d.operand(coordinates(d, rows, shape[:depth], "int32"))
    d.add([indices, m.input(rows + shape[depth:]), m.steering(shape)], m.output())


@cases("SPARSE_TO_DENSE", types=without(NUMBERS, "int16"), count=3)
def sparse_to_dense(d: Draft) -> None:
    m = Mover(d)
    shape, index = d.shape(1), d.choice(INDEX_TYPES)
    places = sorted(d.random.sample(range(math.prod(shape)), d.integer(1, shape[0])))
    indices = np.transpose(np.unravel_index(places, shape)).astype(index)
    if len(shape) == 1 and d.chance():
        indices = indices.squeeze()
    inputs = [d.input(indices), m.steering(shape, [index])]
    inputs += [m.operand(d.choice([[], [len(places)]])), m.operand([])]
    d.add(inputs, m.output(), schema.SparseToDenseOptionsT(d.chance()))


@cases("SELECT", types=NUMBERS_AND_BOOL, count=3)
def select(d: Draft) -> None:
    m = Mover(d)
    shape = d.shape(1, 5)
    condition = d.values(d.choice([shape, shape[:1], []]), "bool")
    d.add([d.input(condition), m.operand(shape), m.operand(shape)], m.output())


@cases("SELECT_V2", types=(*NUMBERS_AND_BOOL, "uint32"), count=3)
def select_v2(d: Draft) -> None:
    m = Mover(d)
    condition, a, b = d.broadcast_shapes(3, 5)
    output = d.add([d.input(d.values(condition, "bool")), m.operand(a), m.operand(b)], m.output())
    # For single elements, LiteRT keeps whatever shape the file has.
    output.shape = np.broadcast_shapes(condition, a, b)


@cases("WHERE", types=(*without(NUMBERS_AND_BOOL, "int16"), "uint32"))
def where(d: Draft) -> None:
    shape = d.shape(1)
    values = d.values(shape) * d.values(shape, "bool")
    d.add([d.input(values)], d.output("int64", unknown=[0]))


@cases("UNIQUE", types=NUMBERS)
def unique(d: Draft) -> None:
    index = d.choice(INDEX_TYPES)
    values = d.rng.choice(d.values([6]), d.integer(1, 20))
    options = schema.UniqueOptionsT(getattr(schema.TensorType, index.upper()))
    d.add([d.input(values)], [d.output(unknown=True), d.output(index)], options)


@cases("TOPK_V2", types=NUMBERS, count=3)
def top_k(d: Draft) -> None:
    m = Mover(d)
    shape = d.shape(1, 3, 9)
    x = d.input(d.rng.choice(d.values([8]), shape), m.grid)
    k = m.steering(d.integer(1, shape[-1]), ["int16", "int32"])
    d.add([x, k], [m.output(), m.output(d.choice(["int16", "int32"]))])


@cases("EMBEDDING_LOOKUP", types=("float32", "int8", "uint8", "int32"))
def embedding_lookup(d: Draft) -> None:
    m = Mover(d)
    shape = d.shape(2)
    d.add([d.input(d.values([4], "int32", 0, shape[0] - 1)), m.operand(shape)], m.output())


@cases("EMBEDDING_LOOKUP", types=("int8", "uint8", "int4"), count=3)
def embedding_lookup_hybrid(d: Draft) -> None:
    shape = [*d.shape(1, 2), 2 * d.integer(1, 4)]
    table = quantized_weights(d, shape, d.dtype, axis=0 if d.chance() else None)
    d.add([d.input(d.values([4], "int32", 0, shape[0] - 1)), table], d.output("float32"))


@cases("EMBEDDING_LOOKUP_SPARSE", count=9)
def embedding_lookup_sparse(d: Draft) -> None:
    table, dense, count = d.shape(2, 3), d.shape(2, 3), d.integer(1, 8)
    inputs = [
        d.input(d.values([count], "int32", 0, table[0] - 1)),
        d.operand(np.int32(sorted(coordinates(d, [count], dense, "int32").tolist()))),
        d.operand(np.int32(dense)),
        d.operand(d.values([count], low=0.5, high=2)),
        constant(d.values(table)),
    ]
    d.add(inputs, d.output(unknown=True), schema.EmbeddingLookupSparseOptionsT(d.integer(0, 2)))


@cases("HASHTABLE_LOOKUP", types=("float32", "uint8", "int32", "string"))
def hashtable_lookup(d: Draft) -> None:
    m = Mover(d)
    keys = np.int32(sorted(d.random.sample(range(-5, 5), 6)))
    table = m.operand([6] if d.dtype == "string" else [6, *d.shape(0, 2)])
    inputs = [d.input(d.values([8], "int32", -6, 6)), d.operand(keys), table]
    d.add(inputs, [m.output(), m.output("uint8")])


@cases("LSH_PROJECTION", types=("int32", "uint8", "float32"), count=8)
def lsh_projection(d: Draft) -> None:
    # The hash has a form of its own for keys of up to 7, 16, 32 and 64 bytes, and for longer ones.
    count, width = d.integer(1, 5), d.choice([1, 3, 7, 15, 28, 47, 60, 124, 150])
    inputs = [
        constant(d.values([3, d.integer(4, 8)], "float32")),
        d.input(d.values([count, width])),
    ]
    if d.chance():
        inputs.append(d.operand(d.values([count], "float32")))
    d.add(inputs, d.output("int32"), schema.LSHProjectionOptionsT(d.integer(1, 2)))
