"""onert's custom operators that are TensorFlow's elementwise and reducing ones."""

import math

import numpy as np
from builder import constant
from draft import Draft
from registry import cases


def expect(d: Draft, inputs: list, result: np.ndarray, **options: bool) -> None:
    d.add(inputs, d.output(shape=result.shape), options)
    d.oracle = lambda *_: [result]


@cases("AddV2", types=("float32", "int32"))
def add(d: Draft) -> None:
    a, b = map(d.values, d.broadcast_shapes())
    expect(d, [d.input(a), d.operand(b)], np.asarray(a + b))


@cases("All", types=["bool"], count=4)
def every(d: Draft) -> None:
    x, keeps = d.rng.random(d.shape(2)) < 0.8, d.chance()
    axis = d.integer(-x.ndim, x.ndim - 1)
    inputs = [d.input(x), constant(np.int32([axis]))]
    expect(d, inputs, x.all(axis, keepdims=keeps), keep_dims=keeps)


@cases("Erf")
def error_function(d: Draft) -> None:
    x = d.values(d.shape(1))
    expect(d, [d.input(x)], np.vectorize(math.erf)(x).astype(np.float32))
