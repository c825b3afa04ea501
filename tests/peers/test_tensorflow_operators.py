"""Each TensorFlow operator that is imported gives TensorFlow's answer."""

import re
from functools import cache

import numpy as np
import pytest
from programs import REPOSITORY
from tensorflow_graphs import (
    assert_same,
    graph_of,
    infer,
    operators_in,
    run_on_tensorflow,
    saved,
    tf,
    v1,
    without_defaults,
)
from tensorflow_operators import FAMILIES

# The other test_tensorflow_*.py have these.
ELSEWHERE = re.compile(
    r"Assert|(Stateless)?(Case|If|While)|(Ref)?(Enter|Switch)|_SwitchN|Exit|LoopCond|Merge"
    r"|NextIteration|TensorArray.*|TensorListSplit|.*Variable.*|VarHandleOp|Resource.*|.*Table.*"
    r"|TFLite_.*|BatchNormWithGlobalNormalization|StatefulPartitionedCall"
)


@cache
def graph_of_family(family: str, form: str):
    """All its cases side by side, since a run of onecc takes longer than a case."""
    outputs, count = [], 0
    with tf.Graph().as_default() as graph:
        for label, case in FAMILIES[family].items():
            function = case.oracle if form == "oracle" and case.oracle else case.function
            if form == "function":
                function = tf.function(lambda *x, f=function: f(*x), autograph=False)
            inputs = []
            for x in case.inputs:
                shape = x.shape if form != "function" or case.needs_sizes else [None] * x.ndim
                inputs.append(v1.placeholder(x.dtype, shape, f"x{count}"))
                count += 1
            with tf.name_scope(label):
                outputs += [tf.identity(y).op.name for y in tf.nest.flatten(function(*inputs))]
    return graph, outputs


@pytest.mark.parametrize("family", FAMILIES)
def test_operators_agree(product, family):
    inputs = [x for case in FAMILIES[family].values() for x in case.inputs]
    oracle, outputs = graph_of_family(family, "oracle")
    expected = run_on_tensorflow(oracle, outputs, inputs)
    plain = graph_of_family(family, "plain")[0].as_graph_def()
    # As TensorFlow 2 writes them: in functions, with unknown sizes, and without default attributes.
    wrapped = without_defaults(graph_of_family(family, "function")[0].as_graph_def())
    for graph_def, backend in ((plain, "reference"), (wrapped, "cpu")):
        results = infer(product.user, saved(product.user, graph_def), inputs, "-b", backend)
        assert_same(results, expected, [f"{name} on {backend}" for name in outputs])


def test_every_operator_has_a_case():
    graphs = [graph_of_family(family, "function")[0].as_graph_def() for family in FAMILIES]
    tested = set().union(*map(operators_in, graphs))
    page = (REPOSITORY / "docs/tensorflow.md").read_text().partition("\n## Operators\n")[2]
    listed = re.findall(r"`([A-Z_]\w+)`", page)
    assert len(listed) > 200
    assert [name for name in listed if name not in tested and not ELSEWHERE.fullmatch(name)] == []


def test_elementary_functions_keep_their_precision_at_both_ends(product):
    x = np.float32([1e-9, -1e-9, 3e-5, 89, 1e25])
    functions = [tf.math.log1p, tf.math.expm1, tf.asinh, tf.cosh, lambda x: tf.atanh(x[:3])]
    graph, _ = graph_of(lambda x: [function(x) for function in functions], [x])
    (product.user.folder / "ends.pb").write_bytes(graph.as_graph_def().SerializeToString())
    ours = infer(product.user, "ends.pb", [x])
    exact = [np.log1p, np.expm1, np.arcsinh, np.cosh, lambda x: np.arctanh(x[:3])]
    with np.errstate(over="ignore"):
        for actual, function in zip(ours, exact, strict=True):
            np.testing.assert_allclose(actual, function(x.astype(float)).astype("f4"), 1e-5)
