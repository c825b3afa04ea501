"""Starting, finding and stopping daemons."""

import os
import signal
import socket
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from programs import ONECC, ONED, SCRIPTED_ONED, has_ended, wait_for

# grpc.health.v1.HealthCheckResponse, serialized.
SERVING = b"\x08\x01"
NOT_SERVING = b"\x08\x02"


def health(user):
    address = user.environment["ONED_ADDRESS"]
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        return channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=60)


def start_hanging_job(user):
    """It ends when the file `release` appears."""
    user.write("script", f"hang {user.folder}/release\ncopy output_path")
    job = user.start(ONECC, "import", "-i", "script", "-o", "out")
    return job, int(job.expect(r"worker (\d+)\n")[1])


def test_a_command_starts_the_users_daemon_and_shutdown_ends_it(user):
    assert "no daemon is running" in user.onecc("shutdown").stderr
    status = user.json("status")
    assert "reference" in status["backends"]
    assert user.onecc("--version").stdout == f"onecc version {status['version']}\n"
    assert f"pid:      {status['pid']}\n" in user.onecc("status").stdout
    assert stat.S_IMODE((user.state / "oned.sock").stat().st_mode) == 0o600
    assert stat.S_IMODE(user.state.stat().st_mode) == 0o700

    user.onecc("shutdown")
    assert has_ended(status["pid"])
    assert not (user.state / "oned.sock").exists()


def test_clients_that_start_together_share_one_daemon(user):
    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(lambda _: user.json("status")["pid"], range(6)))) == 1


def test_a_killed_daemon_is_replaced(user):
    pid = user.json("status")["pid"]
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: has_ended(pid))
    assert user.json("status")["pid"] != pid


@pytest.mark.parametrize("name", ["deep/" * 40 + "state", "100% ü?#"])
def test_the_state_directory_may_have_any_name(user, name):
    user.state = user.root / name
    user.environment["ONED_STATE_DIR"] = str(user.state)
    user.onecc("status")
    assert (user.state / "oned.sock").is_socket()


def test_a_state_directory_of_another_format_is_left_alone(user):
    (user.state / "scratch").mkdir(parents=True)
    (user.state / "scratch/precious").touch()
    assert "is not a state directory" in user.onecc("status", status=75).stderr
    (user.state / "oned.format").write_text("oned state 99\n")
    assert "another version of oned" in user.onecc("status", status=75).stderr
    assert (user.state / "scratch/precious").exists()


def test_a_second_daemon_takes_neither_the_state_nor_the_socket(user, scripted):
    same_state = user.start(SCRIPTED_ONED)
    assert same_state.wait() == 75
    assert "another daemon is using" in same_state.stderr
    address = user.environment["ONED_ADDRESS"]
    same_socket = user.start(SCRIPTED_ONED, "--state_dir", "other", "--listen", address)
    assert same_socket.wait() == 1
    assert "already in use" in same_socket.stderr
    assert user.json("status")["pid"] == scripted.process.pid


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0", "192.0.2.1:0", "host.invalid:0"])
def test_it_listens_only_on_loopback(user, address):
    daemon = user.start(ONED, "--listen", address)
    assert daemon.wait() == 2
    assert f"refusing to listen on {address}" in daemon.stderr


def test_it_listens_on_several_addresses(user):
    daemon = user.start_daemon(SCRIPTED_ONED, "--listen", "unix:s", "--listen", "localhost:0")
    for address in ["unix:../s", daemon.expect(r"(localhost:\d+)\n")[1]]:
        assert user.json("--server", address, "status")["pid"] == daemon.process.pid


def test_an_idle_daemon_exits_but_not_during_a_job(user):
    daemon = user.start_daemon(SCRIPTED_ONED, "--idle_seconds", "2")
    job, _ = start_hanging_job(user)
    with pytest.raises(subprocess.TimeoutExpired):
        daemon.process.wait(2.5)
    assert health(user) == SERVING
    user.write("release", "")
    assert (job.wait(), daemon.wait()) == (0, 0)


def test_sigterm_refuses_new_work_and_lets_jobs_finish(user, scripted):
    job, _ = start_hanging_job(user)
    assert health(user) == SERVING
    scripted.process.terminate()
    wait_for(lambda: user.json("status")["draining"])
    assert health(user) == NOT_SERVING
    assert "shutting down" in user.onecc("inspect", "script", status=75).stderr

    user.write("release", "")
    assert (job.wait(), scripted.wait()) == (0, 0)
    assert (user.folder / "out").exists()
    assert not list((user.state / "scratch").iterdir())


def test_shutdown_waits_for_jobs(user, scripted):
    job, _ = start_hanging_job(user)
    shutdown = user.start(ONECC, "shutdown")
    shutdown.expect("waiting for 1 job")
    assert shutdown.process.poll() is None
    user.write("release", "")
    assert (shutdown.wait(), job.wait(), scripted.wait()) == (0, 0, 0)


def test_after_a_large_download_shutdown_still_ends_the_daemon(user, scripted):
    (user.folder / "model").write_bytes(b"copy output_path\nend\n" + bytes(9_000_000))
    user.onecc("import", "-i", "model", "-o", "out")
    user.onecc("shutdown")
    assert has_ended(scripted.process.pid)


def test_a_job_that_outlasts_the_grace_period_may_be_retried(user):
    daemon = user.start_daemon(SCRIPTED_ONED, "--grace_seconds", "0.1")
    job, worker = start_hanging_job(user)
    daemon.process.terminate()
    assert (job.wait(), daemon.wait()) == (75, 0)
    assert has_ended(worker)


def test_an_idle_connection_does_not_keep_it_from_stopping(user, scripted):
    with socket.socket(socket.AF_UNIX) as idle:
        idle.connect(user.environment["ONED_ADDRESS"].removeprefix("unix:"))
        idle.recv(1)
        scripted.process.terminate()
        assert scripted.wait() == 0


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_the_client_notices_a_daemon_that_dies_or_goes_silent(user, scripted, fate):
    job, worker = start_hanging_job(user)
    scripted.process.send_signal(fate)
    assert job.wait() == 75
    assert f"the daemon at {user.environment['ONED_ADDRESS']}" in job.stderr
    scripted.process.kill()
    wait_for(lambda: has_ended(worker))


def test_a_named_daemon_that_is_absent_is_an_error_and_none_is_started(user):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address, cause in [
            (f"127.0.0.1:{closed.getsockname()[1]}", "Connection refused"),
            (f"unix:{user.root}/absent", "No such file"),
        ]:
            message = user.onecc("--server", address, "status", status=75).stderr
            assert address in message and cause in message
    assert not user.state.exists()
