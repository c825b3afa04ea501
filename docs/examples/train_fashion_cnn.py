#!/usr/bin/env python3
"""Trains fashion_cnn.tflite. Needs TensorFlow and Debian's dataset-fashion-mnist.

The data is Fashion-MNIST, by Han Xiao, Kashif Rasul and Roland Vollgraf of Zalando Research
(MIT licence).
"""

import gzip
from pathlib import Path

import keras
import numpy as np
import numpy.typing as npt
import tensorflow as tf
from tensorflow.lite.tools import flatbuffer_utils

DATA = Path("/usr/share/datasets/fashion-mnist")
EPOCHS = 3
BATCH = 64


def load(part: str) -> tuple[npt.NDArray[np.float32], npt.NDArray[np.uint8]]:
    """Images as the model takes them, with pixels from 0 to 1, and their labels."""
    pixels = gzip.decompress((DATA / f"{part}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((DATA / f"{part}-labels-idx1-ubyte.gz").read_bytes())
    images = np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 28, 28, 1)
    return (images / 255).astype(np.float32), np.frombuffer(labels, np.uint8, offset=8)


def train() -> keras.Sequential:
    model = keras.Sequential([keras.Input((28, 28, 1))])
    for channels in (16, 32, 64):
        model.add(keras.layers.Conv2D(channels, 3, padding="same", use_bias=False))
        model.add(keras.layers.BatchNormalization())
        model.add(keras.layers.ReLU())
        if channels < 64:
            model.add(keras.layers.MaxPooling2D())
    model.add(keras.layers.Flatten())
    model.add(keras.layers.Dense(10, activation="softmax"))

    images, labels = load("train")
    rate = keras.optimizers.schedules.CosineDecay(2e-3, EPOCHS * len(images) // BATCH)
    model.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy", metrics=["acc"])
    model.fit(images, labels, batch_size=BATCH, epochs=EPOCHS, verbose=2)
    model.evaluate(*load("t10k"), verbose=2)
    return model


def save_unfused(model: keras.Sequential, path: Path) -> None:
    """Leaves the fusing to `onecc optimize`: the converter spares tensors that are outputs."""
    weights = {layer.name: layer.get_weights() for layer in model.layers}

    def forward(x: tf.Tensor) -> list[tf.Tensor]:
        spared = []
        for layer in model.layers:
            if isinstance(layer, keras.layers.BatchNormalization):
                gamma, beta, mean, variance = weights[layer.name]
                scale = gamma / np.sqrt(variance + layer.epsilon)
                scaled = x * scale
                shifted = scaled + (beta - mean * scale)
                spared += [x, scaled, shifted]
                x = shifted
            else:
                x = layer(x)
        return [x, *spared]

    function = tf.function(forward).get_concrete_function(tf.TensorSpec([1, 28, 28, 1]))
    converted = tf.lite.TFLiteConverter.from_concrete_functions([function]).convert()
    tflite = flatbuffer_utils.convert_bytearray_to_object(converted)
    graph = tflite.subgraphs[0]
    graph.outputs = graph.outputs[:1]
    graph.tensors[graph.inputs[0]].name = "image"
    graph.tensors[graph.outputs[0]].name = "probabilities"
    flatbuffer_utils.write_model(tflite, str(path))


if __name__ == "__main__":
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    keras.utils.set_random_seed(1)
    save_unfused(train(), Path(__file__).with_name("fashion_cnn.tflite"))
