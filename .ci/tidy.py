"""Runs clang-tidy on each source file of build/, unless it has passed with the same inputs."""

import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "oned-tidy")
TIDY = ["clang-tidy-22", "--quiet", "-p", str(BUILD / "tidy")]


@functools.cache
def digest(path: str) -> bytes:
    return hashlib.sha256((BUILD / path).read_bytes()).digest()


def files_read() -> dict[str, list[str]]:
    """By object file, from what the compiler told Ninja."""
    log = subprocess.check_output(["ninja", "-C", BUILD, "-t", "deps"], text=True)
    blocks = [block.splitlines() for block in log.split("\n\n") if block.strip()]
    return {head.partition(":")[0]: [line.strip() for line in rest] for head, *rest in blocks}


def commands() -> list[dict[str, str]]:
    """Those of our own files, without the precompiled headers, which only GCC can read."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    ours = [entry for entry in entries if not Path(entry["file"]).is_relative_to(BUILD)]
    for entry in ours:
        entry["command"] = re.sub(
            r" -include \S+/cmake_pch.hxx| -fpch-preprocess", "", entry["command"]
        )
    (BUILD / "tidy").mkdir(exist_ok=True)
    (BUILD / "tidy/compile_commands.json").write_text(json.dumps(ours))
    return ours


def check(source: str, stamp: Path) -> bool:
    result = subprocess.run([*TIDY, source], capture_output=True, text=True)
    if result.returncode == 0:
        stamp.touch()
    else:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main() -> None:
    PASSED.mkdir(parents=True, exist_ok=True)
    settings = subprocess.check_output([TIDY[0], "--version"]) + digest(str(ROOT / ".clang-tidy"))
    inputs = files_read()
    stamps = {}
    for entry in commands():
        words = entry["command"].replace(str(ROOT), "").split()
        contents = b"".join(map(digest, inputs[words[words.index("-o") + 1]]))
        key = hashlib.sha256(settings + " ".join(words).encode() + contents).hexdigest()
        stamps[entry["file"]] = PASSED / key
    due = {source: stamp for source, stamp in stamps.items() if not stamp.exists()}
    print(f"clang-tidy: {len(due)} of {len(stamps)} files to check", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(check, due, due.values()))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
