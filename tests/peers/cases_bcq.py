"""Binary-coded operators are held to the float matrices that they stand for."""

from dataclasses import dataclass

import numpy as np
from builder import CircleOptions, constant
from cases_normalization import CLAMP_RANGES, expect
from draft import CLAMPS, Draft
from registry import cases


@dataclass
class Coded:
    scales: np.ndarray
    codes: np.ndarray
    # A row of (bits, rows) each.
    clusters: np.ndarray
    matrix: np.ndarray


def coded(rng: np.random.Generator, clusters: list[tuple[int, int]], columns: int) -> Coded:
    bits = np.repeat(*np.transpose(clusters))
    scales = rng.uniform(0.01, 0.1, bits.sum()).astype(np.float32)
    # The bits past the last column are random too, and must not count.
    is_set = rng.random([bits.sum(), -(-columns // 32) * 32]) < 0.5
    vectors = np.where(is_set[:, :columns], 1, -1) * scales[:, None]
    matrix = np.add.reduceat(vectors, np.cumsum(bits) - bits).astype(np.float32)
    codes = np.packbits(is_set, axis=1, bitorder="little").view("<i4")
    return Coded(scales, codes, np.int32(clusters), matrix)


def any_coded(d: Draft) -> Coded:
    clusters = [(d.integer(1, 3), d.choice([1, 5, 150])) for _ in range(d.integer(1, 3))]
    return coded(d.rng, clusters, d.choice([3, 32, 70, 300]))


@cases("BCQ_FULLY_CONNECTED", count=10)
def product(d: Draft) -> None:
    weights, clamp = any_coded(d), d.choice(CLAMPS)
    rows, columns = weights.matrix.shape
    x = d.values([columns, d.choice([1, 1, 3, 9])], low=-1, high=1)
    bias = d.values([rows]) if d.chance() else None
    y = weights.matrix.astype(np.float64) @ x + (0 if bias is None else bias[:, None])
    inputs = [d.input(x), constant(weights.scales), constant(weights.codes)]
    inputs += [None if bias is None else d.operand(bias), constant(weights.clusters)]
    options = CircleOptions([np.int32(columns), np.int8(clamp)])
    expect(d, inputs, options, y.clip(*CLAMP_RANGES[clamp]))


@cases("BCQ_GATHER", count=8)
def gather(d: Draft) -> None:
    table, axis = any_coded(d), d.integer(0, 1)
    indices = d.values(d.shape(0, 2), d.choice(["int32", "int64"]), 0, table.matrix.shape[axis] - 1)
    inputs = [constant(table.scales), constant(table.codes), d.input(indices)]
    options = CircleOptions([np.int32(table.matrix.shape[1]), np.int32(axis)])
    expect(d, [*inputs, constant(table.clusters)], options, table.matrix.take(indices, axis))
