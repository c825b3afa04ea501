"""Runs onecc for a benchmark, on a daemon that nothing else uses."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

BUILD = Path(os.environ.get("ONED_BUILD_DIR", Path(__file__).parents[2] / "build")).resolve()
ONECC = BUILD / "bin/onecc"


def run(*words: str | Path) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(words, capture_output=True, text=True)
    if result.returncode != 0:
        raise SystemExit(result.stdout + result.stderr)
    return result


def onecc(*words: str | Path) -> subprocess.CompletedProcess[str]:
    return run(ONECC, *words)


@contextlib.contextmanager
def own_daemon() -> Iterator[Path]:
    """Gives a scratch folder, which also holds the daemon's state."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ONED_STATE_DIR"] = f"{folder}/state"
        os.environ.pop("ONED_ADDRESS", None)
        try:
            yield Path(folder)
        finally:
            onecc("shutdown")
