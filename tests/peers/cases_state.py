"""Control flow, resources, signatures and random streams."""

import litert
import numpy as np
from builder import Graph, Tensor, constant, schema
from draft import Draft
from registry import cases


def subgraph(d: Draft, *like: Tensor) -> tuple[int, Graph]:
    index, graph = d.model.add_graph()
    graph.inputs = [Tensor(t.dtype, t.shape, unknown=t.unknown) for t in like]
    return index, graph


def apply(graph: Graph, name: str, *inputs: Tensor, options=None, dtype: str = "") -> Tensor:
    first = inputs[0]
    return graph.add(
        name, inputs, Tensor(dtype or first.dtype, first.shape, unknown=first.unknown), options
    )


@cases("IF", types=("float32", "int32"), count=3)
def branch(d: Draft) -> None:
    d.is_stream, shape = True, d.shape(1)
    condition = d.input(np.array([[True], [False], [d.chance()]]))
    a, b = (d.input(d.values([3, *shape])) for _ in range(2))
    indices = []
    for name in ("ADD", "MUL"):
        index, graph = subgraph(d, a, b)
        graph.outputs = [apply(graph, name, *graph.inputs), graph.inputs[len(indices)]]
        indices.append(index)
    d.add([condition, a, b], [d.output(), d.output()], schema.IfOptionsT(*indices))


@cases("WHILE", types=("float32", "int32"), count=8)
def loop(d: Draft) -> None:
    """The body swaps two tensors, and may make one grow."""
    grows, passes_through, shape = d.chance(), d.chance(0.3), d.shape(1, 3)
    turns = d.input(np.int32([d.integer(0, 4)]))
    a, b = (d.input(d.values(shape)) for _ in range(2))
    carried = [turns, *(Tensor(d.dtype, shape, unknown=[0] * grows) for _ in range(2))]
    condition_index, condition = subgraph(d, *carried)
    zero = constant(np.int32([0]))
    condition.outputs = [apply(condition, "GREATER", condition.inputs[0], zero, dtype="bool")]
    body_index, body = subgraph(d, *carried)
    left, first, second = body.inputs
    name, options = ("CONCATENATION", schema.ConcatenationOptionsT()) if grows else ("SUB", None)
    joined = apply(body, name, first, second, options=options)
    moved = first if passes_through else apply(body, "NEG", first)
    body.outputs = [apply(body, "SUB", left, constant(np.int32([1]))), joined, moved]
    outputs = [d.output(t.dtype, shape=t.shape, unknown=t.unknown) for t in carried]
    d.add([turns, a, b], outputs, schema.WhileOptionsT(condition_index, body_index))

    def by_hand(turns: np.ndarray, first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
        for _ in range(turns.item()):
            first, second = np.concatenate([first, second]) if grows else first - second, first
        return [turns * 0, first, second]

    if passes_through:  # LiteRT overwrites an input that another output still is.
        d.oracle = by_hand


def handle(graph: Graph, name: str) -> Tensor:
    return graph.add("VAR_HANDLE", [], Tensor("resource", []), schema.VarHandleOptionsT("", name))


@cases("VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE", "CALL_ONCE", types=("float32", "int32"))
def running_sums(d: Draft) -> None:
    d.is_stream, d.resolver, shape = True, litert.OPTIMIZED, d.shape(1)
    x = d.input(d.values([4, *shape]))
    index, initializer = d.model.add_graph()
    d.graph.add("CALL_ONCE", [], [], schema.CallOnceOptionsT(index))
    for name in ("a", "b"):
        first = constant(d.values(shape))
        initializer.add("ASSIGN_VARIABLE", [handle(initializer, name), first], [])
        mine = handle(d.graph, name)
        before = d.graph.add("READ_VARIABLE", [mine], d.output(shape=shape))
        x = apply(d.graph, "ADD", before, x)
        d.graph.add("ASSIGN_VARIABLE", [mine, x], [])
    d.graph.add("READ_VARIABLE", [mine], d.output(shape=shape))


@cases(
    "HASHTABLE", "HASHTABLE_FIND", "HASHTABLE_IMPORT", "HASHTABLE_SIZE", types=("string", "int64")
)
def table(d: Draft) -> None:
    d.resolver = litert.OPTIMIZED
    other = "int64" if d.dtype == "string" else "string"
    types = (getattr(schema.TensorType, dtype.upper()) for dtype in (d.dtype, other))
    options = schema.HashtableOptionsT(d.integer(0, 9), *types)
    mine = d.graph.add("HASHTABLE", [], Tensor("resource", [1]), options)
    keys = constant(d.values([4], low=0, high=5))
    d.graph.add("HASHTABLE_IMPORT", [mine, keys, constant(d.values([4], other))], [])
    sought = d.input(d.values(d.shape(1, 2), low=0, high=5))
    absent = constant(np.array([b"absent" if other == "string" else -1]))
    d.graph.add("HASHTABLE_FIND", [mine, sought, absent], d.output(other))
    d.graph.add("HASHTABLE_SIZE", [mine], d.output("int64"))


@cases("NEG", count=3)
def second_signature(d: Draft) -> None:
    shape = d.shape(1)
    d.graph.inputs = [Tensor("int32", [1])]
    d.graph.outputs = [apply(d.graph, "ABS", *d.graph.inputs)]
    index, d.graph = d.model.add_graph()
    d.model.signatures, d.signature = {"first": 0, "second": index}, "second"
    d.add([d.input(d.values(shape))], d.output(shape=shape))


def seeds(d: Draft) -> schema.RandomOptionsT:
    d.is_stream, d.resolver = True, litert.OPTIMIZED
    return schema.RandomOptionsT(d.integer(1, 2**40), d.integer(0, 2**40))


@cases("RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", count=3)
def random_floats(d: Draft) -> None:
    options = seeds(d)
    d.add([d.input(np.int32([d.shape(1)] * 3))], d.output(unknown=True), options)


@cases("MULTINOMIAL", types=("int32", "int64"))
def multinomial(d: Draft) -> None:
    options = seeds(d)
    logits = d.input(d.values([3, *d.shape(2, 2)], "float32"))
    d.add([logits, constant(np.int32(d.integer(1, 9)))], d.output(), options)


@cases("StatelessRandomUniform", types=("int32", "int64"), count=1)
def stateless(d: Draft) -> None:
    """TensorFlow's numbers for the seeds (1, 1)."""
    expected = np.float32(
        [[0.09827709, 0.14063823, 0.4553436], [0.10658443, 0.2075988, 0.30841374]]
    )
    inputs = [constant(np.int32(expected.shape)), d.input(np.ones(2, d.dtype))]
    d.add(inputs, d.output("float32", shape=expected.shape), {})
    d.oracle = lambda *_: [expected]


@cases("SKIP_GRAM", types=["string"], count=8)
def skip_gram(d: Draft) -> None:
    words = [d.choice([b"a", b"bc", b"def", b"g"]) for _ in range(d.integer(4, 7))]
    text = d.input(np.array([d.choice([b" ", b" \t"]).join(words)]))
    options = schema.SkipGramOptionsT(d.integer(1, 3), d.integer(0, 2), d.chance())
    d.add([text], d.output(unknown=True), options)
