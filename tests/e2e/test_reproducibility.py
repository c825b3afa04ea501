"""The same job gives the same bytes, wherever and however it runs."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from programs import ONED, REPOSITORY, User

CFG = """[onecc]
one-import-tflite=True
one-optimize=True
one-quantize=True
one-export-tflite=True
one-pack=True
one-codegen=True
[one-import-tflite]
input_path=net.tflite
output_path=net.circle
[one-optimize]
input_path=net.circle
output_path=opt.circle
auto=True
generate_profile_data=True
[one-quantize]
input_path=opt.circle
output_path=q.circle
input_data=samples.npy
quantized_dtype=int8
max_percentile=99.5
refine=True
threads={threads}
[one-export-tflite]
input_path=q.circle
output_path=q.tflite
[one-pack]
input_path=q.circle
output_path=packages
[one-codegen]
backend=c
command=q.circle -o c
"""


@pytest.fixture
def stranger(tmp_path):
    """Another user, whose locale writes one and a half as 1,5."""
    root = tmp_path.resolve() / "somewhere else"
    root.mkdir()
    numbers = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    # It fails for the categories that are left out, but writes this one.
    subprocess.run(
        ["localedef", "-c", root / "commas"], input=numbers, text=True, capture_output=True
    )
    user = User(root)
    user.environment |= {"LOCPATH": str(root), "LC_ALL": "commas", "TZ": "UTC-13"}
    assert user.run("/usr/bin/printf", "%.1f", "1").stdout == "1,0"
    yield user
    user.end_programs()


def artifacts(user, threads):
    shutil.copy(REPOSITORY / "docs/examples/fashion_cnn.tflite", user.folder / "net.tflite")
    np.save(user.folder / "samples.npy", np.random.default_rng(0).random((6, 28, 28, 1), "f"))
    user.write("net.cfg", CFG.format(threads=threads))
    before = user.files()
    user.onecc("-C", "net.cfg")
    made = (user.folder / name for name in user.files() - before if not name.endswith(".log"))
    return {os.path.relpath(it, user.folder): it.read_bytes() for it in made if it.is_file()}


def test_folders_threads_instruction_sets_and_locales_change_no_byte(user, stranger):
    stranger.environment["ONED_CPU_ISA"] = "portable"
    assert "ONED_CPU_ISA" not in stranger.start_daemon(ONED).stderr
    ours, theirs = artifacts(user, threads=3), artifacts(stranger, threads=1)
    assert len(ours) == 9 and ours.keys() == theirs.keys()
    assert [name for name in ours if ours[name] != theirs[name]] == []
