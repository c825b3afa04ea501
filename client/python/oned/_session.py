import ctypes as c
import struct
import subprocess
import tempfile
import uuid
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from oned import _library
from oned._library import check, library
from oned._programs import Error, PathLike, command, warn_of


@dataclass(frozen=True)
class Port:
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    """-1 where a run chooses."""
    scale: float
    """0 unless it is quantized."""
    zero_point: int


def _dtype_of(datatype: bytes) -> np.dtype[Any]:
    """NumPy has no bfloat16, whose bits come as uint16."""
    name = datatype.decode().lower().replace("fp", "float")
    return np.dtype({"bytes": "object", "bf16": "uint16"}.get(name, name))


def _port(port: _library.Port) -> Port:
    shape = tuple(port.shape[: port.rank])
    return Port(port.name.decode(), _dtype_of(port.datatype), shape, port.scale, port.zero_point)


def _encoded(value: ArrayLike, port: Port, datatype: bytes) -> tuple[bytes, tuple[int, ...], bytes]:
    array = np.asarray(value)
    if datatype == b"BYTES":
        texts = [text.encode() if isinstance(text, str) else bytes(text) for text in array.flat]
        return datatype, array.shape, b"".join(struct.pack("<I", len(t)) + t for t in texts)
    if port.scale and array.dtype.kind == "f":
        return b"FP32", array.shape, array.astype(np.float32, copy=False).tobytes()
    converted = array.astype(port.dtype, copy=False)
    if port.dtype.kind != "f" and not np.array_equal(converted, array):
        raise Error(f"input '{port.name}' is {port.dtype}, which cannot hold these values")
    return datatype, array.shape, converted.tobytes()


def _decoded(output: _library.Array) -> NDArray[Any]:
    raw = bytearray((c.c_char * output.bytes).from_address(output.data or 0))
    shape = output.shape[: output.rank]
    if output.datatype != b"BYTES":
        return np.frombuffer(raw, _dtype_of(output.datatype)).reshape(shape)
    texts, at = [], 0
    while at < len(raw):
        (size,) = struct.unpack_from("<I", raw, at)
        at += 4 + size
        texts.append(bytes(raw[at - size : at]))
    return np.array(texts, dtype=object).reshape(shape)


def _release(holder: subprocess.Popen[bytes], client: c.c_void_p) -> None:
    library().oned_client_free(client)
    holder.terminate()
    holder.communicate()


class Session:
    """A model that the daemon serves for as long as this object lives.

    With `stream`, its state carries over from run to run. Other keywords are flags of
    `onecc model load`, such as backend="opencl" or feed_back="state_out=state".
    """

    def __init__(
        self, path: PathLike, *, stream: bool = False, server: str | None = None, **flags: object
    ) -> None:
        name = f"python-{uuid.uuid4().hex}"
        self._name = name.encode()
        self._is_stream = stream or "feed_back" in flags
        self._has_started = False
        self._client = c.c_void_p()
        if self._is_stream:
            flags.setdefault("sequence_idle_seconds", 1e7)
        words = ["model", "load", str(Path(path).absolute())]
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            holder = subprocess.Popen(
                command(words, {**flags, "name": name, "hold": True}, server),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,  # Ctrl-C in an interpreter must not unload the model.
            )
            self._finalizer = weakref.finalize(self, _release, holder, self._client)
            is_served = holder.stdout is not None and holder.stdout.readline()
            log.seek(0)
            if not is_served:
                raise Error(log.read().strip())
            warn_of(log.read())
        check(
            library().oned_client_create(server.encode() if server else None, c.byref(self._client))
        )
        model = c.POINTER(_library.Model)()
        check(library().oned_describe(self._client, self._name, c.byref(model)))
        inputs = model.contents.inputs[: model.contents.input_count]
        self._datatypes = {port.name.decode(): port.datatype for port in inputs}
        self.inputs = [_port(port) for port in inputs]
        self.outputs = [
            _port(port) for port in model.contents.outputs[: model.contents.output_count]
        ]
        library().oned_model_free(model)

    def run(
        self,
        *inputs: ArrayLike | Mapping[str, ArrayLike],
        dequantize: bool = False,
        timeout: float | None = None,
    ) -> list[NDArray[Any]]:
        """Takes the inputs in order, or one mapping of them by name. A quantized input also takes
        floats. `timeout` is in seconds."""
        if not self._finalizer.alive:
            raise Error("the session is closed")
        ports = {port.name: port for port in self.inputs}
        is_named = len(inputs) == 1 and isinstance(inputs[0], Mapping)
        given: Any = inputs[0] if is_named else dict(zip(ports, inputs, strict=False))
        if len(inputs) > len(ports) + is_named or not set(given) <= set(ports):
            raise Error(f"the model's inputs are {', '.join(ports)}")
        encoded = {
            name: _encoded(value, ports[name], self._datatypes[name])
            for name, value in given.items()
        }
        arrays = (_library.Array * len(encoded))()
        for index, (name, (datatype, shape, raw)) in enumerate(encoded.items()):
            sizes = (c.c_int64 * len(shape))(*shape)
            arrays[index] = _library.Array(
                name.encode(),
                datatype,
                len(shape),
                sizes,
                c.cast(c.c_char_p(raw), c.c_void_p),
                len(raw),
            )
        starts = self._is_stream and not self._has_started
        request = _library.Request(
            size=c.sizeof(_library.Request),
            model=self._name,
            input_count=len(arrays),
            inputs=arrays,
            timeout_microseconds=0 if timeout is None else max(1, round(timeout * 1e6)),
            sequence=int(self._is_stream),
            flags=_library.SEQUENCE_START * starts | _library.DEQUANTIZE * dequantize,
        )
        result = c.POINTER(_library.Result)()
        check(library().oned_infer(self._client, c.byref(request), c.byref(result)))
        self._has_started = True
        try:
            return [_decoded(it) for it in result.contents.outputs[: result.contents.output_count]]
        finally:
            library().oned_result_free(result)

    def reset(self) -> None:
        """Makes a stream's next run start from the initial state."""
        self._has_started = False

    def close(self) -> None:
        self._finalizer()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
