"""Daemons that share their jobs through NATS."""

import os
import random
import re
import shutil
import signal
import time

import pytest
from programs import ONECC, REPOSITORY, SCRIPTED_ONED, wait_for
from team import (
    Nats,
    await_log,
    hang,
    has_passed_on,
    jobs_of,
    kill,
    make_certificate,
    release,
    submit,
    with_environment,
    write_job,
)

PATIENT = ["--retry_seconds", "100"]


def join(user, urls, name, *flags, lease=3):
    """Returns the user as a client of that daemon."""
    client = with_environment(user, ONED_NATS=urls)
    own = ["--state_dir", f"{user.root}/{name}", "--listen", f"unix:{user.root}/{name}.sock"]
    client.daemon = client.start_daemon(
        SCRIPTED_ONED, *own, "--worker_name", name, "--lease_seconds", str(lease), *flags
    )
    return client


def test_a_job_goes_to_its_label_and_all_of_it_is_reachable_through_any_daemon(user):
    urls = Nats(user).urls
    plain, npu = join(user, urls, "plain"), join(user, urls, "npu", "--label", "npu")
    wait_for(lambda: len(plain.json("workers")["workers"]) == 2)
    labels = {it["name"]: it["labels"] for it in plain.json("workers")["workers"]}
    assert labels["npu"] == [os.uname().machine, "scripted", "npu"]
    job = submit(
        plain, "a", "warn hello\ncopy output_path\nend " + "x" * 3_000_000, "--needs", "npu"
    )
    assert plain.json("wait", job)["jobs"][0]["worker"] == "npu"
    assert has_passed_on(user, "a")

    npu.onecc("shutdown")
    third = join(user, urls, "third")
    (user.folder / "a.out").unlink()
    assert "hello" in third.onecc("wait", job).stderr and has_passed_on(user, "a")
    again = third.onecc("submit", "a.cfg").stdout.strip()
    assert third.json("wait", again)["jobs"][0]["cached"]
    assert "no worker has gpu" in third.onecc("submit", "a.cfg", "--needs", "gpu").stderr


def test_a_drained_worker_finishes_its_job_and_takes_no_other(user):
    urls = Nats(user).urls
    first = join(user, urls, "first")
    held = submit(first, "held", hang(user))
    await_log(first, held, "worker")
    first.onecc("drain")
    waiting, cancelled = submit(first, "a"), submit(first, "b", "", "--needs", "x")
    release(user)
    first.onecc("wait", held)
    second = join(user, urls, "second")
    assert first.json("wait", waiting)["jobs"][0]["worker"] == "second"
    second.onecc("cancel", cancelled)
    assert jobs_of(first)[cancelled]["state"] == "cancelled"


def test_a_dead_workers_job_is_redelivered_until_its_attempts_are_used_up(user):
    urls = Nats(user).urls
    job = None
    for attempt in 1, 2:
        client = join(user, urls, f"w{attempt}", "--max_attempts", "2")
        job = job or submit(client, "a", hang(user))
        wait_for(lambda: client.onecc("logs", job).stdout.count("worker ") == attempt)  # noqa: B023
        kill(client.daemon)
    last = join(user, urls, "last", "--max_attempts", "2")
    assert "vanished 2 times" in last.onecc("wait", job, status=1).stderr


def test_a_dead_workers_job_is_redelivered_though_nats_has_forgotten_handing_it_out(user):
    nats = Nats(user)
    first = join(user, nats.urls, "first")
    job = submit(first, "a", hang(user))
    await_log(first, job, "worker")
    kill(first.daemon)
    # A cluster's new leader can know as little of the last deliveries as a new consumer does.
    assert nats.ask(f"$JS.API.CONSUMER.DELETE.ONED1_WORK.{nats.consumer()['name']}")["success"]
    release(user)
    second = join(user, nats.urls, "second")
    wait_for(lambda: nats.queue_length() == 0)
    assert jobs_of(second)[job]["state"] == "succeeded"


def test_a_job_that_is_queued_twice_stays_with_its_worker(user):
    nats = Nats(user)
    client = join(user, nats.urls, "w", "--max_jobs", "2", lease=600)
    job = submit(client, "a", hang(user))
    await_log(client, job, "worker")
    queue = nats.consumer()
    entry = nats.ask(queue["config"]["filter_subject"], job)["seq"]

    def hand_back_after(deliveries):
        wait_for(lambda: nats.consumer()["delivered"]["consumer_seq"] >= deliveries)
        nats.ask(f"$JS.ACK.ONED1_WORK.{queue['name']}.1.{entry}.{deliveries}.0.0", "-NAK")

    # Only the other slot is free, so it has dealt with the repeated entry when it takes the next.
    for deliveries in 2, 3:
        hand_back_after(deliveries)
    client.onecc("wait", submit(client, "b"))
    release(user)
    assert client.json("wait", job)["jobs"][0]["attempt"] == 1
    hand_back_after(5)
    wait_for(lambda: nats.queue_length() == 0)


def test_an_entry_without_a_job_is_looked_at_twice_and_then_leaves_the_queue(user):
    nats = Nats(user)
    client = join(user, nats.urls, "w", lease=600)
    client.onecc("wait", submit(client, "a"))
    nats.ask(nats.consumer()["config"]["filter_subject"], "0" * 16)
    wait_for(lambda: nats.queue_length() == 0)
    assert nats.consumer()["delivered"]["consumer_seq"] == 3


def test_with_nats_down_submission_is_retryable_and_nothing_is_lost(user):
    nats = Nats(user)
    client = join(user, nats.urls, "w")
    job = submit(client, "a", hang(user))
    await_log(client, job, "worker")
    kill(nats.nodes[0])
    release(user)
    refused = client.onecc("submit", write_job(user, "b"), "--retry_seconds", "0", status=75)
    assert "NATS" in refused.stderr
    nats.start(0)
    client.onecc("wait", job)
    assert has_passed_on(user, "a") and list(jobs_of(client)) == [job]


def test_nats_with_tls_and_a_password_which_no_log_shows(user):
    keys = user.root / "keys"
    make_certificate(user, keys)
    tls = ["--tls", "--tlscert", keys / "certificate.pem", "--tlskey", keys / "key.pem"]
    port = Nats(user, 1, *tls, "--user", "farm", "--pass", "s3cret").ports[0]
    trust = ["--nats_ca", keys / "certificate.pem"]
    good = join(user, f"tls://farm:s3cret@localhost:{port}", "good", *trust)
    job = submit(good, "a", hang(user), *PATIENT)
    worker = re.search(r"worker (\d+)", await_log(good, job, "worker"))[1]
    with open(f"/proc/{worker}/environ", "rb") as variables:
        assert b"s3cret" not in variables.read()
    release(user)
    good.onecc("wait", job)
    bad = join(user, f"tls://farm:s3cret2@localhost:{port}", "bad", *trust)
    message = bad.onecc("jobs", status=75).stderr
    assert "credentials" in message
    assert "s3cret" not in message + good.daemon.stderr + bad.daemon.stderr


def test_a_tls_url_sends_no_password_to_a_server_without_tls(user):
    port = Nats(user, 1, "--user", "farm", "--pass", "s3cret").ports[0]
    client = join(user, f"tls://farm:s3cret@127.0.0.1:{port}", "w")
    assert "not connected to NATS" in client.onecc("jobs", status=75).stderr


def test_a_daemon_comes_back_once_nats_takes_its_password_again(user):
    nats = Nats(user, 1, "--user", "farm", "--pass", "right")
    client = join(user, f"nats://farm:right@127.0.0.1:{nats.ports[0]}", "w")
    client.onecc("wait", submit(client, "a", "", *PATIENT))
    for password in "wrong", "right":
        nats.stop(0)
        nats.flags = ["--user", "farm", "--pass", password]
        nats.start(0)
        if password == "wrong":
            nats.nodes[0].expect(r"(?s)authentication error.*authentication error")
    client.onecc("wait", submit(client, "b", "", "--retry_seconds", "30"))
    assert has_passed_on(user, "b")


def test_daemons_go_on_when_nats_has_lost_its_store(user):
    nats = Nats(user)
    clients = [join(user, nats.urls, name, "--label", name) for name in "ab"]
    for turn in range(2):
        for client, name in zip(clients, "ab", strict=True):
            job = submit(client, f"{name}{turn}", "", "--needs", name, "--retry_seconds", "30")
            assert client.json("wait", job)["jobs"][0]["worker"] == name
        nats.stop(0)
        shutil.rmtree(user.root / "nats-0")
        nats.start(0)


@pytest.mark.parametrize("limit, most", [("", 100_000), ("max_ack_pending: 50", 50)])
def test_as_many_of_a_queues_jobs_may_run_as_nats_allows(user, limit, most):
    nats = Nats(user, 1, "-c", user.write("nats.conf", f"jetstream {{ limits {{ {limit} }} }}"))
    client = join(user, nats.urls, "w")
    client.onecc("wait", submit(client, "a", "", *PATIENT))
    assert nats.consumer()["config"]["max_ack_pending"] == most


def test_submissions_at_the_same_time_all_reach_their_batch(user):
    urls = Nats(user, 3).urls
    clients = [join(user, urls, f"w{i}") for i in range(3)]
    flags = ["--batch", "b", "--needs", "nobody", *PATIENT]
    for i, client in enumerate(clients):
        submit(client, f"first{i}", "", *flags)
    cfgs = [write_job(user, f"j{i}") for i in range(45)]
    submitters = [clients[i % 3].start(ONECC, "submit", it, *flags) for i, it in enumerate(cfgs)]
    assert {submitter.wait() for submitter in submitters} == {0}
    assert len(jobs_of(clients[0], "--batch", "b")) == len(jobs_of(clients[0])) == 48


def test_every_job_finishes_once_while_daemons_and_a_nats_node_are_killed(user):
    count, draw = int(os.environ.get("ONED_TEST_FARM_JOBS", 40)), random.Random(1)
    nats = Nats(user, 3)
    clients = [join(user, nats.urls, f"w{i}", "--max_jobs", "2") for i in range(3)]
    names, submitters = [f"j{i}" for i in range(count)], []
    for turn in range(count // 10):
        fresh = names[10 * turn :][:10]
        cfgs = [write_job(user, it, f"sleep {draw.randrange(400)}", optimizes=True) for it in fresh]
        submitters.append(clients[turn % 3].start(ONECC, "submit", *cfgs, "--batch", "b", *PATIENT))
        if turn == 0:
            submitters[0].wait()  # The cluster has elected its leaders.
        time.sleep(draw.random())
        victim = draw.randrange(3)
        kill(clients[victim].daemon)
        if turn % 6 == 1:
            kill(nats.nodes[turn // 6 % 3])
        if turn % 6 == 3:
            nats.start(turn // 6 % 3)
        clients[victim] = join(user, nats.urls, f"w{victim}", "--max_jobs", "2")
    assert {submitter.wait() for submitter in submitters} == {0}
    clients[0].onecc("wait", "--batch", "b")
    assert all(has_passed_on(user, name, "opt") for name in names)
    jobs = jobs_of(clients[1], "--limit", "1000").values()
    assert sorted(job["name"] for job in jobs) == sorted(f"{name}.cfg" for name in names)


def test_the_farm_script_starts_daemons_and_ends_them(user):
    farm = user.start(REPOSITORY / "deploy/farm.sh", "2", user.root / "farm")
    try:
        farm.expect("the farm is up")
        first, second = re.findall(r"ONED_ADDRESS=(\S+),", farm.stderr)
        wait_for(lambda: len(user.json("workers", "--server", first)["workers"]) == 2)
    finally:
        farm.process.send_signal(signal.SIGTERM)
        farm.wait()
    user.onecc("jobs", "--server", second, status=75)
