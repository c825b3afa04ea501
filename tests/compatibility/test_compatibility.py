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
from team import Team

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/stored.tar.xz"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


@each_release
@pytest.mark.parametrize("name", INTERFACES)
def test_no_part_of_an_interface_has_gone_or_changed(release, name):
    released = set((release / f"{name}.txt").read_text().splitlines())
    assert released and released - INTERFACES[name]() == set()


@pytest.fixture
def team(tmp_path, release):
    user = User(tmp_path.resolve())
    with tarfile.open(release / "stored.tar.xz") as archive:
        archive.extractall(user.root)
    yield Team(user, ONED, "--retention_days", "36500")
    user.end_programs()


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
