"""The daemon under a service manager, and how clients find the system's."""

import os
import signal
import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest
from programs import BUILD, ONECC, ONED, PATIENCE_SECONDS, REPOSITORY, SCRIPTED_ONED
from team import free_port


def activate(user, addresses, *command):
    """It starts the command at the first connection."""
    passed = [f"--setenv={name}" for name in ("ONED_STATE_DIR", "NOTIFY_SOCKET")]
    listen = [f"--listen={address}" for address in addresses]
    daemon = user.start("systemd-socket-activate", *passed, *listen, *command)
    daemon.expect(f"as {2 + len(addresses)}")
    return daemon


@pytest.mark.parametrize("form", ["{}/notices", "@{}"])
def test_it_serves_a_given_socket_and_says_when_it_is_ready(user, form):
    name = user.environment["NOTIFY_SOCKET"] = form.format(user.root)
    path = user.root / "given.sock"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices:
        notices.bind("\0" + name[1:] if name.startswith("@") else name)
        notices.settimeout(PATIENCE_SECONDS)
        daemon = activate(user, [path], SCRIPTED_ONED)
        mode = path.stat().st_mode
        status = user.json("--server", f"unix:{path}", "status")
        assert (status["pid"], status["user"]) == (daemon.process.pid, str(os.getuid()))
        assert notices.recv(100) == b"READY=1"

        pid = daemon.process.pid
        (worker,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        inherited = Path(f"/proc/{worker}/environ").read_text()
        assert "ONED_STATE_DIR" in inherited
        assert "LISTEN_" not in inherited and "NOTIFY_SOCKET" not in inherited

        daemon.process.send_signal(signal.SIGTERM)
        assert notices.recv(100) == b"STOPPING=1"
    assert daemon.wait() == 0
    assert path.stat().st_mode == mode  # The manager's file stays.


def test_flags_say_what_a_given_socket_is_for(user):
    http, plain, tls = (f"127.0.0.1:{free_port()}" for _ in range(3))
    initial = [ONED, "--init", "127.0.0.1"]
    token = subprocess.check_output(initial, env=user.environment, text=True).strip()
    activate(user, [http, plain, tls], ONED, "--http", http, "--listen", f"tls:{tls}")
    assert urllib.request.urlopen(f"http://{http}/v2/health/ready").status == 200
    assert user.json("--server", plain, "status")["role"] == "admin"
    user.environment["ONED_CERTIFICATE"] = str(user.state / "certificate.pem")
    assert "asks for a token" in user.onecc("--server", f"tls:{tls}", "status", status=1).stderr
    user.environment["ONED_TOKEN"] = token
    assert user.json("--server", f"tls:{tls}", "status")["user"] == "admin"


def run_with_socket(user, given, pid="$$"):
    script = f'LISTEN_PID={pid} LISTEN_FDS=1 exec "$0" --idle_seconds 0.1 3<&0'
    words = ["sh", "-c", script, SCRIPTED_ONED]
    return subprocess.run(
        words, stdin=given, env=user.environment, capture_output=True, text=True, timeout=60
    )


def test_a_socket_that_it_cannot_use_is_refused(user):
    with socket.socket(socket.AF_UNIX) as given:
        given.bind(f"\0{user.root}")
        result = run_with_socket(user, given)
        assert result.returncode == 2 and "is no listening stream socket" in result.stderr
        given.listen()
        result = run_with_socket(user, given)
        assert result.returncode == 2 and "neither on a file nor on TCP" in result.stderr
        # These variables are meant for another process.
        assert run_with_socket(user, given, pid=1).returncode == 0


@pytest.fixture
def on_system(user):
    """Runs a program that sees the folder `run` as /run, and has no capabilities."""
    (user.root / "run").mkdir()
    script = 'mount --bind "$0" /run && exec setpriv --bounding-set=-all "$@"'
    words = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, user.root / "run"]
    if subprocess.run([*words, "true"], capture_output=True).returncode != 0:
        pytest.skip("needs user namespaces")

    def run(*command, **variables):
        environment = {**user.environment, "XDG_STATE_HOME": str(user.root / "home")}
        del environment["ONED_STATE_DIR"], environment["ONED_ADDRESS"]
        return subprocess.check_output([*words, *command], env=environment | variables, text=True)

    return run


def test_the_system_s_daemon_comes_before_the_user_s_own(user, on_system):
    def address(**variables):
        return on_system(ONECC, "status", **variables).splitlines()[1].split()[1]

    path, own = user.root / "run/oned.sock", user.root / "home/oned"
    user.start_daemon(SCRIPTED_ONED, "--state_dir", own)
    user.start_daemon(SCRIPTED_ONED)
    system = user.start_daemon(SCRIPTED_ONED, "--state_dir=system", f"--listen=unix:{path}")
    assert address() == "unix:/run/oned.sock"
    assert address(ONED_STATE_DIR=str(user.state)) == f"unix:{user.state}/oned.sock"
    assert address(ONED_ADDRESS=f"unix:{own}/oned.sock") == f"unix:{own}/oned.sock"

    path.chmod(0)
    assert address() == f"unix:{own}/oned.sock"
    path.chmod(0o600)
    system.process.kill()
    system.wait()
    assert path.exists() and address() == f"unix:{own}/oned.sock"


def test_the_client_library_finds_the_system_s_daemon(user, on_system):
    user.start_daemon(ONED, f"--listen=unix:{user.root}/run/oned.sock")
    examples, program = REPOSITORY / "docs/examples", user.root / "with_client"
    user.onecc("model", "load", examples / "fashion_cnn.tflite", "--name", "fashion")
    words = ["c++", f"-I{REPOSITORY}/client/service/include", examples / "serving/with_client.cpp"]
    subprocess.check_call([*words, f"-L{BUILD}/lib", "-loned-client", "-o", program])
    subprocess.check_call([REPOSITORY / "deploy/checks/trousers.sh"], cwd=user.root)
    command = ["sh", "-c", 'echo "$1" | "$0"', program, user.root / "image"]
    assert on_system(*command, LD_LIBRARY_PATH=str(BUILD / "lib")) == "class 1\n"
