"""Each node test of the `onnx` package passes or is refused. `pytest -s` prints the counts."""

import re
import subprocess
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases
from onnx_graphs import run_on_onnx_runtime
from programs import ONECC

# Training operators, random ones, and those for optionals.
LEFT_OUT = re.compile(
    r"test_(adagrad|adam|momentum|nesterov|training|gradient|bernoulli|.*training_mode|optional)"
)
# Their stored values are further from the exact ones than their tolerance, by the rounding of
# NumPy's arithmetic in float32 or float16. They are held to a more exact peer.
ROUNDED = re.compile(r"test_(dft_inverse(_opset19)?|attention_4d_causal_fp16_expanded)$")


def exact_outputs(case, inputs):
    if "dft" not in case.name:
        names = [port.name for port in case.model.graph.input]
        return run_on_onnx_runtime(case.model, dict(zip(names, inputs, strict=True)))
    result = np.fft.ifft(inputs[0].astype(np.float64) @ [1, 1j], axis=1)
    return [np.stack([result.real, result.imag], -1).astype(np.float32)]


def plain_arrays(values):
    """None unless all are tensors of numbers that fill whole bytes, 8-bit floats aside."""
    arrays = [
        onnx.numpy_helper.to_array(v) if isinstance(v, onnx.TensorProto) else v for v in values
    ]
    is_plain = all(
        isinstance(a, np.ndarray | np.generic)
        and (a.dtype.char in "?bBhHiIlLqQefdFD" or a.dtype.name == "bfloat16")
        for a in arrays
    )
    return [np.asarray(array) for array in arrays] if is_plain else None


def verdict(user, case):
    inputs, expected = map(plain_arrays, case.data_sets[0])
    if inputs is None or expected is None or LEFT_OUT.match(case.name):
        return "left out"
    folder = user.folder / case.name
    folder.mkdir(exist_ok=True)
    onnx.save(case.model, folder / "model.onnx")
    words = [ONECC, "infer", folder / "model.onnx", "--output_dir", folder]
    for index, values in enumerate(inputs):
        np.save(folder / f"input_{index}.npy", values)
        words += ["--input", folder / f"input_{index}.npy"]
    result = subprocess.run(words, env=user.environment, capture_output=True, text=True)
    if result.returncode != 0:
        is_refusal = result.returncode == 1 and "worker" not in result.stderr
        return "refused" if is_refusal else f"{case.name} crashed: {result.stderr}"
    is_rounded = ROUNDED.match(case.name)
    for index, theirs in enumerate(exact_outputs(case, inputs) if is_rounded else expected):
        ours = np.load(folder / f"output_{index}.npy")
        try:
            if theirs.dtype.name == "bfloat16":
                ours, theirs = ours.view(theirs.dtype).astype("f4"), theirs.astype("f4")
                # As the package's own runner has it.
                np.testing.assert_allclose(ours, theirs, max(case.rtol, 2**-6), case.atol)
            elif theirs.dtype.kind == "f":
                np.testing.assert_allclose(ours, theirs, case.rtol, case.atol, strict=True)
            else:
                np.testing.assert_array_equal(ours, theirs, strict=True)
        except AssertionError as error:
            return f"{case.name} is wrong: {' '.join(str(error).split())[:300]}"
    return "exact" if is_rounded else "passed"


def test_no_node_test_gives_a_wrong_answer(product):
    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases(None)
    with ThreadPoolExecutor(3) as pool:
        verdicts = Counter(pool.map(lambda case: verdict(product.user, case), cases))
    counts = {name: verdicts.pop(name, 0) for name in ("passed", "exact", "refused", "left out")}
    print(counts)
    assert not verdicts, "\n".join(verdicts)
    assert counts["passed"] >= 0.98 * (len(cases) - counts["left out"])
