"""Finds and runs onecc."""

import os
import shutil
import subprocess
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path

PathLike = str | os.PathLike[str]


class Error(RuntimeError):
    """What onecc or the daemon has refused, in its words."""


def onecc_path() -> Path:
    found = shutil.which(os.environ.get("ONECC", "onecc"))
    if found is None:
        raise Error("there is no onecc on the PATH; install oned, or name the program in ONECC")
    return Path(found).resolve()


def command(words: Iterable[str], flags: Mapping[str, object], server: str | None) -> list[str]:
    """True is a switch, and None and False are left out."""
    line = [str(onecc_path()), *words]
    for name, value in {**flags, "server": server}.items():
        if value is not None and value is not False:
            line.append(f"--{name}" if value is True else f"--{name}={value}")
    return line


def run(words: Iterable[str], flags: Mapping[str, object], server: str | None) -> None:
    result = subprocess.run(command(words, flags, server), capture_output=True, errors="replace")
    if result.returncode != 0:
        raise Error(result.stderr.strip())
    warn_of(result.stderr)


def warn_of(log: str) -> None:
    for line in log.splitlines():
        if line.startswith("warning: "):
            warnings.warn(line.removeprefix("warning: "), stacklevel=2)
