import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oned._programs import Error, PathLike, run

Sample = NDArray[Any] | Sequence[NDArray[Any]] | Mapping[str, NDArray[Any]]


def _save_samples(samples: Iterable[Sample], folder: Path) -> None:
    folder.mkdir()
    for index, sample in enumerate(samples):
        arrays = [sample] if isinstance(sample, np.ndarray) else sample
        named = (
            arrays if isinstance(arrays, Mapping) else {f"arr_{i}": a for i, a in enumerate(arrays)}
        )
        # Not np.savez, whose own keywords an input may be named like.
        with zipfile.ZipFile(folder / f"{index}.npz", "w") as archive:
            for name, array in named.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
    if not any(folder.iterdir()):
        raise Error("the calibration data has no samples")


def compile(
    model: PathLike,
    output: PathLike,
    *,
    calibration: Iterable[Sample] | None = None,
    dtype: str | None = None,
    verify: bool = True,
    server: str | None = None,
    **quantize_flags: object,
) -> Path:
    """Imports and optimizes a model, and writes it as a circle file.

    With `calibration` or `dtype`, it is quantized too, by default to int8. A sample is one array,
    or one for each input, in order or by name. Other keywords are flags of `onecc quantize`.
    """
    quantizes = calibration is not None or dtype is not None
    if quantize_flags and not quantizes:
        raise TypeError(f"{', '.join(quantize_flags)} needs calibration or dtype")
    with tempfile.TemporaryDirectory() as scratch:
        latest = Path(model).absolute()

        def step(name: str, flags: Mapping[str, object]) -> None:
            nonlocal latest
            result = Path(scratch, f"{name}.circle")
            run([name], {"input_path": latest, "output_path": result, **flags}, server)
            latest = result

        if latest.suffix != ".circle":
            step("import", {})
        step("optimize", {"auto": True, "verify": verify})
        if quantizes:
            flags: dict[str, object] = {
                "quantized_dtype": dtype or "int8",
                "granularity": "channel",
            }
            if calibration is not None:
                _save_samples(calibration, Path(scratch, "samples"))
                flags |= {"input_data": Path(scratch, "samples"), "input_data_format": "dir"}
            step("quantize", {**flags, **quantize_flags})
        shutil.copyfile(latest, output)
    return Path(output)
