"""`onecc doctor`, on sound and broken set-ups."""

import json

import grpc
from programs import ONECC, ONED
from team import free_port
from test_other_servers import field, reply, serving


def checks_of(user, *flags, status=0):
    report = json.loads(user.onecc("doctor", "--json", *flags, status=status).stdout)
    assert (report["status"] == "problem") == (status == 3)
    for check in report["checks"]:
        assert (check["status"] == "ok") == (not check["remedy"]), check
    return {check["name"]: (check["status"], check["detail"]) for check in report["checks"]}


def test_each_backend_gives_the_known_answer(user):
    user.environment["PATH"] = f"{ONECC.parent}:{user.environment['PATH']}"
    checks = checks_of(user)
    for backend in user.json("status")["backends"]:
        assert checks[f"backend {backend}"][0] == checks[f"inference on {backend}"][0] == "ok"
    assert checks["inference on cpu"][1] == "a convolution gave the known answer"
    assert {checks[name][0] for name in ("daemon", "version", "PATH", "login")} == {"ok"}
    assert "$ONED_STATE_DIR" in checks["address"][1]


def test_what_changes_behaviour_is_a_warning(user):
    user.write("one/one-optimize", "").chmod(0o755)
    user.write("one/one-pack", "not executable")
    user.environment |= {"PATH": f"{user.folder}/one:{ONECC.parent}", "EXECUTOR": "Parallel"}
    user.environment["OCL_ICD_VENDORS"] = str(user.folder / "one")
    user.start_daemon(ONED, "--no_sandbox")
    checks = checks_of(user)
    for name in ("PATH", "environment", "sandbox", "backend opencl"):
        assert checks[name][0] == "warning", name
    assert checks["PATH"][1].splitlines()[1:] == [f"{user.folder}/one/one-optimize"]
    assert "EXECUTOR=Parallel" in checks["environment"][1]
    assert checks["address"][1].endswith("from $ONED_ADDRESS")


def test_it_reports_when_the_daemon_cannot_start(user):
    user.environment["ONED_STATE_DIR"] = str(user.write("file", "") / "state")
    checks = checks_of(user, status=3)
    assert checks["state directory"][0] == checks["daemon"][0] == "problem"
    assert "environment" in checks
    user.environment["ONED_STATE_DIR"] = str(user.write("newer/oned.format", "oned state 9").parent)
    assert "wrote:\n" in checks_of(user, status=3)["daemon"][1]
    assert "is not an address" in checks_of(user, "--server=nowhere", status=3)["address"][1]


def test_it_prints_no_secret(user):
    address = f"127.0.0.1:{free_port()}"
    login = user.write("../config/oned/login", f"oned login 1\n{address}\nstored-secret\n")
    login.chmod(0o644)
    user.environment |= {"ONED_TOKEN": "given-secret", "ONED_NATS": "nats://a:secret@127.0.0.1:x"}
    for flags in ([], ["--json"], ["-V", "--server", address]):
        done = user.onecc("doctor", *flags, status=3)
        assert "secret" not in (done.stdout + done.stderr).replace(user.root.name, "")
    del user.environment["ONED_STATE_DIR"]
    checks = checks_of(user, status=3)
    assert checks["address"] == ("ok", f"{address}, from `onecc login`")
    assert checks["login"] == ("warning", "the file with your token is not private")
    login.write_text("secret")
    assert checks_of(user, status=3)["login"][0] == "problem"
    login.unlink()


def test_another_version_and_a_wrong_answer_are_found(user):
    protocol = user.json("status")["protocol"]
    status = field(1, protocol) + field(2, b"9.0.0") + field(4, b"npu")
    answer = json.dumps({"output": [0, 7, 27, 38], "backends": ["npu"]}).encode()
    events = [field(5, answer), field(8, b"")]
    jobs = {
        "FindMissingBlobs": reply(b""),
        "Run": grpc.unary_stream_rpc_method_handler(lambda *_: iter(events)),
    }
    with serving(user, {"oned.v1.Daemon": {"GetStatus": reply(status)}, "oned.v1.Jobs": jobs}):
        checks = checks_of(user, status=3)
    assert checks["version"][0] == "warning"
    assert checks["inference on npu"] == ("problem", "it gave [0,7,27,38], not 0, 7, 27, 37")
