"""Standard networks with seeded random weights, as TFLite files."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import numpy.typing as npt

IMAGE_SHAPE = (1, 224, 224, 3)


def images(count: int, seed: int) -> npt.NDArray[np.float32]:
    """Blocks of colour under noise. Plain noise would look alike after a few layers."""
    random = np.random.default_rng(seed)
    blocks = random.uniform(-0.7, 0.7, (count, 7, 7, 3)).repeat(32, axis=1).repeat(32, axis=2)
    return (blocks + random.uniform(-0.3, 0.3, blocks.shape)).astype(np.float32)


def write_mobilenet_v2(float_path: Path, int8_path: Path) -> None:
    import keras
    import tensorflow as tf

    keras.utils.set_random_seed(1)
    network = keras.applications.MobileNetV2(weights=None, classifier_activation=None)
    # Each batch norm takes the statistics of one batch, so activations stay near unit scale. Its
    # shift keeps most of them above zero, or else the layers would amplify each rounding error.
    for layer in network.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
            layer.beta.assign(np.full(layer.beta.shape, 0 if "project" in layer.name else 1.5))
    samples = images(16, seed=2)
    network(samples, training=True)

    def calibration() -> Iterator[list[npt.NDArray[np.float32]]]:
        return ([sample[np.newaxis]] for sample in samples)

    port = keras.Input(batch_shape=IMAGE_SHAPE)
    converter = tf.lite.TFLiteConverter.from_keras_model(keras.Model(port, network(port)))
    with contextlib.redirect_stdout(io.StringIO()):
        float_path.write_bytes(converter.convert())
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = calibration
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
        int8_path.write_bytes(converter.convert())
