"""onecc against servers that are not this oned. Their messages are serialized by hand."""

import contextlib
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
from programs import ONECC, wait_for


def field(number, content):
    """A protobuf field that holds a number below 128, or fewer than 128 bytes."""
    if isinstance(content, int):
        return bytes([number << 3, content])
    return bytes([number << 3 | 2, len(content)]) + content


def reply(message):
    return grpc.unary_unary_rpc_method_handler(lambda *_: message)


@contextlib.contextmanager
def serving(user, services):
    handlers = [grpc.method_handlers_generic_handler(*service) for service in services.items()]
    server = grpc.server(ThreadPoolExecutor(2), handlers)
    user.environment["ONED_ADDRESS"] = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    user.write("model", "")
    server.start()
    try:
        yield
    finally:
        server.stop(None)


def test_a_daemon_of_another_protocol_is_named(user):
    status = field(1, 99) + field(2, b"9.0.0")
    with serving(user, {"oned.v1.Daemon": {"GetStatus": reply(status)}}):
        message = user.onecc("inspect", "model", status=75).stderr
    assert "cannot work with oned 9.0.0 (protocol 99)" in message


def test_a_server_of_another_kind_is_named(user):
    with serving(user, {}):
        assert "is not an oned" in user.onecc("inspect", "model", status=75).stderr


def test_ctrl_c_during_a_download_leaves_the_earlier_output(user):
    def send_half_a_file(_request, call):
        ended = threading.Event()
        call.add_callback(ended.set)
        yield field(6, field(1, b"output_path") + field(3, 8))
        yield field(7, b"half")
        ended.wait()

    run = grpc.unary_stream_rpc_method_handler(send_half_a_file)
    services = {
        "oned.v1.Daemon": {"GetStatus": reply(field(1, 1))},
        "oned.v1.Jobs": {"FindMissingBlobs": reply(b""), "Run": run},
    }
    earlier = user.write("out", "earlier")
    with serving(user, services):
        job = user.start(ONECC, "import", "-i", "model", "-o", "out")
        wait_for(lambda: any(path.read_text() == "half" for path in user.folder.iterdir()))
        job.process.send_signal(signal.SIGINT)
        assert job.wait() == -signal.SIGINT
    assert earlier.read_text() == "earlier"
    assert user.files() == {"model", "out", "out.log"}
