"""Records this build's interfaces and stored files as those of a release, if it lacks them.

PYTHONPATH=tests/e2e:tests/peers .venv/bin/python tests/compatibility/record.py
"""

import io
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from interfaces import INTERFACES
from programs import ONECC, ONED, User
from serving import affine
from team import Nats, Team, make_certificate

CFG = """[onecc]
one-import-onnx = True
[one-import-onnx]
input_path = net.onnx
output_path = net.circle
"""
TWO_STEPS = (
    CFG.replace("[one-import-onnx]", "one-optimize = True\n[one-import-onnx]")
    + "[one-optimize]\ninput_path = net.circle\noutput_path = net.opt.circle\n"
)
# What a daemon makes again, and what belongs to this machine.
LEFT_OUT = ("scratch", "tickets", "*.lock", "*.sock", "*.log", "cache", "user_caches")


def store_state(user):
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
    return archived(user, user.state, user.folder)


def store_farm(user):
    """The streams, with a job that has ended and one that waits for the label `later`."""
    nats = Nats(user)
    flags = ["--nats", nats.urls, "--worker_name", "recorder", "--retention_days", "36500"]
    member = Team(user, ONED, *flags).member("ci")
    (user.folder / "net.onnx").write_bytes(affine(1))
    member.onecc("submit", user.write("net.cfg", TWO_STEPS).name, "--batch", "ended")
    member.onecc("wait", "--batch", "ended")
    member.onecc("submit", "net.cfg", "--batch", "waiting", "--needs", "later")
    user.onecc("shutdown")
    nats.stop(0)
    return archived(user, user.root / "nats-0", user.folder)


def store_login(user):
    """With names in place of its values: a certificate expires, and a port may be taken."""
    token = make_certificate(user, user.state).stdout.strip()
    user.start_daemon(ONED, "--listen", "tls:127.0.0.1:0")
    address, certificate = user.environment["ONED_ADDRESS"], user.state / "certificate.pem"
    words = [ONECC, "login", address, "--certificate", certificate]
    subprocess.run(words, input=token, text=True, env=user.environment, check=True)
    text = (user.root / "config/oned/login").read_text()
    values = {"address": address, "token": token, "certificate": certificate.read_text()}
    for name, value in values.items():
        assert value in text
        text = text.replace(value, f"{{{name}}}")
    return text.encode()


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def archived(user, *folders):
    kept, packed = user.root / "kept", io.BytesIO()
    for folder in folders:
        shutil.copytree(folder, kept / folder.name, ignore=shutil.ignore_patterns(*LEFT_OUT))
    with tarfile.open(fileobj=packed, mode="w:xz") as archive:
        archive.add(kept, ".", filter=anonymous)
    return packed.getvalue()


def listed(lines):
    return lambda _: ("\n".join(sorted(lines())) + "\n").encode()


def main():
    version = subprocess.check_output([ONECC, "--version"], text=True).split()[-1]
    release = Path(__file__).with_name(version)
    release.mkdir(exist_ok=True)
    makers = {"stored.tar.xz": store_state, "farm.tar.xz": store_farm, "login.txt": store_login}
    makers |= {f"{name}.txt": listed(lines) for name, lines in INTERFACES.items()}
    for name, make in makers.items():
        if (release / name).exists():
            continue
        with tempfile.TemporaryDirectory() as temporary:
            user = User(Path(temporary))
            try:
                (release / name).write_bytes(make(user))
            finally:
                user.end_programs()


if __name__ == "__main__":
    main()
