"""Each file of each published model, cut off, gets a message that names it."""

import csv
import shutil
import subprocess

import pytest
from programs import ONECC, SHARED, User

MODELS = SHARED / "models"
INDEX = (MODELS / "index.tsv").read_text().splitlines() if MODELS.exists() else []
PATHS = [row["path"] for row in csv.DictReader(INDEX, delimiter="\t")]
# Neither is read.
UNUSED = ("fingerprint.pb", "keras_metadata.pb")


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("damaged").resolve())
    pid = user.json("status")["pid"]
    yield user
    survivor = user.json("status")["pid"]
    user.end_programs()
    assert survivor == pid


def lengths(size):
    return [0, 7, size // 10, size // 2, size - size // 10]


@pytest.mark.parametrize("path", PATHS)
def test_a_cut_file_is_named_and_leaves_no_output(user, path):
    folder = user.folder / path.split("/")[0]
    shutil.copytree(MODELS / folder.name, folder, copy_function=shutil.copyfile)
    files = [it for it in folder.rglob("*") if it.is_file() and it.suffix != ".npy"]
    faults = []
    for file in (it for it in files if it.name not in UNUSED):
        whole = file.read_bytes()
        for length in lengths(len(whole)):
            file.write_bytes(whole[:length])
            words = [ONECC, "import", "-i", path, "-o", "out.circle"]
            result = subprocess.run(
                words, cwd=user.folder, env=user.environment, capture_output=True, text=True
            )
            is_named = file.name in result.stderr and "its worker" not in result.stderr
            if result.returncode != 1 or not is_named or (user.folder / "out.circle").exists():
                faults.append((file.name, length, result.returncode, result.stderr[-200:]))
            (user.folder / "out.circle").unlink(missing_ok=True)
        file.write_bytes(whole)
    shutil.rmtree(folder)
    assert files and faults == []
