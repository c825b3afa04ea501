#!/usr/bin/env bash
# Installs what the project needs on Debian 12. Run it as root, or as a user who may use sudo.
set -euo pipefail
cd "$(dirname "$0")/.."

build=(ccache cmake flatbuffers-compiler g++ libacl1-dev libarchive-dev libboost1.81-dev
  libflatbuffers-dev libgrpc++-dev libhdf5-dev libjpeg62-turbo-dev libnats-dev libpng-dev
  libprotobuf-dev libseccomp-dev
  libspdlog-dev libsqlite3-dev libssl-dev mold ninja-build nlohmann-json3-dev ocl-icd-opencl-dev
  pkg-config pocl-opencl-icd prometheus-cpp-dev protobuf-compiler protobuf-compiler-grpc zlib1g-dev)
runtime=(libacl1 libarchive13 libflatbuffers2 libfmt9 libgrpc++1.51 libhdf5-103-1 libjpeg62-turbo
  libnats3.4 libpng16-16
  libprometheus-cpp-core1.0 libprotobuf32 libseccomp2 libspdlog1.10 libsqlite3-0 libssl3
  ocl-icd-libopencl1 pocl-opencl-icd)
tests=(ca-certificates chromium-headless-shell curl libgmock-dev libgtest-dev man-db nats-server
  python3-venv zsh)

case ${1-build} in
  build) packages=("${build[@]}") ;;
  example) packages=("${build[@]}" dataset-fashion-mnist) ;;
  tests) packages=("${build[@]}" "${tests[@]}") ;;
  aarch64) packages=(g++-aarch64-linux-gnu googletest qemu-user) ;;
  lint) packages=(clang-format-19 clang-tidy-22 git libstdc++-12-dev-arm64-cross shellcheck) ;;
  runtime) packages=("${runtime[@]}") ;;
  *) echo "usage: deploy/setup.sh [build|example|tests|aarch64|lint|runtime]" >&2 && exit 2 ;;
esac

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

missing=()
for package in "${packages[@]}"; do
  status=$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) || true
  [[ $status == installed ]] || missing+=("$package")
done
if ((${#missing[@]} > 0)); then
  as_root apt-get update
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes --no-install-recommends "${missing[@]}"
fi

# The peers that the tests compare with. The product itself needs no Python.
if [[ ${1-} == tests ]]; then
  [[ -x .venv/bin/pip ]] || /usr/bin/python3 -m venv .venv
  .venv/bin/pip install --quiet --requirement tests/requirements.txt
  # Keras 2 asks for the package tensorflow, whose files tensorflow-cpu has.
  .venv/bin/pip install --quiet --no-deps tf-keras==2.22.0
fi
