"""Builds seeded Keras models, and holds what we make of their files to Keras's own results."""

import numpy as np
from imported_models import assert_same, infer

BOTH = (".h5", ".keras")


class Net:
    """A functional model of Keras 2 or 3, with an output for each thing to check."""

    def __init__(self, keras, seed=0):
        keras.backend.clear_session()
        self.keras = keras
        self.layers = keras.layers
        self.is_keras3 = hasattr(keras, "ops")
        self.random = np.random.default_rng(seed)
        self.inputs, self.feeds, self.outputs = [], [], []
        self.by_shape = {}

    def feed(self, values, shape=None, **settings):
        """An input that gets these values. `shape` is what it declares after the batch."""
        shape = values.shape[1:] if shape is None else shape
        self.inputs.append(self.keras.Input(shape, dtype=values.dtype.name, **settings))
        self.feeds.append(values)
        return self.inputs[-1]

    def values(self, *shape):
        return self.random.normal(0, 1.5, shape).astype(np.float32)

    def x(self, *shape):
        """The input of this shape, for a batch of 2."""
        if shape not in self.by_shape:
            self.by_shape[shape] = self.feed(self.values(2, *shape))
        return self.by_shape[shape]

    def check(self, *results):
        for result in results:
            if isinstance(result, list | tuple):
                self.check(*result)
            else:
                self.outputs.append(result)

    def each(self, x, *layers):
        self.check([layer(x) for layer in layers])

    def model(self):
        return self.with_seeded_weights(self.keras.Model(self.inputs, self.outputs))

    def with_seeded_weights(self, model):
        for weight in model.weights:
            if "float" in str(weight.dtype):
                values = self.random.uniform(-0.6, 0.6, weight.shape)
                weight.assign(values + ("variance" in weight.name))
        for layer in model.layers:
            if isinstance(layer, self.layers.Normalization):
                layer.finalize_state()
        return model


def assert_imports(user, model, feeds, suffixes=BOTH):
    """Both kinds of file give what the model does."""
    expected = model(feeds if len(feeds) > 1 else feeds[0], training=False)
    expected = expected if isinstance(expected, list) else [expected]
    names = getattr(model, "output_names", None)
    for suffix in suffixes:
        model.save(user.folder / f"net{suffix}")
        assert_same(infer(user, f"net{suffix}", feeds), expected, names)
