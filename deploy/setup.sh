#!/usr/bin/env bash
# Installs what the project needs on Debian 12. Run it as root, or as a user who may use sudo.
set -euo pipefail
cd "$(dirname "$0")/.."

source deploy/dependencies.sh
build=("${tools[@]}" "${libraries[@]}" pocl-opencl-icd)
packaging=(dpkg-dev file)
tests=(ca-certificates chromium-headless-shell curl libgmock-dev libgtest-dev locales man-db
  nats-server python3-venv systemd zsh)

case ${1-build} in
  build) packages=("${build[@]}") ;;
  example) packages=("${build[@]}" dataset-fashion-mnist) ;;
  tests) packages=("${build[@]}" "${packaging[@]}" "${tests[@]}") ;;
  peers) packages=(python3-venv) ;;
  packages) packages=("${build[@]}" "${packaging[@]}") ;;
  aarch64) packages=(g++-aarch64-linux-gnu googletest qemu-user) ;;
  fuzz) packages=(clang-22 libclang-rt-22-dev llvm-22) ;;
  lint) packages=(clang-format-19 clang-tidy-22 git libstdc++-12-dev-arm64-cross shellcheck) ;;
  *) echo "usage: deploy/setup.sh [build|example|tests|peers|packages|aarch64|fuzz|lint]" >&2 && exit 2 ;;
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
if [[ ${1-} == peers ]]; then
  [[ -x .venv/bin/pip ]] || /usr/bin/python3 -m venv .venv
  .venv/bin/pip install --quiet --requirement tests/requirements.txt
  # Keras 2 asks for the package tensorflow, whose files tensorflow-cpu has.
  .venv/bin/pip install --quiet --no-deps tf-keras==2.22.0
fi
