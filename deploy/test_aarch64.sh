#!/usr/bin/env bash
# Cross-builds the runtime, and runs the conformance suite under qemu. Needs deploy/test.sh's build.
set -euo pipefail
cd "$(dirname "$0")/.."

deploy/setup.sh aarch64
cmake -G Ninja -S tests/aarch64/project -B build-aarch64 --toolchain "$PWD/tests/aarch64/cross.cmake"
cmake --build build-aarch64 --parallel "$(nproc)"
# With dot products, both tables run. A core without them must never reach one.
qemu-aarch64 -cpu cortex-a76 build-aarch64/conformance_test --gtest_brief=1
qemu-aarch64 -cpu cortex-a53 build-aarch64/conformance_test --gtest_brief=1 \
  --gtest_filter='InstructionSets*:*Layers.Convolution/int8'
