"""Each limit takes what is at it, refuses one more, and follows the daemon's flag."""

import re

import flatbuffers
import pytest
from ai_edge_litert import schema_py_generated as schema
from oversized import CASES, field, imported, keras_calls, onnx_file
from programs import ONED, REPOSITORY


@pytest.mark.parametrize(("flag", "limit", "make"), CASES, ids=lambda x: getattr(x, "__name__", ""))
def test_a_limit_is_exact_and_names_its_flag(user, flag, limit, make):
    user.start_daemon(ONED, f"--{flag}", str(limit))
    message = user.onecc(*make(user.folder, limit + 1), status=1).stderr
    scale = 1 << 20 if flag.endswith("megabytes") else 1
    assert re.search(rf"net\.\w+.* \d+ \w+, past the limit of {limit * scale} .*--{flag}", message)
    assert "net.circle" not in user.files()
    user.onecc(*make(user.folder, limit))


def test_calls_of_nested_keras_models_are_counted_before_they_are_made(user):
    assert "--max_operators" in user.onecc(*keras_calls(user.folder, 10**9), status=1).stderr
    user.onecc(*keras_calls(user.folder, 100))


def test_a_small_file_cannot_stand_for_a_huge_one_by_sharing_its_parts(user):
    builder = flatbuffers.Builder()
    tensor = schema.TensorT(name="n" * 100_000).Pack(builder)

    class Shared:
        def Pack(self, builder):
            return tensor

    model = schema.ModelT(3, subgraphs=[schema.SubGraphT([Shared()] * 20_000)])
    builder.Finish(model.Pack(builder), b"TFL3")
    words = imported(user.folder / "net.tflite", bytes(builder.Output()))
    assert "refers to its parts over and over" in user.onecc(*words, status=1).stderr


def test_the_page_of_limits_has_the_daemons_defaults(user):
    page = (REPOSITORY / "docs/limits.md").read_text()
    rows = dict(re.findall(r"^\|[^|]+\| `--(\w+)` \| ([\d,]+) ", page, re.M))
    help_text = " ".join(user.run(ONED, "--help").stdout.split())
    defaults = dict(re.findall(r"--(\w+) [NX] (?:(?! --).)*\(default:? (\d+)\)", help_text))
    assert {flag for flag, _, _ in CASES} <= set(rows)
    assert {
        flag: value.replace(",", "") for flag, value in rows.items()
    }.items() <= defaults.items()


def test_onecc_sends_a_file_past_the_usual_limit_to_a_daemon_that_takes_it(user):
    user.start_daemon(ONED, "--max_file_megabytes", "70000", "--max_tensor_megabytes", "70000")
    weights = schema.TensorT(shape=[65, 1 << 28], buffer=1, name="weights")
    buffers = [schema.BufferT(), schema.BufferT(offset=4096, size=65 << 30)]
    graph = schema.SubGraphT([weights], inputs=[], outputs=[0], operators=[])
    builder = flatbuffers.Builder()
    builder.Finish(schema.ModelT(3, [], [graph], buffers=buffers).Pack(builder), b"TFL3")
    path = user.folder / "net.tflite"
    with path.open("wb") as file:
        file.write(builder.Output())
        file.truncate(4096 + (65 << 30))
    assert "weights" in user.onecc("inspect", path).stdout  # It reads none of them.
    path.unlink()


def test_onecc_leaves_it_to_the_daemon_to_count_operators(user):
    """Even where it has to read the nodes, for their external data."""
    user.start_daemon(ONED, "--max_operators", "600000")
    words = onnx_file(user.folder, field(1, field(3, b"location")) * 600_001, "x")
    assert "past the limit of 600000" in user.onecc(*words, status=1).stderr
