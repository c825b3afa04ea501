"""Seeded cases by operator. Each `cases_<family>.py` beside this file registers its generators:

    @cases("RELU", "RELU6", types=FLOAT_OR_QUANTIZED)
    def clamp(d: Draft) -> None:
        d.add([d.input(d.values(d.shape()), d.grid())], d.output(quantization=d.grid()))

ONED_PEER_ROUNDS=50 multiplies the number of cases, for a long run.
"""

import importlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import OpResolverType
from builder import Model
from comparison import Tolerance
from draft import Draft
from litert import LiteRT

ROUNDS = int(os.environ.get("ONED_PEER_ROUNDS", "1"))
Generator = Callable[[Draft], None]


@dataclass
class Case:
    label: str
    model: bytes
    # ".tflite", or ".circle" if LiteRT cannot read it.
    suffix: str
    inputs: list[np.ndarray]
    expected: list[np.ndarray]
    quantized_outputs: list[bool]
    tolerance: Tolerance
    is_stream: bool
    signature: str | None
    # With which LiteRT gives `expected` for `model`; None if another oracle gave it.
    resolver: OpResolverType | None


@dataclass
class _Recipe:
    generator: Generator
    dtypes: Sequence[str]
    count: int


_recipes: dict[str, list[_Recipe]] = defaultdict(list)
_not_run: dict[str, str] = {}


def cases(
    *operators: str, types: Sequence[str] = ("float32",), count: int = 2
) -> Callable[[Generator], Generator]:
    """Registers a generator, which is called `count` times for each operator and type."""

    def register(generator: Generator) -> Generator:
        for operator in operators:
            _recipes[operator].append(_Recipe(generator, types, count))
        return generator

    return register


def litert_cannot_run(*operators: str, because: str) -> None:
    _not_run.update(dict.fromkeys(operators, because))


@cache
def _import_families() -> None:
    for path in sorted(Path(__file__).parent.glob("cases_*.py")):
        importlib.import_module(path.stem)


def operators_with_cases() -> list[str]:
    _import_families()
    return sorted(_recipes)


def reasons_for_no_cases() -> dict[str, str]:
    _import_families()
    return _not_run


def cases_of(operator: str) -> Iterator[Case]:
    return (case for _, case in drafts_of(operator))


def drafts_of(operator: str, types: Sequence[str] | None = None) -> Iterator[tuple[Draft, Case]]:
    """Each case with the draft that it was made from; only those of `types`, if given."""
    _import_families()
    for recipe in _recipes[operator]:
        for dtype in recipe.dtypes:
            if types is not None and dtype not in types:
                continue
            for index in range(recipe.count * ROUNDS):
                label = f"{operator}-{recipe.generator.__name__}-{dtype}-{index}"
                draft = Draft(operator, dtype, seed=label)
                try:
                    recipe.generator(draft)
                    yield draft, _finish(label, draft)
                except Exception as error:
                    error.add_note(f"while generating {label}")
                    raise


def _run_on_litert(model: Model, draft: Draft) -> list[np.ndarray]:
    """Also gives each tensor without a shape the one that LiteRT found."""
    litert = LiteRT(model.to_bytes(), draft.resolver, draft.signature)
    outputs = (litert.run_each if draft.is_stream else litert.run)(draft.inputs)
    for graph_index, graph in enumerate(model.graphs):
        for index, tensor in enumerate(graph.tensors()):
            if tensor.shape is None:
                tensor.shape = litert.shape(graph_index, index)
    return outputs


def _finish(label: str, draft: Draft) -> Case:
    if callable(draft.oracle):
        expected = [np.asarray(output) for output in draft.oracle(*draft.inputs)]
    else:
        expected = _run_on_litert(draft.oracle or draft.model, draft)
    entry = draft.model.graphs[draft.model.signatures.get(draft.signature or "", 0)]
    return Case(
        label=label,
        model=draft.model.to_bytes(),
        suffix=".circle" if draft.model.is_circle else ".tflite",
        inputs=draft.inputs,
        expected=expected,
        quantized_outputs=[output.quantization is not None for output in entry.outputs],
        tolerance=draft.tolerance,
        is_stream=draft.is_stream,
        signature=draft.signature,
        resolver=None if draft.oracle else draft.resolver,
    )
