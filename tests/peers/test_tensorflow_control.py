"""Conditionals, loops and tensor arrays, as TensorFlow 1 and 2 write them."""

import numpy as np
import pytest
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow_graphs import (
    assert_imports,
    assert_same,
    circle_operators,
    graph_of,
    imported,
    infer,
    operators_in,
    run_on_tensorflow,
    saved,
    tf,
    v1,
)
from tensorflow_operators import floats

KERNEL = floats(3, 3)
RUNS = [[floats(4, 3, low=low), np.int32(n)] for low, n in ((0, 3), (-9, 0), (-1, 1))]


def branches(x, n):
    def then():
        return tf.cond(n > 1, lambda: x @ KERNEL, lambda: x[:2]), tf.constant(1)

    return tf.cond(tf.reduce_sum(x) > 0, then, lambda: (tf.zeros([1, 3]), n))


def branches_in_a_row(x, n):
    is_many = n > 0
    x, y = tf.cond(is_many, lambda: (x + 1, x), lambda: (x * 2, -x))
    x = tf.while_loop(lambda i, _: i < 2, lambda i, z: (i + 1, z + x), [0, y])[1]
    return tf.cond(is_many, lambda: x @ KERNEL, lambda: x - y)


def cases(x, n):
    choices = [lambda: x + 1, lambda: x * 2, lambda: tf.tanh(x)]
    return [tf.switch_case(index, choices) for index in (n, n - 1)]


def nested_loops(x, n):
    def step(i, y):
        y = tf.while_loop(lambda j, _: j < i, lambda j, z: (j + 1, tf.tanh(z @ KERNEL)), [0, y])[1]
        return i + 1, tf.cond(i % 2 > 0, lambda: y + x, lambda: y / 2)

    return tf.while_loop(lambda i, _: i < n, step, [0, x])


def loop_in_a_branch(x, n):
    def grow():
        step = lambda i, y: (i + 1, tf.concat([y, x[:1]], 0))  # noqa: E731
        shapes = [tf.TensorShape([]), tf.TensorShape([None, None])]
        return tf.while_loop(lambda i, _: i < n, step, [0, x], shapes)[1]

    return tf.cond(n > 0, grow, lambda: x)


def scans(x, n):
    with tf.control_dependencies([tf.debugging.Assert(n >= 0, [n])]):
        sums = tf.scan(lambda state, row: tf.tanh(state * row + 1), x)
    return sums, tf.map_fn(lambda row: tf.reduce_max(row), x)


def ragged_array(x, n):
    def step(i, rows):
        return i + 1, tf.cond(i > 0, lambda: rows.write(i, x[:i]), lambda: rows.write(i, x * 2))

    empty = tf.TensorArray(
        tf.float32, 0, True, clear_after_read=False, infer_shape=False, element_shape=[None, 3]
    )
    rows = tf.while_loop(lambda i, _: i <= n, step, [0, empty])[1]
    return rows.concat(), rows.size(), rows.read(n)


def array_that_may_stay_empty(x, n):
    empty = tf.TensorArray(tf.float32, 0, True, infer_shape=False, element_shape=[None, 3])
    step = lambda i, rows: (i + 1, rows.write(i, x[i:]))  # noqa: E731
    return tf.while_loop(lambda i, _: i < n, step, [0, empty])[1].concat()


def array_out_of_order(x, n):
    rows = tf.TensorArray(tf.float32, 5, clear_after_read=False).write(4, x[n])
    rows = rows.scatter([2, 0, 1, 3], x)
    return rows.stack(), rows.gather([4, 1]), rows.concat()


def array_of_parts(x, n):
    lengths = tf.cast([n, 0, 4 - n], tf.int64)
    parts = tf.TensorArray(tf.float32, 3, clear_after_read=False, infer_shape=False).split(
        x, lengths
    )
    return parts.read(0), parts.read(2), parts.concat()


PROGRAMS = [
    branches,
    branches_in_a_row,
    cases,
    nested_loops,
    loop_in_a_branch,
    scans,
    ragged_array,
    array_that_may_stay_empty,
    array_out_of_order,
    array_of_parts,
]


@pytest.mark.parametrize("knows_sizes", [True, False])
@pytest.mark.parametrize("program", PROGRAMS)
def test_tensorflow_2_control_flow(product, program, knows_sizes):
    assert_imports(product.user, program, *RUNS, knows_sizes=knows_sizes)


@pytest.mark.parametrize("knows_sizes", [True, False])
@pytest.mark.parametrize("program", PROGRAMS)
def test_tensorflow_1_control_flow(product, tensorflow_1, program, knows_sizes):
    assert_imports(product.user, program, *RUNS, knows_sizes=knows_sizes)


@pytest.mark.parametrize("program", PROGRAMS)
def test_control_flow_that_freezing_has_lowered(product, program):
    function = tf.function(program, autograph=False)
    graph_def = convert_variables_to_constants_v2(
        function.get_concrete_function(*map(tf.constant, RUNS[0]))
    ).graph.as_graph_def()
    for inputs in RUNS:
        expected = tf.nest.flatten(function(*map(tf.constant, inputs)))
        assert_same(infer(product.user, saved(product.user, graph_def), inputs), expected)


def test_merges_share_a_conditional_unless_they_follow_one_another(product, tensorflow_1):
    assert {"Merge", "Enter"} <= operators_in(
        graph_of(branches_in_a_row, RUNS[0])[0].as_graph_def()
    )
    assert_imports(product.user, branches_in_a_row, RUNS[0])
    operators = circle_operators(product.user)
    assert (operators["IF"], operators["WHILE"]) == (2, 1)


def test_weights_are_constants_within_a_loop(product, tensorflow_1):
    def recur(x, n):
        kernel = tf.constant(KERNEL)
        return tf.while_loop(lambda i, _: i < n, lambda i, y: (i + 1, y @ kernel), [0, x])[1]

    assert_imports(product.user, recur, RUNS[0])
    assert circle_operators(product.user)["FULLY_CONNECTED"] == 1


def with_training_branch(switch):
    def network(x):
        def train():
            return tf.linalg.cholesky(x * v1.placeholder(tf.float32, [], "keep"))

        return tf.cond(switch(), train, lambda: tf.nn.relu(x))

    return graph_of(network, [KERNEL])[0].as_graph_def()


@pytest.mark.parametrize(
    "switch",
    [
        lambda: v1.placeholder_with_default(False, [], "keras_learning_phase"),
        lambda: v1.placeholder(tf.bool, name="phase_train"),
    ],
)
def test_a_training_branch_goes_with_all_that_it_needs(product, tensorflow_1, switch):
    user, graph_def = product.user, with_training_branch(switch)
    said = imported(user, graph_def, "-I", "x0", "-O", "y0").stderr
    assert ("'phase_train' is taken for a training switch" in said) == (
        "phase_train" in str(graph_def)
    )
    assert circle_operators(user) == {"RELU": 1}
    assert_same(infer(user, "net.circle", [KERNEL]), [np.maximum(KERNEL, 0)])


def test_a_training_switch_among_the_inputs_stays(product, tensorflow_1):
    def network(x, is_training):
        norm = lambda **how: v1.nn.fused_batch_norm(x, [1.0, 2.0], [3.0, 4.0], **how)[0]  # noqa: E731
        fixed = {"mean": [0.5, 0.1], "variance": [2.0, 3.0], "is_training": False}
        return tf.cond(is_training, norm, lambda: norm(**fixed))

    x = floats(2, 3, 3, 2)
    assert_imports(product.user, network, [x, np.bool_(True)], [x, np.bool_(False)])


def test_unsupported_operators_are_listed_from_branches_and_bodies(product):
    def program(x, n):
        x = tf.cond(tf.linalg.det(x) > 0, lambda: tf.linalg.inv(x), lambda: tf.math.lgamma(x))
        return tf.while_loop(lambda i, _: i < n, lambda i, y: (i + 1, tf.math.digamma(y)), [0, x])

    graph_def = graph_of(program, [KERNEL, np.int32(1)])[0].as_graph_def()
    said = imported(product.user, graph_def, status=1).stderr
    for name in ("MatrixDeterminant", "MatrixInverse", "Lgamma", "Digamma"):
        assert f"1 x {name}: the operator is not supported" in said


def test_a_port_inside_a_loop_is_refused(product, tensorflow_1):
    graph, outputs = graph_of(nested_loops, RUNS[0])
    said = imported(product.user, graph.as_graph_def(), "-O", "while/add", status=1).stderr
    assert "'while/add' lies inside a loop" in said
    imported(product.user, graph.as_graph_def(), "-O", "while/Exit_1")
    assert_same(
        infer(product.user, "net.circle", RUNS[0]), run_on_tensorflow(graph, outputs[1:], RUNS[0])
    )
