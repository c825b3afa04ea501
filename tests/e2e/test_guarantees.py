"""docs/guarantees.md stays in step with the tests."""

import re

from programs import REPOSITORY


def names_of_all_tests():
    names = set()
    for path in REPOSITORY.glob("tests/**/test_*.py"):
        names.update(re.findall(r"^def (test_\w+)", path.read_text(), re.MULTILINE))
    for path in REPOSITORY.glob("tests/**/*_test.cpp"):
        cases = re.findall(r"^TEST(?:_[FP])?\((\w+),\s+(\w+)", path.read_text(), re.MULTILINE)
        names.update(map(".".join, cases))
    return names


def test_each_guarantee_names_tests_that_exist():
    page = (REPOSITORY / "docs/guarantees.md").read_text()
    cells = re.findall(r"^\| .* \| (?!Held by)(.*) \|$", page, re.MULTILINE)
    named = {name.strip("`") for cell in cells for name in cell.split(", ")}
    assert named and named - names_of_all_tests() == set()
