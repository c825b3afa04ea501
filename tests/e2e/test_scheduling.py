"""The runtime's settings and exec_time.json, through the client and the daemon."""

import json

import pytest
from programs import ONECC, ONED, REPOSITORY, SCRIPTED_ONED

MODEL = REPOSITORY / "docs/examples/fashion_cnn.tflite"
QUICK = ["--runs", "1", "--no_tune"]
ONES_TIMES = {
    "cpu": {"Conv2D": {"0": [[4096, 35], [65536, 410]]}, "acl_cl": {"0": [[8192, 90]]}},
    "acl_cl": {"Conv2D": {"0": [[65536, 120]]}, "Gather": {"0": [[512, 2147483647]]}},
}


def backends(report):
    return {op: task["backend"] for task in report["operators"] for op in task["type"].split("+")}


def test_the_environment_holds_for_its_job_alone(user):
    settings = {"OP_BACKEND_Conv2D": "reference", "EXECUTOR": "Parallel", "TRACING_MODE": "1"}
    user.environment |= settings | {"GRAPH_DOT_DUMP": "2"}
    report = user.json("profile", MODEL, *QUICK)  # This starts the daemon, which inherits them.
    assert (report["executor"], backends(report)["CONV_2D"]) == ("Parallel", "reference")
    trace = json.loads((user.folder / "trace.chrome.json").read_text())["traceEvents"]
    assert {"cpu", "reference"} <= {event.get("cat") for event in trace}
    assert "fillcolor" in (user.folder / "graph.dot").read_text()

    for key in settings:
        del user.environment[key]
    report = user.json("profile", MODEL, *QUICK)
    assert (report["executor"], backends(report)["CONV_2D"]) == ("Linear", "cpu")


def test_a_cfg_files_environment_beats_the_clients(user):
    user.environment["EXECUTOR"] = "Parallel"
    steps = f"[onecc]\none-profile=True\n[one-profile]\nmodel={MODEL}\nruns=1\njson=True\n"
    user.write("run.cfg", "[Environment]\nEXECUTOR=Dataflow\n" + steps)
    assert json.loads(user.onecc("-C", "run.cfg").stdout)["executor"] == "Dataflow"


def test_times_are_recorded_survive_a_restart_and_are_managed(user):
    user.write("one.json", json.dumps(ONES_TIMES))
    user.onecc("exec_time", "import", "one.json")
    assert user.json("exec_time", "show") == ONES_TIMES
    user.onecc("exec_time", "reset", "--backends", "opencl")
    user.onecc("profile", MODEL, "--backends", "cpu,reference", *QUICK)
    user.onecc("shutdown")

    user.onecc("exec_time", "export", "out.json")
    times = json.loads((user.folder / "out.json").read_text())
    assert times == json.loads((user.state / "exec_time.json").read_text())
    assert set(times) == {"cpu", "reference"}
    sizes = [size for size, _ in times["cpu"]["Conv2D"]["0"]]
    assert 4096 in sizes and len(sizes) > 2 and sizes == sorted(sizes)
    assert "Conv2D" in user.onecc("exec_time", "show").stdout
    first = user.json("profile", MODEL, "--explain", *QUICK)["operators"][0]
    assert set(first["predicted_ms"]) == {"cpu", "reference"}

    user.write("bad.json", '{"cpu": {"Add": {"0": [[1]]}}}')
    assert "bad.json: cpu: Add" in user.onecc("exec_time", "import", "bad.json", status=1).stderr
    assert user.json("exec_time", "show") == times
    user.onecc("exec_time", "reset")
    assert user.json("exec_time", "show") == {}


@pytest.mark.parametrize("damage", ["cut", "folder"])
def test_damaged_times_are_kept_aside_and_reported_once(user, damage):
    user.onecc("exec_time", "reset")
    path = user.state / "exec_time.json"
    if damage == "cut":
        path.write_text('{"cpu": {"Conv')
    else:
        path.mkdir()
    aside = user.state / "exec_time.json.aside-1"
    assert f"kept aside as {aside}" in user.onecc("profile", MODEL, *QUICK).stderr
    assert aside.exists() and not path.exists()
    assert user.onecc("profile", MODEL, *QUICK).stderr == ""


def test_a_kill_during_an_update_leaves_the_old_times_or_the_new(user):
    versions = [{"cpu": {"Add": {"0": [[i, time] for i in range(30_000)]}}} for time in (1, 2)]
    for number, version in enumerate(versions):
        user.write(f"{number}.json", json.dumps(version))
    daemon = user.start_daemon(ONED, "--idle_seconds", "600")
    user.onecc("exec_time", "import", "0.json")
    client = user.start(ONECC, "exec_time", "import", "1.json")
    while client.process.poll() is None and not any(user.state.glob(".oned-*")):
        pass
    daemon.process.kill()
    daemon.wait()
    user.start_daemon(ONED, "--idle_seconds", "600")
    assert user.json("exec_time", "show") in versions
    assert not any(user.state.glob(".oned-*")) and not any(user.state.glob("*aside*"))


def start_script(user, name, text):
    user.write(name, text)
    return user.start(ONECC, "inspect", name)


def test_a_measurement_waits_for_other_jobs_and_holds_up_later_ones(user):
    user.start_daemon(SCRIPTED_ONED, "--max_jobs", "4")
    earlier = start_script(user, "earlier", f"hang {user.folder / 'first'}")
    earlier.expect("worker")
    measuring = start_script(user, "measuring", f"alone\nhang {user.folder / 'second'}")
    measuring.expect("waiting to measure")
    later = start_script(user, "later", "warn ran")
    later.expect("waiting for the daemon's other jobs")
    user.write("first", "")
    measuring.expect("alone: 1")
    assert user.json("status")["queued_jobs"] == 1
    user.write("second", "")
    assert [job.wait() for job in (earlier, measuring, later)] == [0, 0, 0]


def test_a_measurement_does_not_wait_for_ever(user):
    user.start_daemon(SCRIPTED_ONED, "--max_jobs", "2", "--measure_wait_seconds", "0.1")
    start_script(user, "endless", "hang nothing").expect("worker")
    start_script(user, "measuring", "alone").expect("alone: 0")


def test_a_daemon_says_which_backends_cannot_run(user):
    user.environment["SCRIPTED_BACKENDS"] = "absent,crashing,card"
    daemon = user.start_daemon(SCRIPTED_ONED)
    assert "backend absent cannot run: no device" in daemon.stderr
    status = user.json("status")
    assert status["backends"] == ["scripted", "card"]
    assert [entry["name"] for entry in status["devices"]] == ["absent", "crashing", "card"]
    text = user.onecc("status").stdout
    assert "crashing cannot run: its worker was killed" in text and "card runs on a card" in text
