"""ONNX's branches, loops and recurrent layers, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx_graphs import Network, assert_runs_like, imported, operators_of

GRAPHS = {
    "branches that differ in size": """
        t = Tanh(x)  sum = ReduceSum<keepdims = 0>(t)  is_positive = Greater(sum, zero)
        y = If(is_positive) <then_branch = a () => (a) { a = Concat<axis = 0>(x, t) },
                             else_branch = b () => (b) { b = Neg(t) }>""",
    "branches that differ in rank": """
        sum = ReduceSum<keepdims = 0>(x)  is_positive = Greater(sum, zero)
        z = If(is_positive) <
            then_branch = a () => (a) { a = ReduceMax<axes = [0], keepdims = 0>(x) },
            else_branch = b () => (b) { b = Neg(x) }>
        above = Greater(z, zero)  y = Where(above, z, x)""",
    "a loop that ends by its condition": """
        last, y = Loop("", yes, x) <body = b (int64 i, bool go, v) => (bool on, w, s) {
            size = Abs(v)  w = Add(size, size)  s = Mul(w, x)
            most = ReduceMax<keepdims = 0>(w)  on = Less(most, limit) }>""",
    "a loop whose variable grows": """
        y = Loop(three, yes, x) <body = b (int64 i, bool go, v) => (bool on, w) {
            on = Identity(go)  f = Cast<to = 1>(i)
            more = Add(x, f)  w = Concat<axis = 0>(v, more) }>""",
    "a loop in a loop": """
        y = Loop(three, yes, x) <body = b (int64 i, bool go, v) => (bool on, w) {
            on = Identity(go)
            w = Loop(i, go, v) <body = c (int64 j, bool go2, p) => (bool on2, q) {
                on2 = Identity(go2)  q = Add(p, x) }> }>""",
    "a scan backwards along the columns": """
        first = ReduceMax<axes = [1], keepdims = 0>(x)
        last, y = Scan(first, x) <num_scan_inputs = 1, scan_input_axes = [1],
            scan_input_directions = [1], scan_output_axes = [-1], scan_output_directions = [1],
            body = b (s, e) => (t, o) { t = Add(s, e)  o = Mul(t, e) }>""",
}


@pytest.mark.parametrize("name", GRAPHS)
def test_control_flow_agrees(product, name):
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["" : 16]>
        net (float[n, m] x) => (y)
        <float zero = {{0}}, float limit = {{100}}, int64 three = {{3}}, bool yes = {{1}}>
        {{ {GRAPHS[name]} }}""")
    imported(product.user, model)
    for x in ([[1, 2, 0.5]], [[-1, -2], [1, -70], [0.25, 3]]):
        assert_runs_like(product.user, model, np.float32(x))


@pytest.mark.parametrize("seed", range(24))
def test_a_recurrent_layer_agrees(product, seed):
    kind, gates = [("RNN", 1), ("GRU", 3), ("LSTM", 4)][seed % 3]
    unrolls = seed % 4 == 0
    net = Network(seed, 14, [5, 2, 3], None if unrolls else ["steps", "batch", 3])
    direction = net.random.choice(["forward", "reverse", "bidirectional"])
    ways, units = 1 + (direction == "bidirectional"), 4

    def sometimes(value, otherwise=""):
        return value if net.random.random() < 0.6 else otherwise

    inputs = [net.values(ways, gates * units, size) for size in (3, units)]
    inputs += [
        sometimes(net.values(ways, 2 * gates * units)),
        sometimes(np.int32([3, 5])),
        sometimes(net.values(ways, 2, units)),
    ]
    attributes = sometimes({"clip": 0.7}, {})
    names = ["HardSigmoid", "Softsign", "Tanh"][: max(gates - 1, 1)]
    attributes |= sometimes(
        {
            "activations": names * ways,
            "activation_alpha": [0.3] * ways,
            "activation_beta": [0.4] * ways,
        },
        {},
    )
    if kind == "GRU":
        attributes["linear_before_reset"] = net.random.randint(0, 1)
    if kind == "LSTM":
        inputs += [sometimes(net.values(ways, 2, units)), sometimes(net.values(ways, 3 * units))]
        attributes["input_forget"] = net.random.randint(0, 1)
    net.add(kind, "x", *inputs, hidden_size=units, direction=direction, **attributes)
    model = net.model(*net.more_outputs(3 if kind == "LSTM" else 2))

    imported(
        product.user, model, *["--unroll_lstm" if kind == "LSTM" else "--unroll_rnn"] * unrolls
    )
    assert ("WHILE" in operators_of(product.user)) != unrolls
    assert_runs_like(product.user, model, net.x if unrolls else net.values(9, 2, 3))
