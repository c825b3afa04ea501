#!/usr/bin/env bash
# Installs what the tests need, builds, and runs them.
set -euo pipefail
cd "$(dirname "$0")/.."

deploy/setup.sh tests
deploy/setup.sh peers &  # Their download need not hold up the build.
cmake --preset release
cmake --build --preset release --parallel "$(nproc)"
wait $!
ctest --preset release --parallel "$(nproc)" | grep -Ev '^ +Start|Passed +[0-9.]+ sec$'
.venv/bin/pytest --numprocesses "$(nproc)" --dist loadfile
