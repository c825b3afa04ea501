"""cmake --install, the .deb packages and the systemd units. deploy/checks has the long forms."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from programs import BUILD, REPOSITORY

CHECK = [REPOSITORY / "deploy/checks/model.sh", REPOSITORY / "docs/examples"]


def run(*words, **keywords):
    result = subprocess.run(words, capture_output=True, text=True, **keywords)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install(prefix, *flags):
    run("cmake", "--install", BUILD, "--prefix", prefix, *flags)


def with_path(user, prefix):
    return {**user.environment, "PATH": f"{prefix}/bin:/usr/bin:/bin"}


def test_an_installation_compiles_and_runs_a_model(user):
    prefix = user.root / "a prefix"
    install(prefix)
    assert "class 1," in run(*CHECK, env=with_path(user, prefix))
    assert Path(f"/proc/{user.json('status')['pid']}/exe").resolve() == prefix / "bin/oned"
    built = {path.name for path in (BUILD / "bin").glob("one-*")}
    assert {path.name for path in (prefix / "bin").iterdir()} == built | {"onecc", "oned"}


def test_a_client_says_that_it_has_no_daemon_and_then_starts_the_small_one(user):
    prefix = user.root / "prefix"
    install(prefix, "--component", "client")
    client = user.start(prefix / "bin/onecc", "status")
    assert client.wait() == 75
    assert f"there is no {prefix}/bin/oned. Install the package oned, or name" in client.stderr
    assert not user.state.exists()

    install(prefix, "--component", "serving")
    assert "class 1," in run(*CHECK, "--no_compile", env=with_path(user, prefix))
    assert Path(f"/proc/{user.json('status')['pid']}/exe").resolve().name == "oned-serving"


def test_systemd_accepts_the_units(tmp_path):
    install(tmp_path / "usr", "--component", "daemon")
    units = tmp_path / "usr/lib/systemd/system"
    for target in Path("/lib/systemd/system").glob("*.target"):
        shutil.copy(target, units)
    words = ["systemd-analyze", "verify", f"--root={tmp_path}", "oned.service", "oned.socket"]
    # It only warns of a key that it does not know.
    assert subprocess.check_output(words, stderr=subprocess.STDOUT, text=True) == ""

    words = ["systemd-sysusers", f"--root={tmp_path}", "--dry-run"]
    made = subprocess.check_output(words, stderr=subprocess.STDOUT, text=True)
    text = (units / "oned.service").read_text() + (units / "oned.socket").read_text()
    for key, kind in (("User", "user"), ("SocketGroup", "group")):
        assert f"Creating {kind} '{re.search(rf'(?m)^{key}=(.*)', text)[1]}'" in made


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """By name, each one's unpacked folder, with its control files in DEBIAN."""
    folder = tmp_path_factory.mktemp("packages")
    words = ["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder]
    run(*words, env={**os.environ, "DPKG_DEB_COMPRESSOR_TYPE": "none"}, umask=0o077)
    found = {}
    for file in folder.glob("*.deb"):
        root = found[file.name.partition("_")[0]] = folder / file.stem
        run("dpkg-deb", "--raw-extract", file, root)
    return found


def files_of(root):
    paths = (path.relative_to(root) for path in root.rglob("*") if not path.is_dir())
    return {str(path) for path in paths if path.parts[0] != "DEBIAN"}


def field(root, name):
    return re.search(rf"(?m)^{name}: (.*)", (root / "DEBIAN/control").read_text())[1]


def test_the_packages_have_their_files(packages):
    daemon = {"usr/bin/oned", "etc/oned/oned.cfg", "usr/lib/systemd/system/oned.socket"}
    expected = {
        "onecc": {"usr/bin/onecc", "usr/bin/one-import-tf", "usr/share/one/bin/one-quantize"},
        "oned": daemon,
        "oned-serving": daemon,
        "liboned": {"usr/lib/libnnfw-dev.so", "usr/include/nnfw/nnfw.h", "usr/include/oned/oned.h"},
    }
    assert packages.keys() == expected.keys()
    for name, root in packages.items():
        assert files_of(root) >= expected[name] | {f"usr/share/doc/{name}/copyright"}
        for path in root.rglob("*"):
            assert path.resolve(strict=True).is_relative_to(root)
            assert path.stat().st_mode & 0o7777 in (0o644, 0o755), path
        size = sum(path.lstat().st_size for path in root.rglob("*"))
        assert int(field(root, "Installed-Size")) == pytest.approx(size / 1024, rel=0.02)
        others = [other for other in packages.values() if other != root]
        for other in others:
            if files_of(root) & files_of(other):
                assert field(root, "Conflicts") == field(other, "Provides")
    assert (packages["oned"] / "DEBIAN/conffiles").read_text() == "/etc/oned/oned.cfg\n"
    assert os.access(packages["oned"] / "DEBIAN/postinst", os.X_OK)


def test_the_packages_depend_on_their_libraries_and_on_no_tool(packages):
    needs = {name: field(root, "Depends") for name, root in packages.items()}
    assert "libhdf5" in needs["oned"] and "libhdf5" not in needs["oned-serving"]
    assert "libgrpc++" in needs["liboned"] and "libgrpc" not in needs["onecc"]
    assert not re.search(r"python|-dev\b|pocl", " ".join(needs.values()))
