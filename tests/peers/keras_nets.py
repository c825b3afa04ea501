"""Builds seeded Keras models, and holds what we make of their files to Keras's own results."""

import numpy as np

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


def infer(user, file, feeds, *flags):
    words = ["infer", file, "--output_dir", "out", *flags]
    for index, values in enumerate(feeds):
        np.save(user.folder / f"x{index}.npy", values)
        words += ["--input", f"x{index}.npy"]
    for old in user.folder.glob("out/*"):
        old.unlink()
    user.onecc(*words)
    count = len(list(user.folder.glob("out/*")))
    return [np.load(user.folder / f"out/output_{index}.npy") for index in range(count)]


def assert_same(ours, theirs, names=None):
    assert len(ours) == len(theirs)
    faults = []
    for name, actual, expected in zip(names or range(len(ours)), ours, theirs, strict=True):
        expected = np.asarray(expected)
        if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
            faults.append(
                f"{name}: {actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
            )
        # Roundings add up over a layer's sums.
        elif not np.allclose(actual, expected, 1e-4, 1e-5 * np.abs(expected).max(initial=1)):
            faults.append(f"{name}: off by {np.abs(actual * 1.0 - expected).max()}")
    assert not faults, "\n".join(faults)


def assert_imports(user, model, feeds, suffixes=BOTH):
    """Both kinds of file give what the model does."""
    expected = model(feeds if len(feeds) > 1 else feeds[0], training=False)
    expected = expected if isinstance(expected, list) else [expected]
    names = getattr(model, "output_names", None)
    for suffix in suffixes:
        model.save(user.folder / f"net{suffix}")
        assert_same(infer(user, f"net{suffix}", feeds), expected, names)
