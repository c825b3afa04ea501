"""Queued jobs for the scripted daemon, a daemon with several users, and NATS servers."""

import contextlib
import copy
import functools
import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile

import grpc
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from programs import ONED, PATIENCE_SECONDS, REPOSITORY, wait_for


def write_job(user, name, script="", optimizes=False):
    """NAME.cfg, whose steps follow the script and pass it on, to NAME.out and NAME.opt."""
    user.write(f"{name}.in", f"{script}\ncopy output_path\nend {name}\n")
    text = f"[onecc]\none-import-tflite=True\none-optimize={optimizes}\n"
    text += f"[one-import-tflite]\ninput_path={name}.in\noutput_path={name}.out\n"
    text += f"[one-optimize]\ninput_path={name}.out\noutput_path={name}.opt\n"
    return user.write(f"{name}.cfg", text).name


def submit(user, name, script="", *flags):
    return user.onecc("submit", write_job(user, name, script), *flags).stdout.strip()


def has_passed_on(user, name, suffix="out"):
    made, given = (user.folder / f"{name}.{end}" for end in (suffix, "in"))
    return made.read_bytes() == given.read_bytes()


def jobs_of(user, *flags):
    return {job["id"]: job for job in user.json("jobs", *flags)["jobs"]}


def await_log(user, job, text):
    return wait_for(lambda: text in (log := user.onecc("logs", job).stdout) and log)


def hang(user):
    """A script's line that waits for release()."""
    return f"hang {user.root}/release"


def release(user):
    (user.root / "release").touch()


def with_environment(user, **variables):
    other = copy.copy(user)
    other.environment = {**user.environment, **variables}
    return other


# Below the kernel's own choices: a connection could take one of those while its server restarts.
# Each of pytest's processes has a thousand.
PORTS = itertools.cycle(range(1000))
FIRST_PORT = 15000 + 1000 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 16)


def free_port():
    for offset in PORTS:
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", FIRST_PORT + offset)):
            return FIRST_PORT + offset


@functools.cache
def protocol_files():
    with tempfile.NamedTemporaryFile() as file:
        sources = (REPOSITORY / "proto/oned/v1").glob("*.proto")
        flags = [f"-I{REPOSITORY}", "--include_imports", f"--descriptor_set_out={file.name}"]
        subprocess.run(["protoc", *flags, *sources], check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(file.read()).file
    pool = descriptor_pool.DescriptorPool()
    for each in files:
        pool.Add(each)
    return [pool.FindFileByName(each.name) for each in files]


def methods():
    """Every RPC, by Service.Method."""
    services = (it for file in protocol_files() for it in file.services_by_name.values())
    return {f"{it.name}.{method.name}": method for it in services for method in it.methods}


def call(address, token, name, /, **fields):
    """Returns the replies. Raises grpc.RpcError."""
    method = methods()[name]
    request, reply = map(message_factory.GetMessageClass, (method.input_type, method.output_type))
    metadata = [("oned-protocol", "1")] + [("authorization", f"Bearer {token}")] * bool(token)
    with grpc.insecure_channel(address) as channel:
        path = f"/{method.containing_service.full_name}/{method.name}"
        stub = channel.stream_stream(path, request.SerializeToString, reply.FromString)
        return list(stub(iter([request(**fields)]), metadata=metadata, timeout=60))


class Team:
    """A daemon that asks for tokens on loopback. Its owner comes through the Unix socket."""

    def __init__(self, user, program, *flags):
        self.owner = user
        listen = ["--listen", f"unix:{user.root}/s", "--listen", "127.0.0.1:0"]
        self.daemon = user.start_daemon(
            program, *listen, "--http", "127.0.0.1:0", "--require_tokens", *flags
        )
        self.tcp = self.daemon.expect(r"listening on (127.+)\n")[1]
        self.http = self.daemon.expect(r"serving HTTP on (.+)\n")[1]

    def member(self, name, role="compile"):
        token = self.owner.onecc("token", "create", name, "--role", role).stdout.strip()
        member = with_environment(self.owner, ONED_ADDRESS=self.tcp, ONED_TOKEN=token)
        member.token = token
        return member

    def audit(self):
        return list(map(json.loads, (self.owner.state / "audit.log").read_text().splitlines()))


def make_certificate(user, folder):
    """For loopback, with an administrator's token, which it returns."""
    words = [ONED, "--init", "127.0.0.1,localhost", "--state_dir", folder]
    return subprocess.run(words, env=user.environment, capture_output=True, text=True, check=True)


class Nats:
    def __init__(self, user, count=1, *flags):
        self.program = shutil.which("nats-server", path=os.environ["PATH"] + ":/usr/sbin")
        if not self.program:
            pytest.skip("needs nats-server")
        self.user, self.flags = user, flags
        self.ports = [free_port() for _ in range(count)]
        self.routes = [f"nats://127.0.0.1:{free_port()}" for _ in range(count)]
        self.urls = ",".join(f"nats://127.0.0.1:{port}" for port in self.ports)
        self.nodes = {}
        for node in range(count):
            self.start(node)

    def start(self, node):
        words = ["--jetstream", "--addr", "127.0.0.1", "--port", str(self.ports[node])]
        words += ["--store_dir", self.user.root / f"nats-{node}", "--name", f"node-{node}"]
        if len(self.ports) > 1:
            words += ["--cluster_name", "farm", "--cluster", self.routes[node]]
            words += ["--routes", ",".join(self.routes)]
        self.nodes[node] = self.user.start(self.program, *words, *self.flags)
        self.nodes[node].expect("Server is ready")

    def stop(self, node):
        self.nodes[node].process.send_signal(signal.SIGINT)
        self.nodes[node].wait()

    def ask(self, subject, body=""):
        """JetStream's answer, from the first node."""
        with socket.create_connection(("127.0.0.1", self.ports[0]), PATIENCE_SECONDS) as link:
            lines = ["CONNECT {}", "SUB answer 1", f"PUB {subject} answer {len(body)}", body, ""]
            link.sendall("\r\n".join(lines).encode())
            with link.makefile() as answer:
                header = next(line for line in answer if line.startswith("MSG"))
                return json.loads(answer.read(int(header.split()[-1])) or "{}")

    def consumer(self):
        """The state of the only queue."""
        [consumer] = self.ask("$JS.API.CONSUMER.LIST.ONED1_WORK")["consumers"]
        return consumer

    def queue_length(self):
        return self.ask("$JS.API.STREAM.INFO.ONED1_WORK")["state"]["messages"]


def kill(program):
    program.process.kill()
    program.wait()
