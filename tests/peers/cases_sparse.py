import litert
import numpy as np
from builder import Tensor, constant, schema
from draft import Draft
from registry import cases


def sparse(d: Draft, rows: int, columns: int, block: int) -> Tensor:
    """Compressed rows of 1 by `block` elements."""
    kept = d.rng.random([rows, columns // block]) < 0.5
    kept[0, 0] = True
    values = d.values([kept.sum(), block])
    kind = schema.SparseIndexVector.Int32Vector
    levels = [
        schema.DimensionMetadataT(denseSize=rows),
        schema.DimensionMetadataT(
            format=schema.DimensionType.SPARSE_CSR,
            arraySegmentsType=kind,
            arraySegments=schema.Int32VectorT([0, *kept.sum(1).cumsum().tolist()]),
            arrayIndicesType=kind,
            arrayIndices=schema.Int32VectorT(kept.nonzero()[1].tolist()),
        ),
        schema.DimensionMetadataT(denseSize=block),
    ][: 2 + (block > 1)]
    sparsity = schema.SparsityParametersT(list(range(len(levels))), [1] * (block > 1), levels)
    return Tensor(d.dtype, [rows, columns], data=values, sparsity=sparsity)


@cases("DENSIFY", types=("float32", "float16", "int8"), count=3)
def densify(d: Draft) -> None:
    block = d.choice([1, 2, 4])
    d.add([sparse(d, d.integer(1, 6), block * d.integer(1, 5), block)], d.output())


@cases("FULLY_CONNECTED", count=4)
def sparse_weights(d: Draft) -> None:
    d.resolver = litert.OPTIMIZED
    units, depth = d.integer(1, 9), 4 * d.integer(1, 5)
    inputs = [d.input(d.values([d.integer(1, 3), depth], low=-1, high=1))]
    inputs += [sparse(d, units, depth, d.choice([1, 4])), constant(np.ones(units, np.float32))]
    d.add(inputs, d.output(), schema.FullyConnectedOptionsT())
