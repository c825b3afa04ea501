"""`onecc model`, the repository, the memory budget and runners."""

import os
import queue
import signal
import threading

import numpy as np
import pytest
import tritonclient.http as triton_http
from builder import Graph, Model, Tensor
from programs import ONED, has_ended, wait_for
from serving import (
    Server,
    X,
    accumulator,
    affine,
    counter,
    heavy,
    onnx_model,
    recurrent,
    refused,
    tensors,
)


def shift_of(server, name="m", **keywords):
    return (server.infer(name, {"x": X}, **keywords) - 2 * X)[0, 0]


def test_versions_follow_each_other_and_roll_back(server):
    user = server.user
    assert "no model 'm'" in user.onecc("model", "rollback", "m", status=1).stderr
    assert server.load("m", affine(1)).stdout == "serving m version 1\n"
    assert "no version before 1" in user.onecc("model", "rollback", "m", status=1).stderr
    for shift in (2, 3, 4):
        server.load("m", affine(shift))
    assert (shift_of(server), shift_of(server, model_version="2")) == (4, 2)
    assert server.grpc.get_model_metadata("m").versions == ["2", "3", "4"]
    server.load("m", b"damaged", status=1)
    assert shift_of(server) == 4
    user.onecc("model", "rollback", "m")
    assert shift_of(server) == 3
    user.onecc("model", "rollback", "m", "--to", "4")
    assert shift_of(server) == 4
    server.await_metric('oned_model_memory_bytes{model="m",version="2"}', 0)
    user.onecc("model", "unload", "m")
    assert server.listed() == {}
    wait_for(lambda: os.listdir(user.state / "models") == ["served.json"])
    for name in ("../m", "a b", ".m", "stats"):
        assert "a model's name" in server.load(name, affine(1), status=2).stderr


def test_a_swap_fails_no_request(server):
    server.load("m", affine(1))
    seen, stop = queue.Queue(), threading.Event()

    def ask():
        while not stop.is_set():
            try:
                result = server.grpc.infer("m", tensors({"x": X}))
                seen.put(
                    (result.as_numpy("y") == 2 * X + int(result.get_response().model_version)).all()
                )
            except Exception as error:
                seen.put(error)

    clients = [threading.Thread(target=ask) for _ in range(3)]
    for client in clients:
        client.start()
    for version in range(2, 8):
        server.load("m", affine(version))
    stop.set()
    for client in clients:
        client.join()
    assert set(seen.queue) == {True}


def test_models_and_their_settings_outlast_a_crash(server):
    flags = ["-b", "reference", "--threads", "1", "--priority", "high", "--max_batch", "4", "--pin"]
    server.load("m", affine(1), *flags)
    server.load("m", affine(2), *flags)
    server.user.onecc("model", "rollback", "m")
    server.load("damaged", affine(1))
    before = server.listed()["m"]["settings"]
    assert (before["backend"], before["priority"], before["pin"]) == ("reference", "high", "true")
    server.kill()
    (next(server.user.state.glob("models/damaged-*")) / "package/model.circle").unlink()
    server.start()
    assert shift_of(server) == 1 and server.listed()["m"]["settings"] == before
    assert server.grpc.get_model_config("m").config.max_batch_size == 4
    with refused("UNAVAILABLE", "cannot load damaged"):
        shift_of(server, "damaged")
    assert server.listed()["damaged"]["state"] == "failed"

    server.kill()
    (server.user.state / "models/served.json").write_text("{")
    daemon = server.user.start(ONED)
    assert daemon.wait() == 1 and "served.json" in daemon.stderr
    assert len(list(server.user.state.glob("models/m-*"))) == 2


def test_serves_a_signature_under_all_its_names(server):
    graphs = [
        Graph([Tensor("float32", [1, 3], name="a.b")], [Tensor("float32", [1, 3], name="y")])
        for _ in range(2)
    ]
    for graph, operator in zip(graphs, ("ABS", "NEG"), strict=True):
        graph.add(operator, graph.inputs, graph.outputs)
    server.load("m", Model(graphs, {"first": 0, "second": 1}).to_bytes(), "--signature", "second")
    server.kill()
    server.start()
    for name in ("a.b", "a_b", "in0"):
        np.testing.assert_array_equal(server.infer("m", {name: X}), -X)


def test_stays_while_it_serves(user):
    server = Server(user, "--idle_seconds", "2")
    server.load("m", affine(1))
    with pytest.raises(Exception, match="timed out"):
        server.daemon.process.wait(2.5)
    user.onecc("model", "unload", "m")
    assert server.daemon.wait() == 0


def test_the_budget_unloads_idle_models_and_loads_them_again(user):
    server = Server(user, "--model_megabytes", "20")
    for name, flags in (("pinned", ["--pin"]), ("first", []), ("second", [])):
        server.load(name, heavy(4), "--no_tune", *flags)

    def loaded():
        return {name for name, model in server.listed().items() if model["state"] == "loaded"}

    assert loaded() == {"pinned", "second"}
    ones = {"x": np.ones((1, 1024), np.float32)}
    np.testing.assert_array_equal(server.infer("first", ones), server.infer("pinned", ones))
    assert loaded() == {"pinned", "first"}
    assert "--model_megabytes is 20" in server.load("large", heavy(8), "--no_tune", status=1).stderr
    assert loaded() == {"pinned", "first"}


def test_batching_needs_a_batch_axis(server):
    mixing = onnx_model("g (float[n, 3] x) => (float[n, 3] y) { y = Softmax <axis = 0> (x) }")
    assert "no batch axis" in server.load("m", mixing, "--max_batch", "4", status=1).stderr
    assert (
        "no first axis of unknown size"
        in server.load("m", accumulator(), "--max_batch", "4", status=1).stderr
    )
    assert (
        "needs --max_batch" in server.load("m", affine(1), "--batch_delay_ms", "1", status=2).stderr
    )


def test_a_runner_that_dies_loses_only_its_sequences(server):
    server.load("m", recurrent(), "-b", "opencl")
    server.load("count", counter(), "-b", "opencl")
    assert server.listed()["m"]["is_apart"]
    server.infer("m", {"x": X}, sequence_id=1, sequence_start=True)
    np.testing.assert_array_equal(server.infer("m", {"x": X}, "sum", sequence_id=1), 2 * X)
    runner = int(server.daemon.expect(r"model m runs in runner (\d+)")[1])
    os.kill(runner, signal.SIGKILL)
    wait_for(lambda: has_ended(runner) and len(os.listdir(f"/proc/{runner}/task")) == 1)
    np.testing.assert_array_equal(server.infer("m", {"x": X}, "sum"), X)
    with refused("FAILED_PRECONDITION", "runner has ended"):
        server.infer("m", {"x": X}, sequence_id=1)

    call = server.start_endless()
    server.await_metric("oned_active_runs", 1)
    call.cancel()
    assert server.infer("count", {"turns": np.array(3)}, "sum") == 3
    assert server.daemon.stderr.count("model count runs in runner") == 1


CONFIG = """\ufeffname: "m"\r
platform: "onnxruntime_onnx"  # A comment.\rmax_batch_size: 8\r
input [ { name: "x", data_type: TYPE_FP32, dims: [ 3 ] } ]\r
instance_group [ { count: 2 kind: KIND_CPU gpus: [ 0 ] } ]\r
dynamic_batching { preferred_batch_size: [ 2, 4 ] max_queue_delay_microseconds: 100 }\r
model_warmup [ ]\r
version_policy: { latest { num_versions: 2 } }\r
parameters { key: "priority" value: { string_value: "high" } }\r
parameters { key: "intra_op_thread_count" value: { string_value: "1" } }\r
"""
STATEFUL = 'sequence_batching { state [ { input_name: "old" output_name: "sum" } ] }'


def test_serves_a_repository(user):
    def put(path, content):
        user.write(f"repo/{path}", "").write_bytes(
            content.encode() if isinstance(content, str) else content
        )

    for version in (1, 2, 10):
        put(f"m/{version}/model.onnx", affine(version))
    put("m/config.pbtxt", CONFIG)
    put("sum/1/any_name.onnx", accumulator())
    put("sum/config.pbtxt", STATEFUL)
    put("empty/README", "")
    for name, config in (("typo", "max_batch_size: many"), ("other", 'input { name: "z" }')):
        put(f"{name}/1/model.onnx", affine(1))
        put(f"{name}/config.pbtxt", config)
    flags = ["--model_repository", user.folder / "repo"]
    server = Server(user, *flags)
    for line in (
        "platform",
        "line 5: instance_group",
        "line 6: preferred_batch_size",
        "the parameter intra_op_thread_count",
    ):
        assert f"model m: {line} is not used" in server.daemon.stderr
    assert (shift_of(server), shift_of(server, model_version="2")) == (10, 2)
    settings = server.listed()["m"]["settings"]
    assert (settings["max_batch"], settings["batch_delay_ms"], settings["priority"]) == (
        "8",
        "0.1",
        "high",
    )
    assert server.listed()["sum"]["settings"]["feed_back"] == "sum=old"
    reasons = {
        model.name: model.reason for model in server.grpc.get_model_repository_index().models
    }
    assert (
        "no version" in reasons["empty"]
        and "line 1" in reasons["typo"]
        and "lists 'z'" in reasons["other"]
    )

    client = triton_http.InferenceServerClient(server.http)
    client.unload_model("m")
    assert {
        "name": "m",
        "version": "",
        "state": "UNAVAILABLE",
        "reason": "unloaded",
    } in client.get_model_repository_index()
    put("m/11/model.onnx", affine(11))
    client.load_model("m")
    assert shift_of(server) == 11

    server.kill()
    for name in ("typo", "other", "sum"):
        os.rename(user.folder / "repo" / name, user.folder / name)
    server.start(*flags)
    assert list(server.listed()) == ["m"] and "runs model-load" not in server.daemon.stderr


def test_loads_the_files_that_a_request_brings(server):
    http = triton_http.InferenceServerClient(server.http)
    for shift, client in enumerate((server.grpc, http)):
        client.load_model(
            "m", config='{"max_batch_size": 2}', files={"file:3/model.onnx": affine(shift)}
        )
        assert shift_of(server, model_version="3") == shift
    with refused("INVALID_ARGUMENT", "not a path inside"):
        server.grpc.load_model("m", config="{}", files={"file:../../x": b""})
    with refused("NOT_FOUND"):
        server.grpc.load_model("absent")
