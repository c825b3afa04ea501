"""What makes a step run again, and what does not."""

import os
import shutil
import signal

import numpy as np
import onnx
import pytest
from programs import BUILD, ONECC, SCRIPTED_ONED, SHARED
from serving import affine, quantized
from team import hang, release, submit
from vendors import install_for_daemon

SCRIPT = "copy output_path\nend\n"


def is_a_hit(user, *words, status=0):
    log = user.onecc(*words, "--explain_cache", status=status).stderr
    assert "cache: " in log
    return "is a hit" in log


def imports_from_the_cache(user, model="model", status=0):
    return is_a_hit(user, "import", "-i", model, "-o", "out", status=status)


def append_to(path):
    with path.open("ab") as file:
        file.write(b"\0")


def test_times_and_folders_are_not_in_the_key_but_each_byte_is(user, scripted):
    model = user.write("a/model", SCRIPT + "1")
    assert not imports_from_the_cache(user, "a/model")
    os.utime(user.write("b/model", SCRIPT + "1"), (1, 1))
    assert imports_from_the_cache(user, "b/model")

    before = model.stat()
    model.write_text(SCRIPT + "2")
    os.utime(model, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not imports_from_the_cache(user, "a/model")
    assert (user.folder / "out").read_text() == SCRIPT + "2"


def test_a_models_external_weights_are_in_the_key(user):
    model = onnx.load_from_string(affine(1))
    model.graph.initializer[1].CopyFrom(onnx.numpy_helper.from_array(np.float32(1), "shift"))
    options = {"save_as_external_data": True, "size_threshold": 0, "location": "shift.bin"}
    onnx.save(model, user.folder / "net.onnx", **options)
    assert [imports_from_the_cache(user, "net.onnx") for _ in range(2)] == [False, True]
    first = (user.folder / "out").read_bytes()
    np.float32(2).tofile(user.folder / "shift.bin")
    assert not imports_from_the_cache(user, "net.onnx")
    assert (user.folder / "out").read_bytes() != first


@pytest.mark.skipif(not SHARED.exists(), reason="needs ../shared")
def test_a_saved_models_variables_are_in_the_key(user):
    source = SHARED / "models/tf_kws_saved_model/saved_model"
    shutil.copytree(source, user.folder / "net", copy_function=shutil.copyfile)
    assert [imports_from_the_cache(user, "net") for _ in range(2)] == [False, True]
    append_to(next(user.folder.glob("net/variables/*.data-*")))
    assert not imports_from_the_cache(user, "net")


def test_the_files_of_a_list_are_in_the_key(user, scripted):
    user.write("model", SCRIPT)
    user.write("list", "a\nb\n")
    samples = [user.write(name, name) for name in "ab"]
    words = ["quantize", "-i", "model", "-o", "out", "-d", "list", "-f", "list"]
    assert [is_a_hit(user, *words) for _ in range(2)] == [False, True]
    append_to(samples[1])
    assert not is_a_hit(user, *words)


def test_the_files_in_a_drivers_command_are_in_the_key(user):
    keys = "inputs = --table\noutputs = -o\ncache = True\n"
    flags = install_for_daemon(user, "npu-compile", keys, '#!/bin/sh\necho $$ | cat "$2" - > "$4"')
    user.start_daemon(SCRIPTED_ONED, *flags)

    def compiled(table):
        user.write("table", table)
        user.onecc("codegen", "-b", "npu", "--", "--table", "table", "-o", "out")
        return (user.folder / "out").read_text()

    assert compiled("old") == compiled("old")
    assert compiled("new").startswith("new")


def test_the_daemons_program_is_in_the_key(user):
    program = user.root / "oned"
    shutil.copy(SCRIPTED_ONED, program)
    user.write("model", SCRIPT)
    hits = []
    for is_upgraded in (False, False, True):
        if is_upgraded:
            append_to(program)
        daemon = user.start_daemon(program)
        hits.append(imports_from_the_cache(user))
        user.onecc("shutdown")
        daemon.wait()
    assert hits == [False, True, False]


def test_the_plugins_are_in_the_key(user):
    folder = shutil.copytree(BUILD / "lib/example_plugins", user.root / "plug-ins")
    user.environment["ONED_PLUGIN_DIR"] = str(folder)
    (user.folder / "model").write_bytes(quantized())
    assert [imports_from_the_cache(user) for _ in range(2)] == [False, True]
    user.onecc("shutdown")
    append_to(folder / "libbackend_example.so")
    assert not imports_from_the_cache(user)


@pytest.mark.parametrize(("script", "status"), [("copy output_path\nfail 1", 1), ("", 75)])
def test_a_step_that_fails_or_leaves_no_output_is_not_kept(user, scripted, script, status):
    user.write("model", script)
    assert not any(imports_from_the_cache(user, status=status) for _ in range(2))


def test_a_cancelled_step_is_not_kept(user, scripted):
    user.write("model", f"copy output_path\n{hang(user)}")
    job = user.start(ONECC, "import", "-i", "model", "-o", "out")
    job.expect("worker")
    job.process.send_signal(signal.SIGINT)
    scripted.expect("was cancelled")
    release(user)
    assert not imports_from_the_cache(user)


def test_a_waiting_job_uses_and_is_kept_under_the_bytes_that_it_was_given(user, scripted):
    user.onecc("drain")
    job = submit(user, "a")
    given = (user.folder / "a.in").read_text()
    user.write("a.in", given + "changed")
    user.onecc("drain", "--resume")
    user.onecc("wait", job)
    assert (user.folder / "a.out").read_text() == given

    for text, is_kept in ((given + "changed", False), (given, True)):
        user.write("a.in", text)
        assert is_a_hit(user, "-C", "a.cfg") == is_kept
        assert (user.folder / "a.out").read_text() == text
