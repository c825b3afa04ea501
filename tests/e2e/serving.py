"""A daemon that serves small models whose answers are known, and tritonclient's ways to it."""

import csv
import http.client
import json
import re

import numpy as np
import onnx.parser
import pytest
import tritonclient.grpc as triton
from builder import Graph, Model, Quantization, Tensor, constant, variable
from programs import ONED, SHARED, wait_for
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

X = np.float32([[1, -2, 3]])
ENDLESS = {"turns": np.array(2**62)}


def onnx_model(text):
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17]>' + text)
    return model.SerializeToString()


def affine(shift):
    """y = 2x + shift, for any number of rows."""
    return onnx_model(f"""g (float[n, 3] x) => (float[n, 3] y)
        <float two = {{2}}, float shift = {{{shift}}}>
        {{ twice = Mul(x, two)  y = Add(twice, shift) }}""")


def counter():
    """Counts to `turns`, one turn of a loop at a time."""
    return onnx_model("""g (int64 turns) => (float sum) <float zero = {0}, bool yes = {1}> {
        sum = Loop(turns, yes, zero) <body = b (int64 i, bool on, float old) => (bool go, float new)
            <float one = {1}> { go = Identity(on)  new = Add(old, one) }> }""")


def accumulator():
    """Its state is an input and an output."""
    return onnx_model(
        "g (float[1, 3] x, float[1, 3] old) => (float[1, 3] sum) { sum = Add(x, old) }"
    )


def recurrent():
    """The same sum, in a variable of the model."""
    x, y = Tensor("float32", [1, 3], name="x"), Tensor("float32", [1, 3], name="sum")
    graph = Graph([x], [y])
    same = [constant(np.eye(3, dtype=np.float32)) for _ in range(2)]
    graph.add("RNN", [x, *same, constant(np.zeros(3, np.float32)), variable("float32", [1, 3])], y)
    return Model([graph]).to_bytes()


def quantized():
    """A RELU on integers."""
    x = Tensor("int8", [1, 3], Quantization(0.5, -3), name="x")
    y = Tensor("int8", [1, 3], Quantization(0.25, 10), name="y")
    graph = Graph([x], [y])
    graph.add("RELU", [x], y)
    return Model([graph]).to_bytes()


def heavy(megabytes):
    rows = megabytes << 8
    x, y = Tensor("float32", [1, 1024], name="x"), Tensor("float32", [1, rows], name="y")
    graph = Graph([x], [y])
    weights = np.random.default_rng(1).random((rows, 1024), np.float32)
    graph.add("FULLY_CONNECTED", [x, constant(weights), None], y)
    return Model([graph]).to_bytes()


def corpus_case(name):
    """Its file, its inputs by name, and its expected outputs by name with their tolerances."""
    models = SHARED / "models"
    if not models.exists():
        pytest.skip("../shared is absent")
    with (models / "index.tsv").open() as index:
        row = next(row for row in csv.DictReader(index, delimiter="\t") if row["name"] == name)

    def arrays(column, stem):
        names = [port.rpartition("=")[0] for port in row[column].split(";")]
        return {port: np.load(models / name / f"{stem}_{i}.npy") for i, port in enumerate(names)}

    tolerances = map(float, row["atol"].split(";"))
    expected = {
        k: (v, atol)
        for (k, v), atol in zip(arrays("outputs", "expected").items(), tolerances, strict=True)
    }
    return next((models / name).glob("model.*")), arrays("inputs", "input"), expected


def tensors(arrays, flavour=triton):
    inputs = []
    for name, array in arrays.items():
        inputs.append(flavour.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)))
        inputs[-1].set_data_from_numpy(array)
    return inputs


def refused(status, text=""):
    """`status` is gRPC's name, or HTTP's number."""
    return pytest.raises(InferenceServerException, match=rf"(?s){status}\].*{re.escape(text)}")


class Server:
    def __init__(self, user, *flags):
        self.user = user
        self.socket = f"unix:{user.root}/s"
        self.start(*flags)

    def start(self, *flags):
        listen = ["--listen", self.socket, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
        self.daemon = self.user.start_daemon(ONED, *listen, *flags)
        self.tcp = self.daemon.expect(r"listening on (127.+)\n")[1]
        self.http = self.daemon.expect(r"serving HTTP on (.+)\n")[1]
        own_channel = [
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.max_receive_message_length", -1),
        ]
        self.grpc = triton.InferenceServerClient(self.socket, channel_args=own_channel)

    def kill(self):
        self.daemon.process.kill()
        self.daemon.wait()

    def load(self, name, content, *flags, status=0):
        (self.user.folder / "model").write_bytes(content)
        return self.user.onecc("model", "load", "model", "--name", name, *flags, status=status)

    def infer(self, name, arrays, output="y", **keywords):
        return self.grpc.infer(name, tensors(arrays), **keywords).as_numpy(output)

    def listed(self):
        return {model["name"]: model for model in self.user.json("model", "list")["models"]}

    def request(self, verb, path, body=None, headers=None):
        """Returns the status and the body."""
        connection = http.client.HTTPConnection(self.http)
        connection.request(
            verb, path, json.dumps(body) if isinstance(body, dict) else body, headers or {}
        )
        response = connection.getresponse()
        result = response.status, response.read()
        connection.close()
        return result

    def metric(self, name):
        """The sum of the lines that start so."""
        lines = self.request("GET", "/metrics")[1].decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))

    def start_endless(self, name="count", **keywords):
        """Returns a call of counter() that lasts until it is cancelled."""
        return self.grpc.async_infer(name, tensors(ENDLESS), lambda result, error: None, **keywords)

    def await_metric(self, name, value):
        wait_for(lambda: self.metric(name) == value)
