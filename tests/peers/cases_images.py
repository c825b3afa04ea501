"""Resizing, unpooling and the last steps of detectors."""

import litert
import numpy as np
from builder import Quantization, constant, schema
from draft import FLOAT_OR_QUANTIZED, Draft
from registry import cases


@cases("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR", types=FLOAT_OR_QUANTIZED, count=6)
def resize(d: Draft) -> None:
    modes = [(False, False), (True, False), (False, True)]
    if d.operator == "RESIZE_BILINEAR":
        options = schema.ResizeBilinearOptionsT(*d.choice(modes))
    else:
        options = schema.ResizeNearestNeighborOptionsT(*d.choice([*modes, (True, True)]))
    grid = d.grid()
    x = d.input(d.values([d.integer(1, 2), *d.shape(2, 2, 9), d.integer(1, 20)]), grid)
    size = d.operand(np.int32(d.shape(2, 2, 14)))
    d.add([x, size], d.output(quantization=grid, unknown=size.data is None), options)


def pool_options(height: int, width: int) -> bytes:
    """A TfLitePoolParams, for SAME windows that do not overlap."""
    return np.int32([1, width, height, width, height, 0, 0, 0, 0, 0]).tobytes()


@cases("MaxPoolingWithArgmax2D", count=4)
def pool_with_indices(d: Draft) -> None:
    (height, width), (batch, rows, columns, channels) = d.shape(2, 2, 3), d.shape(4, 4, 4)
    pooled = [batch, rows, columns, channels]
    x = d.values([batch, rows, height, columns, width, channels]).round()
    windows = x.transpose(0, 1, 3, 5, 2, 4).reshape(*pooled, -1)
    image = d.input(x.reshape(batch, rows * height, -1, channels))
    d.add([image], [d.output(shape=pooled), d.output(shape=pooled)], pool_options(height, width))
    d.oracle = lambda _: [windows.max(-1), (windows.argmax(-1) + 0.1).astype(np.float32)]


@cases("MaxUnpooling2D", count=4)
def unpool(d: Draft) -> None:
    (height, width), (batch, rows, columns, channels) = d.shape(2, 2, 3), d.shape(4, 4, 4)
    maxima = d.values([batch, rows, columns, channels])
    indices = d.values(maxima.shape, "int32", 0, height * width - 1)
    windows = np.eye(height * width, dtype=np.float32)[indices] * maxima[..., None]
    image = windows.reshape(*maxima.shape, height, width).transpose(0, 1, 4, 2, 5, 3)
    image = image.reshape(batch, rows * height, -1, channels)
    inputs = [d.input(maxima), d.input((indices + 0.1).astype(np.float32))]
    d.add(inputs, d.output(shape=image.shape), pool_options(height, width))
    d.oracle = lambda *_: [image]


@cases("NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5", count=8)
def suppression(d: Draft) -> None:
    count, is_soft = d.integer(1, 30), d.operator.endswith("V5")
    boxes, scores = d.values([count, 4], low=0, high=1), d.values([count], low=0, high=1)
    room = d.operand(np.int32(d.integer(1, 12)))
    scalars = [d.real(0.1, 0.8), d.real(0, 0.6)] + [d.choice([0, 0.2, 0.5])] * is_soft
    inputs = [d.input(boxes), d.input(scores), room, *(d.operand(np.float32(x)) for x in scalars)]
    types = ["int32"] + ["float32"] * is_soft
    outputs = [d.output(dtype, unknown=room.data is None) for dtype in types]
    d.add(inputs, [*outputs, d.output("int32")])


@cases("TFLite_Detection_PostProcess", types=("float32", "uint8"), count=8)
def detection(d: Draft) -> None:
    boxes, classes, is_regular = 60, d.integer(1, 4), d.chance()
    # LiteRT leaves the rest of its outputs unwritten, so the fast form must find enough boxes.
    options = {
        "max_detections": d.integer(1, 30 if is_regular else 4),
        "max_classes_per_detection": 1 if is_regular else d.integer(1, classes),
        "detections_per_class": d.integer(1, 8),
        "use_regular_nms": is_regular,
        "nms_score_threshold": d.real(0, 0.9 if is_regular else 0.3),
        "nms_iou_threshold": d.real(0.2, 0.6),
        "num_classes": classes,
        **{f"{side}_scale": d.real(5, 10) for side in "yxhw"},
    }
    # Within a box the scores differ: LiteRT's order among equal classes is unspecified.
    columns = classes + d.integer(0, 1)
    scores = np.stack([d.rng.choice(256, columns, replace=False) for _ in range(boxes)])[None]
    anchors = np.hstack([d.values([boxes, 2], "uint8"), d.values([boxes, 2], "uint8", 40, 120)])
    offsets = d.values([1, boxes, d.choice([4, 6])], "uint8")

    def stored(levels: np.ndarray, grid: Quantization) -> tuple[np.ndarray, Quantization | None]:
        if d.dtype == "uint8":
            return levels.astype(np.uint8), grid
        return (levels.astype(np.float32) - grid.zero_point) * grid.scale, None

    inputs = [
        d.input(*stored(offsets, Quantization(1 / 32, 128))),
        d.input(*stored(scores, Quantization(1 / 256))),
        constant(*stored(anchors, Quantization(1 / 256))),
    ]
    d.resolver = litert.OPTIMIZED
    d.add(inputs, [d.output("float32") for _ in range(4)], options)
