"""Imports Keras's applications as frozen graphs, SavedModels and Keras files.

Checks each against TensorFlow, times the import against TFLiteConverter, and runs the example of
ONE's manual on the frozen InceptionV3.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
from own_daemon import onecc, own_daemon, run

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
import keras  # noqa: E402
import tensorflow as tf  # noqa: E402
from tensorflow.python.framework import convert_to_constants  # noqa: E402

APPLICATIONS = [
    "InceptionV3",
    "MobileNetV3Large",
    "EfficientNetB0",
    "ResNet50",
    "DenseNet121",
    "ConvNeXtTiny",
]
# ConvNeXt has a layer class of its own, which a Keras file does not define.
WITH_CUSTOM_LAYERS = {"ConvNeXtTiny"}
# Of the largest logit. A hundred float32 layers each add their roundings.
TOLERANCE = 2e-4
CONVERTERS = {
    "frozen": "tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(path, ['input'], ['Identity'])",
    "saved": "tf.lite.TFLiteConverter.from_saved_model(path)",
    "keras": "tf.lite.TFLiteConverter.from_keras_model(tf.keras.models.load_model(path))",
}
MANUAL = """\
[onecc]
one-import-tf=True
one-optimize=True
one-quantize=True
one-pack=True

[one-import-tf]
input_path={graph}
output_path={folder}/inception_v3.circle
input_arrays=input
input_shapes=1,299,299,3
output_arrays=Identity
converter_version=v1
model_format=graph_def

[one-optimize]
input_path={folder}/inception_v3.circle
output_path={folder}/inception_v3.opt.circle
generate_profile_data=False

[one-quantize]
input_path={folder}/inception_v3.opt.circle
output_path={folder}/inception_v3.quantized.circle
input_data={folder}/samples.h5

[one-pack]
input_path={folder}/inception_v3.quantized.circle
output_path={folder}/packages
"""


def seeded(name: str) -> tuple[keras.Model, np.ndarray]:
    """A model that gives logits, and images in [0, 255] for it."""
    keras.backend.clear_session()
    keras.utils.set_random_seed(0)
    side = 299 if name == "InceptionV3" else 224
    model = getattr(keras.applications, name)(
        weights=None, input_shape=(side, side, 3), classifier_activation=None
    )
    rng = np.random.default_rng(0)
    images = rng.uniform(0, 255, [4, side, side, 3]).astype(np.float32)
    # Fresh biases, scales and statistics are 0 or 1, which would hide a wrong axis or formula.
    for weight in model.trainable_weights:
        if len(weight.shape) == 1:
            weight.assign(weight + rng.uniform(0.05, 0.2, weight.shape))
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0
    model(images, training=True)
    return model, images


def save(model: keras.Model, name: str, folder: Path) -> dict[str, Path]:
    paths = {"frozen": folder / f"{name}.pb", "saved": folder / name}
    spec = tf.TensorSpec([1, *model.input_shape[1:]], name="input")
    function = tf.function(lambda x: model(x, training=False)).get_concrete_function(spec)
    frozen = convert_to_constants.convert_variables_to_constants_v2(function)
    paths["frozen"].write_bytes(frozen.graph.as_graph_def().SerializeToString())
    model.export(paths["saved"], verbose=False)
    if name not in WITH_CUSTOM_LAYERS:
        paths |= {"keras": folder / f"{name}.keras", "h5": folder / f"{name}.h5"}
        model.save(paths["keras"])
        model.save(paths["h5"])
    return paths


def seconds(action: Callable[..., object], *words: str | Path) -> float:
    os.sync()  # Or it would wait for the models that were just saved.
    start = time.perf_counter()
    action(*words)
    return time.perf_counter() - start


def import_seconds(path: Path, folder: Path) -> float:
    """From nothing, so the time includes the daemon's start and the upload."""
    onecc("shutdown")
    shutil.rmtree(os.environ["ONED_STATE_DIR"])
    (folder / "model.circle").unlink()
    return seconds(onecc, "import", "tf", "-i", path, "-o", folder / "model.circle")


def converter_seconds(form: str, path: Path, folder: Path) -> float:
    program = (
        "import sys, tensorflow as tf; path = sys.argv[1]; "
        f"open(sys.argv[2], 'wb').write({CONVERTERS[form]}.convert())"
    )
    return seconds(run, sys.executable, "-c", program, path, folder / "converted.tflite")


def relative_error(folder: Path, image: np.ndarray, expected: np.ndarray) -> float:
    np.save(folder / "image.npy", image)
    onecc("infer", folder / "model.circle", "--input", folder / "image.npy", "--output_dir", folder)
    return float(np.abs(np.load(folder / "output_0.npy") - expected).max() / np.abs(expected).max())


def run_manual_example(graph: Path, images: np.ndarray, folder: Path) -> None:
    with h5py.File(folder / "samples.h5", "w") as file:
        for index, image in enumerate(images):
            file[f"value/{index}/0"] = image[None]
    (folder / "manual.cfg").write_text(MANUAL.format(graph=graph, folder=folder))
    onecc("-C", folder / "manual.cfg")
    onecc("profile", folder / "packages/inception_v3.quantized", "--runs", "1", "--no_tune")
    print("The example of ONE's manual made a package that runs.", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=APPLICATIONS, default=APPLICATIONS)
    parser.add_argument(
        "--forms", nargs="+", default=[*CONVERTERS, "h5"], choices=[*CONVERTERS, "h5"]
    )
    parser.add_argument("--no_timing", action="store_true", help="only check the results")
    args = parser.parse_args()
    print("| Model | Form | Error | onecc, s | TFLiteConverter, s | Ratio |")
    print("|---" * 6 + "|")
    errors = []
    for name in args.models:
        with tempfile.TemporaryDirectory() as files:
            model, images = seeded(name)
            expected = np.asarray(model(images[:1], training=False))
            for form, path in save(model, name, Path(files)).items():
                if form not in args.forms:
                    continue
                with own_daemon() as folder:
                    onecc("import", "tf", "-i", path, "-o", folder / "model.circle")
                    errors.append(relative_error(folder, images[:1], expected))
                    times = "| | |"
                    # Keras cannot load all of its own .h5 files.
                    if not args.no_timing and form in CONVERTERS:
                        ours = statistics.median(import_seconds(path, folder) for _ in range(3))
                        theirs = converter_seconds(form, path, folder)
                        times = f"{ours:.2f} | {theirs:.1f} | {theirs / ours:.1f} |"
                    print(f"| {name} | {form} | {errors[-1]:.1e} | {times}", flush=True)
                    if (name, form) == ("InceptionV3", "frozen"):
                        run_manual_example(path, images, folder)
    if not all(error <= TOLERANCE for error in errors):
        raise SystemExit(f"an error is above {TOLERANCE}")


if __name__ == "__main__":
    main()
