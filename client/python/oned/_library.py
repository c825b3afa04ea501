"""oned.h, for ctypes."""

import ctypes as c
import functools
from typing import Any

from oned._programs import Error, onecc_path

SEQUENCE_START, SEQUENCE_END, DEQUANTIZE = 1, 2, 4
_DEADLINE_PASSED = 3
_TENSOR: list[tuple[str, Any]] = [
    ("name", c.c_char_p),
    ("datatype", c.c_char_p),
    ("rank", c.c_size_t),
    ("shape", c.POINTER(c.c_int64)),
]


class Array(c.Structure):
    _fields_ = [*_TENSOR, ("data", c.c_void_p), ("bytes", c.c_size_t)]


class Port(c.Structure):
    _fields_ = [*_TENSOR, ("scale", c.c_float), ("zero_point", c.c_int32)]


class Model(c.Structure):
    _fields_ = [
        ("input_count", c.c_size_t),
        ("inputs", c.POINTER(Port)),
        ("output_count", c.c_size_t),
        ("outputs", c.POINTER(Port)),
    ]


class Request(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("model", c.c_char_p),
        ("version", c.c_int64),
        ("input_count", c.c_size_t),
        ("inputs", c.POINTER(Array)),
        ("output_count", c.c_size_t),
        ("outputs", c.c_void_p),
        ("timeout_microseconds", c.c_uint64),
        ("sequence", c.c_uint64),
        ("priority", c.c_uint32),
        ("flags", c.c_uint32),
    ]


class Result(c.Structure):
    _fields_ = [("version", c.c_int64), ("output_count", c.c_size_t), ("outputs", c.POINTER(Array))]


@functools.cache
def library() -> c.CDLL:
    """The one that belongs to onecc, or else the system's."""
    name = "liboned-client.so"
    beside = onecc_path().parents[1] / "lib" / name
    loaded = c.CDLL(str(beside) if beside.exists() else name)
    loaded.oned_last_error.restype = c.c_char_p
    return loaded


def check(status: int) -> None:
    if status != 0:
        kind = TimeoutError if status == _DEADLINE_PASSED else Error
        raise kind(library().oned_last_error().decode(errors="replace"))
