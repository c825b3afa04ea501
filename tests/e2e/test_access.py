"""Who may do what on a shared daemon."""

import collections
import hashlib
import http.client
import json
import ssl
import subprocess

import grpc
import pytest
from programs import ONECC, ONED, SCRIPTED_ONED
from serving import affine
from team import (
    Team,
    await_log,
    call,
    hang,
    jobs_of,
    make_certificate,
    methods,
    submit,
    with_environment,
    write_job,
)

ROLES = ["none", "infer", "compile", "admin"]
INFERENCE = "GRPCInferenceService."
# By the least role that may call them. Shutdown is last, since it works.
RPCS = {
    "none": f"{INFERENCE}ServerLive,ServerReady",
    "infer": f"""Daemon.GetStatus Models.List
        {INFERENCE}ServerMetadata,ModelReady,ModelMetadata,ModelInfer,ModelStreamInfer,ModelConfig
        {INFERENCE}ModelStatistics,RepositoryIndex,SystemSharedMemoryRegister
        {INFERENCE}SystemSharedMemoryStatus,SystemSharedMemoryUnregister
        {INFERENCE}CudaSharedMemoryStatus,CudaSharedMemoryUnregister""",
    "compile": f"""Jobs.FindMissingBlobs,UploadBlobs,Run Models.Unload,Rollback
        Queue.Submit,List,Follow,Cancel,Download,CollectGarbage,ListWorkers
        {INFERENCE}RepositoryModelLoad,RepositoryModelUnload""",
    "admin": "Queue.Drain Access.CreateToken,ListTokens,RevokeToken Daemon.Shutdown",
}
ROUTES = {
    "none": ["GET /v2/health/live", "GET /v2/health/ready"],
    "infer": ["GET /v2", "GET /v2/models/stats", "GET /metrics", "GET /api/routes"]
    + ["POST /v2/repository/index", "POST /v2/systemsharedmemory/region/{name}/register"]
    + [
        route.replace("*", f"/v2/models/{{name}}{version}")
        for version in ("", "/versions/{version}")
        for route in ("POST */infer", "GET *", "GET */ready", "GET */config", "GET */stats")
    ]
    + [
        route.replace("*", f"/v2/{kind}sharedmemory{region}")
        for kind in ("system", "cuda")
        for region in ("", "/region/{name}")
        for route in ("GET */status", "POST */unregister")
    ],
    "compile": [f"POST /v2/repository/models/{{model_name}}/{verb}" for verb in ("load", "unload")]
    + ["GET /", "GET /api/overview", "GET /api/jobs/{id}"]
    + ["GET /api/jobs/{id}/steps/{step}/artifacts/{artifact}"],
    "admin": [],
}


@pytest.fixture
def team(user):
    return Team(user, ONED)


@pytest.fixture
def scripted_team(user):
    return Team(user, SCRIPTED_ONED)


def code_of(team, token, name, /, **fields):
    try:
        call(team.tcp, token, name, **fields)
    except grpc.RpcError as error:
        return error.code().name
    return "OK"


def fetch(team, token, route, headers=()):
    connection = http.client.HTTPConnection(team.http)
    authorization = {"Authorization": f"Bearer {token}"} if token else {}
    connection.request(*route.split(), headers=authorization | dict(headers))
    response = connection.getresponse()
    result = response.status, response.read().decode(errors="replace")
    connection.close()
    return result


def rows(table, team):
    """Each entry with each role's token, and whether that role is too low."""
    tokens = [""] + [team.member(role, role).token for role in ROLES[1:]]
    for least, entries in table.items():
        for entry in entries:
            for rank, token in enumerate(tokens):
                yield entry, token, rank < ROLES.index(least)


def test_every_rpc_asks_for_its_role(team):
    table = {role: [] for role in RPCS}
    for role, text in RPCS.items():
        for service, names in (word.split(".") for word in text.split()):
            table[role] += [f"{service}.{name}" for name in names.split(",")]
    assert sorted(sum(table.values(), [])) == sorted(methods())
    for name, token, is_too_low in rows(table, team):
        code = code_of(team, token, name)
        if is_too_low:
            assert code == ("PERMISSION_DENIED" if token else "UNAUTHENTICATED"), name
        else:
            assert code not in ("PERMISSION_DENIED", "UNAUTHENTICATED", "UNIMPLEMENTED"), name


def test_every_route_asks_for_its_role(team):
    listed = json.loads(fetch(team, team.member("x").token, "GET /api/routes")[1])
    assert sorted(sum(ROUTES.values(), [])) == sorted(listed)
    for route, token, is_too_low in rows(ROUTES, team):
        places = dict.fromkeys(["name", "model_name", "version", "id", "step", "artifact"], 1)
        status, _ = fetch(team, token, route.format(**places))
        if is_too_low:
            assert status == (403 if token else 401), route
        else:
            assert status not in (401, 403), route


def test_another_users_jobs_and_blobs_are_not_there(scripted_team):
    team = scripted_team
    ann, bob, boss = team.member("ann"), team.member("bob"), team.member("boss", "admin")
    job = submit(ann, "a", "", "--batch", "b")
    ann.onecc("wait", job)
    digest = hashlib.sha256((ann.folder / "a.in").read_bytes()).hexdigest()
    for name, fields in [
        ("Queue.Follow", {"id": job}),
        ("Queue.Cancel", {"ids": [job]}),
        ("Queue.List", {"batch": "b"}),
        ("Queue.Download", {"digest": digest}),
        ("Queue.Download", {"digest": digest, "job": job}),
    ]:
        assert code_of(team, ann.token, name, **fields) == "OK"
        assert code_of(team, bob.token, name, **fields) == "NOT_FOUND", name
    for route in f"GET /api/jobs/{job}", f"GET /api/jobs/{job}/steps/0/artifacts/0":
        assert [fetch(team, it.token, route)[0] for it in (ann, bob, boss)] == [200, 404, 200]
    assert job not in fetch(team, bob.token, "GET /api/overview")[1]
    assert jobs_of(bob) == {} and list(jobs_of(boss, "--all")) == [job]
    assert "takes the role admin" in bob.onecc("jobs", "--all", status=1).stderr

    [missing] = call(team.tcp, bob.token, "Jobs.FindMissingBlobs", digests=[digest])
    assert missing.digests == [digest]
    step = {"command": "inspect", "inputs": [{"option": "model", "name": b"/m", "file": digest}]}
    assert call(team.tcp, bob.token, "Jobs.Run", step=step)[-1].outcome.exit_status != 0
    entry = {"id": "0" * 16, "plan": {"steps": [step]}}
    assert code_of(team, bob.token, "Queue.Submit", jobs=[entry]) != "OK"
    assert bob.json("gc", "--older_than_days", "0")["jobs"] == 0
    assert not bob.json("wait", submit(bob, "a"))["jobs"][0]["cached"]
    assert code_of(team, bob.token, "Queue.Submit", jobs=[entry | {"id": job}]) == "ALREADY_EXISTS"


def test_another_users_model_can_be_used_but_not_replaced(team):
    ann, bob = team.member("ann"), team.member("bob")
    (ann.folder / "m.onnx").write_bytes(affine(1))
    load = ["model", "load", "m.onnx", "--name", "m"]
    ann.onecc(*load), ann.onecc(*load)
    assert code_of(team, bob.token, INFERENCE + "ModelMetadata", name="m") == "OK"
    assert "another user's" in bob.onecc(*load, status=1).stderr
    for name, fields in [
        ("Models.Unload", {"name": "m"}),
        ("Models.Rollback", {"name": "m"}),
        (INFERENCE + "RepositoryModelUnload", {"model_name": "m"}),
    ]:
        assert code_of(team, bob.token, name, **fields) == "PERMISSION_DENIED"
    assert fetch(team, bob.token, "POST /v2/repository/models/m/unload")[0] == 403
    assert "takes the role admin" in bob.onecc("exec_time", "reset", status=1).stderr
    team.member("boss", "admin").onecc("model", "unload", "m")


def test_tokens_are_stored_hashed_and_can_be_revoked_and_all_is_audited(scripted_team):
    team, owner = scripted_team, scripted_team.owner
    ann = team.member("ann")
    job = submit(ann, "a", hang(ann))
    await_log(ann, job, "worker")
    follower = ann.start(ONECC, "wait", job)
    follower.expect("worker")
    [token] = owner.json("token", "list")["tokens"]
    owner.onecc("token", "revoke", token["id"])
    assert follower.wait() == 1 and "has been revoked" in follower.stderr
    assert "has been revoked" in ann.onecc("jobs", status=1).stderr
    wrong = with_environment(ann, ONED_TOKEN="oned_guess")
    assert "is not known" in wrong.onecc("jobs", status=1).stderr
    assert "onecc login" in with_environment(ann, ONED_TOKEN="").onecc("jobs", status=1).stderr

    records = {(it["user"], it["action"], it["result"].upper()) for it in team.audit()}
    assert {("ann", "Submit", "OK"), ("", "GetStatus", "UNAUTHENTICATED")} <= records
    assert "RevokeToken" in {action for _, action, _ in records}
    for path in filter(lambda it: it.is_file(), owner.root.rglob("*")):
        assert ann.token.encode() not in path.read_bytes() and b"guess" not in path.read_bytes()


def test_a_wrong_digest_and_the_quotas_have_errors_of_their_own(user):
    team = Team(user, SCRIPTED_ONED, "--user_jobs", "2", "--user_megabytes", "1")
    ann = team.member("ann")
    assert code_of(team, ann.token, "Jobs.UploadBlobs", data=b"x", digest="0" * 64) == "DATA_LOSS"
    user.onecc("drain")
    submit(ann, "a"), submit(ann, "b")
    assert "--user_jobs of 2" in ann.onecc("submit", write_job(ann, "c"), status=1).stderr
    ann.write("large", "end " + "x" * (2 << 20))
    assert "--user_megabytes of 1" in ann.onecc("inspect", "large", status=1).stderr
    submit(team.member("bob"), "d")


def test_a_foreign_page_cannot_call_a_daemon_on_loopback(server):
    assert fetch(server, "", "GET /api/overview")[0] == 200
    for header in ("Origin", "http://example.com"), ("Host", "example.com"):
        assert fetch(server, "", "GET /api/overview", [header])[0] == 403


def test_login_over_tls(user):
    token = make_certificate(user, user.state).stdout.strip()
    certificate = user.state / "certificate.pem"
    assert (user.state / "key.pem").stat().st_mode & 0o077 == 0
    daemon = user.start_daemon(
        SCRIPTED_ONED, "--listen", "tls:127.0.0.1:0", "--http", "tls:127.0.0.1:0"
    )
    address = user.environment.pop("ONED_ADDRESS")
    remote = with_environment(user, XDG_STATE_HOME=str(user.root), HOME=str(user.root))
    del remote.environment["ONED_STATE_DIR"]

    def login(text, *flags):
        words = [ONECC, "login", address, *flags]
        return subprocess.run(
            words, input=text, env=remote.environment, capture_output=True, text=True
        )

    assert "certificate" in login(token).stderr
    assert "is not known" in login("wrong", "--certificate", certificate).stderr
    assert "role admin" in login(f"\ufeff{token}\r\n", "--certificate", certificate).stdout
    assert (user.root / "config/oned/login").stat().st_mode & 0o077 == 0
    remote.write("large", "copy output_path\nend " + "x" * (20 << 20))
    remote.onecc("import", "-i", "large", "-o", "back")
    assert (user.folder / "back").read_bytes() == (user.folder / "large").read_bytes()
    assert remote.json("status")["pid"] == daemon.process.pid

    place = daemon.expect(r"HTTP on tls:(.+)\n")[1]
    for headers, status in ({}, 401), ({"Authorization": f"Bearer {token}"}, 200):
        trust = ssl.create_default_context(cafile=certificate)
        connection = http.client.HTTPSConnection(place, context=trust)
        connection.request("GET", "/", headers=headers)
        assert connection.getresponse().status == status
        connection.close()
    remote.onecc("logout")
    remote.onecc("jobs", "--server", address, status=75)


def test_a_flood_of_refusals_does_not_fill_the_audit_log(team):
    for _ in range(100):
        assert fetch(team, "guess", "GET /metrics")[0] == 401
    seconds = collections.Counter(record["time"] for record in team.audit())
    assert max(seconds.values()) <= 10


@pytest.mark.parametrize("flag", ["--listen", "--http"])
def test_beyond_loopback_it_does_not_start_without_tls(user, flag):
    daemon = user.start(ONED, flag, "0.0.0.0:0")
    assert daemon.wait() == 2 and "tls:" in daemon.stderr


def test_a_key_with_a_passphrase_is_refused_and_none_is_asked_for(user):
    make_certificate(user, user.state)
    locked = user.root / "locked.pem"
    words = ["pkey", "-in", user.state / "key.pem", "-aes128", "-passout", "pass:secret"]
    user.run("openssl", *words, "-out", locked)
    refused = user.run(ONED, "--listen", "tls:127.0.0.1:0", "--tls_key", locked, status=1)
    assert "without a passphrase" in refused.stderr and "Enter" not in refused.stderr


def test_tls_without_a_certificate_says_how_to_make_one(user):
    daemon = user.start(ONED, "--listen", "tls:127.0.0.1:0")
    assert daemon.wait() == 1 and "--init" in daemon.stderr


@pytest.mark.parametrize("flags", [[], ["--no_sandbox"]])
def test_a_worker_reaches_nothing_beyond_its_job(user, flags):
    user.start_daemon(SCRIPTED_ONED, *flags)
    sandbox = user.json("status")["sandbox"]
    if not flags and not ("landlock" in sandbox and "seccomp" in sandbox):
        pytest.skip(f"this kernel offers {sandbox}")
    private = user.write("private", "")
    tries = ["socket", "signal", "exec", f"read {private}", f"write {private}", f"chmod {private}"]
    tries += [f"read {user.state}/jobs.sqlite", f"write {user.state}/new"]
    user.write("script", "".join(f"try {it}\n" for it in tries) + "copy output_path")
    verdict = "works" if flags else "is refused"
    assert user.onecc("import", "-i", "script", "-o", "out").stderr == "".join(
        f"{it} {verdict}\n" for it in tries
    )
    assert (sandbox == "none") == bool(flags) and sandbox in user.onecc("status").stdout
