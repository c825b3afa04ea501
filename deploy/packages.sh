#!/usr/bin/env bash
# Builds the .deb packages into build/packages, or for arm64 into build-arm64/packages.
set -euo pipefail
cd "$(dirname "$0")/.."

case ${1-native} in
  native)
    build=build
    deploy/setup.sh packages
    cmake -S . -B "$build" -G Ninja
    ;;
  arm64)
    build="build-arm64"
    deploy/setup.sh packages
    deploy/setup.sh aarch64
    deploy/arm64/sysroot.sh
    cmake --preset arm64
    ;;
  *) echo "usage: deploy/packages.sh [native|arm64]" >&2 && exit 2 ;;
esac
cmake --build "$build" --parallel "$(nproc)"
rm -rf "$build/packages"
cpack --config "$build/CPackConfig.cmake"
rm -r "$build/packages/_CPack_Packages"
