"""Files with a chosen amount of what a limit bounds. Each returns the words that read its file."""

import io
import json
import zipfile
from pathlib import Path

import flatbuffers
import h5py
import onnx
from ai_edge_litert import schema_py_generated as schema
from builder import Graph, Model, Tensor

Words = list[str | Path]


def imported(path: Path, content: bytes) -> Words:
    path.write_bytes(content)
    return ["import", "-i", path, "-o", path.parent / "net.circle"]


def field(number: int, content: bytes) -> bytes:
    """Of a protobuf message."""

    def varint(value: int) -> bytes:
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)

    return varint(number << 3 | 2) + varint(len(content)) + content


def relu(shape: list[int]) -> bytes:
    graph = Graph([Tensor("float32", shape)], [Tensor("float32", shape)])
    graph.add("RELU", graph.inputs, graph.outputs)
    return Model([graph]).to_bytes()


def long_file(folder: Path, megabytes: int) -> Words:
    words = imported(folder / "net.tflite", relu([1]))
    with (folder / "net.tflite").open("r+b") as file:
        file.truncate(megabytes << 20)
    return words


def large_tensor(folder: Path, megabytes: int) -> Words:
    return imported(folder / "net.tflite", relu([megabytes, 1 << 18]))


def many_axes(folder: Path, rank: int) -> Words:
    return imported(folder / "net.tflite", relu([1] * rank))


def expanding_package(folder: Path, megabytes: int) -> Words:
    """It claims that size for a member which nothing reads."""
    with zipfile.ZipFile(folder / "net.zip", "w") as archive:
        manifest = {"major-version": "1", "minor-version": "0", "patch-version": "0"}
        archive.writestr("metadata/MANIFEST", json.dumps(manifest | {"models": ["net.tflite"]}))
        archive.writestr("net.tflite", relu([1]))
        archive.writestr("more", b"1234567", zipfile.ZIP_DEFLATED)
        more = archive.getinfo("more")
        more.file_size = (megabytes << 20) - 2000
        archive.fp.seek(more.header_offset)
        archive.fp.write(more.FileHeader() + bytes(more.compress_size))
        archive.start_dir = archive.fp.tell()
    return ["inspect", folder / "net.zip"]


def tflite_operators(folder: Path, count: int) -> Words:
    """One operator without results, listed over and over."""
    builder = flatbuffers.Builder()
    operator = schema.OperatorT().Pack(builder)
    schema.SubGraphStartOperatorsVector(builder, count)
    for _ in range(count):
        builder.PrependUOffsetTRelative(operator)
    operators = builder.EndVector()

    class Subgraph:
        def Pack(self, builder: flatbuffers.Builder) -> int:
            schema.SubGraphStart(builder)
            schema.SubGraphAddOperators(builder, operators)
            return schema.SubGraphEnd(builder)

    code = schema.OperatorCodeT(deprecatedBuiltinCode=32, builtinCode=32, customCode="Note")
    builder.Finish(schema.ModelT(3, [code], [Subgraph()]).Pack(builder), b"TFL3")
    return imported(folder / "net.tflite", bytes(builder.Output()))


def onnx_file(folder: Path, nodes: bytes, result: str) -> Words:
    x, y = (onnx.helper.make_tensor_value_info(name, 9, []) for name in ("x", result))
    graph = onnx.GraphProto(input=[x], output=[y]).SerializeToString() + nodes
    model = onnx.ModelProto(ir_version=8, opset_import=[{"version": 17}])
    return imported(folder / "net.onnx", model.SerializeToString() + field(7, graph))


def onnx_not(source: str, result: str) -> bytes:
    return field(1, field(1, source.encode()) + field(2, result.encode()) + field(4, b"Not"))


def onnx_operators(folder: Path, count: int) -> Words:
    names = ["x", *map(str, range(count))]
    return onnx_file(folder, b"".join(map(onnx_not, names, names[1:])), names[-1])


def onnx_branches(folder: Path, depth: int) -> Words:
    """Python's protobuf would not write them so deep."""
    nodes = onnx_not("x", "y0")
    for level in range(depth):
        branches = b"".join(
            field(5, field(1, key) + field(6, body + field(12, field(1, result.encode()))))
            for key, body, result in [
                (b"then_branch", nodes, f"y{level}"),
                (b"else_branch", b"", "x"),
            ]
        )
        nodes = field(
            1, field(1, b"x") + field(2, b"y%d" % (level + 1)) + field(4, b"If") + branches
        )
    return onnx_file(folder, nodes, f"y{depth}")


def tensorflow_operators(folder: Path, count: int) -> Words:
    attributes = field(5, field(1, b"dtype") + field(2, b"\x30\x01"))
    attributes += field(5, field(1, b"shape") + field(2, field(7, b"")))
    nodes = [field(1, b"0") + field(2, b"Placeholder") + attributes]
    nodes += [field(1, b"%d" % i) + field(2, b"Relu") + field(3, b"0") for i in range(1, count)]
    return imported(folder / "net.pb", b"".join(field(1, node) for node in nodes))


def caffe_layers(folder: Path, count: int) -> Words:
    layers = (
        field(1, b"%d" % i) + field(2, b"Dropout") + field(3, b"x") + field(4, b"x")
        for i in range(count)
    )
    net = field(3, b"x") + b"\x20\x01" * 4 + b"".join(field(100, layer) for layer in layers)
    return imported(folder / "net.caffemodel", net)


def keras_calls(folder: Path, count: int) -> Words:
    """Ten calls of a model of ten calls, and so on. It has somewhat more than `count`."""

    def model(inner: dict, calls: int) -> dict:
        name = inner["config"]["name"]
        sources = [["x", 0, 0, {}], *([name, i, 0, {}] for i in range(calls - 1))]
        x = {"name": "x", "batch_input_shape": [1, 1], "dtype": "float32"}
        layers = [
            {"class_name": "InputLayer", "name": "x", "config": x, "inbound_nodes": []},
            inner | {"name": name, "inbound_nodes": [[source] for source in sources]},
        ]
        ports = {"input_layers": [["x", 0, 0]], "output_layers": [[name, calls - 1, 0]]}
        return {
            "class_name": "Functional",
            "config": {"name": "m" + name, "layers": layers} | ports,
        }

    layer = {"class_name": "ReLU", "config": {"name": "r"}}
    for _ in str(count - 1):
        layer = model(layer, 10)
    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        file.attrs["model_config"] = json.dumps(layer)
        file.create_group("model_weights/" + layer["config"]["name"][1:])
    return imported(folder / "net.h5", content.getvalue())


# The flag of oned, a low setting, and the files.
CASES = [
    ("max_file_megabytes", 2, long_file),
    ("max_tensor_megabytes", 3, large_tensor),
    ("max_rank", 5, many_axes),
    ("max_archive_megabytes", 2, expanding_package),
    ("max_operators", 50, tflite_operators),
    ("max_operators", 50, onnx_operators),
    ("max_operators", 50, tensorflow_operators),
    ("max_operators", 50, caffe_layers),
    ("max_nesting", 40, onnx_branches),
]
