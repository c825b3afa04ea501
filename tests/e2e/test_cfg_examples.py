"""Each of ONE's sample cfg, workflow and partition files does what their README says."""

import json
import re
import shutil

import pytest
from programs import SHARED
from vendors import (
    FUSED_NAME,
    HEAD_NAME,
    compile_models,
    install_here,
    run_alias,
    write_models,
)

EXAMPLES = SHARED / "spec/cfg-examples"
pytestmark = pytest.mark.skipif(not EXAMPLES.exists(), reason="needs ../shared")


@pytest.fixture
def fresh(user):
    shutil.copytree(EXAMPLES, user.folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    user.folder.chmod(0o700)
    write_models(user)
    tools = ("compile", "profile", "infer")
    install_here(user, *(f"{name}-{tool}" for name in ("echo", "small", "large") for tool in tools))
    return user


@pytest.fixture
def compiled(fresh):
    compile_models(fresh)
    return fresh


def made_by(user, line, status=0):
    before = user.files()
    result = run_alias(user, line, status=status)
    return {name for name in user.files() - before if (user.folder / name).is_file()}, result


def text_of(user, model):
    return user.onecc("inspect", model, "--text").stdout


def ports(user, model):
    facts = user.json("inspect", model)
    return [(port["dtype"], port["shape"]) for port in facts["inputs"] + facts["outputs"]]


def test_each_file_has_a_test():
    tested = {name[5:7] for name in globals() if re.match(r"test_\d\d_", name)}
    assert {path.name[:2] for path in EXAMPLES.glob("[0-9]*")} == tested


def test_01_runs_four_steps_in_ones_order(fresh):
    made, _ = made_by(fresh, "onecc -C 01-tflite-pipeline.cfg")
    models = {f"net{stage}.circle{log}" for stage in ("", ".opt", ".q8") for log in ("", ".log")}
    assert made == models | {"pkg.log", "pkg/net.q8/net.q8.circle", "pkg/net.q8/metadata/MANIFEST"}
    assert "u8" in (text := text_of(fresh, "net.q8.circle")) and "q([" not in text


def test_02_takes_a_group_less_one_pass(fresh):
    fresh.onecc("-C", "02-onnx-group.cfg")
    assert [shape for _, shape in ports(fresh, "net.nhwc.circle")] == [[1, 4, 6, 3], [1, 3, 4, 6]]
    log = (fresh.folder / "net.nhwc.circle.log").read_text()
    assert "--fuse_activation_function" in log and "--fuse_instnorm" not in log


def test_03_runs_under_both_names(fresh):
    assert "[one-build]" not in run_alias(fresh, "one-build -C 03-one-build-tf.cfg").stderr
    assert ports(fresh, "pair.opt.circle") == [("float32", [1, 8, 8, 3])] * 3
    (fresh.folder / "pair.opt.circle").unlink()
    assert "[one-build] is the old name" in fresh.onecc("-C", "03-one-build-tf.cfg").stderr
    assert " --O1" in (fresh.folder / "pair.opt.circle.log").read_text()


def test_04_reads_configparsers_syntax(compiled):
    made, result = made_by(compiled, "onecc -C 04-syntax.cfg")
    assert made == {"net.100%.circle", "net.100%.circle.log"}
    text = text_of(compiled, "net.100%.circle")
    assert re.search(f'"{FUSED_NAME}": u8[^=]* q\\(0.125, 3\\)', text), text
    words = '<--out> <net.bin> <--label> <"two> <words"> <net.100%.circle>'
    assert result.stdout == f"echo-compile {words}\n"


def test_05_quantizes_to_int16_from_lists(compiled):
    result = compiled.onecc("-C", "05-int16-list.cfg")
    assert re.findall(r"MAE for (.+) is ", result.stdout) == [HEAD_NAME]
    facts = compiled.json("inspect", "net.q16.circle")
    assert facts["operators"] == {"QUANTIZE": 1, "CONV_2D": 2, "TANH": 1, "DEQUANTIZE": 1}
    assert {dtype for dtype, _ in ports(compiled, "net.q16.circle")} == {"float32"}
    assert re.search(r"i64\[3\] q\(\[", text_of(compiled, "net.q16.circle"))


def test_06_calls_each_driver_with_the_environment(compiled):
    calls = [
        "small-compile <-o> <small.bin> <net.q8.circle>",
        "large-compile <-o> <large.bin> <--wide> <net.q8.circle>",
        "small-profile <small.bin>",
        "large-profile <large.bin>",
        "small-infer <--model> <small.bin>",
    ]
    lines = [f'{call} cores=2 tag="beta"' for call in calls]
    result = compiled.onecc("-C", "06-backends.cfg")
    assert (result.stdout.splitlines(), result.stderr) == (lines, "")
    only = compiled.onecc("-C", "06-backends.cfg", "-b", "large")
    assert only.stdout.splitlines() == [lines[1], *lines[3:]]


def test_07_puts_the_target_first(compiled):
    for flags, target in (([], "board7"), (["-T", "other"], "other")):
        printed = compiled.onecc("-C", "07-target.cfg", *flags).stdout
        assert printed == f"small-compile <--target> <{target}> <-o> <net.bin> <net.q8.circle>\n"


PARTS = {"net.00001_npu.circle", "net.00002_cpu.circle", "net.00003_npu.circle"}


def test_08_partitions_in_the_current_folder(compiled):
    made, _ = made_by(compiled, "onecc -C 08-partition.cfg")
    assert made == PARTS | {"net.conn.json", "net.conn.ini", "09-by-opcode.part.log"}


def test_09_cuts_by_operator(compiled):
    run_alias(compiled, "one-partition --input_file net.circle --part_file 09-by-opcode.part")
    operators = [compiled.json("inspect", part)["operators"] for part in sorted(PARTS)]
    assert operators == [{"CONV_2D": 1}, {"TANH": 1}, {"CONV_2D": 1}]


def test_10_cuts_by_name(compiled):
    run_alias(compiled, "one-partition --input_file net.circle --part_file 10-by-opname.part")
    parts = json.loads((compiled.folder / "net.conn.json").read_text())["parts"]
    assert [(part["file"], part["outputs"]) for part in parts] == [
        ("net.00001_npu.circle", ["bent"]),
        ("net.00002_cpu.circle", [HEAD_NAME]),
    ]


def test_11_runs_a_cfg_and_then_steps(fresh):
    made, result = made_by(fresh, "onecc -W 11-two-stage.workflow.json")
    stages = {f"net.nhwc.{stage}.circle" for stage in ("weights_fake_quant", "minmax_recorded")}
    assert stages | {"net.nhwc.circle", "net.q8.circle", "net.bin"} <= made
    assert result.stdout == "small-compile <-o> <net.bin> <net.q8.circle>\n"
    assert "random" in result.stderr and "q([" in text_of(fresh, "net.q8.circle")


def assert_refused(user, line, status, cause):
    made, result = made_by(user, line, status)
    assert not {name for name in made if not name.endswith(".part.log")}
    assert re.search(cause, result.stderr), result.stderr


def test_12_needs_the_section_onecc(fresh):
    assert_refused(fresh, "onecc -C 12-bad-no-onecc-section.cfg", 255, r"no \[onecc\].*\[ONECC\]")


def test_13_names_the_unknown_pass(compiled):
    cause = r":7: unknown option 'fuse_instance_norm' in \[one-optimize\]"
    assert_refused(compiled, "onecc -C 13-bad-unknown-pass.cfg", 2, cause)


def test_14_names_the_cycle(fresh):
    cause = r':3: "run-after" forms a cycle: first -> second -> first'
    assert_refused(fresh, "onecc -W 14-bad-cycle.workflow.json", 255, cause)


def test_15_names_the_unlisted_backend(compiled):
    line = "one-partition --input_file net.circle --part_file 15-bad-backend.part"
    assert_refused(compiled, line, 1, "ADD.*dsp.*backends")
