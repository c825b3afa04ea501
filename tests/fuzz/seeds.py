"""A pytest plug-in that keeps the files which tests give to onecc, as the fuzzers' first inputs.

ONED_FUZZ_CORPUS=FOLDER pytest -p seeds
"""

import gzip
import hashlib
import json
import os
import re
import struct
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
from tritonclient import http
from tritonclient.utils import np_to_triton_dtype

MAX_BYTES = 200_000
Bundle = dict[str, bytes]

# By the end of a file's name: its fuzzer, and the name by which the readers know its kind.
SINGLE_FILES = {
    ".tflite": ("circle", "net.circle"),
    ".circle": ("circle", "net.circle"),
    ".onnx": ("onnx", "net.onnx"),
    "config.pbtxt": ("settings", "triton.pbtxt"),
    ".pbtxt": ("tensorflow", "net.pbtxt"),
    ".pb": ("tensorflow", "net.pb"),
    ".caffemodel": ("caffe", "net.caffemodel"),
    ".zip": ("package", "net.zip"),
    "oned.cfg": ("settings", "oned.cfg"),
    ".cfg": ("settings", "net.cfg"),
    "workflow.json": ("settings", "workflow.json"),
    ".part": ("settings", "net.part"),
    "times.json": ("settings", "exec_time.json"),
    "quant_config.json": ("settings", "quant_config.json"),
    "visq.json": ("settings", "visq.json"),
    ".driver": ("settings", "npu.driver"),
    "codegen.py": ("settings", "schema.py"),
    "labels.txt": ("settings", "labels.txt"),
    **{end: ("tensors", "samples" + end) for end in (".npy", ".npz", ".raw", ".png", ".jpg")},
}


def stored(bundle: Bundle) -> bytes:
    return b"".join(
        b"%s %d\n%s\n" % (os.fsencode(name), len(data), data) for name, data in bundle.items()
    )


def save(corpus: Path, fuzzer: str, bundle: Bundle) -> None:
    if len(content := stored(bundle)) <= MAX_BYTES:
        (corpus / fuzzer).mkdir(parents=True, exist_ok=True)
        (corpus / fuzzer / hashlib.sha1(content).hexdigest()).write_bytes(content)


def read_all(folder: Path, first: str, pattern: str = "**/*") -> Bundle:
    paths = [folder / first, *sorted(folder.glob(pattern))]
    small = [path for path in paths if path.is_file() and path.stat().st_size <= MAX_BYTES]
    return {str(path.relative_to(folder)): path.read_bytes() for path in small}


def bundles_of_folder(path: Path) -> Iterator[tuple[str, Bundle]]:
    if (path / "saved_model.pb").exists():
        yield "tensorflow", read_all(path, "saved_model.pb")
    if (path / "metadata/MANIFEST").exists():
        package = read_all(path, "metadata/MANIFEST")
        yield "package", package
        yield "package", {"zipped/" + name: data for name, data in package.items()}
    if (path / "exec_time.json").exists():
        yield "settings", read_all(path, "exec_time.json", "exec_time.meta.json")


def bundles_of_file(path: Path) -> Iterator[tuple[str, Bundle]]:
    data = path.read_bytes()
    if path.suffix == ".keras":
        with zipfile.ZipFile(path) as archive:
            names = ["config.json", *archive.namelist()]
            yield "keras", {name: archive.read(name) for name in names}
    elif path.suffix == ".h5":
        with h5py.File(path) as file:
            config = file.attrs.get("model_config")
        if config is None:
            yield "tensors", {"samples.h5": data}
        else:
            yield "keras", {"net.h5": data, "config.json": os.fsencode(config)}
    elif path.suffix == ".prototxt":
        yield "caffe", read_all(path.parent, path.name, path.stem + ".caffemodel")
    elif path.name == "predict_net.pb":
        yield "caffe", read_all(path.parent, path.name, "init_net.pb")
    elif ".conn." in path.name:
        yield "package", read_all(path.parent, path.name, "*.circle")
    elif end := next(filter(path.name.endswith, SINGLE_FILES), None):
        fuzzer, name = SINGLE_FILES[end]
        yield fuzzer, {name: data}


def keep(corpus: Path, path: Path) -> None:
    try:
        if not path.is_fifo() and path.stat().st_size <= MAX_BYTES:
            for fuzzer, bundle in (bundles_of_folder if path.is_dir() else bundles_of_file)(path):
                save(corpus, fuzzer, bundle)
    except (OSError, ValueError, KeyError, zipfile.BadZipFile):
        pass  # Many words are no files, and many files are damaged on purpose.


def requests() -> Iterator[Bundle]:
    """For the models that request_reader.cpp serves, from the client that the tests use."""
    types = {"f32": "f4", "f16": "f2", "f64": "f8", "i64": "i8", "u8": "u1", "bool": "?"}
    for model, kind in {**types, "string": "O", "quantized": "f4"}.items():
        values = np.array([["a", "", "bc"]] if kind == "O" else [[1, 0, 3], [4, 5, 6]], kind)
        route = f"v2/models/{model}/infer/body.json"
        yield {route: b"", "tensors": values.astype("f4" if kind != "O" else "S").tobytes()}
        for is_binary in (True, False) if kind != "f2" else (True,):
            x = http.InferInput("x", values.shape, np_to_triton_dtype(values.dtype))
            x.set_data_from_numpy(values, is_binary)
            y = http.InferRequestedOutput("x", is_binary, class_count=2 if is_binary else 0)
            for more in ({}, {"outputs": [y], "sequence_id": 7, "sequence_start": True}):
                body, size = http.InferenceServerClient.generate_request_body(
                    [x], request_id="r", priority=1, timeout=10**7, **more
                )
                yield {route: body[:size]} | ({"tensors": body[size:]} if size else {})
    x.set_shared_memory("region", 24, 8)
    body, _ = http.InferenceServerClient.generate_request_body([x])
    yield {route: body}
    yield {"v2/repository/index/body.json": b'{"ready": true}'}
    for is_compressed, message in [(0, bytes(50)), (0, bytes(150)), (1, gzip.compress(bytes(150)))]:
        payload = struct.pack(">BI", is_compressed, len(message)) + message
        frame = struct.pack(">xHBBI", len(payload), 0, 0, 1) + payload
        yield {"grpc/frames": b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + 2 * frame}


def keep_written_seeds(corpus: Path) -> None:
    """Tests send these over a socket, or have them in C++."""
    for bundle in requests():
        save(corpus, "rest", bundle)
    for source in Path(__file__).parents[1].rglob("*_test.cpp"):
        for text in re.findall(rb'R"\((\s*(?:input|graph) .*?)\)"', source.read_bytes(), re.S):
            save(corpus, "circle", {"net.graph": text})
    port = {"name": "x", "data_type": "TYPE_FP32", "dims": [-1, 3]}
    config = {"max_batch_size": 4, "input": [port], "version_policy": {"latest": {}}}
    save(corpus, "settings", {"triton.json": json.dumps(config).encode()})
    save(corpus, "tensors", {"samples.txt": b"a b\n\n'a' b\n", "a": bytes(12), "b": b"\1"})


def pytest_configure() -> None:
    corpus = Path(os.environ["ONED_FUZZ_CORPUS"]).resolve()
    keep_written_seeds(corpus)

    def watch(event: str, details: tuple) -> None:
        if event == "subprocess.Popen":
            _, words, folder, _ = details
            for word in words[1:]:
                keep(corpus, Path(folder or ".", os.fsdecode(word)))

    sys.addaudithook(watch)
