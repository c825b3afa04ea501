"""Runs onecc and oned for a test, apart from any other daemon on the machine."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

REPOSITORY = Path(__file__).resolve().parents[2]
SHARED = REPOSITORY.parent / "shared"
BUILD = Path(os.environ.get("ONED_BUILD_DIR", REPOSITORY / "build")).resolve()
ONECC = BUILD / "bin/onecc"
ONED = BUILD / "bin/oned"
# Its steps do what their input file says: see tests/server/scripted_daemon.cpp.
SCRIPTED_ONED = BUILD / "tests/bin/scripted_oned"
PATIENCE_SECONDS = 120

T = TypeVar("T")


def wait_for(condition: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return result


def has_ended(pid: int) -> bool:
    """A zombie has ended too: in a container, nobody may reap it."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


class Background:
    """A running program, whose standard error goes to a file."""

    def __init__(self, process: subprocess.Popen[bytes], log: Path) -> None:
        self.process = process
        self.log = log

    @property
    def stderr(self) -> str:
        return self.log.read_text()

    def expect(self, pattern: str) -> re.Match[str]:
        def search() -> re.Match[str] | None:
            ended = self.process.poll() is not None
            match = re.search(pattern, self.stderr)
            assert match or not ended, self.stderr
            return match

        return wait_for(search)

    def wait(self) -> int:
        return self.process.wait(PATIENCE_SECONDS)


class User:
    """Someone with a working folder and a state directory of their own."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = root / "work"
        self.folder.mkdir()
        self.state = root / "state"
        self.environment = {**os.environ, "ONED_STATE_DIR": str(self.state)}
        self.environment["XDG_CONFIG_HOME"] = str(root / "config")
        self.environment.pop("ONED_ADDRESS", None)
        self.started: list[Background] = []

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def files(self) -> set[str]:
        return {str(path.relative_to(self.folder)) for path in self.folder.rglob("*")}

    def onecc(self, *words: str | Path, status: int = 0) -> subprocess.CompletedProcess[str]:
        return self.run(ONECC, *words, status=status)

    def run(self, *words: str | Path, status: int = 0) -> subprocess.CompletedProcess[str]:
        result = subprocess.run(
            words,
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            errors="backslashreplace",
            timeout=PATIENCE_SECONDS,
        )
        assert result.returncode == status, result.stderr
        return result

    def json(self, *words: str | Path) -> Any:
        return json.loads(self.onecc(*words, "--json").stdout)

    def start(self, *words: str | Path, cwd: Path | None = None) -> Background:
        log = self.root / f"stderr-{len(self.started)}"
        with log.open("w") as stderr:
            process = subprocess.Popen(
                words, cwd=cwd or self.folder, env=self.environment, stderr=stderr
            )
        self.started.append(Background(process, log))
        return self.started[-1]

    def start_daemon(self, program: Path, *flags: str) -> Background:
        """Later commands use this daemon, whose working folder is not theirs."""
        daemon = self.start(program, *flags, cwd=self.root)
        self.environment["ONED_ADDRESS"] = daemon.expect(r"listening on (.+)\n")[1]
        return daemon

    def end_programs(self) -> None:
        for program in self.started:
            program.process.kill()
            program.wait()
        self.environment.pop("ONED_ADDRESS", None)
        self.environment["ONED_STATE_DIR"] = str(self.state)
        self.onecc("shutdown")
