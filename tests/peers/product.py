"""Runs a case through `onecc infer`."""

import os
from pathlib import Path

import numpy as np
from programs import User
from registry import Case


class Product:
    """One daemon, which keeps each case's files in a folder named after it."""

    def __init__(self, user: User) -> None:
        self.user = user
        # Opening OpenCL for each case takes minutes in all, so it is asked for by name.
        self.backends = os.environ.get("ONED_PEER_BACKENDS", "cpu,reference").split(",")

    def save(self, case: Case) -> Path:
        """Writes the model and its inputs, and returns the model's path."""
        folder = self.user.folder / case.label
        folder.mkdir(exist_ok=True)
        for index, values in enumerate(case.inputs):
            np.save(folder / f"input_{index}.npy", values)
        model = folder / f"model{case.suffix}"
        model.write_bytes(case.model)
        return model

    def infer(self, case: Case, model: Path, backend: str) -> list[np.ndarray]:
        """`model` is what `save` returned, or another file in that folder."""
        outputs = model.parent / f"{model.name}.{backend}"
        self.user.onecc(*self.infer_words(case, model, outputs), "-b", backend)
        count = len(list(outputs.glob("output_*.npy")))
        return [np.load(outputs / f"output_{index}.npy") for index in range(count)]

    @staticmethod
    def infer_words(case: Case, model: Path, outputs: Path) -> list[str | Path]:
        words: list[str | Path] = ["infer", model, "--output_dir", outputs]
        for index in range(len(case.inputs)):
            words += ["--input", model.parent / f"input_{index}.npy"]
        if case.is_stream:
            words += ["--each", "--carry_state"]
        if case.signature:
            words += ["--signature", case.signature]
        return words
