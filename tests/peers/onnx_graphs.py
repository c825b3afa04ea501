"""Seeded ONNX graphs of several operators on sequences, images and volumes."""

import random
import shutil

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper


def run_on_onnx_runtime(model: onnx.ModelProto, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)


def imported(user, model, *flags, status=0):
    onnx.save(model, user.folder / "net.onnx")
    return user.onecc("import", "onnx", "-i", "net.onnx", "-o", "net.circle", *flags, status=status)


def run_imported(user, x, *flags) -> list[np.ndarray]:
    np.save(user.folder / "x.npy", x)
    shutil.rmtree(user.folder / "out", ignore_errors=True)
    user.onecc("infer", "net.circle", "--input", "x.npy", "--output_dir", "out", *flags)
    return [np.load(path) for path in sorted(user.folder.glob("out/*.npy"))]


def assert_runs_like(user, model, x):
    for ours, theirs in zip(
        run_imported(user, x), run_on_onnx_runtime(model, {"x": x}), strict=True
    ):
        # Roundings add up over a dozen operators.
        np.testing.assert_allclose(
            ours, theirs, 1e-4, 1e-5 * np.abs(theirs).max(initial=1), strict=True
        )


def operators_of(user) -> dict[str, int]:
    return user.json("inspect", "net.circle")["operators"]


class Network:
    """Its input is "x". It runs as it grows, which tells each tensor's shape."""

    def __init__(
        self, seed: int, opset: int, shape: list[int], declared: list | None = None
    ) -> None:
        self.random, self.rng, self.opset = random.Random(seed), np.random.default_rng(seed), opset
        self.x = self.values(*shape)
        self.declared = declared or shape
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def values(self, *shape: int) -> np.ndarray:
        return self.rng.uniform(-1, 1, shape).astype(np.float32)

    def add(self, kind: str, *inputs: str | np.ndarray, **attributes) -> str:
        names = []
        for operand in inputs:
            if not isinstance(operand, str):
                self.constants.append(numpy_helper.from_array(operand, f"c{len(self.constants)}"))
            names.append(operand if isinstance(operand, str) else self.constants[-1].name)
        self.nodes.append(helper.make_node(kind, names, [f"t{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def more_outputs(self, count: int) -> list[str]:
        """All the outputs of the last node, which gets `count` in all."""
        outputs = self.nodes[-1].output
        outputs.extend(f"{outputs[0]}.{index}" for index in range(1, count))
        return list(outputs)

    def model(self, *outputs: str) -> onnx.ModelProto:
        ports = (
            [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, self.declared)],
            [onnx.ValueInfoProto(name=name) for name in outputs],
        )
        graph = helper.make_graph(self.nodes, "net", *ports, self.constants)
        return helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10
        )

    def shape_of(self, name: str) -> list[int]:
        return list(
            (
                self.x if name == "x" else run_on_onnx_runtime(self.model(name), {"x": self.x})[0]
            ).shape
        )

    @property
    def axes(self) -> int:
        return self.x.ndim - 2

    def each(self, low: int, high: int, times: int = 1) -> list[int]:
        return [self.random.randint(low, high) for _ in range(times * self.axes)]

    def grow(self, x: str) -> str:
        steps = [
            self.convolve,
            self.convolve,
            self.pool,
            self.upsample,
            self.resize,
            self.combine,
            self.combine,
            self.crop,
        ]
        return self.random.choice(steps)(x, self.shape_of(x))

    def window(self, shape: list[int], dilation: int = 1) -> dict:
        taps = [self.random.randint(1, min(3, (size - 1) // dilation + 1)) for size in shape[2:]]
        window = {
            "kernel_shape": taps,
            "strides": [min(s, t) for s, t in zip(self.each(1, 2), taps, strict=True)],
        }
        if dilation == 1 and self.random.random() < 0.25:
            return window | {"auto_pad": self.random.choice(["SAME_UPPER", "SAME_LOWER"])}
        return window | {"pads": [self.random.randrange(count) for count in taps * 2]}

    def convolve(self, x: str, shape: list[int]) -> str:
        dilation, groups = self.random.choice([1, 1, 2]), self.random.choice([1, shape[1]])
        window, filters = (
            self.window(shape, dilation),
            groups * self.random.randint(1, 3 if groups < 4 else 1),
        )
        weights = self.values(filters, shape[1] // groups, *window["kernel_shape"]) / 2
        return self.add(
            "Conv",
            x,
            weights,
            self.values(filters),
            group=groups,
            dilations=[dilation] * self.axes,
            **window,
        )

    def pool(self, x: str, shape: list[int]) -> str:
        dilation = self.random.choice([1, 1, 2]) if self.opset >= 19 else 1
        window = self.window(shape, dilation)
        if dilation > 1:
            window["dilations"] = [dilation] * self.axes
        elif self.opset >= 10 and "pads" in window:
            window["ceil_mode"] = self.random.randint(0, 1)
        if self.random.random() < 0.5:
            return self.add("MaxPool", x, **window)
        return self.add("AveragePool", x, count_include_pad=self.random.randint(0, 1), **window)

    def upsample(self, x: str, shape: list[int]) -> str:
        strides, groups = self.each(1, 2), self.random.choice([1, shape[1]])
        return self.add(
            "ConvTranspose",
            x,
            self.values(shape[1], 2, *self.each(3, 4)) / 2,
            self.values(2 * groups),
            group=groups,
            strides=strides,
            pads=self.each(0, 1, 2),
            dilations=self.each(1, 2),
            output_padding=[self.random.randrange(stride) for stride in strides],
        )

    def resize(self, x: str, shape: list[int]) -> str:
        if self.opset < 11:
            return self.add("Relu", x)
        mode, sizes = (
            self.random.choice(
                ["nearest", "linear", "linear", "cubic"][: {1: 1, 2: 4, 3: 3}[self.axes]]
            ),
            self.each(2, 9),
        )
        unused = [np.float32([]) if self.opset < 13 else ""] * 2
        return self.add(
            "Resize",
            x,
            *unused,
            self.sizes(x, sizes),
            mode=mode,
            nearest_mode=self.random.choice(
                ["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]
            ),
            coordinate_transformation_mode=self.random.choice(
                ["asymmetric", "half_pixel", "align_corners"]
            ),
        )

    def sizes(self, x: str, last: list[int]) -> str:
        leading = self.add("Gather", self.add("Shape", x), np.int64([0, 1]))
        return self.add("Concat", leading, np.int64(last), axis=0)

    def combine(self, x: str, shape: list[int]) -> str:
        channels, axis = shape[1], self.random.randrange(1, len(shape))
        return self.random.choice(
            [
                lambda: self.add("Add", self.add("Tanh", x), x),
                lambda: self.add(
                    "Sub", self.values(*shape[self.random.randint(1, len(shape) - 1) :]), x
                ),
                lambda: self.add("PRelu", x, self.values(channels, *[1] * self.axes)),
                lambda: self.add("Mul", x, self.add("Sigmoid", self.add("GlobalAveragePool", x))),
                lambda: self.add("Concat", x, self.add("Neg", x), axis=axis),
                lambda: self.add(
                    "BatchNormalization", x, *self.values(3, channels), self.values(channels) + 2
                ),
                lambda: self.add("Softmax", x, axis=axis),
                lambda: self.add(
                    "Transpose",
                    x,
                    perm=[0, *self.random.sample(range(1, len(shape)), len(shape) - 1)],
                ),
            ]
        )()

    def crop(self, x: str, shape: list[int]) -> str:
        axis = self.random.randrange(1, len(shape))
        lists = {"starts": [shape[axis] // 2], "ends": [2**63 - 1], "axes": [axis]}
        x = (
            self.add("Slice", x, **lists)
            if self.opset < 10
            else self.add("Slice", x, *map(np.int64, lists.values()))
        )
        pads, mode = (
            [0, 0, *self.each(0, 2), 0, 0, *self.each(0, 2)],
            self.random.choice(["constant", "edge"]),
        )
        return (
            self.add("Pad", x, pads=pads, mode=mode)
            if self.opset < 11
            else self.add("Pad", x, np.int64(pads), mode=mode)
        )
