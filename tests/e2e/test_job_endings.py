"""What is left, and what is told, when a job or its client ends early."""

import re
import socket
import subprocess

import pytest
from programs import ONECC, SCRIPTED_ONED, has_ended, wait_for
from team import hang, release, submit
from vendors import install_for_daemon


def test_a_job_past_its_time_leaves_no_process_file_or_slot(user):
    user.start_daemon(SCRIPTED_ONED, "--max_jobs", "1", "--job_seconds", "1")
    user.write("script", "copy output_path\nchild\nhang never")
    message = user.onecc("import", "-i", "script", "-o", "out", status=1).stderr
    assert "--job_seconds" in message
    pids = re.search(r"child (\d+)\nworker (\d+)\n", message).groups()
    wait_for(lambda: all(has_ended(int(pid)) for pid in pids))
    assert not list((user.state / "scratch").glob("*/outputs"))
    assert user.json("status")["running_jobs"] == 0 and "out" not in user.files()


def test_a_log_is_followed_again_without_gaps_or_repeats(user, scripted):
    lines = [f"warn line {number}" for number in range(200)]
    job = submit(user, "a", "\n".join([*lines[:100], hang(user), *lines[100:]]))
    first = user.start(ONECC, "wait", job)
    first.expect("worker")
    first.process.kill()

    words = [ONECC, "logs", "-f", job]
    with subprocess.Popen(words, env=user.environment, stdout=subprocess.PIPE, text=True) as again:
        log = again.stdout.readline()
        release(user)
        log += again.stdout.read()
    assert re.findall(r"line (\d+)", log) == [str(number) for number in range(200)]
    user.onecc("wait", job)


def test_a_remote_driver_that_fails_is_quoted_with_its_job(user):
    text = "#!/bin/sh\necho 'layer 3 has no room' >&2\nexit 7"
    user.start_daemon(SCRIPTED_ONED, *install_for_daemon(user, "npu-compile", text=text))
    message = user.onecc("codegen", "-b", "npu", "--", "-o", "out", status=7).stderr
    assert "layer 3 has no room" in message
    assert re.search(r"failed \(job \w+\): npu-compile.* 7", message)


def test_no_step_runs_if_a_later_one_is_misconfigured(user, scripted):
    user.write("model", "copy output_path")
    steps = "[onecc]\none-import-tflite=True\none-optimize=True\n"
    paths = "input_path=model\noutput_path=out\n"
    user.write("x.cfg", f"{steps}[one-import-tflite]\n{paths}[one-optimize]\n{paths}fuse_all=1\n")
    assert "x.cfg:10: unknown option 'fuse_all'" in user.onecc("-C", "x.cfg", status=2).stderr
    assert user.files() == {"model", "x.cfg"}


@pytest.mark.parametrize("flag", ["--listen", "--http"])
def test_an_idle_connection_does_not_use_up_the_grace_period(user, flag):
    flags = ["--listen", f"unix:{user.root}/s", flag, "127.0.0.1:0", "--grace_seconds", "1000"]
    daemon = user.start_daemon(SCRIPTED_ONED, *flags)
    port = int(daemon.expect(r" on 127.0.0.1:(\d+)\n")[1])
    with socket.create_connection(("127.0.0.1", port)) as idle:
        idle.sendall(b"GET /v2 HTTP/1.1\r\n\r\n" if flag == "--http" else b"")
        idle.recv(1)
        daemon.process.terminate()
        assert daemon.wait() == 0
