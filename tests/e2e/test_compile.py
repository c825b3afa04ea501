"""`onecc compile`, and the cfg file that `onecc init` writes for it."""

import configparser
import json
import shlex
import shutil
import subprocess

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from programs import ONECC, ONED, REPOSITORY, SHARED
from serving import onnx_model
from vendors import conv_net

FASHION = REPOSITORY / "docs/examples/fashion_cnn.tflite"
RANDOM = np.random.default_rng(1)
SAMPLES = RANDOM.uniform(-1, 1, (16, 1, 3, 8, 8)).astype(np.float32)
WEIGHTS = RANDOM.uniform(-1, 1, (64, 3, 3, 3)).astype(np.float32)


def write_net(user, name="net.onnx", shape=(1, 3, 8, 8), last="Relu"):
    graph = helper.make_graph(
        [helper.make_node("Conv", ["x", "w"], ["c"]), helper.make_node(last, ["c"], ["y"])],
        "net",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(WEIGHTS, "w")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    user.write(name, "").write_bytes(model.SerializeToString())
    np.save(user.folder / "samples.npy", SAMPLES)
    return name


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".log"]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def read_cfg(path):
    """As ONE reads it."""
    cfg = configparser.ConfigParser(inline_comment_prefixes=("#", ";"))
    cfg.read_string(path.read_text())
    return cfg


def assert_the_cfg_makes_the_same(user, *words):
    report = user.json("compile", *words, "--no_cache")
    folder = (user.folder / report["package"]).parents[1]
    made = contents(folder)
    assert any(name.endswith("metadata/MANIFEST") for name in made)
    shutil.rmtree(folder)
    user.onecc("init", *words, "-o", "plan.cfg")
    user.onecc("-C", "plan.cfg", "--no_cache")
    assert contents(folder) == made
    return report


def test_the_reported_error_is_that_against_onnx_runtime(user):
    report = user.json("compile", write_net(user), "-d", "samples.npy")
    stages = {stage["name"]: stage for stage in report["stages"]}
    assert list(stages) == ["imported", "optimized", "quantized"]
    for stage in stages.values():
        assert stage["bytes"] == (user.folder / stage["path"]).stat().st_size
        assert stage["latency_ms"] > 0
    assert stages["quantized"]["bytes"] < stages["imported"]["bytes"]

    user.onecc("infer", report["package"], "--each", "--input=samples.npy", "--output_dir=out")
    peer = onnxruntime.InferenceSession(user.folder / "net.onnx")
    expected = np.stack([peer.run(None, {"x": x})[0] for x in SAMPLES]).reshape(len(SAMPLES), -1)
    actual = np.load(user.folder / "out/output_0.npy").reshape(expected.shape)
    error = np.mean(np.linalg.norm(actual - expected, axis=1) / np.linalg.norm(expected, axis=1))
    assert stages["quantized"]["error"] == pytest.approx(error, rel=1e-3)
    assert stages["optimized"]["error"] < 1e-5 < error < 0.05


def test_the_last_line_runs_the_package_on_the_same_remote_daemon(user):
    user.start_daemon(ONED, "--listen", "127.0.0.1:0")
    server = user.environment.pop("ONED_ADDRESS")
    done = user.onecc("compile", "--server", server, "--", write_net(user, "-it's $HOME.onnx"))
    assert "verified on seeded data" in done.stderr
    np.save(user.folder / "input_0.npy", SAMPLES[0])
    label, program, *words = shlex.split(done.stdout.splitlines()[-1])
    assert (label, program, words[:2]) == ("next:", "onecc", ["--server", server])
    user.onecc(*words)
    assert np.load(user.folder / "results/output_0.npy").shape == (1, 64, 6, 6)


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-d samples.npy --refine",
        "-d folder --quantized_dtype int16 -s [1,3,8,8]",
        "-d samples.npy --min_cosine 0.9999 -O c",
        "--quantized_dtype float16 --no_verify --output_dir deep/er",
    ],
)
def test_the_cfg_makes_the_same_bytes(user, flags):
    write_net(user, shape=("batch", 3, 8, 8))
    (user.folder / "folder").mkdir()
    np.save(user.folder / "folder/0.npy", SAMPLES[0])
    report = assert_the_cfg_makes_the_same(user, "net.onnx", *flags.split())
    assert report["package"].endswith("net.q" if flags else "net.opt")
    assert "warning" not in user.onecc("-C", "plan.cfg").stderr


@pytest.mark.parametrize(
    "model",
    [
        FASHION,
        SHARED / "models/tf_kws_saved_model/saved_model",
        SHARED / "models/circle_while/model.circle",
    ],
)
def test_so_it_does_for_other_formats(user, model):
    if not model.exists():
        pytest.skip("needs ../shared")
    assert_the_cfg_makes_the_same(user, model)


@pytest.mark.parametrize("name", ["100%(x)s.onnx", "#a ;b # c.onnx", " a=b: [c] /é .onnx "])
def test_a_path_stays_text(user, name):
    assert_the_cfg_makes_the_same(user, write_net(user, name))
    assert read_cfg(user.folder / "plan.cfg")["one-import-onnx"]["input_path"] == name


def test_unknown_sizes_stay_unless_they_are_given(user):
    write_net(user, shape=("batch", 3, "height", "width"))
    assert "--input_shapes fixes them" in user.onecc("compile", "net.onnx").stderr
    package = "net.compiled/packages/net.opt"
    assert user.json("inspect", package)["inputs"][0]["shape"] == [-1, 3, -1, -1]
    assert user.json("compile", "net.onnx", "-s", "[1,3,9,9]")["input_shapes"] == ["[1, 3, 9, 9]"]
    assert user.json("inspect", package)["outputs"][0]["shape"] == [1, 64, 7, 7]


def test_an_input_of_unknown_rank_is_verified_once_it_has_a_shape(user):
    user.write(
        "net.pbtxt",
        """node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
        node { name: "y" op: "Tanh" input: "x" attr { key: "T" value { type: DT_FLOAT } } }""",
    )
    assert "the passes are not verified" in user.onecc("compile", "net.pbtxt").stderr
    assert assert_the_cfg_makes_the_same(user, "net.pbtxt")["samples"] is None
    assert "verified on seeded data" in user.onecc("compile", "net.pbtxt", "-s", "[2,3]").stderr


def test_a_quantized_model_is_not_quantized_again(user):
    user.onecc("import", "-i", write_net(user), "-o", "float.circle")
    user.onecc("quantize", "-i", "float.circle", "-o", "small.circle", "-d", "samples.npy")
    words = ["small.circle", "-d", "samples.npy"]
    assert "quantized already, so --input_data has no" in user.onecc("compile", *words).stderr
    stages = assert_the_cfg_makes_the_same(user, *words)["stages"]
    assert [(it["name"], it["error"]) for it in stages] == [("imported", 0), ("optimized", 0)]


def test_a_model_that_cannot_run_here_is_still_packed(user):
    user.onecc("import", "-i", write_net(user, last="Erf"), "-o", "erf.circle")
    known = (user.folder / "erf.circle").read_bytes()
    (user.folder / "npu.circle").write_bytes(known.replace(b"Erf", b"Npu"))
    report = assert_the_cfg_makes_the_same(user, "npu.circle")
    assert {(it["error"], it["latency_ms"]) for it in report["stages"]} == {(None, None)}
    assert "Npu" in user.onecc(*shlex.split(report["next"])[1:], status=3).stdout


def test_a_refusal_names_its_cause_and_writes_nothing(user):
    write_net(user)
    write_net(user, "disguised.circle")
    write_net(user, "two\nlines.onnx")
    write_net(user, "a b.onnx")
    user.write("junk.onnx", "no model")
    user.write("net.cfg", "mine")
    user.write("data/0.raw", "")
    user.onecc("compile", "net.onnx", "-o", "old")
    before = user.files(), contents(user.folder)
    for line, status, cause in [
        ("compile absent.onnx", 1, "absent.onnx"),
        ("compile junk.onnx", 1, "junk.onnx"),
        ("compile net.onnx -d absent.npy", 1, "absent.npy"),
        ("compile net.onnx --refine", 2, "--refine needs samples"),
        ("compile net.onnx --quantized_dtype int8", 2, "int8 needs samples"),
        ("compile net.onnx --weights net.cfg", 2, "no step for this model takes --weights"),
        ("compile net.onnx -o net.cfg", 255, "cannot create the folder net.cfg"),
        ("compile disguised.circle -o .", 2, "would change the input disguised.circle"),
        ("compile old/packages/net.opt -o old", 2, "would change the input old/packages/net.opt"),
        ("compile net.onnx -d data -o data", 2, "would change the input data"),
        ("init", 2, "give one model"),
        ("init net.onnx", 2, "net.cfg exists"),
        ("init net.onnx -o net.onnx", 2, "would change the input net.onnx"),
        ("init net.onnx -o data", 255, "not a regular file"),
        ("init net.onnx -o absent/net.cfg", 255, "does not exist"),
        ("init net.onnx -C net.cfg", 2, "unknown option -C"),
        ("init 'two\nlines.onnx'", 2, "line break"),
        ("init 'a b.onnx' -b npu", 2, "split at blanks"),
        ("init net.onnx -o x.cfg -m tflite", 1, "net.onnx"),
        ("init net.onnx --nchw_to_nhwc_input_shape", 2, "needs --convert_nchw_to_nhwc"),
    ]:
        assert cause in user.onecc(*shlex.split(line), status=status).stderr, line
    assert (user.files(), contents(user.folder)) == before


def test_one_init_writes_one_s_steps_and_names(user):
    write_net(user, "models/net.onnx")
    passes = ["--convert_nchw_to_nhwc", "--nchw_to_nhwc_input_shape"]
    words = ["-i", "models/net.onnx", "-o", "one.cfg", "-m", "onnx", *passes]
    alias = [ONECC.with_name("one-init"), *words, "-b", "npu"]
    subprocess.run(alias, cwd=user.folder, env=user.environment, check=True)
    cfg = read_cfg(user.folder / "one.cfg")
    *steps, last = cfg["onecc"]
    assert {step: cfg[step]["output_path"] for step in steps} == {
        "one-import-onnx": "models/net.circle",
        "one-optimize": "models/net.opt.circle",
        "one-quantize": "models/net.q.circle",
    }
    assert (last, *cfg[last].values()) == ("one-codegen", "npu", "models/net.q.circle")

    user.onecc("init", *words, "-b", "c")
    user.onecc("-C", "one.cfg")
    assert "models/net.codegen/model.c" in user.files()
    (port,) = user.json("inspect", "models/net.q.circle")["inputs"]
    assert (port["dtype"], port["shape"]) == ("uint8", [1, 8, 8, 3])


def test_photos_calibrate_and_the_package_records_their_preprocessing(user):
    (user.folder / "net.tflite").write_bytes(conv_net())
    (user.folder / "photos").mkdir()
    for index, pixels in enumerate(
        np.random.default_rng(2).integers(0, 256, (4, 8, 8, 3), np.uint8)
    ):
        cv2.imwrite(str(user.folder / f"photos/{index}.png"), pixels)
    user.write("names.txt", "red\ngreen\nblue\n")
    flags = ["-d", "photos", "--image_mean", "128", "--image_scale", "1/128", "--labels=names.txt"]
    report = user.json("compile", "net.tflite", *flags)
    assert report["samples"] == 4 and report["stages"][-1]["error"] < 0.1
    user.onecc("infer", report["package"], "--input", "photos/3.png", "--output_dir", "out")
    np.save(user.folder / "x.npy", (pixels[None, ..., ::-1].astype(np.float32) - 128) / 128)
    user.onecc("infer", report["package"], "--input", "x.npy", "--output_dir", "expected")
    given, expected = (np.load(user.folder / it / "output_0.npy") for it in ("out", "expected"))
    np.testing.assert_array_equal(given, expected)
    assert "green" in user.onecc("inspect", report["package"], "--json").stdout


def test_a_model_that_draws_noise_is_verified_and_quantized_repeatably(user):
    body = "n = RandomNormalLike(x) s = Add(x, n) i = Identity(s) a = Mul(i, i) y = Relu(a)"
    model = onnx_model(f"noisy (float[1,64] x) => (float[1,64] y) {{ {body} }}")
    (user.folder / "net.onnx").write_bytes(model)
    np.save(user.folder / "x.npy", np.linspace(-1, 1, 256, dtype=np.float32).reshape(4, 1, 64))
    for folder in ("a", "b"):
        result = user.onecc("compile", "net.onnx", "-d", "x.npy", "-o", folder, "--no_cache")
        assert "verified on seeded data" in result.stderr
        user.onecc("infer", "a/net.opt.circle", "--each", "--input=x.npy", "--output_dir", folder)
    for name, is_same in (("net.q.circle", True), ("output_0.npy", False)):
        first, second = ((user.folder / folder / name).read_bytes() for folder in "ab")
        assert (first == second) == is_same


def test_attention_gets_dynamic_int8_unless_a_scheme_is_given(user):
    weights = ", ".join(f"{it:.3f}" for it in np.random.default_rng(3).uniform(-0.3, 0.3, 4096))
    body = "q = MatMul(x, w) k = Transpose<perm=[0,2,1]>(q) s = MatMul(q, k) p = Softmax(s)"
    signature = f"(float[1,4,64] x) => (float[1,4,64] y) <float[64,64] w = {{{weights}}}>"
    model = onnx_model(f"net {signature} {{ {body} y = MatMul(p, q) }}")
    (user.folder / "net.onnx").write_bytes(model)
    np.save(user.folder / "x.npy", np.random.default_rng(4).random((3, 1, 4, 64), np.float32))
    for flags, is_dynamic in (([], True), (["--quantized_dtype=int8"], False)):
        result = user.onecc("compile", "net.onnx", "-d", "x.npy", "--json", *flags)
        report = json.loads(result.stdout)
        assert report["samples"] == 3 and "no effect" not in result.stderr
        assert ("gets dynamic_int8" in result.stderr) == is_dynamic
        assert ("QUANTIZE" in user.json("inspect", report["package"])["operators"]) != is_dynamic


def test_softplus_far_from_zero_can_be_calibrated(user):
    model = onnx_model("net (float[1,9] x) => (float[1,9] y) { y = Softplus(x) }")
    (user.folder / "net.onnx").write_bytes(model)
    np.save(user.folder / "x.npy", np.linspace(-40, 40, 9, dtype=np.float32).reshape(1, 1, 9))
    assert user.json("compile", "net.onnx", "-d", "x.npy")["stages"][-1]["error"] < 0.05
