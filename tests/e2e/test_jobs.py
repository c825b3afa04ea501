"""What a user sees while a job runs, fails or is cancelled."""

import contextlib
import os
import pty
import re
import signal
import subprocess

import pytest
from programs import ONECC, has_ended, wait_for

pytestmark = pytest.mark.usefixtures("scripted")

IMPORT = ["import", "-i", "script", "-o", "out"]


def test_the_log_file_gets_what_only_verbose_shows(user):
    user.write("script", "detail a detail\nwarn careful\ncopy output_path")
    result = user.onecc(*IMPORT)
    assert (result.stdout, result.stderr) == ("", "warning: careful\n")
    log = (user.folder / "out.log").read_text()
    assert log.startswith("onecc import --input_path script --output_path out\n")
    assert log.endswith("a detail\nwarning: careful\n")
    assert "a detail\n" in user.onecc(*IMPORT, "-V").stderr


def test_progress_is_plain_lines_on_a_pipe(user):
    user.write("script", "progress 0\nprogress 10\nprogress 50\nprogress 100")
    assert user.onecc("inspect", "script").stderr == "working: 0%\nworking: 50%\nworking: 100%\n"


def test_progress_is_a_bar_on_a_terminal(user):
    user.write("script", "progress 50\nwarn careful\nprogress 100")
    try:
        screen, terminal = pty.openpty()
    except OSError:
        pytest.skip("needs /dev/pts, which a chroot may lack")
    environment = {**user.environment, "TERM": "xterm"}
    subprocess.run(
        [ONECC, "inspect", "script"], cwd=user.folder, env=environment, stderr=terminal, check=True
    )
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # A terminal's end of file.
        while piece := os.read(screen, 4096):
            shown += piece
    os.close(screen)
    erase = "\r\033[K"
    assert shown.decode() == f"{erase}[{'#' * 15:.<30}]  50% working{erase}warning: careful\r\n"


def test_logs_and_results_may_exceed_the_default_message_size(user):
    user.write("script", "flood_log 5000000\nflood_output 6000000")
    result = user.onecc("inspect", "script")
    assert (len(result.stderr), len(result.stdout)) == (5_000_001, 6_000_000)


@pytest.mark.parametrize("status", [1, 2, 3, 255])
def test_a_failure_names_the_step_the_job_and_the_users_path(user, status):
    script = user.write("script", f"copy output_path\nfail {status}")
    earlier = user.write("out", "earlier")
    message = user.onecc(*IMPORT, status=status).stderr
    assert re.search(rf"import failed \(job \w+\): {re.escape(str(script))} is at fault", message)
    assert "is at fault" in (user.folder / "out.log").read_text()
    assert earlier.read_text() == "earlier"
    assert user.files() == {"script", "out", "out.log"}


def test_a_step_that_leaves_no_output_has_failed(user):
    user.write("script", "")
    assert "left no file for --output_path" in user.onecc(*IMPORT, status=75).stderr
    assert user.files() == {"script", "out.log"}


def test_a_crash_shows_what_the_worker_wrote(user):
    user.write("script", "crash last words")
    message = user.onecc(*IMPORT, status=1).stderr
    assert "SIGABRT" in message and "last words" in message


def test_a_killed_worker_fails_its_job_alone(user):
    user.write("script", f"hang {user.folder}/release\ncopy output_path")
    victim = user.start(ONECC, "import", "-i", "script", "-o", "lost")
    bystander = user.start(ONECC, *IMPORT)
    bystander.expect("worker")
    os.kill(int(victim.expect(r"worker (\d+)\n")[1]), signal.SIGKILL)
    assert victim.wait() == 75
    assert "killed by signal 9" in victim.stderr

    user.write("release", "")
    assert bystander.wait() == 0
    user.onecc(*IMPORT)
    assert "lost" not in user.files()


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_ending_the_client_cancels_the_job_and_its_children(user, scripted, interrupt):
    user.write("script", "copy output_path\nchild\nhang never")
    job = user.start(ONECC, *IMPORT)
    pids = job.expect(r"child (\d+)\nworker (\d+)\n").groups()
    job.process.send_signal(interrupt)
    assert job.wait() == -interrupt

    scripted.expect("was cancelled")
    wait_for(lambda: all(has_ended(int(pid)) for pid in pids))
    assert user.json("status")["running_jobs"] == 0
    assert user.files() == {"script", "out.log"}
    assert not list((user.state / "scratch").glob("*/outputs"))


def test_jobs_queue_and_a_cancelled_one_never_starts(user, scripted):
    user.write("script", f"hang {user.folder}/release")
    jobs = []
    for state in ["worker", "worker", "waiting", "waiting"]:
        jobs.append(user.start(ONECC, "inspect", "script"))
        jobs[-1].expect(state)
    status = user.json("status")
    assert (status["running_jobs"], status["queued_jobs"]) == (2, 2)

    jobs.pop(2).process.send_signal(signal.SIGINT)
    scripted.expect("was cancelled")
    user.write("release", "")
    assert [job.wait() for job in jobs] == [0, 0, 0]
    assert scripted.stderr.count("runs inspect") == 3
