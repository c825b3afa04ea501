"""Standard networks with seeded random weights, as TFLite files."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
from own_daemon import BUILD

FOLDER = BUILD / "bench"
IMAGE_SHAPE = (1, 224, 224, 3)


def images(count: int, seed: int) -> npt.NDArray[np.float32]:
    """Blocks of colour under noise. Plain noise would look alike after a few layers."""
    random = np.random.default_rng(seed)
    blocks = random.uniform(-0.7, 0.7, (count, 7, 7, 3)).repeat(32, axis=1).repeat(32, axis=2)
    return (blocks + random.uniform(-0.3, 0.3, blocks.shape)).astype(np.float32)


def resnet(blocks: list[int], has_bottlenecks: bool) -> Any:
    """With the stride in the 3x3 layer, as most published weights have it."""
    import keras
    from keras import layers

    def layer(x: Any, filters: int, size: int, stride: int = 1) -> Any:
        padded = layers.ZeroPadding2D(size // 2)(x) if stride > 1 and size > 1 else x
        padding = "same" if stride == 1 else "valid"
        x = layers.Conv2D(filters, size, stride, padding, use_bias=False)(padded)
        return layers.BatchNormalization()(x)

    def relu(x: Any) -> Any:
        return layers.ReLU()(x)

    image = keras.Input(IMAGE_SHAPE[1:])
    x = layers.MaxPool2D(3, 2, "same")(relu(layer(image, 64, 7, 2)))
    for stage, count in enumerate(blocks):
        for block in range(count):
            width, stride = 64 << stage, 2 if stage > 0 and block == 0 else 1
            if has_bottlenecks:
                y = layer(relu(layer(relu(layer(x, width, 1)), width, 3, stride)), 4 * width, 1)
            else:
                y = layer(relu(layer(x, width, 3, stride)), width, 3)
            x = relu((x if x.shape == y.shape else layer(x, y.shape[-1], 1, stride)) + y)
    return keras.Model(image, layers.Dense(1000)(layers.GlobalAveragePooling2D()(x)))


def untrained(name: str) -> Any:
    from keras import applications

    plain = {"weights": None, "classifier_activation": None, "input_shape": IMAGE_SHAPE[1:]}
    return {
        "mobilenet_v1": lambda: applications.MobileNet(**plain),
        "mobilenet_v2": lambda: applications.MobileNetV2(**plain),
        "mobilenet_v3_small": lambda: applications.MobileNetV3Small(
            **plain, include_preprocessing=False
        ),
        "efficientnet_b0": lambda: applications.EfficientNetB0(**plain),
        "resnet18": lambda: resnet([2, 2, 2, 2], has_bottlenecks=False),
        "resnet50": lambda: resnet([3, 4, 6, 3], has_bottlenecks=True),
    }[name]()


def convert(name: str, is_quantized: bool) -> bytes:
    import keras
    import tensorflow as tf

    keras.utils.set_random_seed(1)
    network = untrained(name)
    # Each batch norm takes the statistics of one batch, so activations stay near unit scale. Its
    # shift keeps most of them above zero, or else the layers would amplify each rounding error.
    random = np.random.default_rng(1)
    for layer in network.layers:
        if isinstance(layer, keras.layers.Conv2D | keras.layers.DepthwiseConv2D):
            # Bell-shaped, as trained weights are. Uniform ones would saturate some int8 peers.
            kernel = layer.kernel.numpy()
            layer.kernel.assign(random.normal(0, kernel.std(), kernel.shape))
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
            layer.beta.assign(np.full(layer.beta.shape, 0 if "project" in layer.name else 1.5))
    samples = images(8, seed=2)
    network(samples, training=True)

    def calibration() -> Iterator[list[npt.NDArray[np.float32]]]:
        return ([sample[np.newaxis]] for sample in samples)

    port = keras.Input(batch_shape=IMAGE_SHAPE)
    converter = tf.lite.TFLiteConverter.from_keras_model(keras.Model(port, network(port)))
    if is_quantized:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = calibration
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
    with contextlib.redirect_stdout(io.StringIO()):
        return bytes(converter.convert())


def tflite_file(name: str) -> Path:
    """Of a network such as `resnet18` or `resnet18_int8`. TensorFlow builds it the first time."""
    path = FOLDER / f"{name}.tflite"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        path.write_bytes(convert(name.removesuffix("_int8"), name.endswith("_int8")))
    return path
