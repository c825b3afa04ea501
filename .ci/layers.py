"""Checks that each folder includes only the folders below it, as docs/architecture.md has them,
and that no two headers give one name to different things."""

import re
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# What each folder uses directly. It may also use what those use.
USES = {
    "proto/models": [],
    "proto/oned": [],
    "core/base": [],
    "core/options": ["core/base"],
    "core/outline": ["core/base", "proto/models"],
    "core/ir": ["core/base"],
    "core/ops": ["core/ir"],
    "core/formats": ["core/ops", "proto/models"],
    "core/import/common": ["core/ops"],
    "core/import/onnx": ["core/import/common", "core/outline"],
    "core/import/tensorflow": ["core/import/common", "core/outline"],
    "core/import/keras": ["core/import/common", "core/formats"],
    "core/import/caffe": ["core/import/common", "core/outline"],
    "core/rewrite": ["core/ops"],
    "core/passes": ["core/options", "core/rewrite"],
    "core/runtime": ["core/ops"],
    "core/quantize": ["core/evaluate"],
    "core/evaluate": ["core/rewrite", "core/runtime"],
    "core/partition": ["core/options", "core/rewrite"],
    "core/codegen": ["core/runtime"],
    "core/pipeline": [
        "core/codegen",
        "core/evaluate",
        "core/formats",
        "core/import/caffe",
        "core/import/keras",
        "core/import/onnx",
        "core/import/tensorflow",
        "core/partition",
        "core/options",
        "core/outline",
        "core/passes",
        "core/quantize",
    ],
    "backends/common": ["core/runtime"],
    "backends/cpu/kernels": [],
    "backends/cpu": ["backends/common", "backends/cpu/kernels"],
    "backends/opencl": ["backends/common"],
    "backends/plugin": ["core/runtime"],
    "backends/reference": ["core/runtime"],
    "backends": ["backends/cpu", "backends/opencl", "backends/plugin", "backends/reference"],
    "server": ["backends", "core/pipeline", "proto/oned"],
    "client": ["core/options", "core/outline", "proto/oned"],
    "client/manual": ["core/options"],
    "client/service": ["client"],
    "client/nnfw": ["backends", "core/pipeline"],
    "client/nnapi": ["backends", "core/pipeline"],
}


def layer_of(path: Path) -> str | None:
    return next((str(folder) for folder in path.parents if str(folder) in USES), None)


def reachable(layer: str) -> set[str]:
    return {layer}.union(*map(reachable, USES[layer]))


def faults_of(path: Path) -> list[str]:
    layer = layer_of(path)
    if layer is None:
        return [f"{path}: its folder is not in {Path(__file__).name}"]
    headers = re.findall(r'^#include "(.+)"', (ROOT / path).read_text(), re.MULTILINE)
    return [
        f"{path}: {layer} may not include {header}"
        for header in headers
        if "/" in header and layer_of(Path(header)) not in reachable(layer)
    ]


def clashes(headers: list[Path]) -> list[str]:
    """The linker would silently keep one of two such definitions for both."""
    places = defaultdict(set)
    for header in headers:
        namespace = ""
        for line in (ROOT / header).read_text().splitlines():
            if opened := re.fullmatch(r"namespace (\S+) \{", line):
                namespace = opened[1]
            elif defined := re.match(r"(?:struct|class) (\w+) [:{]", line):
                places[f"{namespace}::{defined[1]}"].add(str(header))
            elif function := re.match(r"(?!static|using)\w[^(=]* (\w+\([^)]*)\)", line):
                types = re.sub(r" \w+( = [^,]*)?(?=,|$)", "", function[1])
                places[f"{namespace}::{types})"].add(str(header))
    return [f"{name} is in {sorted(files)}" for name, files in places.items() if len(files) > 1]


def main() -> None:
    sources = [
        path.relative_to(ROOT)
        for top in sorted({Path(layer).parts[0] for layer in USES})
        for path in sorted((ROOT / top).rglob("*"))
        if path.suffix in (".h", ".cpp")
    ]
    faults = [fault for path in sources for fault in faults_of(path)]
    faults += clashes([path for path in sources if path.suffix == ".h"])
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
