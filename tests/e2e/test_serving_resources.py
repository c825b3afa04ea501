"""The threads, descriptors and buffers of a daemon that serves."""

import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tritonclient.grpc as triton
from programs import ONECC, wait_for
from serving import Server, X, affine, counter, heavy
from tritonclient.utils import InferenceServerException, shared_memory

INFER = "/v2/models/m/infer"
BARE = {"Inference-Header-Content-Length": 0}
ONES = {"x": np.ones((1, 1024), np.float32)}


def threads_of(server):
    return list(Path(f"/proc/{server.daemon.process.pid}/task").iterdir())


def cpu_ticks(server):
    fields = Path(f"/proc/{server.daemon.process.pid}/stat").read_text().rpartition(") ")[2].split()
    return int(fields[11]) + int(fields[12])


def test_models_share_the_threads_and_give_back_what_they_held(user):
    server = Server(user, "--inference_threads", "2")

    def serve(name):
        server.load(name, heavy(1), "--no_tune", "--threads", "2")
        server.infer(name, ONES)

    serve("first")
    threads, descriptors = len(threads_of(server)), server.metric("process_open_fds")
    names = [f"m{number}" for number in range(6)]
    for name in names:
        serve(name)
    # gRPC keeps a varying few of its own.
    assert len(threads_of(server)) < threads + len(names)
    for name in [*names, "first"]:
        user.onecc("model", "unload", name)
    server.await_metric("oned_model_memory_bytes", 0)
    wait_for(lambda: server.metric("process_open_fds") <= descriptors + 1)
    maps = Path(f"/proc/{server.daemon.process.pid}/maps")
    wait_for(lambda: str(user.state / "models") not in maps.read_text())


def test_an_idle_daemon_uses_no_cpu(user):
    server = Server(user, "--inference_threads", "2")
    server.load("m", heavy(1), "--no_tune", "--threads", "2")
    server.infer("m", ONES)

    def rests():
        before = cpu_ticks(server)
        time.sleep(1)
        return cpu_ticks(server) == before

    wait_for(rests)


def test_models_load_at_once_just_after_the_start(server):
    user, shifts = server.user, range(6)
    for shift in shifts:
        (user.folder / f"{shift}.onnx").write_bytes(affine(shift))
    words = [ONECC, "model", "load", "--no_tune", "--name"]
    loads = [user.start(*words, f"m{shift}", f"{shift}.onnx") for shift in shifts]
    assert {load.wait() for load in loads} == {0}
    for restarts in (False, True):
        if restarts:
            server.kill()
            server.start()
        with ThreadPoolExecutor(len(shifts)) as pool:
            answers = list(pool.map(lambda shift: server.infer(f"m{shift}", {"x": X}), shifts))
        np.testing.assert_array_equal(answers, [2 * X + shift for shift in shifts])


def test_a_request_keeps_the_region_that_is_unregistered_under_it(user):
    server = Server(user, "--inference_threads", "1")
    server.load("count", counter())
    key = f"/oned-test-{uuid.uuid4().hex}"
    region = shared_memory.create_shared_memory_region("r", key, 16)
    try:
        shared_memory.set_shared_memory_region(region, [np.int64([5])])
        server.grpc.register_system_shared_memory("r", key, 16)
        turns = triton.InferInput("turns", [], "INT64").set_shared_memory("r", 8)
        total = triton.InferRequestedOutput("sum")
        total.set_shared_memory("r", 4, offset=8)

        blocker = server.start_endless()
        server.await_metric("oned_active_runs", 1)
        with ThreadPoolExecutor() as pool:
            request = pool.submit(server.grpc.infer, "count", [turns], outputs=[total])
            server.await_metric("oned_queued_requests", 1)
            server.grpc.unregister_system_shared_memory("r")
            blocker.cancel()
            request.result()
        assert shared_memory.get_contents_as_numpy(region, np.float32, [1], offset=8).item() == 5
    finally:
        shared_memory.destroy_shared_memory_region(region)


def test_large_tensors_pass_both_ways_with_the_default_settings(server):
    server.load("m", affine(1), "--no_tune")
    rows = np.tile(X, (500_000, 1))
    np.testing.assert_array_equal(server.infer("m", {"x": rows}), 2 * rows + 1)
    status, body = server.request("POST", INFER, rows.tobytes(), BARE)
    assert status == 200 and body.endswith((2 * rows + 1).tobytes())


def test_a_refusal_gives_the_size_the_limit_and_its_setting(user):
    server = Server(user, "--request_megabytes", "1")
    server.load("m", affine(1), "--no_tune")
    rows = np.tile(X, (250_000, 1))
    limit = "bytes, and the daemon's --request_megabytes is 1"
    with pytest.raises(InferenceServerException, match=rf"has 3000\d\d\d {limit}"):
        server.infer("m", {"x": rows})
    assert f"has 3000000 {limit}".encode() in server.request("POST", INFER, rows.tobytes(), BARE)[1]
