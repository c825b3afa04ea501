"""CropAndResize is held to TensorFlow's kernel."""

import numpy as np
from cases_custom import expect
from draft import Draft
from registry import cases


@cases("CropAndResize", count=4)
def crop(d: Draft) -> None:
    from tensorflow_graphs import tf  # It takes seconds, and no other family needs it.

    images, count = d.values(d.shape(4, 4, 7)), d.integer(1, 4)
    boxes = d.values([count, 4], low=-0.2, high=1.2)
    owners, size = d.values([count], "int32", 0, len(images) - 1), np.int32(d.shape(2, 2))
    options = {"method": d.choice(["bilinear", "nearest"]), "extrapolation_value": d.real(-1, 1)}
    crops = tf.image.crop_and_resize(images, boxes, owners, size, **options).numpy()
    expect(d, [d.input(images), *map(d.operand, (boxes, owners, size))], crops, **options)
