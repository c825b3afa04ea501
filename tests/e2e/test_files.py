"""Which files travel to the daemon, and where its results land."""

import os
import random

import pytest

pytestmark = pytest.mark.usefixtures("scripted")

QUANTIZE = ["quantize", "-i", "script", "-o", "out"]


def received(user, result, option):
    """The step's inputs for `option`, as "label|name|size or member"."""
    lines = result.stdout.replace(f"{user.folder}/", "").splitlines()
    return [line.partition("|")[2] for line in lines if line.startswith(f"{option}|")]


def test_a_large_file_goes_up_once_and_comes_back_intact(user):
    content = b"copy output_path\nend\n" + random.Random(1).randbytes(9_000_000)
    (user.folder / "model").write_bytes(content)
    first = user.onecc("import", "-V", "-i", "model", "-o", "out")
    assert f"uploading 1 of 1 files ({len(content)} bytes)" in first.stderr
    assert (user.folder / "out").read_bytes() == content

    (user.folder / "model").rename(user.folder / "renamed")
    assert "uploading 0 of 1" in user.onecc("import", "-V", "-i", "renamed", "-o", "out").stderr


def test_names_need_not_be_plain_or_utf8(user):
    name = os.fsdecode(b"-caf\xe9 '$x'")
    user.write(name, "copy output_path")
    user.onecc("import", f"-i{name}", f"-o{name}.circle")
    assert user.files() == {name, f"{name}.circle", f"{name}.circle.log"}


def test_a_list_of_samples_brings_its_files(user):
    user.write("script", "show\ncopy output_path")
    user.write("data/a", "1")
    user.write("data/empty", "")
    listing = "data/a data/empty\r\n\r\ndata/a ./data/a\r\n"
    user.write("lists/samples", listing)
    result = user.onecc(*QUANTIZE, "-d", "lists/samples", "-f", "list")
    assert received(user, result, "input_data") == [
        f"|lists/samples|{len(listing)}",
        "data/a|data/a|1",
        "data/empty|data/empty|0",
        "./data/a|data/a|1",
    ]
    assert "option mode percentile\n" in result.stdout


def test_a_folder_of_samples_comes_without_its_subfolders(user):
    user.write("script", "show\ncopy output_path")
    user.write("data/a", "1")
    user.write("data/more/b", "2")
    assert received(user, user.onecc(*QUANTIZE, "-d", "data/", "-f", "dir"), "input_data") == [
        "|data|a"
    ]


def test_tensors_keep_their_order_and_names(user):
    user.write("script", "show\ncopy output_dir/output_0.npy")
    user.write("b.npy", "1")
    user.write("lr=1.npy", "22")
    inputs = ["--input=x:0=b.npy", "--input=lr=1.npy", "--input=a=b=lr=1.npy"]
    result = user.onecc("infer", "script", *inputs, "--output_dir", "new/deep")
    assert received(user, result, "input") == ["x:0|b.npy|1", "|lr=1.npy|2", "a=b|lr=1.npy|2"]
    assert "new/deep/output_0.npy" in user.files()


def test_a_package_travels_whole_but_not_what_it_links_to(user):
    user.write("package/metadata/MANIFEST", "{}")
    user.write("package/net.circle", "")
    assert set(received(user, user.onecc("inspect", "package"), "model")) == {
        "|package|metadata",
        "|package|metadata/MANIFEST",
        "|package|net.circle",
    }
    (user.folder / "package/link").symlink_to(user.write("secret", ""))
    assert "outside its package" in user.onecc("inspect", "package", status=1).stderr


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["inspect", "absent"], 1, "cannot read {}/absent: No such file"),
        (["inspect", "data"], 1, "{}/data is a folder, but no nnpackage"),
        (["inspect", "pipe"], 1, "{}/pipe: it is not a regular file"),
        (["profile", "script", "--input", "x=absent"], 1, "cannot read {}/absent"),
        ([*QUANTIZE, "-d", "data"], 1, "give --input_data_format dir"),
        ([*QUANTIZE, "-d", "data/list", "-f", "list"], 1, "start at the current folder"),
        (["import", "-i", "script", "-o", "absent/out"], 255, "{}/absent does not exist"),
        (["-C", "absent"], 255, "cannot read {}/absent"),
        (["optimize", "--atuo"], 2, "did you mean '--auto'?"),
    ],
)
def test_a_bad_path_or_flag_is_named_before_any_job(user, scripted, words, status, message):
    user.write("script", "copy output_path")
    user.write("data/list", "beside_the_list")
    os.mkfifo(user.folder / "pipe")
    assert message.format(user.folder) in user.onecc(*words, status=status).stderr
    assert "job" not in scripted.stderr.rpartition("oned.sock")[2]


def test_a_cfg_stops_at_its_first_failure_and_keeps_earlier_outputs(user):
    user.write("good", "copy output_path")
    user.write("bad", "fail 1")
    user.write(
        "elsewhere/x.cfg",
        "[onecc]\none-quantize=True\none-optimize=True\none-import-tflite=True\n"
        "[one-quantize]\ninput_path=good\noutput_path=c\n"
        "[one-optimize]\ninput_path=bad\noutput_path=b\n"
        "[one-import-tflite]\ninput_path=good\noutput_path=a\n",
    )
    before = user.files()
    assert "optimize failed" in user.onecc("-C", "elsewhere/x.cfg", status=1).stderr
    assert user.files() - before == {"a", "a.log", "b.log"}
