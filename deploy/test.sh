#!/usr/bin/env bash
# Installs what the tests need, builds, and runs them.
set -euo pipefail
cd "$(dirname "$0")/.."

deploy/setup.sh tests
cmake --preset release
cmake --build --preset release --parallel "$(nproc)"
ctest --preset release --parallel "$(nproc)" | grep -Ev '^ +Start|Passed +[0-9.]+ sec$'
.venv/bin/pytest --numprocesses "$(nproc)" --dist loadfile
