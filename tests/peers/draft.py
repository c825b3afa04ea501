"""What a case generator works with: a model under construction, and seeded choices."""

import random
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import litert
import numpy as np
from builder import Graph, Model, Quantization, Tensor, constant, dtype_of, schema
from comparison import Tolerance

T = TypeVar("T")

QUANTIZED = ("int8", "uint8", "int16")
FLOAT_OR_QUANTIZED = ("float32", *QUANTIZED)
Activation = schema.ActivationFunctionType
CLAMPS = (Activation.NONE, Activation.RELU, Activation.RELU_N1_TO_1, Activation.RELU6)


class Draft:
    def __init__(self, operator: str, dtype: str, seed: str) -> None:
        # What the case is to exercise.
        self.operator = operator
        self.dtype = dtype
        self.model = Model()
        self.graph: Graph = self.model.graphs[0]
        self.inputs: list[np.ndarray] = []
        self.random = random.Random(seed)
        self.rng = np.random.default_rng(self.random.getrandbits(64))

        # A generator may change these. Tuned backends get one step more than `tolerance`.
        self.tolerance = Tolerance()
        self.resolver = litert.REFERENCE
        # What gives the expected outputs, if LiteRT cannot run the model: a model that computes
        # the same, or a function of the inputs. The generator then states the outputs' shapes.
        self.oracle: Model | Callable[..., Sequence[np.ndarray]] | None = None
        # Set before the first input: inputs then have a leading axis of runs that share state.
        self.is_stream = False
        self.signature: str | None = None

    # Choices

    def choice(self, options: Sequence[T]) -> T:
        return self.random.choice(options)

    def chance(self, probability: float = 0.5) -> bool:
        return self.random.random() < probability

    def integer(self, low: int, high: int) -> int:
        """Both ends included."""
        return self.random.randint(low, high)

    def real(self, low: float, high: float) -> float:
        return float(np.float32(self.random.uniform(low, high)))

    def shape(self, min_rank: int = 0, max_rank: int = 4, max_size: int = 5) -> list[int]:
        return [self.integer(1, max_size) for _ in range(self.integer(min_rank, max_rank))]

    def broadcast_shapes(self, count: int = 2, max_rank: int = 4) -> list[list[int]]:
        """Shapes that broadcast together. Some are equal, some lack axes or have sizes of 1."""
        full = self.shape(1, max_rank, 6)

        def reduced() -> list[int]:
            axes = full[self.integer(0, len(full)) :] if self.chance() else full
            return [1 if self.chance(0.3) else size for size in axes]

        return [reduced() if self.chance(0.4) else full for _ in range(count)]

    def values(
        self, shape: Sequence[int], dtype: str | None = None, low: Any = None, high: Any = None
    ) -> np.ndarray:
        """By default floats in [-4, 4], 8- and 16-bit integers in full, wider ones within 1000."""
        dtype = dtype or self.dtype
        if dtype == "bfloat16":  # NumPy lacks it; see halves.py.
            dtype = "float32"
        if dtype == "bool":
            return np.asarray(self.rng.random(shape) < 0.5)
        if dtype == "string":
            return np.asarray(self.rng.choice([b"", b"a", b"ab", b"b", b"a longer one"], shape))
        if dtype.startswith("complex"):
            real, imaginary = self.values([2, *shape], "float64", low, high)
            return np.asarray(real + 1j * imaginary, dtype)
        if dtype.startswith("float"):
            least, most = -4, 4
            draw = self.rng.uniform
        else:
            limits = np.iinfo(dtype)
            wide = limits.bits > 16
            least, most = (max(limits.min, -1000), 1000) if wide else (limits.min, limits.max)

            def draw(low: int, high: int, shape: Sequence[int]) -> np.ndarray:
                return self.rng.integers(low, high, shape, dtype, endpoint=True)

        bounds = least if low is None else low, most if high is None else high
        return np.asarray(draw(*bounds, shape), dtype)

    def grid(self, dtype: str | None = None, span: float = 8) -> Quantization | None:
        """Activation parameters that cover about `span`; None for a type that takes none."""
        dtype = dtype or self.dtype
        if dtype not in QUANTIZED:
            return None
        limits = np.iinfo(dtype)
        zero_point = 0 if dtype == "int16" else self.integer(limits.min + 32, limits.max - 32)
        return Quantization(self.real(0.5, 2) * span / 2**limits.bits, zero_point)

    # The model

    def input(self, values: Any, quantization: Quantization | None = None, **more: Any) -> Tensor:
        """An input of the model, which is fed these values."""
        values = np.asarray(values)
        shape = values.shape[1:] if self.is_stream else values.shape
        self.inputs.append(values)
        self.graph.inputs.append(Tensor(dtype_of(values), shape, quantization, **more))
        return self.graph.inputs[-1]

    def operand(self, values: Any, quantization: Quantization | None = None) -> Tensor:
        """A constant or an input, by chance."""
        return (constant if self.chance() else self.input)(values, quantization)

    def output(
        self,
        dtype: str | None = None,
        quantization: Quantization | None = None,
        shape: Sequence[int] | None = None,
        **more: Any,
    ) -> Tensor:
        """An output of the model. Like any tensor without a shape, it gets the one LiteRT finds."""
        self.graph.outputs.append(Tensor(dtype or self.dtype, shape, quantization, **more))
        return self.graph.outputs[-1]

    def add(
        self,
        inputs: Sequence[Tensor | None],
        outputs: Tensor | Sequence[Tensor],
        options: Any = None,
        intermediates: Sequence[Tensor] = (),
    ) -> Any:
        """Appends the operator under test. Others go in through `graph.add`."""
        return self.graph.add(self.operator, inputs, outputs, options, intermediates)
