"""Cutting a model into parts, and running and packing them."""

import configparser
import csv
import json
import random
import re

import numpy as np
import pytest
from builder import Graph, Model, Tensor, constant, schema
from programs import SHARED
from test_packages import infer, running_sum

HEAD = "[partition]\nbackends=cpu,npu\ndefault=cpu\n"
BY_CODE = HEAD + "comply=opcode\n[OPCODE]\n"
CORPUS = [
    "onnx_mnist",
    "onnx_tinystories_llama",
    "onnx_ultraface_slim",
    "onnx_yunet",
    "tflite_blazeface_fp16",
    "tflite_dtln_hybrid",
    "tflite_lstm_mnist_float",
    "tflite_resnet8_int8",
    "tflite_ssd_mobilenet_v1_uint8",
    "tflite_while_rnn_float",
]


def branching():
    """x feeds two parts, SPLIT has an unused output, and two ports meet no operator."""
    names = ["x", "idle", "a", "b;0", "c", "y"]
    x, idle, a, b, c, y = (Tensor("float32", [2], name=name) for name in names)
    low, high = (Tensor("float32", [1], name=name) for name in ("low", "high"))
    graph = Graph([idle, x], [y, x, constant(np.float32([7])), a])
    graph.add("NEG", [x], a)
    graph.add("ABS", [a], b)
    graph.add("SPLIT", [constant(np.int32(0)), b], [low, high], schema.SplitOptionsT(2))
    graph.add("MUL", [high, x], c)
    graph.add("SUB", [c, a], y)
    return Model([graph])


def partition(user, model, table, *flags, status=0):
    (user.folder / "net.circle").write_bytes(
        model if isinstance(model, bytes) else model.to_bytes()
    )
    user.write("net.part", table)
    words = ["--input_file", "net.circle", "--part_file", "net.part", *flags]
    return user.onecc("partition", *words, status=status)


def parts(user):
    return json.loads((user.folder / "net.conn.json").read_text())["parts"]


def test_parts_have_ones_names_and_both_files_connect_them(user):
    partition(user, branching(), BY_CODE + "ABS=npu\nSPLIT=npu\nCONV_2D=npu\n")
    assert [(part["file"], part["inputs"], part["outputs"]) for part in parts(user)[1:]] == [
        ("net.00002_npu.circle", ["a"], ["high"]),
        ("net.00003_cpu.circle", ["x", "high"], ["c"]),
        ("net.00004_cpu.circle", ["c", "a"], ["y"]),
    ]
    ini = configparser.ConfigParser()
    ini.read(user.folder / "net.conn.ini")
    assert (ini["source"]["i2"], ini["models"]["m2"]) == ("x", "net.00002_npu.circle")
    assert dict(ini["net.00002_npu.circle"]) == {
        "file": "net.00002_npu.circle",
        "i1": "a",
        "o1": "high",
    }
    assert "net.part.log" in user.files()

    user.onecc("pack", "-i", "net.conn.json", "-o", "packages")
    for model in ("net.conn.json", "net.conn.ini", "packages/net"):
        assert infer(user, model, [0, 0], [2, -3]) == [[8, -12], [2, -3], [7], [-2, 3]]


def test_a_file_as_people_type_it_assigns_by_name_in_the_work_path(user):
    user.write(
        "w/a.part",
        "\ufeff[Partition]\r\n backends = cpu, npu \r\ndefault = npu ; most\r\n"
        "comply=OPNAME\r\n\r\n[OPNAME]\r\nb\\;0 = cpu\r\nhihg=cpu\r\n[OPCODE]\r\nNEG=cpu\r\n",
    )
    (user.folder / "w/m.circle").write_bytes(branching().to_bytes())
    user.write(
        "x.cfg",
        "[onecc]\none-partition=True\n[one-partition]\n"
        "input_file=m.circle\npart_file=a.part\nwork_path=w\n",
    )
    assert "a.part:8: 'hihg' matches no operator" in user.onecc("-C", "x.cfg").stderr
    assert {"w/m.00001_npu.circle", "w/m.00002_cpu.circle", "w/m.00003_npu.circle"} < user.files()


def test_flags_and_the_underscore_set_the_default_and_one_part_packs_too(user):
    partition(user, branching(), BY_CODE + "_=npu\n")
    assert parts(user)[0]["file"] == "net.00001_npu.circle"
    partition(user, branching(), BY_CODE, "--backends", "dsp", "--default", "dsp")
    assert [part["file"] for part in parts(user)] == ["net.00001_dsp.circle"]
    user.onecc("pack", "-i", "net.conn.ini", "-o", ".")
    assert infer(user, "net", [0, 0], [2, -3]) == [[8, -12], [2, -3], [7], [-2, 3]]


def test_a_bad_part_file_is_reported_with_its_line(user):
    for table, message in {
        BY_CODE + "ADD=dsp\n": "net.part:6: ADD is assigned to 'dsp', which is not in backends",
        BY_CODE + "ADD npu\n": "net.part:6: expected KEY=VALUE",
        BY_CODE.replace("default=cpu", "default=gpu"): "net.part:3: the default is 'gpu'",
        BY_CODE.replace("npu", "../npu"): "net.part:2: the backend name '../npu'",
        HEAD + "comply=both\n": "net.part:4: comply must be opcode or opname",
        HEAD: "[partition] needs a value for comply",
        "default=cpu\n": "net.part:1: an entry comes before any [SECTION]",
    }.items():
        assert message in partition(user, branching(), table, status=1).stderr
    assert user.files() == {"net.circle", "net.part", "net.part.log"}


def test_names_must_be_unique_and_shared_state_stays_in_one_part(user):
    model = branching()
    model.graphs[0].operators[1].outputs[0].name = "c"
    assert "several tensors are named 'c'" in partition(user, model, BY_CODE, status=1).stderr
    assert "may share state" in partition(user, running_sum(), BY_CODE + "ADD=npu", status=1).stderr
    partition(user, running_sum(), BY_CODE)
    assert infer(user, "net.conn.json", [1, 2]) == [[101, 102]]


def test_connections_that_do_not_hold_are_refused(user):
    partition(user, branching(), BY_CODE + "ABS=npu\n")
    text = (user.folder / "net.conn.json").read_text()
    for changed, message in {
        text[:-9]: "parse error",
        text.replace("net.00002", "../net.00002"): "named without a folder",
        text.replace("00002_npu", "00001_cpu"): "are not the listed ones",
        text.replace('"x"', '"z"', 1): "needs 'x'",
    }.items():
        user.write("bad.conn.json", changed)
        assert message in user.onecc("inspect", "bad.conn.json", status=1).stderr


@pytest.mark.skipif(not SHARED.exists(), reason="needs ../shared")
def test_random_partitions_of_published_models_give_the_same_bits(user):
    with (SHARED / "models/index.tsv").open(encoding="utf-8") as index:
        paths = {row["name"]: row["path"] for row in csv.DictReader(index, delimiter="\t")}
    for name in CORPUS:
        source = SHARED / "models" / paths[name]
        user.onecc("import", "-i", source, "-o", "whole.circle")
        operators = user.json("inspect", "whole.circle")["operators"]
        text = user.onecc("inspect", "whole.circle", "--text").stdout
        tensors = re.findall(r'^"?([^"=\n]+?)"?: \w+\[.* = \w+\(', text, re.MULTILINE)
        inputs = [f"--input={path}" for path in sorted(source.parent.glob("input_*.npy"))]
        rng = random.Random(name)
        for kind, keys in (("opcode", operators), ("opname", tensors)):
            entries = "".join(f"{key}={rng.choice(['cpu', 'npu'])}\n" for key in keys)
            model = (user.folder / "whole.circle").read_bytes()
            partition(user, model, f"{HEAD}comply={kind}\n[{kind.upper()}]\n{entries}")
            user.onecc("pack", "-i", "net.conn.json", "-o", kind)
            cut = "net.conn.json" if kind == "opcode" else "opname/net"
            user.onecc("compare", "whole.circle", cut, "-b", "cpu", "--tolerance", "0", *inputs)
        assert len(parts(user)) > 1, name
