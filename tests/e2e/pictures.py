"""Image files, also of kinds that OpenCV reads but cannot write, and models that take them."""

import struct
import zlib

import cv2
import numpy as np
from builder import Graph, Model, Tensor, constant, schema


def noise(*shape, dtype=np.uint8, seed=0):
    return np.random.default_rng(seed).integers(0, np.iinfo(dtype).max + 1, shape, dtype)


def encoded(extension, pixels, *settings):
    """`pixels` are in OpenCV's order, blue first."""
    return cv2.imencode(extension, pixels, settings)[1].tobytes()


def decoded(content, mode=cv2.IMREAD_COLOR):
    """As float32 RGB, and upright."""
    return np.float32(cv2.imdecode(np.frombuffer(content, np.uint8), mode)[..., ::-1])


def png(width, height, depth, colour_type, rows, chunks=None, interlaced=False):
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, interlaced)
    data = zlib.compress(b"".join(b"\0" + bytes(row) for row in rows))
    parts = {b"IHDR": header, **(chunks or {}), b"IDAT": data, b"IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))
        for name, body in parts.items()
    )


def interlaced_png(grey):
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    rows = [row for y, x, dy, dx in [*passes, (1, 0, 2, 1)] for row in grey[y::dy, x::dx]]
    return png(grey.shape[1], grey.shape[0], 8, 0, rows, interlaced=True)


def exif(orientation, order):
    """`order` is struct's < or >. The orientation is the second of two entries."""
    entries = struct.pack(f"{order}HHIHHHHIHHI", 0x100, 3, 1, 5, 0, 0x112, 3, 1, orientation, 0, 0)
    return (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HIH", 42, 8, 2) + entries


def segment(marker, body):
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def with_exif(jpeg, data):
    return jpeg[:2] + segment(0xE1, b"Exif\0\0" + data) + jpeg[2:]


def cmyk_jpeg(stored):
    """8 by 8 pixels of one colour. Each of its four samples lies between 192 and 255."""
    # With a quantizer of 8, a block is its level above 128: the code 0 and 7 bits, then the end, 0.
    bits = "".join(f"0{sample - 128:07b}0" for sample in stored) + "1111"
    one_code = bytes([1] + [0] * 15)
    parts = [
        (0xEE, b"Adobe" + struct.pack(">HHHB", 100, 0, 0, 0)),
        (0xDB, bytes([0] + [8] * 64)),
        (0xC0, struct.pack(">BHHB", 8, 8, 8, 4) + b"".join(bytes([c, 0x11, 0]) for c in b"CMYK")),
        (0xC4, b"\x00" + one_code + b"\x07\x10" + one_code + b"\x00"),
        (0xDA, b"\4C\0M\0Y\0K\0\0\x3f\0"),
    ]
    head = b"".join(segment(*part) for part in parts)
    return b"\xff\xd8" + head + int(bits, 2).to_bytes(5, "big") + b"\xff\xd9"


def identity(shape, dtype="float32", grid=None):
    """None in `shape` is an unknown size."""
    unknown = [axis for axis, size in enumerate(shape) if size is None]
    sizes = [size or 1 for size in shape]
    x, y = (Tensor(dtype, sizes, grid, unknown=unknown, name=name) for name in "xy")
    graph = Graph([x], [y])
    graph.add("TRANSPOSE", [x, constant(np.arange(len(shape), dtype=np.int32))], y)
    return Model([graph]).to_bytes()


def classifier():
    """Scores five classes from 8 by 8 colour pixels."""
    x, y = Tensor("float32", [1, 8, 8, 3], name="x"), Tensor("float32", [1, 5], name="y")
    graph, logits = Graph([x], [y]), Tensor("float32", [1, 5])
    weights = np.random.default_rng(1).normal(0, 0.1, (5, 192)).astype(np.float32)
    graph.add("FULLY_CONNECTED", [x, constant(weights), constant(np.zeros(5, np.float32))], logits)
    graph.add("SOFTMAX", [logits], y, schema.SoftmaxOptionsT(1.0))
    return Model([graph]).to_bytes()
