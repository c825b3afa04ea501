"""What each release offered and stored, as record.py has kept it, still works."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
import tritonclient.grpc as triton
from interfaces import INTERFACES
from programs import ONED, User
from serving import tensors
from team import Nats, Team, jobs_of, make_certificate

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/stored.tar.xz"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


@each_release
@pytest.mark.parametrize("name", INTERFACES)
def test_no_part_of_an_interface_has_gone_or_changed(release, name):
    released = set((release / f"{name}.txt").read_text().splitlines())
    assert released and released - INTERFACES[name]() == set()


@pytest.fixture
def user(tmp_path):
    user = User(tmp_path.resolve())
    yield user
    user.end_programs()


def unpack(path, user):
    with tarfile.open(path) as archive:
        archive.extractall(user.root)


@pytest.fixture
def team(user, release):
    unpack(release / "stored.tar.xz", user)
    return Team(user, ONED, "--retention_days", "36500")


@each_release
def test_a_state_directory_opens_whole(team):
    owner = team.owner
    assert [token["user"] for token in owner.json("token", "list")["tokens"]] == ["ci"]
    shown = owner.onecc("exec_time", "show", "--json")
    aside = owner.state / "exec_time.json.aside-1"
    times = aside.read_text() if "from other hardware" in shown.stderr else shown.stdout
    assert json.loads(times) == json.loads((owner.folder / "times.json").read_text())

    member = team.member("ci")
    flags = ["--batch=nightly", "--output_dir=fetched", "--baseline=baseline.json"]
    [job] = member.json("wait", *flags)["jobs"]
    fetched = owner.folder / "fetched" / job["id"] / "1-import-onnx/output_path"
    assert fetched.read_bytes() == (owner.folder / "net.circle").read_bytes()

    client = triton.InferenceServerClient(owner.environment["ONED_ADDRESS"])
    x = np.load(owner.folder / "x.npy")
    assert np.array_equal(client.infer("net", tensors({"x": x})).as_numpy("y"), 2 * x + 1)
    assert "damaged" not in team.daemon.stderr


@each_release
def test_packages_keep_their_labels_and_test_case(team):
    for package in ("net", "tuned"):
        team.owner.onecc("infer", package, "--check_test_case")
        assert "high" in team.owner.onecc("infer", package, "--input=x.npy", "--top=1").stdout


@each_release
def test_a_farms_streams_keep_their_jobs_files_and_queues(user, release):
    unpack(release / "farm.tar.xz", user)
    flags = ["--nats", Nats(user).urls, "--retention_days", "36500", "--label", "later"]
    member = Team(user, ONED, *flags, "--worker_name", "successor").member("ci")

    [ended] = member.json("wait", "--batch=ended", "--output_dir=fetched")["jobs"]
    fetched = user.folder / "fetched" / ended["id"] / "2-optimize/output_path"
    assert fetched.read_bytes() == (user.folder / "net.opt.circle").read_bytes()
    assert ended["worker"] == "recorder"
    assert "2 before, 2 after" in member.onecc("logs", ended["id"]).stdout

    [waiting] = member.json("wait", "--batch=waiting", "--output_dir=fetched")["jobs"]
    assert (waiting["state"], waiting["worker"]) == ("succeeded", "successor")
    assert member.onecc("submit", "net.cfg", "--batch=ended").stdout.strip() == ended["id"]
    assert list(jobs_of(member)) == [waiting["id"], ended["id"]]


@each_release
def test_a_login_still_reaches_its_daemon(user, release):
    token = make_certificate(user, user.state).stdout.strip()
    user.start_daemon(ONED, "--listen", "tls:127.0.0.1:0")
    del user.environment["ONED_STATE_DIR"]
    login = user.root / "config/oned/login"
    login.parent.mkdir(parents=True)
    values = {"address": user.environment.pop("ONED_ADDRESS"), "token": token}
    values["certificate"] = (user.state / "certificate.pem").read_text()
    login.write_text((release / "login.txt").read_text().format(**values))
    assert user.json("status")["user"] == "admin"
