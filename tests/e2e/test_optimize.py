"""What the client adds to optimizing: the list of passes, groups, and the debug folder."""

import numpy as np
import pytest
from builder import Graph, Model, Tensor, constant, schema

FILES = ["-i", "net.circle", "-o", "out.circle"]


@pytest.fixture(autouse=True)
def net(user):
    x, a, b, y = (Tensor("float32", [2], name=name) for name in "xaby")
    graph = Graph([x], [y])
    graph.add("FAKE_QUANT", [x], a, schema.FakeQuantOptionsT(-1, 1, 8))
    graph.add("SUB", [a, constant(np.float32([1, 2]))], b)
    graph.add("RELU", [b], y)
    (user.folder / "net.circle").write_bytes(Model([graph]).to_bytes())
    user.environment["XDG_CONFIG_HOME"] = str(user.folder / "config")


def operators(user):
    return sorted(user.json("inspect", "out.circle")["operators"])


def test_the_list_needs_no_daemon_and_a_typo_gets_a_suggestion(user):
    assert "| `fuse_gelu` | rounds |" in user.onecc("optimize", "--list").stdout
    for words in (["--fuse_gleu"], ["--explain", "fuse_gleu"], ["--skip=fold_mul,fuse_gleu"]):
        assert "fuse_gelu'?" in user.onecc("optimize", *FILES, *words, status=2).stderr
    assert not user.state.exists()


def test_the_group_o1_is_more_than_the_switch(user):
    user.onecc("optimize", *FILES, "--O1")
    assert operators(user) == ["FAKE_QUANT", "RELU", "SUB"]
    user.onecc("optimize", *FILES, "-O1")
    assert operators(user) == ["FAKE_QUANT", "SUB"]


def test_all_groups_count_and_the_cfg_beats_them(user):
    mine = "\ufeff[one-optimize]\r\nremove_fakequant = True\r\nreplace_sub_with_add=True\r\n"
    user.write("config/oned/optimization/Omine.cfg", mine)
    user.write(
        "x.cfg",
        "[onecc]\none-optimize=True\ninclude=Omine O1\n[one-optimize]\n"
        "input_path=net.circle\noutput_path=out.circle\nreplace_sub_with_add=False\nverify=True\n",
    )
    log = user.onecc("-C", "x.cfg").stderr
    assert "remove_fakequant: 1 (changes the values on purpose)" in log
    assert "operators: 3 before, 1 after" in log and "verified on seeded data" in log
    assert operators(user) == ["SUB"]
    user.onecc("optimize", "-C", "x.cfg", "-Omine", "--replace_sub_with_add")
    assert operators(user) == ["ADD", "RELU"]


def test_a_bad_group_is_refused(user):
    assert "no optimization group O2" in user.onecc("optimize", *FILES, "-O2", status=2).stderr
    user.write("config/oned/optimization/O2.cfg", "[one-optimize]\n\nfuse_gleu=True\n")
    assert "O2.cfg:3: unknown option" in user.onecc("optimize", *FILES, "-O2", status=2).stderr
    user.write("config/oned/optimization/O2.cfg", "[one-optimize]\n[one-pack]\n")
    assert "O2.cfg:2: a group has only" in user.onecc("optimize", *FILES, "-O2", status=255).stderr


def test_the_debug_folder_comes_only_when_needed_and_also_with_a_failed_check(user):
    user.onecc("optimize", *FILES, "--auto", "--verify")
    assert user.files() == {"net.circle", "out.circle", "out.circle.log"}
    dump = ["--dump_after", "fuse_activation_function", "--dump_format", "dot"]
    user.onecc("optimize", *FILES, "--auto", *dump)
    assert "digraph" in (user.folder / "out.circle.debug/fuse_activation_function.dot").read_text()

    # With no tolerance at all, a pass that rounds is at fault.
    x, y = Tensor("float32", [99]), Tensor("float32", [99], name="y")
    graph = Graph([x], [y])
    graph.add("HARD_SWISH", [x], y)
    (user.folder / "net.circle").write_bytes(Model([graph]).to_bytes())
    words = ["--decompose_hardswish", "--verify", "--tolerance=0", "--debug_dir=clues"]
    failure = user.onecc("optimize", "-i", "net.circle", "-o", "bad.circle", *words, status=3)
    assert "decompose_hardswish at HARD_SWISH 'y' broke the model" in failure.stderr
    assert "bad.circle" not in user.files()
    words = ["clues/before.circle", "clues/after.circle", "--input", "clues/input_0.npy"]
    report = user.json("compare", *words, "-b", "reference")
    assert report["outputs"][0]["max_error"] > 0
