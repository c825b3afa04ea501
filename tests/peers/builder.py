"""Writes small TFLite models, and circle ones where an operator exists only there."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

# The code and the options' union tag of each operator that TFLite lacks.
CIRCLE_OPERATORS = {
    "INSTANCE_NORM": (-2, 254),
    "BCQ_FULLY_CONNECTED": (-3, 253),
    "BCQ_GATHER": (-4, 252),
    "GRU": (-5, 251),
    "RMS_NORM": (-6, 250),
    "ROPE": (-7, 249),
}
CIRCLE_TYPES = {"ggml_q4_0": -2, "ggml_q8_0": -4}
LARGEST_BYTE_CODE = 127


@dataclass
class Quantization:
    """One scale and zero point, or one of each per index of `axis`."""

    scale: Any
    zero_point: Any = 0
    axis: int = 0


@dataclass(eq=False)
class Tensor:
    # As the schema's TensorType spells it, in lower case: "float32", "int4", "string", "resource".
    dtype: str
    # None until LiteRT has told it.
    shape: Sequence[int] | None = None
    quantization: Quantization | None = None
    # A constant's stored elements.
    data: np.ndarray | None = None
    is_variable: bool = False
    sparsity: schema.SparsityParametersT | None = None
    # The axes whose size the file leaves open; True for all.
    unknown: Sequence[int] | bool = ()
    name: str | None = None


@dataclass
class CircleOptions:
    """A circle-only options table: its fields in slot order, as NumPy scalars."""

    fields: Sequence[np.generic]

    def Pack(self, builder: flatbuffers.Builder) -> int:
        builder.StartObject(len(self.fields))
        for slot, value in enumerate(self.fields):
            prepend = getattr(builder, f"Prepend{value.dtype.name.capitalize()}Slot")
            prepend(slot, value.item(), None)
        return builder.EndObject()


@dataclass
class Operator:
    name: str
    inputs: Sequence[Tensor | None]
    outputs: Sequence[Tensor]
    options: Any
    intermediates: Sequence[Tensor]


def dtype_of(values: np.ndarray) -> str:
    return "string" if values.dtype.kind in "SO" else values.dtype.name


def constant(
    values: Any, quantization: Quantization | None = None, dtype: str | None = None
) -> Tensor:
    """`dtype` is for what NumPy lacks: int8 `values` with "int4" are packed."""
    values = np.asarray(values)
    return Tensor(dtype or dtype_of(values), values.shape, quantization, values)


def variable(dtype: str, shape: Sequence[int], quantization: Quantization | None = None) -> Tensor:
    return Tensor(dtype, shape, quantization, is_variable=True)


@dataclass
class Graph:
    inputs: list[Tensor] = field(default_factory=list)
    outputs: list[Tensor] = field(default_factory=list)
    operators: list[Operator] = field(default_factory=list)

    def add(
        self,
        name: str,
        inputs: Sequence[Tensor | None],
        outputs: Tensor | Sequence[Tensor],
        options: Any = None,
        intermediates: Sequence[Tensor] = (),
    ) -> Any:
        """Appends an operator, and returns `outputs`. An input of None is omitted.

        A builtin's `options` are a table such as `schema.AddOptionsT(...)`. Any other name is a
        custom operator, whose options are bytes or a dict.
        """
        listed = [outputs] if isinstance(outputs, Tensor) else outputs
        self.operators.append(Operator(name, inputs, listed, options, intermediates))
        return outputs

    def tensors(self) -> list[Tensor]:
        """In the file's order."""
        used = [t for op in self.operators for t in (*op.inputs, *op.intermediates, *op.outputs)]
        return [t for t in dict.fromkeys([*self.inputs, *used, *self.outputs]) if t is not None]


@dataclass
class Model:
    graphs: list[Graph] = field(default_factory=lambda: [Graph()])
    # A key and its graph's index. The ports are named in0, in1, ... and out0, out1, ...
    signatures: dict[str, int] = field(default_factory=dict)

    def add_graph(self) -> tuple[int, Graph]:
        self.graphs.append(Graph())
        return len(self.graphs) - 1, self.graphs[-1]

    @property
    def is_circle(self) -> bool:
        operators = [op for graph in self.graphs for op in graph.operators]
        types = {tensor.dtype for graph in self.graphs for tensor in graph.tensors()}
        return any(op.name in CIRCLE_OPERATORS for op in operators) or bool(
            types & set(CIRCLE_TYPES)
        )

    def to_bytes(self) -> bytes:
        names = list(dict.fromkeys(op.name for g in self.graphs for op in g.operators))
        buffers = [schema.BufferT()]
        model = schema.ModelT(
            version=0 if self.is_circle else 3,
            operatorCodes=[_operator_code(name) for name in names],
            subgraphs=[_subgraph(graph, names, buffers) for graph in self.graphs],
            buffers=buffers,
            signatureDefs=[
                _signature(key, i, self.graphs[i]) for key, i in self.signatures.items()
            ],
        )
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"CIR0" if self.is_circle else b"TFL3")
        return bytes(builder.Output())


def _operator_code(name: str) -> schema.OperatorCodeT:
    if name in CIRCLE_OPERATORS:
        code = CIRCLE_OPERATORS[name][0]
    else:
        code = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
    return schema.OperatorCodeT(
        deprecatedBuiltinCode=min(code, LARGEST_BYTE_CODE),
        builtinCode=code,
        version=2 if name == "BROADCAST_TO" else 1,  # LiteRT has no version 1 of it.
        customCode=name if code == schema.BuiltinOperator.CUSTOM else None,
    )


def _stored_bytes(dtype: str, values: np.ndarray) -> bytes:
    if dtype == "string":
        strings = [bytes(string) for string in values.ravel()]
        offsets = np.cumsum([4 * (len(strings) + 2), *map(len, strings)])
        return np.int32([len(strings), *offsets]).tobytes() + b"".join(strings)
    if dtype == "int4":
        nibbles = np.append(values.ravel(), [0] * (values.size % 2)).astype(np.int8) & 0xF
        return (nibbles[::2] | nibbles[1::2] << 4).tobytes()
    return values.tobytes()


class _AlignedBuffer:
    """LiteRT reads constants in place, so they must be aligned as a converter aligns them."""

    def __init__(self, data: bytes) -> None:
        self.data = data

    def Pack(self, builder: flatbuffers.Builder) -> int:
        builder.Prep(16, len(self.data))
        data = builder.CreateByteVector(self.data)
        schema.BufferStart(builder)
        schema.BufferAddData(builder, data)
        return schema.BufferEnd(builder)


def _tensor(tensor: Tensor, index: int, buffers: list[Any]) -> schema.TensorT:
    shape = [int(size) for size in (() if tensor.shape is None else tensor.shape)]
    result = schema.TensorT(
        shape=shape,
        type=CIRCLE_TYPES.get(tensor.dtype) or getattr(schema.TensorType, tensor.dtype.upper()),
        name=tensor.name or f"t{index}",
        isVariable=tensor.is_variable,
        sparsity=tensor.sparsity,
        hasRank=tensor.shape is not None,
    )
    if tensor.unknown:
        axes = range(len(shape)) if tensor.unknown is True else tensor.unknown
        result.shapeSignature = [-1 if axis in axes else size for axis, size in enumerate(shape)]
        result.shape = [abs(size) for size in result.shapeSignature]
    if grid := tensor.quantization:
        scale, zero_point = np.broadcast_arrays(np.atleast_1d(grid.scale), grid.zero_point)
        result.quantization = schema.QuantizationParametersT(
            scale=scale.tolist(), zeroPoint=zero_point.tolist(), quantizedDimension=grid.axis
        )
    if tensor.data is not None:
        result.buffer = len(buffers)
        buffers.append(_AlignedBuffer(_stored_bytes(tensor.dtype, tensor.data)))
    return result


def _set_options(result: schema.OperatorT, op: Operator) -> None:
    table = type(op.options).__name__.removesuffix("T")
    if isinstance(op.options, dict):
        result.customOptions = list(flexbuffers.Dumps(op.options))
    elif isinstance(op.options, bytes):
        result.customOptions = list(op.options)
    elif isinstance(op.options, CircleOptions):
        result.builtinOptionsType = CIRCLE_OPERATORS[op.name][1]
        result.builtinOptions = op.options
    elif hasattr(schema.BuiltinOptions2, table):
        result.builtinOptions2Type = getattr(schema.BuiltinOptions2, table)
        result.builtinOptions2 = op.options
    elif op.options is not None:
        result.builtinOptionsType = getattr(schema.BuiltinOptions, table)
        result.builtinOptions = op.options


def _subgraph(graph: Graph, names: list[str], buffers: list[Any]) -> schema.SubGraphT:
    tensors = {tensor: index for index, tensor in enumerate(graph.tensors())}

    def indices(listed: Sequence[Tensor | None]) -> list[int]:
        return [-1 if tensor is None else tensors[tensor] for tensor in listed]

    operators = []
    for op in graph.operators:
        operators.append(
            schema.OperatorT(
                opcodeIndex=names.index(op.name),
                inputs=indices(op.inputs),
                outputs=indices(op.outputs),
                intermediates=indices(op.intermediates) or None,
            )
        )
        _set_options(operators[-1], op)
    return schema.SubGraphT(
        tensors=[_tensor(tensor, index, buffers) for index, tensor in enumerate(tensors)],
        inputs=indices(graph.inputs),
        outputs=indices(graph.outputs),
        operators=operators,
    )


def _signature(key: str, index: int, graph: Graph) -> schema.SignatureDefT:
    tensors = graph.tensors()

    def ports(prefix: str, listed: list[Tensor]) -> list[schema.TensorMapT]:
        return [schema.TensorMapT(f"{prefix}{i}", tensors.index(t)) for i, t in enumerate(listed)]

    return schema.SignatureDefT(
        inputs=ports("in", graph.inputs),
        outputs=ports("out", graph.outputs),
        signatureKey=key,
        subgraphIndex=index,
    )
