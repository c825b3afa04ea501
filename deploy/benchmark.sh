#!/usr/bin/env bash
# Installs the newest LiteRT, ONNX Runtime and OpenVINO, builds, and races them against oned.
# Arguments go to tests/bench/race.py.
set -euo pipefail
cd "$(dirname "$0")/.."

deploy/setup.sh tests
deploy/setup.sh peers
cmake --preset release
cmake --build --preset release --parallel "$(nproc)" --target oned onecc peak_bench

.venv/bin/pip install --quiet huggingface_hub matplotlib
# Apart from the tests' pinned versions. Without its dependencies, OpenVINO sends no telemetry.
peers=$PWD/build/bench/peers
.venv/bin/pip install --quiet --upgrade --no-deps --target "$peers" \
  ai-edge-litert onnxruntime openvino tf2onnx
PYTHONPATH=$peers .venv/bin/python tests/bench/race.py "$@"
