"""circle's own operators are held to their decompositions, in NumPy."""

import litert
import numpy as np
from builder import CircleOptions, Quantization, constant, schema
from comparison import Tolerance
from draft import CLAMPS, Draft
from registry import cases

CLAMP_RANGES = dict(zip(CLAMPS, [(-np.inf, np.inf), (0, np.inf), (-1, 1), (0, 6)], strict=True))


def expect(d: Draft, inputs: list, options: object, *results: np.ndarray) -> None:
    d.add(inputs, [d.output("float32", shape=result.shape) for result in results], options)
    d.oracle = lambda *_: [result.astype(np.float32) for result in results]


def standardized(x: np.ndarray, axes: tuple[int, ...], epsilon: float) -> np.ndarray:
    x = x.astype(np.float64)
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


@cases("L2_NORMALIZATION", types=("float32", "int8", "uint8"), count=3)
def unit_length(d: Draft) -> None:
    d.tolerance = Tolerance(steps=1)  # LiteRT takes the root in fixed point.
    grid = d.grid() and Quantization(2**-7, 128 * (d.dtype == "uint8"))
    x = d.input(d.values(d.shape(1, 4, 9)), d.grid())
    d.add([x], d.output(quantization=grid), schema.L2NormOptionsT())


@cases("LOCAL_RESPONSE_NORMALIZATION", count=4)
def local_response(d: Draft) -> None:
    d.resolver = litert.OPTIMIZED  # The reference kernel leaves out the window's last element.
    options = schema.LocalResponseNormalizationOptionsT(
        d.integer(0, 5), d.real(0.5, 2), d.real(0.1, 2), d.real(0.3, 1)
    )
    d.add([d.input(d.values(d.shape(4, 4, 7)))], d.output(), options)


@cases("INSTANCE_NORM", count=8)
def instance_norm(d: Draft) -> None:
    x = d.values([size + 1 for size in d.shape(3, 4)])
    axes, channels = ((1, 2), x.shape[3]) if x.ndim == 4 else ((2,), x.shape[1])
    gamma, beta = (d.values([d.choice([1, channels, channels])]) for _ in range(2))
    spread = [-1] if x.ndim == 4 else [-1, 1]
    epsilon, clamp = d.real(1e-3, 0.1), d.choice(CLAMPS)
    y = standardized(x, axes, epsilon) * gamma.reshape(spread) + beta.reshape(spread)
    options = CircleOptions([np.float32(epsilon), np.int8(clamp)])
    inputs = [d.input(x), d.operand(gamma), d.operand(beta)]
    expect(d, inputs, options, y.clip(*CLAMP_RANGES[clamp]))


@cases("RMS_NORM", count=5)
def rms_norm(d: Draft) -> None:
    x, epsilon = d.values(d.shape(1, 4, 9)), d.real(1e-6, 0.1)
    gamma = d.values([d.choice([1, x.shape[-1], x.shape[-1]])])
    y = x / np.sqrt(np.mean(x**2, -1, keepdims=True) + epsilon) * gamma
    expect(d, [d.input(x), d.operand(gamma)], CircleOptions([np.float32(epsilon)]), y)


@cases("ROPE", count=6)
def rope(d: Draft) -> None:
    x = d.values([*d.shape(3, 3), 2 * d.integer(1, 5)])
    sines, cosines = d.values([2, *x.shape[d.integer(2, 3) :]], low=-1, high=1)
    is_interleaved = d.chance()
    if is_interleaved:
        turned = np.stack([-x[..., 1::2], x[..., ::2]], -1).reshape(x.shape)
    else:
        first, second = np.split(x, 2, -1)
        turned = np.concatenate([-second, first], -1)
    inputs = [d.input(x), d.operand(sines), d.operand(cosines)]
    expect(d, inputs, CircleOptions([np.int32(is_interleaved)]), x * cosines + turned * sines)


@cases("FusedBatchNormV3", count=6)
def batch_norm(d: Draft) -> None:
    x = d.values([size + 1 for size in d.shape(4, 4)])
    options = {"epsilon": 0.125, "is_training": d.chance(), "data_format": "NHWC"}
    scale, offset, mean, variance = given = d.values([4, x.shape[3]], low=0.5)
    if options["is_training"]:
        mean, variance = x.mean((0, 1, 2)), x.var((0, 1, 2))
    y = (x - mean) / np.sqrt(variance + 0.125) * scale + offset
    if options["is_training"]:
        variance = x.var((0, 1, 2), ddof=1)
    if d.chance():
        x, y, options["data_format"] = np.moveaxis(x, 3, 1), np.moveaxis(y, 3, 1), "NCHW"
    results = [y, mean, variance][: d.choice([1, 3])]
    expect(d, [d.input(x), *map(constant, given)], options, *results)
