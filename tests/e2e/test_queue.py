"""Jobs that outlast their client and their daemon."""

import os
import random
import re
import sqlite3
import time

import pytest
from programs import ONECC, SCRIPTED_ONED, has_ended, wait_for
from team import (
    Team,
    await_log,
    hang,
    has_passed_on,
    jobs_of,
    kill,
    release,
    submit,
    with_environment,
    write_job,
)


def test_a_job_runs_without_its_client_and_wait_writes_its_outputs(user, scripted):
    job = user.onecc("submit", write_job(user, "a", "warn careful", optimizes=True)).stdout.strip()
    wait_for(lambda: jobs_of(user)[job]["state"] == "succeeded")
    assert user.files() == {"a.in", "a.cfg"}
    assert user.onecc("logs", job).stdout.count("warning: careful\n") == 2
    assert re.search(rf"{job} +succeeded .* a.cfg", user.onecc("wait", job).stdout)
    assert has_passed_on(user, "a", "opt")
    assert "warning: careful" in (user.folder / "a.out.log").read_text()


def test_another_machine_waits_into_a_folder(user, scripted):
    job = submit(user, "a")
    other = with_environment(user, ONED_STATE_DIR=str(user.root / "elsewhere"))
    assert "--output_dir" in other.onecc("wait", job, status=2).stderr
    other.onecc("wait", job, "--output_dir", "got")
    made = user.folder / "got" / job / "1-import-tflite/output_path"
    assert made.read_text() == (user.folder / "a.in").read_text()


def test_a_failed_job_gives_wait_its_status_and_leaves_no_output(user, scripted):
    job = submit(user, "a", "fail 1")
    assert "a.in is at fault" in user.onecc("wait", job, status=1).stderr
    assert "error: import-tflite failed" in user.onecc("logs", job).stdout
    assert "a.out" not in user.files()


def test_bad_requests_are_named(user, scripted):
    assert "no job '0123456789abcdef'" in user.onecc("logs", "0123456789abcdef", status=1).stderr
    assert "no batch 'b'" in user.onecc("wait", "--batch", "b", status=1).stderr
    assert "ids or --batch" in user.onecc("cancel", status=2).stderr
    cfg = write_job(user, "a")
    assert "needs npu" in user.onecc("submit", cfg, "--needs", "npu", status=2).stderr
    assert "absent.cfg" in user.onecc("submit", cfg, "absent.cfg", status=255).stderr
    assert jobs_of(user) == {}


def test_cancelling_ends_a_running_and_a_waiting_job(user):
    user.start_daemon(SCRIPTED_ONED, "--max_jobs", "1")
    running, waiting = submit(user, "a", hang(user)), submit(user, "b")
    worker = int(re.search(r"worker (\d+)", await_log(user, running, "worker"))[1])
    user.onecc("cancel", waiting, running)
    wait_for(lambda: has_ended(worker))
    assert user.onecc("wait", running, waiting, status=1).stderr.count("was cancelled") == 2


def test_users_take_turns_and_priorities_order_each_ones_jobs(user):
    team = Team(user, SCRIPTED_ONED, "--max_jobs", "1")
    ann, bob = team.member("ann"), team.member("bob")
    user.onecc("drain")
    for name, priority in ("a3", "low"), ("a2", "normal"), ("a1", "high"):
        submit(ann, name, "", "--priority", priority)
    submit(bob, "b1"), submit(bob, "b2")
    user.onecc("drain", "--resume")
    ann.onecc("wait", *jobs_of(ann)), bob.onecc("wait", *jobs_of(bob))
    jobs = sorted(jobs_of(user, "--all").values(), key=lambda job: job["ended"])
    assert [job["name"][:2] for job in jobs] == ["a1", "b1", "a2", "b2", "a3"]


@pytest.mark.parametrize(
    ("daemons", "own", "text"),
    [
        ([], ["--seconds", "0.2"], "over 0.2 seconds"),
        (["--job_seconds", "0.2"], ["--seconds", "100"], "over 0.2 seconds"),
        ([], ["--megabytes", "50"], "MiB of memory"),
        (["--job_megabytes", "50"], [], "MiB of memory"),
    ],
)
def test_a_job_past_its_limit_fails(user, daemons, own, text):
    user.start_daemon(SCRIPTED_ONED, *daemons)
    job = submit(user, "a", f"hold 100\n{hang(user)}", *own)
    assert text in user.onecc("wait", job, status=1).stderr


def test_a_job_that_keeps_killing_its_worker_fails(user, scripted):
    message = user.onecc("wait", submit(user, "a", "die"), status=75).stderr
    assert message.count("it runs again") == 2


def test_wait_reattaches_and_a_finished_step_is_not_repeated(user):
    daemon = user.start_daemon(SCRIPTED_ONED)
    done, job = submit(user, "done", "warn once"), submit(user, "a", f"warn before\n{hang(user)}")
    user.onecc("wait", done)
    waiter = user.start(ONECC, "wait", job)
    waiter.expect("worker")
    kill(daemon)
    waiter.expect("trying again")
    release(user)
    user.start_daemon(SCRIPTED_ONED)
    assert waiter.wait() == 0 and has_passed_on(user, "a")
    assert waiter.stderr.count("before") == 2 and "attempt 2" in waiter.stderr
    assert jobs_of(user)[done]["attempt"] == 1


def test_no_accepted_job_is_lost_to_kills_at_random_moments(user):
    kills, draw = int(os.environ.get("ONED_TEST_KILLS", 8)), random.Random(1)
    flags = ["--listen", f"unix:{user.root}/s", "--max_jobs", "2"]
    daemon = user.start_daemon(SCRIPTED_ONED, *flags)
    names, submitters = [], []
    for turn in range(kills):
        fresh = [f"j{turn}-{i}" for i in range(4)]
        cfgs = [write_job(user, it, f"sleep {draw.randrange(60)}", optimizes=True) for it in fresh]
        submitters.append(user.start(ONECC, "submit", *cfgs, "--retry_seconds", "100"))
        names += fresh
        time.sleep(draw.random() * 0.2)
        kill(daemon)
        daemon = user.start_daemon(SCRIPTED_ONED, *flags)
    assert {submitter.wait() for submitter in submitters} == {0}
    jobs = jobs_of(user, "--limit", "1000")
    assert sorted(job["name"] for job in jobs.values()) == sorted(f"{it}.cfg" for it in names)
    user.onecc("wait", *jobs)
    assert all(has_passed_on(user, name, "opt") for name in names)


def test_gc_drops_what_has_ended_and_spares_what_waits(user, scripted):
    old = submit(user, "old")
    user.onecc("wait", old)
    user.onecc("drain")
    waiting = submit(user, "new")
    assert user.json("gc")["jobs"] == 0
    dropped = user.json("gc", "--older_than_days", "0")
    assert (dropped["jobs"], dropped["cache_entries"]) == (1, 1)
    assert list(jobs_of(user)) == [waiting]
    user.onecc("drain", "--resume")
    user.onecc("wait", waiting)
    assert has_passed_on(user, "new")


def test_a_full_store_spares_the_files_of_waiting_jobs(user):
    user.start_daemon(SCRIPTED_ONED, "--store_megabytes", "0", "--max_jobs", "1")
    user.onecc("wait", *[submit(user, name, "sleep 50") for name in "abc"])
    assert all(has_passed_on(user, name) for name in "abc")


def test_a_newer_schema_is_refused_and_left_alone(user, scripted):
    kill(scripted)
    with sqlite3.connect(user.state / "jobs.sqlite") as database:
        assert database.execute("pragma user_version").fetchone() == (1,)
        database.execute("pragma user_version = 2")
    database.close()
    daemon = user.start(SCRIPTED_ONED)
    assert daemon.wait() == 1 and "jobs.sqlite" in daemon.stderr
