"""What one caller can take of a daemon: connections, calls, and the sizes of requests and files."""

import contextlib
import http.client
import queue
import re
import socket
import ssl
import struct
from pathlib import Path

import grpc
import numpy as np
import pytest
import tritonclient.grpc as triton
from programs import ONED, SCRIPTED_ONED, wait_for
from serving import Server, X, affine, refused, tensors
from team import Team, call, make_certificate, with_environment, write_job
from tritonclient.grpc import service_pb2

MIB = 1 << 20
INFERENCE = "/inference.GRPCInferenceService/"


def connect(address, source="127.0.0.1"):
    host, port = address.removeprefix("tls:").split(":")
    return socket.create_connection((host, int(port)), timeout=60, source_address=(source, 0))


def get(connection, path, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    return response.status, response.read().decode(), response.getheader("Retry-After")


def from_address(source, address):
    return http.client.HTTPConnection(address, source_address=(source, 0), timeout=60)


def is_healthy(address):
    with grpc.insecure_channel(address) as channel:
        return channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=60) == b"\x08\x01"


def peak_bytes(daemon):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) << 10


def test_one_address_cannot_take_the_others_connections(user):
    server = Server(user, "--user_connections", "3")
    held = [connect(server.tcp), connect(server.tcp), from_address("127.0.0.1", server.http)]
    assert held[0].recv(1) and held[1].recv(1) and get(held[2], "/v2")[0] == 200
    over_tcp = with_environment(user, ONED_ADDRESS=server.tcp)
    text = "127.0.0.1 has 4 connections, and the daemon's --user_connections is 3"
    assert text in over_tcp.onecc("status", status=75).stderr
    status, body, retry = get(from_address("127.0.0.1", server.http), "/v2")
    assert (status, retry) == (503, "1") and text in body

    assert is_healthy(server.tcp) and server.request("GET", "/v2/health/ready")[0] == 200
    assert get(from_address("127.0.0.2", server.http), "/v2")[0] == 200
    user.onecc("status")
    for connection in held:
        connection.close()
    wait_for(lambda: server.request("GET", "/v2")[0] == 200)


def test_a_full_daemon_ends_further_connections_but_for_its_administrators(user):
    server = Server(user, "--max_connections", "2")
    held = [from_address(f"127.0.0.{n}", server.http) for n in (2, 3)]
    assert [get(connection, "/v2")[0] for connection in held] == [200, 200]
    text = "there are 3 connections, and the daemon's --max_connections is 2"
    assert text in server.request("GET", "/v2")[1].decode()
    for connection in [connect(address) for address in (server.tcp, server.http) * 50]:
        with connection:
            while connection.recv(4096):
                pass
    user.onecc("status")
    assert [get(connection, "/v2")[0] for connection in held] == [200, 200]


def test_a_connection_counts_before_its_tls_handshake(user):
    token = make_certificate(user, user.state).stdout.strip()
    daemon = user.start_daemon(ONED, "--http", "tls:127.0.0.1:0", "--user_connections", "1")
    address = daemon.expect(r"serving HTTP on tls:(.+)\n")[1]
    trust = ssl.create_default_context(cafile=user.state / "certificate.pem")

    def status():
        with contextlib.closing(http.client.HTTPSConnection(address, context=trust)) as connection:
            return get(connection, "/v2", token)[0]

    with connect(address):
        assert status() == 503
    wait_for(lambda: status() == 200)


def test_each_user_has_a_rate_of_calls_and_health_checks_have_none(user):
    team = Team(user, ONED, "--user_calls_per_second", "3")
    ann, bob = team.member("ann"), team.member("bob")
    text = r"made \d+ calls within a second, and the daemon's --user_calls_per_second is 3"
    connection = http.client.HTTPConnection(team.http)
    answers = [get(connection, "/v2", ann.token) for _ in range(200)]
    assert [answer[0] for answer in answers[:3]] == [200] * 3
    status, body, retry = next(answer for answer in answers if answer[0] != 200)
    assert (status, retry) == (429, "1") and "made 4 calls" in body and re.search(text, body)
    assert get(connection, "/v2", bob.token)[0] == 200
    assert {get(connection, "/v2/health/live", ann.token)[0] for _ in range(20)} == {200}
    for name in "Queue.Cancel", "GRPCInferenceService.ServerMetadata":
        with pytest.raises(grpc.RpcError, match=f"(?s)UNAVAILABLE.*{text}"):
            for _ in range(200):
                call(team.tcp, ann.token, name)
    assert "UNAVAILABLE" not in {entry["result"] for entry in team.audit()}
    for _ in range(20):
        call(user.environment["ONED_ADDRESS"], None, "Daemon.GetStatus")
    wait_for(lambda: get(connection, "/v2", ann.token)[0] == 200)


def test_a_command_past_the_rate_may_be_retried(user):
    member = Team(user, SCRIPTED_ONED, "--user_calls_per_second", "1").member("ann")
    failed = member.onecc("-C", write_job(user, "a"), status=75)
    assert "--user_calls_per_second is 1" in failed.stderr


def test_each_request_of_a_stream_is_a_call(user):
    server = Server(user, "--user_calls_per_second", "5")
    server.load("m", affine(1))
    errors = queue.Queue()
    with triton.InferenceServerClient(server.tcp) as client:
        client.start_stream(lambda result, error: errors.put(error))
        for _ in range(200):
            client.async_stream_infer("m", tensors({"x": X}))
        answers = [errors.get(timeout=60) for _ in range(200)]
    assert answers[:5] == [None] * 5
    assert "--user_calls_per_second is 5" in str(next(filter(None, answers)))


def frame(kind, flags, payload):
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, 1) + payload


def test_a_message_is_refused_when_only_its_size_has_come(server):
    fields = {":method": "POST", ":scheme": "http", ":path": INFERENCE + "ModelInfer"}
    fields |= {":authority": "localhost", "te": "trailers", "content-type": "application/grpc"}
    headers = "".join(f"\0{len(key):c}{key}{len(it):c}{it}" for key, it in fields.items())
    with connect(server.tcp) as connection:
        connection.sendall(
            b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"
            + frame(1, 4, headers.encode())
            + frame(0, 0, struct.pack(">BI", 0, 2000 * MIB) + bytes(100))
        )
        reply = b""
        while b"--request_megabytes is 1024" not in reply:
            reply += (more := connection.recv(4096))
            assert more
    assert f"the request has {2000 * MIB} bytes".encode() in reply


def test_a_large_message_takes_no_memory_and_fails_only_its_call(user):
    server = Server(user, "--request_megabytes", "8")
    server.load("m", affine(1))
    before, large = peak_bytes(server.daemon), bytes(100 * MIB)
    small = service_pb2.ModelInferRequest(model_name="m", raw_input_contents=[X.tobytes()])
    small.inputs.add(name="x", datatype="FP32", shape=X.shape)
    text = f"(?s)RESOURCE_EXHAUSTED.*has {len(large)} bytes.*--request_megabytes is 8"
    with grpc.insecure_channel(server.socket) as channel:
        requests = queue.Queue()
        stream = channel.stream_stream(INFERENCE + "ModelStreamInfer")(iter(requests.get, None))
        with pytest.raises(grpc.RpcError, match=text):
            channel.unary_unary(INFERENCE + "ModelInfer")(large)
        with pytest.raises(grpc.RpcError, match="INTERNAL"):
            channel.unary_unary("/oned.v1.Queue/Submit")(large)
        for request in small.SerializeToString(), large, None:
            requests.put(request)
        answer = service_pb2.ModelStreamInferResponse.FromString(next(stream))
        assert answer.infer_response.raw_output_contents == [(2 * X + 1).tobytes()]
        with pytest.raises(grpc.RpcError, match=text):
            next(stream)
    assert peak_bytes(server.daemon) < before + len(large) / 4


def test_a_job_whose_list_of_files_is_too_large_is_told_of_the_flag(user):
    user.start_daemon(SCRIPTED_ONED, "--request_megabytes", "1")
    user.write("net/metadata/MANIFEST", "")
    deep = user.folder.joinpath("net", *["x" * 250] * 14)
    deep.mkdir(parents=True)
    for number in range(5000):
        (deep / str(number)).touch()
    assert "past its --request_megabytes" in user.onecc("inspect", "net", status=1).stderr


def test_a_compressed_message_is_not_expanded_past_the_limit(user):
    server = Server(user, "--request_megabytes", "8")
    server.load("m", affine(1))
    noise = np.random.default_rng(1).random((100_000, 3), np.float32)
    assert (server.infer("m", {"x": noise}, compression_algorithm="gzip") == 2 * noise + 1).all()
    before, zeros = peak_bytes(server.daemon), np.zeros((8 * MIB, 3), np.float32)
    with refused("UNAVAILABLE"):
        server.infer("m", {"x": zeros}, compression_algorithm="gzip")
    server.daemon.expect(r"expands past the limit of \d+ that --request_megabytes sets")
    assert peak_bytes(server.daemon) < before + zeros.nbytes / 4


def test_http_holds_little_of_what_a_stranger_sends(server):
    status, body = server.request("GET", "/v2/health/live", bytes(5000))
    assert status == 413 and b"5000 bytes, and this route takes 4096" in body
    with connect(server.http) as connection:
        start = b"GET /v2/health/live HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;"
        connection.sendall(start + b"x" * 200_000)
        assert connection.recv(4096).startswith(b"HTTP/1.1 400")


def test_the_answer_to_head_has_no_body(server):
    with connect(server.http) as connection:
        connection.sendall(b"HEAD /v2/health/live HTTP/1.1\r\nConnection: close\r\n\r\n")
        assert connection.makefile("rb").read().endswith(b"\r\n\r\n")


@pytest.mark.parametrize(
    "words",
    [
        ["import", "tflite", "-i", "a.in", "-o", "a.out"],
        ["-C", "a.cfg"],
        ["submit", "a.cfg"],
        ["compile", "a.in"],
        ["inspect", "a.in"],
        ["model", "load", "a.in", "--name", "m"],
    ],
    ids=lambda words: words[0],
)
def test_the_client_reads_no_file_that_is_too_large(user, scripted, words):
    write_job(user, "a")
    with (user.folder / "a.in").open("wb") as file:
        file.truncate(1 << 40)  # Hashing it would outlast the test's patience.
    text = f"a.in has {1 << 40} bytes, past the limit of {64 << 30} that oned's --max_file_"
    assert text in user.onecc(*words, status=1).stderr
    (user.folder / "a.in").unlink()


def test_the_daemons_own_limit_for_files_holds_for_any_client(user):
    user.start_daemon(SCRIPTED_ONED, "--max_file_megabytes", "2")
    cfg, script = write_job(user, "a"), user.folder / "a.in"
    script.write_text("copy output_path\nend ".ljust(2 * MIB, "x"))
    user.onecc("-C", cfg)
    script.write_text(script.read_text() + "x")
    text = f"has {2 * MIB + 1} bytes, past the limit of {2 * MIB} that oned's --max_file_megabytes"
    assert f"a.in {text}" in user.onecc("-C", cfg, status=1).stderr
    for chunk in {"announced_size": 2 * MIB + 1}, {"data": script.read_bytes()}:
        with pytest.raises(grpc.RpcError, match=f"(?s)RESOURCE_EXHAUSTED.*a file {text}"):
            call(user.environment["ONED_ADDRESS"], None, "Jobs.UploadBlobs", **chunk)
