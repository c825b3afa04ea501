import numpy as np
from builder import constant, schema
from draft import FLOAT_OR_QUANTIZED, Draft
from registry import cases


@cases("MEAN", types=FLOAT_OR_QUANTIZED)
def reduce(d: Draft) -> None:
    shape = d.shape(1, 5)
    axes = [d.integer(-len(shape), len(shape) - 1) for _ in range(d.integer(1, len(shape)))]
    inputs = [d.input(d.values(shape), d.grid()), constant(np.int32(axes))]
    d.add(inputs, d.output(quantization=d.grid()), schema.ReducerOptionsT(d.chance()))
