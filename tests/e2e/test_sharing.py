"""Requests that share the daemon's threads, and streams. No test here depends on a time."""

import os
import queue
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from programs import ONECC, wait_for
from serving import (
    ENDLESS,
    Server,
    X,
    accumulator,
    affine,
    corpus_case,
    counter,
    onnx_model,
    recurrent,
    refused,
    tensors,
)


@pytest.fixture
def narrow(user):
    """It has one thread, which an endless request fills."""
    server = Server(user, "--inference_threads", "1")
    server.load("count", counter(), "--priority", "low", "--max_queue", "2")
    return server


def count_to(server, turns, **keywords):
    return server.infer("count", {"turns": np.array(turns)}, "sum", **keywords)


def test_urgent_work_passes_a_run_that_is_under_way(narrow):
    call = narrow.start_endless()
    narrow.await_metric("oned_active_runs", 1)
    assert count_to(narrow, 1000, priority=1) == 1000
    with refused("DEADLINE_EXCEEDED"):
        count_to(narrow, 1, timeout=20_000)
    assert narrow.metric("oned_active_runs") == 1
    call.cancel()
    assert count_to(narrow, 5) == 5


def test_deadlines_and_lost_clients_end_a_run(narrow):
    for limit in ({"timeout": 50_000}, {"client_timeout": 0.05}):
        with refused("DEADLINE_EXCEEDED"):
            narrow.infer("count", ENDLESS, **limit)
        assert count_to(narrow, 5) == 5
    body = b'{"inputs":[{"name":"turns","datatype":"INT64","shape":[],"data":[1000000000000]}]}'
    host, port = narrow.http.split(":")
    with socket.create_connection((host, int(port))) as client:
        client.sendall(
            b"POST /v2/models/count/infer HTTP/1.1\r\nContent-Length: %d\r\n\r\n%b"
            % (len(body), body)
        )
        narrow.await_metric("oned_active_runs", 1)
    assert count_to(narrow, 5) == 5


def test_a_full_queue_refuses_at_once_and_an_unload_loses_nothing(narrow):
    running = narrow.start_endless()
    narrow.await_metric("oned_active_runs", 1)
    with ThreadPoolExecutor() as pool:
        waiting = [pool.submit(count_to, narrow, turns) for turns in (1, 2)]
        narrow.await_metric("oned_queued_requests", 2)
        with refused("UNAVAILABLE", "--max_queue of 2"):
            count_to(narrow, 3)
        narrow.user.onecc("model", "unload", "count")
        running.cancel()
        assert [future.result() for future in waiting] == [1, 2]


def test_stops_within_its_grace_period(user):
    server = Server(user, "--grace_seconds", "0.2")
    server.load("count", counter())
    server.start_endless()
    server.await_metric("oned_active_runs", 1)
    user.onecc("shutdown")
    assert server.daemon.wait() == 0


def test_a_batch_gives_each_request_its_own_rows_and_its_own_failure(server):
    lookup = onnx_model(
        "g (int64[n] x) => (float[n] y) <float[3] t = {10, 11, 12}> { y = Gather(t, x) }"
    )
    np.save(server.user.folder / "x.npy", np.int64([0, 2]))
    server.load("m", lookup, "--max_batch", "6", "--batch_delay_ms", "60000", "--input", "x.npy")

    def together(*requests):
        with ThreadPoolExecutor() as pool:
            return [pool.submit(server.infer, "m", {"x": np.int64(rows)}) for rows in requests]

    assert [f.result().tolist() for f in together([2], [0, 1], [1, 2, 0])] == [
        [12],
        [10, 11],
        [11, 12, 10],
    ]
    (stats,) = server.grpc.get_inference_statistics("m").model_stats
    assert (stats.inference_count, stats.execution_count, stats.batch_stats[0].batch_size) == (
        6,
        1,
        6,
    )
    good, bad = together([0, 1, 2], [0, 9, 0])
    assert good.result().tolist() == [10, 11, 12] and "INVALID_ARGUMENT" in str(bad.exception())
    with refused("INVALID_ARGUMENT", "--max_batch is 6"):
        server.infer("m", {"x": np.zeros(7, np.int64)})
    server.load("m", affine(1), "--max_batch", "6", "--batch_delay_ms", "1")
    np.testing.assert_array_equal(server.infer("m", {"x": X}), 2 * X + 1)


@pytest.mark.parametrize(
    "content, flags", [(accumulator, ["--feed_back", "sum=old"]), (recurrent, [])]
)
def test_each_sequence_has_its_own_state_and_keeps_its_version(server, content, flags):
    def add(x, **keywords):
        return server.infer("m", {"x": x}, "sum", **keywords)[0, 0]

    server.load("m", content(), *flags)
    assert add(X, sequence_id=1, sequence_start=True) == 1
    assert add(10 * X, sequence_id="1", sequence_start=True) == 10
    assert add(X) == add(X) == 1
    with refused("INVALID_ARGUMENT"):
        add(X[0], sequence_id=1)
    server.load("m", affine(0))
    assert add(X, sequence_id=1) == 2
    assert add(X, sequence_id="1", sequence_end=True) == 11
    for lost in ("1", 7):
        with refused("FAILED_PRECONDITION", "has no state"):
            add(X, sequence_id=lost)
    server.user.onecc("model", "unload", "m")
    server.load("m", content(), "--sequence_idle_seconds", "0.01", *flags)
    with refused("FAILED_PRECONDITION"):
        add(X, sequence_id=1)
    add(X, sequence_id=1, sequence_start=True)
    server.await_metric("oned_sequences", 0)
    with refused("FAILED_PRECONDITION"):
        add(X, sequence_id=1)


def test_a_sequence_whose_run_was_cut_short_is_lost(narrow):
    with refused("DEADLINE_EXCEEDED"):
        narrow.infer("count", ENDLESS, sequence_id=1, sequence_start=True, timeout=300_000)
    with refused("FAILED_PRECONDITION"):
        count_to(narrow, 1, sequence_id=1)


def test_interleaved_streams_each_match_a_run_alone(server):
    user, steps, random = server.user, 12, np.random.default_rng(1)
    streams = []
    for name, signal, feed_back in (
        ("onnx_silero_vad", "input", "stateN=state"),
        ("tflite_dtln_hybrid", "input_2", "Identity_1=input_3"),
        ("tflite_dtln_lstm_int8", "serving_default_input_7:0", ""),
    ):
        path, inputs, expected = corpus_case(name)
        flags = [f"--feed_back={feed_back}"]
        user.onecc("model", "load", path, "--name", name, "--no_tune", *flags)
        for _ in range(2):
            stacks = {
                signal: np.stack([random.permuted(inputs[signal], axis=-1) for _ in range(steps)])
            }
            if "sr" in inputs:
                stacks["sr"] = np.stack([inputs["sr"]] * steps)
            first = {"state": np.zeros_like(inputs["state"])} if "state" in inputs else {}
            for i, array in enumerate((stacks | first).values()):
                np.save(user.folder / f"{i}.npy", array)
            given = [f"--input={port}={i}.npy" for i, port in enumerate(stacks | first)]
            user.onecc(
                "infer", path, "--each", "--carry_state", *flags, *given, "--output_dir", "out"
            )
            streams.append(
                (name, stacks, next(iter(expected)), np.load(user.folder / "out/output_0.npy"))
            )

    answers = queue.Queue()
    server.grpc.start_stream(lambda result, error: answers.put(error or result))
    for step in range(steps):
        for number, (name, stacks, _, _) in enumerate(streams, 1):
            inputs = tensors({port: stack[step, ...] for port, stack in stacks.items()})
            server.grpc.async_stream_infer(
                name,
                inputs,
                sequence_id=number,
                sequence_start=step == 0,
                sequence_end=step == steps - 1,
            )
    for step in range(steps):
        for _, _, output, alone in streams:
            np.testing.assert_array_equal(answers.get().as_numpy(output), alone[step])
    server.grpc.stop_stream()


def test_compile_jobs_yield_to_inference(server):
    user = server.user
    server.load("m", affine(1))
    np.save(user.folder / "turns.npy", ENDLESS["turns"])
    (user.folder / "count.onnx").write_bytes(counter())
    user.start(ONECC, "infer", "count.onnx", "--input", "turns.npy", "--output_dir", "out")
    worker = int(server.daemon.expect(r"runs infer in worker (\d+)")[1])
    assert os.sched_getscheduler(worker) == os.SCHED_OTHER
    wait_for(
        lambda: server.infer("m", {"x": X}).any() and os.sched_getscheduler(worker) == os.SCHED_IDLE
    )
