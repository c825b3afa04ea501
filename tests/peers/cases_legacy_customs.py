"""TensorFlow operators that old converters left as custom ones."""

import numpy as np
from builder import constant
from draft import Draft
from registry import cases


@cases("MatMul", count=4)
def product(d: Draft) -> None:
    rows, depth, columns = d.shape(3, 3)
    a, b = d.values([rows, depth]), d.values([depth, columns])
    options = {"transpose_a": d.chance(), "transpose_b": d.chance()}
    left = d.input(a.T.copy() if options["transpose_a"] else a)
    right = d.operand(b.T.copy() if options["transpose_b"] else b)
    d.add([left, right], d.output(shape=[rows, columns]), options)
    d.oracle = lambda *_: [a @ b]


@cases("SplitV", count=4)
def split(d: Draft) -> None:
    sizes = d.shape(2, 3)
    x = d.values([2, sum(sizes), 3])
    parts = np.split(x, np.cumsum(sizes)[:-1], axis=1)
    inputs = [d.input(x), constant(np.int64([*sizes[:-1], -1])), constant(np.int32(-2))]
    d.add(inputs, [d.output(shape=part.shape) for part in parts], {"num_split": len(sizes)})
    d.oracle = lambda *_: parts


@cases("MaxPoolWithArgmax", count=6)
def pool_with_argmax(d: Draft) -> None:
    import tensorflow as tf

    x = np.maximum(d.values([2, d.integer(3, 7), d.integer(3, 7), 2]), 0)  # With ties.
    options = {
        "ksize": [1, d.integer(1, 3), d.integer(1, 3), 1],
        "strides": [1, d.integer(1, 3), d.integer(1, 3), 1],
        "padding": d.choice(["SAME", "VALID"]),
        "include_batch_in_index": d.chance(),
    }
    results = [result.numpy() for result in tf.raw_ops.MaxPoolWithArgmax(input=x, **options)]
    outputs = [d.output(result.dtype.name, shape=result.shape) for result in results]
    d.add([d.input(x)], outputs, options)
    d.oracle = lambda *_: results
