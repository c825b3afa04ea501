"""The flags and files of `onecc quantize`, and its accuracy on ResNet-8."""

import json
import re

import numpy as np
import onnx
import pytest
from ai_edge_litert.interpreter import Interpreter
from onnx import helper, numpy_helper
from programs import SHARED, User

RANDOM = np.random.default_rng(1)
SAMPLES = RANDOM.uniform(-1, 1, (96, 1, 32)).astype(np.float32)
FLOAT_PORTS = ["--input_type=float32", "--output_type=float32"]
QUANTIZE = ["quantize", "-i", "net.circle", "-o", "q.circle"]
CALIBRATED = [*QUANTIZE, "-d", "x.npy", "--min_percentile=0", "--max_percentile=100"]
MARKUP = "<b>&'\"last"
WEIGHTS = {
    "w1": RANDOM.uniform(-0.2, 0.2, (32, 32)),
    "w2": RANDOM.uniform(-0.2, 0.2, (32, 512)),
    "w3": RANDOM.uniform(-1, 1, (512, 8)),
    "offset": np.array(60),
}


def write_model(user: User, nodes: list[tuple], inputs: dict, outputs: dict) -> None:
    def ports(shapes):
        return [helper.make_tensor_value_info(name, 1, shape) for name, shape in shapes.items()]

    graph = helper.make_graph(
        [helper.make_node(op, operands, [result]) for result, op, *operands in nodes],
        "net",
        ports(inputs),
        ports(outputs),
        [numpy_helper.from_array(it.astype(np.float32), name) for name, it in WEIGHTS.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, user.folder / "net.onnx")
    user.onecc("import", "-i", "net.onnx", "-o", "net.circle")


@pytest.fixture
def net(user: User) -> User:
    """`shifted` spends its 8 bits on an offset that `back` removes."""
    nodes = [
        ("first", "MatMul", "x", "w1"),
        ("bent", "Tanh", "first"),
        ("shifted", "Add", "bent", "offset"),
        ("kept", "Abs", "shifted"),
        ("back", "Sub", "kept", "offset"),
        ("second", "MatMul", "back", "w2"),
        ("third", "Abs", "second"),
        (MARKUP, "MatMul", "third", "w3"),
    ]
    write_model(user, nodes, {"x": [1, 32]}, {MARKUP: [1, 8]})
    np.save(user.folder / "x.npy", SAMPLES)
    return user


def outputs_of(user: User, model: str, inputs: str = "x.npy") -> np.ndarray:
    user.onecc("infer", model, "-b", "cpu", "--each", "--input", inputs, "--output_dir=out")
    return np.load(user.folder / "out/output_0.npy")[:, 0]


def type_of(user: User, model: str, tensor: str) -> str:
    text = user.onecc("inspect", model, "--text").stdout
    return re.search(rf"\b{tensor}: (\w+\[.*?\](?: q\(.*?\))?)", text)[1]


def test_impossible_flags_get_the_working_alternative(net: User) -> None:
    net.onecc(*CALIBRATED, "-o", "done.circle")
    np.save(net.folder / "one.npy", SAMPLES[:1])
    force = "-i done.circle --force_quantparam --tensor_name=first"
    for flags, status, message in [
        ("-i done.circle", 1, "already quantized.*start from its float32 original"),
        ("--quantized_dtype=int16", 1, "int16 needs --granularity channel"),
        ("--requantize", 2, "needs --input_model_dtype int8 --quantized_dtype uint8"),
        ("--input_dtype=int8", 2, "--requantize turns int8 into uint8"),
        ("--fake_quantize", 1, "quantize it first, without --fake_quantize"),
        ("--ampq --quantized_dtype=int8", 2, "give a budget such as --min_cosine"),
        ("--ampq --min_cosine=0.9", 2, "leave out --ampq"),
        ("--ampq --ampq_algorithm=pattern", 2, "needs --u8_layernorm_with_s16_variance or"),
        ("--refine", 2, "give --input_data"),
        ("-d x.npy --max_drop=0.1", 2, "needs --labels; --min_top1_match needs none"),
        ("-d x.npy --min_cosine=0.9 --mix=int7", 1, "no scheme 'int7'; there are float32, uint8"),
        ("-d one.npy --min_cosine=0.9", 1, "at least 2, or give --test_data"),
        ("--feed_back=0=0", 2, "needs --carry_state"),
        (f"{force} --scale=1", 2, "--tensor_name, --scale, --zero_point, each equally often"),
        (f"{force} --scale=0 --zero_point=1", 2, "--scale must be positive"),
        (f"{force} --scale=x --zero_point=1", 2, "--scale takes a number"),
        ("-i done.circle --copy_quantparam", 2, "needs --src_tensor_name, --dst_tensor_name"),
    ]:
        assert re.search(message, net.onecc(*QUANTIZE, *flags.split(), status=status).stderr)
    assert "q.circle" not in net.files()


def test_idle_flags_get_a_warning(net: User) -> None:
    log = net.onecc(*CALIBRATED, "--quantized_dtype=float16", "--print_mae", "--scale=1").stderr
    for flag in ("print_mae", "scale", "input_data"):
        assert f"--{flag} has no effect" in log


def test_a_quant_config_sets_layers_and_defaults(net: User) -> None:
    layers = [
        {"name": "first", "dtype": " INT16", "granularity": "Channel"},
        {"names": ["gone"], "alternate": {"new": ["third"]}, "dtype": "float32"},
    ]
    config = {"default_quantization_dtype": "int8", "model_path": "ignored", "layers": layers}
    net.write("c.json", "\ufeff" + json.dumps(config, indent=1).replace("\n", "\r\n"))
    for flags, default in [([], "i8"), (["--quantized_dtype=uint8"], "u8")]:
        net.onecc(*CALIBRATED, "--quant_config=c.json", *flags)
        types = [type_of(net, "q.circle", it).split("[")[0] for it in ("first", "third", "back")]
        assert types == ["i16", "f32", default]

    for text, message in [
        ('{"layers": [', "c.json: parse error at line 1"),
        ("[]", "no JSON object"),
        ("{}", 'neither "layers" nor'),
        ('{"layers": [{"name": "first"}]}', 'layer 0: it needs "dtype"'),
        ('{"layers": [{"names": "first", "dtype": "int16"}]}', "must be a list of strings"),
        ('{"layers": [{"name": "x", "dtype": "int16", "granularity": "layer"}]}', "needs the gran"),
        ('{"layers": [{"name": "frist", "dtype": "int16"}]}', "no operator writes 'frist'"),
    ]:
        net.write("c.json", text)
        assert message in net.onecc(*CALIBRATED, "--quant_config=c.json", status=1).stderr


def test_evaluate_result_prints_ones_metrics(net: User) -> None:
    np.save(net.folder / "test.npy", SAMPLES[::-3] / 2)
    metrics = ["mae", "mape", "mpeir", "mse", "top1_match", "top5_match"]
    flags = ["--evaluate_result", "--test_data=test.npy", *(f"--print_{it}" for it in metrics)]
    printed = net.onecc(*CALIBRATED, *FLOAT_PORTS, *flags).stdout
    a, b = outputs_of(net, "net.circle", "test.npy"), outputs_of(net, "q.circle", "test.npy")

    def match(k):
        tops = [np.argsort(-it, axis=1, kind="stable")[:, :k] for it in (a, b)]
        return np.mean([len(set(x) & set(y)) / k for x, y in zip(*tops, strict=True)])

    found = dict(re.findall(rf"(.+) for {MARKUP} is ([^%\n]+)", printed))
    assert {name: float(value) for name, value in found.items()} == pytest.approx(
        {
            "MAE": np.abs(a - b).mean(),
            "MAPE": 100 * np.abs((a - b) / a).mean(),
            "MPEIR": (np.abs(a - b).max(1) / np.ptp(a, axis=1)).mean(),
            "MSE": np.square(a - b).mean(),
            "Mean Top-1 match ratio": match(1),
            "Mean Top-5 match ratio": match(5),
        },
        rel=1e-3,
    )


def test_the_stages_are_saved_under_ones_names(net: User) -> None:
    (net.folder / "to").mkdir()
    net.onecc(*CALIBRATED, "-o", "to/q.circle", "--save_intermediate")
    exact = outputs_of(net, "net.circle")
    rounded = outputs_of(net, "to/net.weights_fake_quant.circle")
    assert 0 < np.abs(rounded - exact).max() < 0.05 * np.abs(exact).max()
    recorded = net.folder / "to/net.minmax_recorded.circle"
    assert SAMPLES.max().tobytes() in recorded.read_bytes()
    np.testing.assert_array_equal(outputs_of(net, str(recorded)), rounded)


def test_a_quantized_model_can_be_edited(net: User) -> None:
    net.onecc(*CALIBRATED, *FLOAT_PORTS, "--quantized_dtype=int8", "-o", "i8.circle")
    edit = [*QUANTIZE, "-i", "i8.circle"]
    expected = outputs_of(net, "i8.circle")
    net.onecc(*edit, "--requantize", "--input_model_dtype=int8", "--quantized_dtype=uint8")
    assert type_of(net, "q.circle", "first").startswith("u8")
    np.testing.assert_array_equal(outputs_of(net, "q.circle"), expected)

    log = net.onecc(*edit, "--fake_quantize", "--requantize", "--save_intermediate").stderr
    assert "--requantize has no effect" in log and "--save_intermediate has no effect" in log
    assert type_of(net, "q.circle", "first").startswith("f32")
    assert np.median(np.abs(outputs_of(net, "q.circle") - expected)) < 1e-4

    first, back = ["--tensor_name=first", "--scale=0.125"], ["--tensor_name=back", "--scale=2"]
    net.onecc(*edit, "--force_quantparam", *first, *back, "--zero_point=3", "--zero_point", "-4")
    copy = "input_path=q.circle\noutput_path=q.circle\ncopy_quantparam=True\n"
    net.write("c.cfg", f"[one-quantize]\n{copy}src_tensor_name=back\ndst_tensor_name=third\n")
    net.onecc("quantize", "-C", "c.cfg")
    assert type_of(net, "q.circle", "first").endswith("q(0.125, 3)")
    assert type_of(net, "q.circle", "third").endswith("q(2, -4)")


def test_ampq_takes_its_side_from_a_visq_file(net: User) -> None:
    for errors, line in [({"first": 2, "third": 1}, "the first 5"), ({"third": 1}, "the last 6")]:
        net.write("v.json", json.dumps({"meta": {}, "error": [errors]}))
        log = net.onecc(*CALIBRATED, "--ampq", "--ampq_bisection_visq=v.json").stderr
        assert f"{line} of 8 levels are int16" in log
        assert type_of(net, "q.circle", "shifted").startswith("i16")


@pytest.mark.parametrize("mix", [[], ["--mix=int16,float32"]])
def test_a_budget_writes_a_config_that_gives_its_mix_again(net: User, mix: list[str]) -> None:
    np.save(net.folder / "other.npy", -SAMPLES)
    log = net.onecc(*CALIBRATED, "--test_data=other.npy", "--min_cosine=0.99", *mix).stderr
    assert "on 96 held-out samples" in log
    assert (net.folder / "q.circle").stat().st_size < (net.folder / "net.circle").stat().st_size / 2
    assert not mix or type_of(net, "q.circle", "third").startswith("u8")
    assert not type_of(net, "q.circle", "shifted").startswith("u8")
    a, b = outputs_of(net, "net.circle", "other.npy"), outputs_of(net, "q.circle", "other.npy")
    assert ((a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)).min() >= 0.99

    net.onecc(*CALIBRATED, *FLOAT_PORTS, "-o", "again.circle", "--quant_config=q.quant_config.json")
    operators = [net.json("inspect", it)["operators"] for it in ("q.circle", "again.circle")]
    assert operators[0] == operators[1]


def test_a_budget_in_a_score_is_met_or_exits_3(net: User) -> None:
    np.save(net.folder / "labels.npy", outputs_of(net, "net.circle").argmax(1))
    budget = [*CALIBRATED, "--max_drop=0.05", "--labels=labels.npy"]
    before = net.files()
    log = net.onecc(*budget, "--mix=uint8", status=3).stderr
    assert re.search(r"the nearest, with 8 uint8 operators, has a drop of 0\.\d+ on 24 held", log)
    assert net.files() - before == {"q.circle.log"}
    net.onecc(*budget)
    assert net.json("eval", "q.circle", "-d", "x.npy", "--labels=labels.npy")["score"] >= 0.9


def test_the_report_stands_alone_and_keeps_names_as_text(net: User) -> None:
    net.onecc(*CALIBRATED, "--report=r.html")
    page = (net.folder / "r.html").read_text()
    assert "<b>" not in page and "&#60;b&#62;&#38;&#39;&#34;last" in page
    assert not re.search(r"<script|<link|src=|https?:", page)
    report = json.loads((net.folder / "r.json").read_text())
    assert report["worst_layers"][0] == "back"
    assert report["bytes"]["after"] == (net.folder / "q.circle").stat().st_size
    assert report["latency_ms"]["before"] > 0 and report["outputs"][0]["name"] == MARKUP
    assert sum(report["layers"][0]["histogram"]["counts"]) == SAMPLES.size


def test_fed_back_state_gets_the_range_of_a_whole_stream(user: User) -> None:
    write_model(user, [("next", "Add", "sum", "x")], {"sum": [1], "x": [1]}, {"next": [1]})
    np.save(user.folder / "x.npy", np.ones((9, 1), np.float32))
    log = user.onecc(*CALIBRATED, "--carry_state", "--feed_back=next=sum").stderr
    assert "input 0 'sum' ranges from 0 to 8" in log and "input 1 'x' ranges from 1 to 1" in log


@pytest.mark.skipif(not SHARED.exists(), reason="needs ../shared")
@pytest.mark.parametrize(
    ("scheme", "most_error"),
    [("int8", 0.0056), ("uint8", 0.0040), ("int16", 0.0005), ("int8 --refine", 0.0034)],
)
def test_resnet8_keeps_its_accuracy(user: User, scheme: str, most_error: float) -> None:
    cifar, model = SHARED / "datasets/cifar10", SHARED / "models/tflite_resnet8_float/model.tflite"
    flags = ["-i", model, "-d", cifar / "calibration.h5", "--granularity=channel", *FLOAT_PORTS]
    user.onecc(*CALIBRATED, *flags, "--quantized_dtype", *scheme.split())
    images = np.load(cifar / "test_images.npy")[:, np.newaxis].astype(np.float32)
    np.save(user.folder / "x.npy", images)
    results = [outputs_of(user, "q.circle")]
    if "--refine" in scheme:
        user.onecc("export", "tflite", "-i", "q.circle", "-o", "q.tflite")
        litert = Interpreter(model_path=str(user.folder / "q.tflite"))
        litert.allocate_tensors()
        results.append(np.zeros_like(results[0]))
        for image, result in zip(images, results[1], strict=True):
            litert.set_tensor(litert.get_input_details()[0]["index"], image)
            litert.invoke()
            result[:] = litert.get_tensor(litert.get_output_details()[0]["index"])
    for result in results:
        assert np.abs(result - np.load(cifar / "resnet8_float_outputs.npy")).mean() <= most_error
        assert np.mean(result.argmax(1) == np.load(cifar / "test_labels.npy")) >= 0.868
