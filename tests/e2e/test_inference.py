"""The Open Inference Protocol, through tritonclient and by hand."""

import gzip
import json
import os
import queue
import socket
import uuid

import grpc
import numpy as np
import pytest
import tritonclient.grpc as triton
import tritonclient.http as triton_http
from builder import Graph, Model, Tensor, constant
from serving import Server, X, affine, corpus_case, quantized, refused, tensors
from tritonclient.grpc import service_pb2, service_pb2_grpc
from tritonclient.utils import np_to_triton_dtype, shared_memory

INFER = "/v2/models/m/infer"
JSON_X = {"name": "x", "datatype": "FP32", "shape": [1, 3], "data": [[1, -2, 3]]}


@pytest.fixture
def served(server):
    server.load("m", affine(1))
    return server


def clients_of(server):
    return [
        (triton, server.grpc),
        (triton, triton.InferenceServerClient(server.tcp)),
        (triton_http, triton_http.InferenceServerClient(server.http)),
    ]


@pytest.fixture
def region():
    key = f"/oned-test-{uuid.uuid4().hex}"
    handle = shared_memory.create_shared_memory_region("r", key, 2 << 20)
    yield key, handle
    shared_memory.destroy_shared_memory_region(handle)


def through_region(flavour, client, name, arrays, outputs, handle):
    inputs, wanted, at = [], [], 0
    for port, array in arrays.items():
        shared_memory.set_shared_memory_region(handle, [array.ravel()], at)
        inputs.append(flavour.InferInput(port, array.shape, np_to_triton_dtype(array.dtype)))
        inputs[-1].set_shared_memory("r", array.nbytes, at)
        at += array.nbytes
    places = {}
    for port, array in outputs.items():
        wanted.append(flavour.InferRequestedOutput(port))
        wanted[-1].set_shared_memory("r", array.nbytes, at)
        places[port], at = at, at + array.nbytes
    client.infer(name, inputs, outputs=wanted)
    return {
        port: shared_memory.get_contents_as_numpy(
            handle, array.dtype, array.shape, places[port]
        ).copy()
        for port, array in outputs.items()
    }


@pytest.mark.parametrize(
    "name",
    [
        "tflite_mobilenet_v2_uint8",
        "tflite_kws_dscnn_int8",
        "onnx_silero_vad",
        "onnx_yunet",
        "circle_conv2d",
    ],
)
def test_gives_the_corpus_outputs_on_every_way(server, region, name):
    path, inputs, expected = corpus_case(name)
    server.user.onecc("model", "load", path, "--name", "m", "--no_tune")

    def check(output_of):
        for port, (values, atol) in expected.items():
            np.testing.assert_allclose(output_of(port).astype(float), values, rtol=0, atol=atol)

    key, handle = region
    fits = sum(a.nbytes for a in [*inputs.values(), *(v for v, _ in expected.values())]) <= 2 << 20
    for flavour, client in clients_of(server):
        check(client.infer("m", tensors(inputs, flavour)).as_numpy)
        if fits:
            client.register_system_shared_memory("r", key, 2 << 20)
            shapes = {port: values for port, (values, _) in expected.items()}
            check(through_region(flavour, client, "m", inputs, shapes, handle).get)
            client.unregister_system_shared_memory()
    answers = queue.Queue()
    server.grpc.start_stream(lambda result, error: answers.put(result or error))
    server.grpc.async_stream_infer("m", tensors(inputs))
    check(answers.get().as_numpy)
    server.grpc.stop_stream()


def test_tells_of_itself_and_its_models(served):
    for flavour, client in clients_of(served):
        as_json = {"as_json": True} if flavour is triton else {}
        assert client.is_server_live() and client.is_server_ready()
        assert client.is_model_ready("m") and client.is_model_ready("m", "1")
        assert not client.is_model_ready("m", "2") and not client.is_model_ready("other")
        assert "system_shared_memory" in client.get_server_metadata(**as_json)["extensions"]
        (port,) = client.get_model_metadata("m", **as_json)["inputs"]
        assert (port["name"], port["datatype"], [*map(int, port["shape"])]) == (
            "x",
            "FP32",
            [-1, 3],
        )
        config = client.get_model_config("m", **as_json)
        assert config.get("config", config)["output"][0]["data_type"] == "TYPE_FP32"
        client.unregister_cuda_shared_memory()
        result = client.infer("m", tensors({"x": np.tile(X, (5, 1))}, flavour), request_id="seven")
        np.testing.assert_array_equal(result.as_numpy("y"), np.tile(2 * X + 1, (5, 1)))
        assert result.get_response(**as_json)["id"] == "seven"
    (stats,) = client.get_inference_statistics("m")["model_stats"]
    assert (stats["version"], stats["execution_count"]) == ("1", 3)
    assert stats["inference_stats"]["queue"]["count"] == 3
    assert stats["inference_stats"]["cache_hit"] == {"count": 0, "ns": 0}
    assert served.grpc.get_inference_statistics().model_stats[0].inference_stats.success.count == 3


TYPES = {
    "bool": np.array([True, False]),
    "int8": np.int8([-128, 127]),
    "uint16": np.uint16([0, 65535]),
    "int64": np.int64([-(2**63), 2**63 - 1]),
    "uint64": np.uint64([0, 2**64 - 1]),
    "float16": np.float16([0.1, -65504]),
    "float64": np.float64([0.1, 1e300]),
    "string": np.array([b"", "né".encode()], object),
}


def test_carries_every_type_in_every_encoding(server):
    graph = Graph(
        *([Tensor(kind, [2], name=f"{side}{i}") for i, kind in enumerate(TYPES)] for side in "xy")
    )
    for x, y in zip(graph.inputs, graph.outputs, strict=True):
        graph.add("GATHER", [x, constant(np.int32([1, 0]))], y)
    server.load("m", Model([graph]).to_bytes())
    arrays = {f"x{i}": array for i, array in reversed(list(enumerate(TYPES.values())))}
    for flavour, client in clients_of(server):
        result = client.infer("m", tensors(arrays, flavour))
        for i, array in enumerate(TYPES.values()):
            np.testing.assert_array_equal(result.as_numpy(f"y{i}"), array[::-1], strict=True)
    lists = {
        name: [v.decode() if a.dtype == object else v for v in a.tolist()]
        for name, a in arrays.items()
    }
    inputs = [
        {
            "name": name,
            "shape": [2],
            "datatype": np_to_triton_dtype(arrays[name].dtype),
            "data": data,
        }
        for name, data in lists.items()
    ]
    outputs = json.loads(server.request("POST", INFER, {"inputs": inputs})[1])["outputs"]
    assert {o["name"].replace("y", "x"): o["data"][::-1] for o in outputs} == lists


def test_takes_typed_contents_but_not_beside_raw_ones(served):
    stub = service_pb2_grpc.GRPCInferenceServiceStub(grpc.insecure_channel(served.socket))
    request = service_pb2.ModelInferRequest(model_name="m")
    request.inputs.add(name="x", datatype="FP32", shape=[1, 3]).contents.fp32_contents.extend(X[0])
    assert stub.ModelInfer(request).raw_output_contents == [(2 * X + 1).tobytes()]
    request.raw_input_contents.append(X.tobytes())
    with pytest.raises(grpc.RpcError, match="beside the request's raw"):
        stub.ModelInfer(request)
    request.inputs[0].ClearField("contents")
    request.raw_input_contents[0] = bytes(11)
    with pytest.raises(grpc.RpcError, match="takes 12 bytes, but 11 were sent"):
        stub.ModelInfer(request)
    with pytest.raises(grpc.RpcError, match="UNIMPLEMENTED"):
        stub.TraceSetting(service_pb2.TraceSettingRequest())


def test_refuses_wrong_requests_and_stays_usable(served):
    cases = [
        ({"z": X}, "no input 'z'; it has 'x'"),
        ({}, "input 'x' is missing"),
        ({"x": X.astype(np.int32)}, "must be FP32, but is 'INT32'"),
        ({"x": X[:, :2]}, "must have shape [?, 3], but has [1, 2]"),
    ]
    for flavour, client in clients_of(served):
        invalid, absent = ("INVALID_ARGUMENT", "NOT_FOUND") if flavour is triton else (400, 404)
        for arrays, text in cases:
            with refused(invalid, text):
                client.infer("m", tensors(arrays, flavour))
        with refused(invalid, "no output 'x'"):
            client.infer(
                "m", tensors({"x": X}, flavour), outputs=[flavour.InferRequestedOutput("x")]
            )
        with refused(absent, "no model 'other'"):
            client.infer("other", tensors({"x": X}, flavour))
        with refused(absent, "no version 3"):
            client.infer("m", tensors({"x": X}, flavour), model_version="3")
    np.testing.assert_array_equal(served.infer("m", {"x": X}), 2 * X + 1)
    assert (
        served.metric('oned_request_errors_total{model="m",version="1",code="INVALID_ARGUMENT"}')
        == 15
    )
    assert served.metric("oned_stray_requests_total") == 6
    assert served.metric('oned_request_seconds_bucket{model="m",version="1",le="+Inf"}') == 1
    assert served.metric("oned_queue_seconds_count") == 1 and served.metric("oned_model_memory") > 0


def test_a_stream_answers_in_order_and_outlasts_a_failure(served):
    answers = queue.Queue()
    served.grpc.start_stream(lambda result, error: answers.put(error or result))
    for i in range(200):
        served.grpc.async_stream_infer("m", tensors({"z" if i == 50 else "x": X + i}))
    for i in range(200):
        answer = answers.get()
        assert (
            "no input 'z'" in str(answer)
            if i == 50
            else (answer.as_numpy("y") == 2 * (X + i) + 1).all()
        )
    served.grpc.stop_stream()


def test_refuses_malformed_http(served):
    def with_input(**changes):
        return {"inputs": [JSON_X | changes]}

    binary = {**JSON_X, "data": None, "parameters": {"binary_data_size": 12}}
    head = json.dumps({"inputs": [binary]}).encode()
    length = {"Inference-Header-Content-Length": len(head)}
    cases = [
        (b'{"inputs": [', {}, "not JSON"),
        (b"", {}, "not JSON"),
        (b"[" * 100000, {}, "nests deeper"),
        (b"[]", {}, "not a JSON array"),
        (b"[" + b"{}," * 10**6 + b"{}]", {}, "not a JSON array"),
        ({"inputs": 3}, {}, "must be a JSON array"),
        (with_input(data=[1, 2]), {}, 'has 3 elements, but "data" has 2'),
        (with_input(data=[1, "2", 3]), {}, "element 1 is no FP32"),
        (with_input(datatype="INT8", data=[1, 200, 3]), {}, "outside the range"),
        (with_input(datatype="FLOAT"), {}, "no datatype 'FLOAT'"),
        (with_input(shape=[-1, 3]), {}, "negative size"),
        (with_input(shape=[2**40, 2**40]), {}, "too large"),
        (with_input() | {"parameters": {"priority": "high"}}, {}, "must be an integer"),
        (head + bytes(11), length, "only 11 follow"),
        (head + bytes(13), length, "1 bytes follow"),
        (b"{}", length, "but the body has 2"),
        (b"junk", {"Content-Encoding": "gzip"}, "damaged"),
    ]
    for body, headers, text in cases:
        status, answer = served.request("POST", INFER, body, headers)
        assert status == 400 and text in json.loads(answer)["error"]
    assert served.request("GET", INFER)[0] == 400
    assert served.request("GET", "/v3")[0] == 404
    assert served.request("GET", "/v2", headers={"Origin": "http://example.org"})[0] == 403
    host, port = served.http.split(":")
    with (
        socket.create_connection((host, int(port))) as stalled,
        socket.create_connection((host, int(port))) as rude,
    ):
        stalled.sendall(b"POST /v2/models/m/infer HTTP/1.1\r\nContent-Length: 100\r\n\r\n{")
        rude.sendall(b"\x00\x01 hello\r\n\r\n")
        assert rude.recv(100).startswith(b"HTTP/1.1 400")
        assert json.loads(served.request("POST", INFER, with_input())[1])["outputs"][0]["data"] == [
            3,
            -3,
            7,
        ]
        served.user.onecc("shutdown")
    assert served.daemon.wait() == 0


def test_takes_bare_and_compressed_bodies(served):
    rows = np.tile(X, (4, 1))
    status, body = served.request(
        "POST", INFER, rows.tobytes(), {"Inference-Header-Content-Length": 0}
    )
    assert status == 200 and body.endswith((2 * rows + 1).tobytes())
    client = triton_http.InferenceServerClient(served.http)
    for coding in ("gzip", "deflate"):
        inputs = tensors({"x": np.tile(X, (9000, 1))}, triton_http)
        result = client.infer(
            "m", inputs, request_compression_algorithm=coding, response_compression_algorithm=coding
        )
        assert (result.as_numpy("y") == 2 * X + 1).all()


def test_takes_large_requests_up_to_its_limit(user):
    server = Server(user, "--request_megabytes", "8")
    server.load("m", affine(1))
    for flavour, client in clients_of(server)[1:]:
        assert (
            client.infer("m", tensors({"x": np.tile(X, (600_000, 1))}, flavour)).as_numpy("y")
            == 2 * X + 1
        ).all()
        with refused(
            "RESOURCE_EXHAUSTED" if flavour is triton else 413, "--request_megabytes is 8"
        ):
            client.infer("m", tensors({"x": np.tile(X, (800_000, 1))}, flavour))
    assert (
        server.request("POST", INFER, gzip.compress(bytes(9 << 20)), {"Content-Encoding": "gzip"})[
            0
        ]
        == 413
    )


def test_quantized_ports_tell_their_scales_and_take_floats(server):
    server.load("m", quantized())
    properties = json.loads(server.request("GET", "/v2/models/m")[1])["properties"]
    assert properties == {
        "input.x.scale": "0.5",
        "input.x.zero_point": "-3",
        "output.y.scale": "0.25",
        "output.y.zero_point": "10",
    }
    assert (
        server.grpc.get_model_config("m").config.parameters["input.x.scale"].string_value == "0.5"
    )
    np.testing.assert_array_equal(
        server.infer("m", {"x": np.int8([[-1, -7, 3]])}), np.int8([[14, 10, 22]]), strict=True
    )
    np.testing.assert_array_equal(server.infer("m", {"x": X}), [[14, 10, 22]])
    np.testing.assert_array_equal(
        server.infer("m", {"x": X}, parameters={"dequantize": True}),
        np.float32([[1, 0, 3]]),
        strict=True,
    )
    request = {"inputs": [JSON_X], "outputs": [{"name": "y", "parameters": {"datatype": "FP32"}}]}
    assert json.loads(server.request("POST", INFER, request)[1])["outputs"][0]["data"] == [1, 0, 3]


def test_shared_memory_stays_within_its_region(served, region):
    key, handle = region
    for flavour, client in clients_of(served):
        invalid, twice = ("INVALID_ARGUMENT", "ALREADY_EXISTS") if flavour is triton else (400, 400)
        for wrong_key, size, text in [
            (key, 3 << 20, "do not lie within"),
            ("/../etc/passwd", 1, "cannot open"),
            (key + "x", 1, "cannot open"),
        ]:
            with refused(invalid, text):
                client.register_system_shared_memory("r", wrong_key, size)
        client.register_system_shared_memory("r", key, 64)
        with refused(twice, "registered already"):
            client.register_system_shared_memory("r", key, 64)
        status = client.get_system_shared_memory_status()
        assert (
            status.regions["r"].byte_size if flavour is triton else status[0]["byte_size"]
        ) == 64
        assert (
            through_region(flavour, client, "m", {"x": X}, {"y": X}, handle)["y"] == 2 * X + 1
        ).all()
        with refused(invalid, "takes 12 bytes, but has 8"):
            through_region(flavour, client, "m", {"x": X}, {"y": X[:, :2]}, handle)
        with refused(invalid, "do not lie within the 64"):
            through_region(flavour, client, "m", {"x": np.tile(X, (6, 1))}, {}, handle)
        client.unregister_system_shared_memory("r")
    served.grpc.register_system_shared_memory("r", key, 64)
    shared = triton.InferInput("x", [1, 3], "FP32").set_shared_memory("r", 12)
    os.truncate(f"/dev/shm{key}", 0)
    with refused("INVALID_ARGUMENT", "has shrunk"):
        served.grpc.infer("m", [shared])
    np.testing.assert_array_equal(served.infer("m", {"x": X}), 2 * X + 1)
