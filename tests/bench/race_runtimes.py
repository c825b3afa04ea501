"""The runtimes of the race. Each peer runs in a process of its own, which measures its memory."""

import json
import multiprocessing
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
from own_daemon import onecc
from race_cases import Array, Case

ROUND_SECONDS = 0.15
LEAST_RUNS = 3
MOST_RUNS = 3000
# Idle threads spin for a while, which must not fall into the next runtime's round.
SETTLE_SECONDS = 0.05

# One run as fast as the runtime's API allows, and one that also gives the outputs.
Loaded = tuple[Callable[[], Any], Callable[[], list[Array]]]


def fitted(array: Array, shape: Any) -> Array:
    """An image with its channels where the port has them."""
    is_moved = array.ndim == 4 and list(shape)[1:] == [array.shape[axis] for axis in (3, 1, 2)]
    return np.ascontiguousarray(array.transpose(0, 3, 1, 2)) if is_moved else array


def litert(model: Path, inputs: list[Array], threads: int, plain: bool = False) -> Loaded:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    kernels = OpResolverType.BUILTIN_REF if plain else OpResolverType.AUTO
    it = Interpreter(str(model), num_threads=threads, experimental_op_resolver_type=kernels)
    ports = list(zip(it.get_input_details(), inputs, strict=True))
    for port, array in ports:
        if tuple(port["shape"]) != array.shape:
            it.resize_tensor_input(port["index"], array.shape)
    it.allocate_tensors()
    for port, array in ports:
        it.set_tensor(port["index"], array)

    def answers() -> list[Array]:
        it.invoke()
        return [it.get_tensor(port["index"]) for port in it.get_output_details()]

    return it.invoke, answers


def onnx_runtime(model: Path, inputs: list[Array], threads: int, setting: str = "") -> Loaded:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    if setting:
        options.add_session_config_entry(setting, "1")
    session = onnxruntime.InferenceSession(model, options)
    binding = session.io_binding()
    for port, array in zip(session.get_inputs(), inputs, strict=True):
        binding.bind_cpu_input(port.name, fitted(array, port.shape))
    for port in session.get_outputs():
        binding.bind_output(port.name)

    def answers() -> list[Array]:
        session.run_with_iobinding(binding)
        return list(binding.copy_outputs_to_cpu())

    return lambda: session.run_with_iobinding(binding), answers


def unsigned(
    runtime: Callable[..., Loaded], model: Path, inputs: list[Array], *rest: Any
) -> Loaded:
    """Runs the uint8 form of an int8 model."""
    run, answers = runtime(model, [array.view(np.uint8) ^ 128 for array in inputs], *rest)
    return run, lambda: [(array ^ 128).view(np.int8) for array in answers()]


def openvino(model: Path, inputs: list[Array], threads: int) -> Loaded:
    from openvino import Core, Tensor

    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,
        "ENABLE_CPU_PINNING": False,
    }
    compiled = Core().compile_model(str(model), "CPU", settings)
    request = compiled.create_infer_request()
    for index, (port, array) in enumerate(zip(compiled.inputs, inputs, strict=True)):
        shape = [dim.get_length() if dim.is_static else None for dim in port.partial_shape]
        request.set_input_tensor(index, Tensor(fitted(array, shape)))

    def answers() -> list[Array]:
        request.infer()
        return [tensor.data.copy() for tensor in request.output_tensors]

    return lambda: request.infer(share_outputs=True), answers


def memory_mb(field: str) -> float:
    found = re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())
    return int(found[1]) / 1000 if found else 0


def least_ms(run: Callable[[], Any]) -> float:
    times: list[float] = []
    deadline = time.perf_counter() + ROUND_SECONDS
    while len(times) < LEAST_RUNS or (len(times) < MOST_RUNS and time.perf_counter() < deadline):
        start = time.perf_counter()
        run()
        times.append((time.perf_counter() - start) * 1e3)
    return min(times)


@dataclass
class FirstAnswer:
    outputs: list[Array]
    load_ms: float
    # What loading and running added to the process.
    memory_mb: float


def serve(load: Callable[[], Loaded], pipe: Connection) -> None:
    before, start = memory_mb("VmRSS"), time.perf_counter()
    try:
        run, answers = load()
        outputs = answers()
    except Exception as error:  # Each peer has exceptions of its own.
        return pipe.send(str(error).strip().splitlines()[-1])
    load_ms = (time.perf_counter() - start) * 1e3
    pipe.send(FirstAnswer(outputs, load_ms, memory_mb("VmHWM") - before))
    while pipe.recv():
        pipe.send(least_ms(run))


PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["ai_edge_litert.interpreter", "onnxruntime", "openvino"])


class Peer:
    """`first` is a text if it cannot run the model."""

    def __init__(self, load: Callable[[], Loaded]) -> None:
        self.pipe, theirs = PROCESSES.Pipe()
        self.process = PROCESSES.Process(target=serve, args=(load, theirs), daemon=True)
        self.process.start()
        theirs.close()
        try:
            self.first: FirstAnswer | str = self.pipe.recv()
        except EOFError:
            self.first = "it crashed"
        time.sleep(SETTLE_SECONDS)

    def round_ms(self) -> float:
        self.pipe.send(True)
        ms = float(self.pipe.recv())
        time.sleep(SETTLE_SECONDS)
        return ms

    def close(self) -> None:
        self.process.kill()
        self.process.join()


class Oned:
    def __init__(self, case: Case, threads: int, scratch: Path, flags: list[str]) -> None:
        self.words: list[str | Path] = [case.file("circle"), "-b", "cpu", f"--threads={threads}"]
        self.words += flags
        for index, array in enumerate(case.inputs):
            np.save(scratch / f"input_{index}.npy", array)
            self.words += ["--input", scratch / f"input_{index}.npy"]
        folder = scratch / case.name
        onecc("infer", *self.words, "--output_dir", folder)
        count = len(list(folder.glob("output_*.npy")))
        outputs = [np.load(folder / f"output_{index}.npy") for index in range(count)]
        report = self.profile("--no_tune", f"--runs={LEAST_RUNS}")
        self.first = FirstAnswer(outputs, report["first_answer_ms"], report["memory_bytes"] / 1e6)
        self.untuned_ms = report["latency_ms"]["median"]
        self.profile(f"--runs={LEAST_RUNS}")  # The daemon remembers this tuning.

    def profile(self, *flags: str) -> Any:
        return json.loads(onecc("profile", *self.words, *flags, "--json").stdout)

    def round_ms(self) -> float:
        runs = np.clip(int(ROUND_SECONDS * 1e3 / self.untuned_ms), LEAST_RUNS, MOST_RUNS)
        return float(self.profile("--no_tune", f"--runs={runs}")["latency_ms"]["min"])
