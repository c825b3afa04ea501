"""Records this build's interfaces and stored files as those of a release.

PYTHONPATH=tests/e2e:tests/peers .venv/bin/python tests/compatibility/record.py
"""

import shutil
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from interfaces import INTERFACES
from programs import ONED, User
from serving import affine
from team import Team

CFG = """[onecc]
one-import-onnx = True
[one-import-onnx]
input_path = net.onnx
output_path = net.circle
"""
# What a daemon makes again, and what belongs to this machine.
LEFT_OUT = ("scratch", "tickets", "*.lock", "*.sock", "*.log", "cache", "user_caches")


def store_everything(user):
    team = Team(user, ONED, "--worker_name", "recorder")
    member = team.member("ci")
    (user.folder / "net.onnx").write_bytes(affine(1))
    np.save(user.folder / "x.npy", np.float32([[1, 2, 3]]))
    member.onecc("submit", user.write("net.cfg", CFG).name, "--batch", "nightly")
    member.onecc("wait", "--batch", "nightly", "--baseline=baseline.json", "--update_baseline")
    labels = user.write("labels.txt", "low\nmiddle\nhigh\n").name
    member.onecc("pack", "-i", "net.circle", "-o", ".", "--labels", labels, "--test_input=x.npy")
    member.onecc("profile", "net", "--input=x.npy", "--runs=1", "--save_package=tuned")
    member.onecc("model", "load", "net", "--name", "net")
    user.onecc("profile", "net", "--input=x.npy", "--runs=1", "--backends=cpu,reference")
    user.write("times.json", user.onecc("exec_time", "show", "--json").stdout)
    user.onecc("shutdown")


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def main():
    with tempfile.TemporaryDirectory() as temporary:
        user = User(Path(temporary))
        release = Path(__file__).with_name(user.onecc("--version").stdout.split()[-1])
        release.mkdir(exist_ok=True)
        for name, lines in INTERFACES.items():
            (release / f"{name}.txt").write_text("\n".join(sorted(lines())) + "\n")
        store_everything(user)
        kept = user.root / "kept"
        for folder in (user.state, user.folder):
            shutil.copytree(folder, kept / folder.name, ignore=shutil.ignore_patterns(*LEFT_OUT))
        with tarfile.open(release / "stored.tar.xz", "w:xz") as archive:
            archive.add(kept, ".", filter=anonymous)


if __name__ == "__main__":
    main()
