"""The models of the race, each in every format that a runtime may want it in."""

import contextlib
import csv
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import networks
import numpy as np
import numpy.typing as npt
from own_daemon import onecc

Array = npt.NDArray[Any]

SEEDED = [
    *("mobilenet_v1", "mobilenet_v2", "mobilenet_v3_small", "efficientnet_b0"),
    *("resnet18", "resnet50", "mobilenet_v2_int8", "resnet18_int8", "resnet50_int8"),
]
PUBLISHED = [
    *("tflite_blazeface_fp16", "tflite_face_landmark_fp16", "tflite_hand_landmark_fp16"),
    *("tflite_resnet8_float", "tflite_vww_mobilenet_int8", "tflite_kws_dscnn_int8"),
    *("onnx_yunet", "onnx_ultraface_slim"),
]


@dataclass
class Case:
    name: str
    source: Path
    inputs: list[Array]
    is_quantized: bool

    def file(self, suffix: str) -> Path:
        return networks.FOLDER / f"{self.name}.{suffix}"


def seeded(name: str) -> Case:
    from ai_edge_litert.interpreter import Interpreter

    source = networks.tflite_file(name)
    image: Array = networks.images(1, seed=3)
    scale, zero_point = Interpreter(str(source)).get_input_details()[0]["quantization"]
    if scale:
        image = np.clip(np.round(image / scale + zero_point), -128, 127).astype(np.int8)
    return Case(name, source, [image], bool(scale))


def minilm() -> Case:
    from huggingface_hub import hf_hub_download

    source = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    tokens = np.random.default_rng(1).integers(1000, 20000, (1, 128))
    return Case("minilm_l6", source, [tokens, np.ones_like(tokens), np.zeros_like(tokens)], False)


def published(corpus: Path, row: dict[str, str]) -> Case:
    source = corpus / row["path"]
    inputs = [np.load(path) for path in sorted(source.parent.glob("input_*.npy"))]
    return Case(row["name"], source, inputs, row["kind"] not in ("float32", "fp16"))


def makers(corpus: Path, others: bool) -> dict[str, Callable[[], Case]]:
    """The 18 models, or else the rest of the corpus's TFLite and ONNX ones."""
    with (corpus / "index.tsv").open() as index:
        rows = {row["name"]: row for row in csv.DictReader(index, delimiter="\t")}
    if others:
        names = [it for it in rows if it.startswith(("tflite", "onnx")) and it not in PUBLISHED]
        return {name: partial(published, corpus, rows[name]) for name in names}
    return {
        **{name: partial(seeded, name) for name in SEEDED},
        "minilm_l6": minilm,
        **{name: partial(published, corpus, rows[name]) for name in PUBLISHED},
    }


def write_static_onnx(case: Case) -> None:
    """With the inputs' shapes fixed, which lets every runtime fold more."""
    import onnx

    model = onnx.load(case.source)
    constants = {tensor.name for tensor in model.graph.initializer}
    ports = [port for port in model.graph.input if port.name not in constants]
    for port, array in zip(ports, case.inputs, strict=True):
        for dim, size in zip(port.type.tensor_type.shape.dim, array.shape, strict=True):
            dim.dim_value = size
    onnx.save(model, case.file("onnx"))


def write_onnx_of_tflite(case: Case) -> None:
    """Images have their channels first, as ONNX models do."""
    import onnx
    import tf2onnx
    from ai_edge_litert.interpreter import Interpreter
    from unsigned_onnx import with_unsigned_activations

    ports = Interpreter(str(case.source)).get_input_details()
    images = [port["name"] for port in ports if len(port["shape"]) == 4 and not case.is_quantized]
    logging.disable(logging.WARNING)
    model, _ = tf2onnx.convert.from_tflite(str(case.source), opset=17, inputs_as_nchw=images)
    onnx.save(model, case.file("onnx"))
    if case.is_quantized:
        onnx.save(with_unsigned_activations(model), case.file("uint8.onnx"))


def write_files(case: Case, for_all_peers: bool) -> None:
    """`circle` is ours. Foreign formats are converted only for all peers, and only once."""
    networks.FOLDER.mkdir(parents=True, exist_ok=True)
    is_onnx = case.source.suffix == ".onnx"
    if is_onnx:
        write_static_onnx(case)
    elif case.source != case.file("tflite"):
        case.file("tflite").write_bytes(case.source.read_bytes())
    circle = case.file("circle")
    onecc("import", "-i", case.file(case.source.suffix[1:]), "-o", circle)
    onecc("optimize", "--auto", "-i", circle, "-o", circle)
    if not for_all_peers or case.file("tflite" if is_onnx else "onnx").exists():
        return
    if is_onnx:
        with contextlib.suppress(SystemExit):  # LiteRT then sits this one out.
            onecc("export", "tflite", "-i", circle, "-o", case.file("tflite"))
    else:
        write_onnx_of_tflite(case)
