"""Times the refusal of input just past each default limit, with 1 GiB for each process."""

import resource
import subprocess
import sys
import time
from pathlib import Path

from own_daemon import ONECC, onecc, own_daemon

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("e2e", "peers")]
from oversized import CASES, keras_calls

DEFAULTS = {
    "max_file_megabytes": 65536,
    "max_tensor_megabytes": 16384,
    "max_rank": 12,
    "max_archive_megabytes": 16384,
    "max_operators": 500_000,
    "max_nesting": 100,
}


def main() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    slowest = 0.0
    with own_daemon() as folder:
        onecc("status")
        for flag, _, make in [*CASES, ("max_operators", 0, keras_calls)]:
            words = make(folder, DEFAULTS[flag] + 1)
            start = time.monotonic()
            result = subprocess.run([ONECC, *words], capture_output=True, text=True)
            seconds = time.monotonic() - start
            if result.returncode != 1 or not ("limit" in result.stderr or "most" in result.stderr):
                raise SystemExit(f"{make.__name__}: {result.stderr}")
            print(f"{make.__name__:22}{1000 * seconds:6.0f} ms")
            slowest = max(slowest, seconds)
    sys.exit(slowest > 1)


if __name__ == "__main__":
    main()
