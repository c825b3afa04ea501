"""Runs a model on LiteRT, the peer whose answers count."""

from collections.abc import Sequence

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

DEFAULT = OpResolverType.AUTO
REFERENCE = OpResolverType.BUILTIN_REF
# For the operators and types that the reference resolver lacks.
OPTIMIZED = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES


class LiteRT:
    """Keeps the model's state from one run to the next."""

    def __init__(
        self, model: bytes, resolver: OpResolverType = REFERENCE, signature: str | None = None
    ) -> None:
        self.interpreter = Interpreter(model_content=model, experimental_op_resolver_type=resolver)
        self.signature = signature and self.interpreter.get_signature_runner(signature)

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        if self.signature:
            named = self.signature(**{f"in{i}": values for i, values in enumerate(inputs)})
            return [named[f"out{i}"] for i in range(len(named))]
        interpreter = self.interpreter
        ports = interpreter.get_input_details()
        for port, values in zip(ports, inputs, strict=True):
            if tuple(port["shape"]) != values.shape:
                interpreter.resize_tensor_input(port["index"], values.shape)
        interpreter.allocate_tensors()
        for port, values in zip(ports, inputs, strict=True):
            interpreter.set_tensor(port["index"], values)
        interpreter.invoke()
        return [self._read(port) for port in interpreter.get_output_details()]

    def run_each(self, stacks: Sequence[np.ndarray]) -> list[np.ndarray]:
        """One run per index of the inputs' first axis, with the outputs stacked."""
        runs = [self.run([stack[i, ...] for stack in stacks]) for i in range(len(stacks[0]))]
        return [np.stack(outputs) for outputs in zip(*runs, strict=True)]

    def shape(self, graph: int, tensor: int) -> tuple[int, ...]:
        """As the last run left it. The public calls skip the types that NumPy lacks."""
        return tuple(self.interpreter._interpreter.TensorSize(tensor, graph))

    def _read(self, port: dict) -> np.ndarray:
        if 0 in port["shape"]:  # LiteRT refuses to read a tensor that has no memory.
            return np.empty(port["shape"], port["dtype"])
        return np.asarray(self.interpreter.get_tensor(port["index"]))
