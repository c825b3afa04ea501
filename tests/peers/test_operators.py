"""Every operator's generated cases give the peer's answer, on each backend."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from comparison import assert_agree
from programs import REPOSITORY, SHARED
from registry import cases_of, operators_with_cases, reasons_for_no_cases


@pytest.mark.parametrize("operator", operators_with_cases())
def test_agrees_with_the_peer(product, operator):
    def faults_of(case):
        model = product.save(case)
        faults = []
        for backend in product.backends:
            tolerance = case.tolerance
            if backend != "reference":  # Tuned kernels may requantize through float.
                tolerance = replace(tolerance, steps=tolerance.steps + 1)
            try:
                outputs = product.infer(case, model, backend)
                assert_agree(outputs, case.expected, tolerance, case.quantized_outputs)
            except AssertionError as error:
                faults.append(f"{model} on {backend}: {error}")
        return faults

    with ThreadPoolExecutor(3) as pool:
        failures = [fault for faults in pool.map(faults_of, cases_of(operator)) for fault in faults]
    if failures:
        pytest.fail(f"{len(failures)} runs differ\n" + "\n".join(failures[:5]), pytrace=False)


def test_every_operator_of_ours_has_cases():
    ours = re.findall(r"^\| `(\w+)`", (REPOSITORY / "docs/operators.md").read_text(), re.MULTILINE)
    # LiteRT lacks our own custom operators. The tests of ONNX hold those to their peers.
    assert sorted(name for name in ours if not name.startswith("Oned")) == operators_with_cases()


@pytest.mark.skipif(not SHARED.exists(), reason="needs ../shared")
def test_every_builtin_has_cases_or_a_reason():
    rows = (SHARED / "spec/builtin-operators.tsv").read_text().splitlines()[1:]
    without_cases = {row.split("\t")[0] for row in rows} - set(operators_with_cases())
    assert without_cases == set(reasons_for_no_cases())
