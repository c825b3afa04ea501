"""`import bcq` and `--fuse_bcq` keep the results of the float graph."""

import numpy as np
import pytest
from cases_bcq import Coded, coded
from tensorflow_graphs import assert_same, graph_of, imported, infer, run_on_tensorflow, tf
from tensorflow_operators import floats

CLUSTERS = [(3, 2), (1, 4), (2, 1)]
WEIGHTS = coded(np.random.default_rng(0), CLUSTERS, 40)
BIAS = floats(7)


def coded_constant(weights: Coded, is_as_stored: bool, name: str = "w", **changes):
    """The constant, with the ones beside it that ONE's tools read."""
    items = {
        "do_w_x": [is_as_stored],
        "alpha": weights.scales,
        "packed_binary_code": weights.codes,
        "number_of_clusters": np.int32([len(weights.clusters), -1]),
        "qbits_of_clusters": np.int32([*weights.clusters[:, 0], -1]),
        "size_of_clusters": np.int32([*weights.clusters[:, 1], -1]),
    }
    for item, values in (items | changes).items():
        if values is not None:
            tf.constant(values, name=f"{name}/bcqinfo_{item}")
    return tf.constant(weights.matrix if is_as_stored else weights.matrix.T, name=name)


def fused(user):
    user.onecc("optimize", "-i", "net.circle", "-o", "fused.circle", "--fuse_bcq")
    return user.json("inspect", "fused.circle")


def dense(x):
    return tf.nn.relu(tf.nn.bias_add(x @ coded_constant(WEIGHTS, False), BIAS)) * 2


def shared(ids):
    table = coded_constant(WEIGHTS, True)
    return tf.matmul(tf.gather(table, ids), table, transpose_b=True)


IDS = np.int32([[6, 0, 2], [1, 5, 5]])
NETWORKS = {
    "dense": (dense, floats(3, 40), {"BCQ_FULLY_CONNECTED"}),
    "rank 3": (dense, floats(2, 3, 40), {"BCQ_FULLY_CONNECTED"}),
    "on the left": (
        lambda x: coded_constant(WEIGHTS, True) @ x,
        floats(40, 2),
        {"BCQ_FULLY_CONNECTED"},
    ),
    "shared": (shared, IDS, {"BCQ_FULLY_CONNECTED", "BCQ_GATHER"}),
    "columns": (lambda i: tf.gather(coded_constant(WEIGHTS, True), i, axis=1), IDS, {"BCQ_GATHER"}),
    "turned": (lambda i: tf.gather(coded_constant(WEIGHTS, False), i), IDS, {"BCQ_GATHER"}),
    "turned columns": (
        lambda i: tf.gather(coded_constant(WEIGHTS, False), i, axis=1),
        IDS,
        {"BCQ_GATHER"},
    ),
    "coded across": (
        lambda x: x @ coded_constant(WEIGHTS, True),
        floats(2, 7),
        {"FULLY_CONNECTED"},
    ),
}


@pytest.mark.parametrize("knows_sizes", [True, False])
@pytest.mark.parametrize("name", NETWORKS)
def test_fusing_keeps_the_results(product, name, knows_sizes):
    user, (network, x, layers) = product.user, NETWORKS[name]
    graph, outputs = graph_of(network, [x], knows_sizes)
    imported(user, graph.as_graph_def(), "--v1", "-I", "x0", "-O", "y0", command="bcq")
    report = fused(user)
    assert [port["name"] for port in report["outputs"]] == ["y0"]
    assert {op for op in report["operators"] if "GATHER" in op or "CONNECTED" in op} == layers
    for backend in ("reference", "cpu"):
        assert_same(
            infer(user, "fused.circle", [x], "-b", backend), run_on_tensorflow(graph, outputs, [x])
        )


def test_the_codes_travel_as_ones_outputs_and_replace_the_floats(product):
    user, x = product.user, floats(1, 256)
    weights = [coded(np.random.default_rng(seed), [(2, 256)], 256) for seed in (1, 2)]

    def network(x):
        return x @ coded_constant(weights[0], False, "a") @ coded_constant(weights[1], False, "b")

    imported(user, graph_of(network, [x])[0].as_graph_def(), command="bcq")
    header, _, *bundles = infer(user, "net.circle", [x])
    assert header.tolist() == [-1999999973, 1, 1, 7, 1999999973]
    assert_same(bundles[8::5], [weights[1].scales, weights[1].matrix.T])
    assert fused(user)["operators"]["BCQ_FULLY_CONNECTED"] == 2
    assert (user.folder / "fused.circle").stat().st_size < weights[0].matrix.nbytes / 4
    timed = user.json("profile", "fused.circle", "-b", "cpu", "--runs", "1")["operators"]
    assert {op["backend"] for op in timed if op["type"] == "BCQ_FULLY_CONNECTED"} == {"cpu"}


def with_changes(user, status, weights=WEIGHTS, **changes):
    graph = graph_of(lambda x: x @ coded_constant(weights, False, **changes), [floats(1, 40)])[0]
    return imported(user, graph.as_graph_def(), command="bcq", status=status).stderr


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"packed_binary_code": WEIGHTS.codes.byteswap()}, "packed in another order"),
        ({"packed_binary_code": WEIGHTS.codes[:, :1]}, "do not fit scales"),
        ({"alpha": WEIGHTS.scales[1:]}, "the clusters need 12 codes"),
        ({"number_of_clusters": np.int32([4])}, "a cluster cannot have"),
        ({"number_of_clusters": np.int32([9])}, "fewer are listed"),
    ],
)
def test_codes_that_do_not_fit_their_weights_are_refused(product, changes, message):
    said = with_changes(product.user, 1, **changes)
    assert "weights 'w'" in said and message in said


def test_the_dequantized_weights_confirm_codes_that_only_approximate(product):
    trained = Coded(WEIGHTS.scales, WEIGHTS.codes, WEIGHTS.clusters, WEIGHTS.matrix + 0.01)
    with_changes(product.user, 1, trained)
    with_changes(product.user, 0, trained, dequant_weight=WEIGHTS.matrix.T)
    assert "BCQ_FULLY_CONNECTED" in fused(product.user)["operators"]


def test_without_all_items_the_weights_stay_floats(product):
    assert "lacks the constant 'w/bcqinfo_alpha'" in with_changes(product.user, 0, alpha=None)
    assert fused(product.user)["operators"] == {"FULLY_CONNECTED": 1}


def test_an_index_out_of_range_fails_the_run(product):
    user = product.user
    imported(user, graph_of(shared, [IDS])[0].as_graph_def(), command="bcq")
    fused(user)
    for backend in ("reference", "cpu"):
        with pytest.raises(AssertionError, match=r"BCQ_GATHER .*index 7 is outside \[0, 7\)"):
            infer(user, "fused.circle", [IDS + 1], "-b", backend)
