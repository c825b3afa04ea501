"""What each scheme costs in accuracy. It needs ../shared.

resnet8: on CIFAR-10. corpus: the least cosine of each model's outputs, on its own input.
refinement: the error with --refine over that without, on images that calibration has not seen.
"""

import argparse
import csv
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from subprocess import CompletedProcess

import cv2
import numpy as np
import numpy.typing as npt
from ai_edge_litert.interpreter import Interpreter
from own_daemon import onecc, own_daemon

SHARED = Path(__file__).resolve().parents[3] / "shared"
CIFAR = SHARED / "datasets/cifar10"
RESNET8 = SHARED / "models/tflite_resnet8_float/model.tflite"
FLOAT_PORTS = ["--input_type=float32", "--output_type=float32"]
UNCLIPPED = ["--min_percentile=0", "--max_percentile=100"]
PICTURE_MODELS = {
    "onnx_ultraface_slim",
    "onnx_yunet",
    "tf_mobilenet_features",
    "tflite_mobilenet_v1_025_float",
    "tflite_vww_mobilenet_float",
}
SCHEMES = [
    "uint8 --granularity=layer",
    "uint8",
    "uint8 --refine",
    "int16",
    "int8 --granularity=layer",
    "int8",
    "int8 --refine",
    "int16x8",
    "int16x8 --refine",
    "dynamic_int8",
    "weights_int8",
    "weights_int4",
    "weights_int4 --refine",
    "float16",
]


def quantize(model: Path, data: Path, scheme: str, result: Path) -> CompletedProcess[str]:
    flags = [
        "--granularity=channel",
        *FLOAT_PORTS,
        *UNCLIPPED,
        "--quantized_dtype",
        *scheme.split(),
    ]
    return onecc("quantize", "-i", model, "-o", result, "-d", data, *flags)


def in_litert(model: Path, images: npt.NDArray) -> npt.NDArray:
    exported = model.with_suffix(".tflite")
    onecc("export", "tflite", "-i", model, "-o", exported)
    interpreter = Interpreter(model_path=str(exported))
    interpreter.allocate_tensors()
    outputs = []
    for image in images:
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], image)
        interpreter.invoke()
        outputs.append(interpreter.get_tensor(interpreter.get_output_details()[0]["index"])[0])
    return np.stack(outputs)


def resnet8(scratch: Path, schemes: list[str]) -> None:
    images = np.load(CIFAR / "test_images.npy").astype(np.float32)[:, np.newaxis]
    labels = np.load(CIFAR / "test_labels.npy")
    expected = np.load(CIFAR / "resnet8_float_outputs.npy")
    np.save(scratch / "images.npy", images)
    model = scratch / "resnet8.circle"
    print("| Scheme | Top-1 | Agreement | Error | Error in LiteRT | Bytes |\n|" + "---|" * 6)
    for scheme in schemes:
        quantize(RESNET8, CIFAR / "calibration.h5", scheme, model)
        onecc(
            "infer",
            model,
            "-b",
            "cpu",
            "--each",
            "--input",
            scratch / "images.npy",
            "--output_dir",
            scratch,
        )
        ours = np.load(scratch / "output_0.npy")[:, 0]
        is_ones = scheme.split()[0] in ("uint8", "int16")
        theirs = "" if is_ones else f"{np.abs(in_litert(model, images) - expected).mean():.5f}"
        print(
            f"| `{scheme}` | {np.mean(ours.argmax(1) == labels):.1%} "
            f"| {np.mean(ours.argmax(1) == expected.argmax(1)):.1%} "
            f"| {np.abs(ours - expected).mean():.5f} | {theirs} | {model.stat().st_size:,} |",
            flush=True,
        )


def cosine(a: npt.NDArray, b: npt.NDArray) -> float:
    if a.shape != b.shape:
        return 0.0
    a, b = a.astype(np.float64).ravel(), b.astype(np.float64).ravel()
    return (
        1.0 if np.array_equal(a, b) else float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) or 1))
    )


def float_models(scratch: Path, wanted: Callable[[str], bool]) -> Iterator[tuple[Path, Path]]:
    """The folder of each float32 model with expected values, and its optimized circle file."""
    sys.dont_write_bytecode = True
    sys.path.append(str(SHARED / "check"))
    import corpus as check  # type: ignore[import-not-found]

    with (SHARED / "models/index.tsv").open() as index:
        rows = csv.DictReader(index, delimiter="\t")
        in_float32 = {row["name"] for row in rows if row["kind"] == "float32"}
    for model in check.read_index(SHARED / "models"):
        if model.name not in in_float32 or not model.tolerances or not wanted(model.name):
            continue
        source, floats = model.path, scratch / "float.circle"
        if model.format != "circle":
            onecc("import", *check.import_arguments(model), "-i", source, "-o", floats)
            source = floats
        onecc("optimize", "--auto", "-i", source, "-o", floats)
        yield SHARED / "models" / model.name, floats


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def corpus(scratch: Path, schemes: list[str], only: str) -> None:
    print_row("Model", *schemes, "In float")
    for folder, floats in float_models(scratch, lambda name: only in name):
        inputs = sorted(folder.glob("input_*.npy"))
        data, result = scratch / "samples.txt", scratch / "result.circle"
        data.write_text(" ".join(map(str, inputs)))
        cells = []
        for scheme in schemes:
            log = quantize(floats, data, f"{scheme} -f list --float_fallback", result).stderr
            onecc("infer", result, *(f"--input={it}" for it in inputs), "--output_dir", scratch)
            least = min(
                cosine(np.load(scratch / path.name.replace("expected", "output")), np.load(path))
                for path in folder.glob("expected_*.npy")
            )
            cells.append(f"{least:.4f}")
        kept = sorted({line.split()[2] for line in log.splitlines() if line.split()[1:2] == ["x"]})
        print_row(folder.name, *cells, ", ".join(kept))


def pictures_like(example: npt.NDArray, file: str) -> npt.NDArray:
    """100 CIFAR-10 images in the size, layout and range of a model's own input."""
    is_planar = example.shape[1] == 3
    size = (example.shape[2:] if is_planar else example.shape[1:3])[::-1]
    pictures = np.stack([cv2.resize(it, size) for it in np.load(CIFAR / file)[:100]])
    pictures = example.min() + np.ptp(example) * pictures.astype(np.float32) / 255
    return pictures.transpose(0, 3, 1, 2) if is_planar else pictures


def refinement(scratch: Path, schemes: list[str]) -> None:
    print_row("Model", *schemes)
    for folder, floats in float_models(scratch, lambda name: name in PICTURE_MODELS):
        example = np.load(folder / "input_0.npy")
        for part in ("calibration", "test"):
            np.save(scratch / f"{part}.npy", pictures_like(example, f"{part}_images.npy"))

        def error(scheme: str, model: Path = floats) -> float:
            flags = f"{scheme} --evaluate_result --test_data={scratch}/test.npy"
            printed = quantize(model, scratch / "calibration.npy", flags, scratch / "q").stdout
            return sum(float(line.split()[-1]) for line in printed.splitlines()[1:])

        print_row(folder.name, *(f"{error(f'{it} --refine') / error(it):.2f}" for it in schemes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["resnet8", "corpus", "refinement"])
    parser.add_argument("schemes", nargs="*", help="each with its flags, as in 'int8 --refine'")
    parser.add_argument("--only", default="", help="a part of the corpus models' names")
    arguments = parser.parse_args()
    with own_daemon() as scratch:
        if arguments.table == "resnet8":
            resnet8(scratch, arguments.schemes or SCHEMES)
        elif arguments.table == "refinement":
            refinement(scratch, arguments.schemes or ["uint8", "int8", "weights_int4"])
        else:
            corpus(scratch, arguments.schemes or ["uint8", "int8", "int16"], arguments.only)


if __name__ == "__main__":
    main()
