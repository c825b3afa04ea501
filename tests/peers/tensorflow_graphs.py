"""Builds GraphDefs, and holds what onecc makes of them to what TensorFlow computes."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from programs import User

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
import tensorflow as tf  # noqa: E402
from tensorflow.core.protobuf import meta_graph_pb2  # noqa: E402
from tensorflow.python.framework import meta_graph  # noqa: E402

v1 = tf.compat.v1
UNOPTIMIZED = v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
UNOPTIMIZED.graph_options.rewrite_options.disable_meta_optimizer = True


def graph_of(function: Callable, inputs: Sequence[np.ndarray], knows_sizes: bool = True):
    """Its placeholders are x0, x1, ..., and its outputs y0, y1, ..."""
    with tf.Graph().as_default() as graph:
        placeholders = [
            v1.placeholder(x.dtype, x.shape if knows_sizes else [None] * x.ndim, f"x{i}")
            for i, x in enumerate(inputs)
        ]
        results = tf.nest.flatten(function(*placeholders))
        outputs = [tf.identity(y, f"y{i}").op.name for i, y in enumerate(results)]
    return graph, outputs


def run_on_tensorflow(graph, outputs: Sequence[str], inputs: Sequence[np.ndarray]):
    with v1.Session(graph=graph, config=UNOPTIMIZED) as session:
        feeds = {f"x{i}:0": x for i, x in enumerate(inputs)}
        return session.run([f"{name}:0" for name in outputs], feeds)


def without_defaults(graph_def):
    meta = meta_graph_pb2.MetaGraphDef(graph_def=graph_def)
    meta_graph.strip_graph_default_valued_attrs(meta)
    return meta.graph_def


def operators_in(graph_def) -> set[str]:
    functions = graph_def.library.function
    return {
        node.op for nodes in (graph_def.node, *(f.node_def for f in functions)) for node in nodes
    }


def infer(user: User, model: str | Path, inputs: Sequence[np.ndarray], *flags: str):
    words, results = [], user.folder / "tensorflow-results"
    for index, values in enumerate(inputs):
        np.save(user.folder / f"x{index}.npy", values)
        words += ["--input", f"x{index}.npy"]
    for old in results.glob("*"):
        old.unlink()
    user.onecc("infer", model, *words, "--output_dir", results, *flags)
    return [np.load(results / f"output_{i}.npy") for i in range(len(list(results.iterdir())))]


def assert_same(ours: Sequence[np.ndarray], theirs: Sequence, labels: Sequence[str] = ()) -> None:
    assert len(ours) == len(theirs)
    for index, (actual, expected) in enumerate(zip(ours, map(np.asarray, theirs), strict=True)):
        how = {"err_msg": labels[index] if labels else f"output {index}", "strict": True}
        if expected.dtype.kind in "fc":
            # A few roundings of the largest number, which sums cancel down from.
            largest = np.abs(expected[np.isfinite(expected)]).max(initial=1)
            step = max(np.finfo(expected.dtype).eps, np.finfo(np.float32).eps)
            np.testing.assert_allclose(actual, expected, 0, 16 * step * largest, **how)
        else:
            np.testing.assert_array_equal(actual, expected, **how)


def saved(user: User, graph_def) -> str:
    (user.folder / "net.pb").write_bytes(graph_def.SerializeToString())
    return "net.pb"


def imported(user: User, graph_def, *flags: str, status: int = 0, command: str = "tf"):
    """Leaves net.circle."""
    saved(user, graph_def)
    (user.folder / "net.circle").unlink(missing_ok=True)
    done = user.onecc("import", command, "-i", "net.pb", "-o", "net.circle", *flags, status=status)
    assert (user.folder / "net.circle").exists() == (status == 0)
    return done


def port_flags(inputs: Sequence[np.ndarray], outputs: Sequence[str]) -> list[str]:
    return ["-I", ",".join(f"x{i}" for i in range(len(inputs))), "-O", ",".join(outputs)]


def assert_imports(user: User, function: Callable, *runs: Sequence[np.ndarray], **how):
    """Each run has one array for each input. Leaves net.circle."""
    graph, outputs = graph_of(function, runs[0], **how)
    imported(user, graph.as_graph_def(), *port_flags(runs[0], outputs))
    for inputs in runs:
        assert_same(infer(user, "net.circle", inputs), run_on_tensorflow(graph, outputs, inputs))


def circle_operators(user: User) -> dict[str, int]:
    return user.json("inspect", "net.circle")["operators"]


def ports(user: User, side: str) -> list[tuple[str, list[int]]]:
    return [(port["name"], port["shape"]) for port in user.json("inspect", "net.circle")[side]]
