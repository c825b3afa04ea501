"""Every operator's generated cases give the peer's answer, on every backend."""

from dataclasses import replace

import pytest
from comparison import assert_agree
from registry import cases_of, operators_with_cases


@pytest.mark.parametrize("operator", operators_with_cases())
def test_agrees_with_the_peer(product, operator):
    failures = []
    for case in cases_of(operator):
        model = product.save(case)
        for backend in product.backends:
            tolerance = case.tolerance
            if backend != "reference":  # Tuned kernels may requantize through float.
                tolerance = replace(tolerance, steps=tolerance.steps + 1)
            try:
                outputs = product.infer(case, model, backend)
                assert_agree(outputs, case.expected, tolerance, case.quantized_outputs)
            except AssertionError as error:
                failures.append(f"{model} on {backend}: {error}")
    if failures:
        pytest.fail(f"{len(failures)} runs differ\n" + "\n".join(failures[:5]), pytrace=False)
