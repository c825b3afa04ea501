#!/usr/bin/env bash
# Installs packages, builds, and runs `onecc compile`, which prints sizes, error and latency.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C

root=$(realpath "$(dirname "$0")/..")
# shellcheck source=deploy/tensors.sh
source "$root/deploy/tensors.sh"

example=$root/docs/examples/fashion_cnn.tflite
dataset=/usr/share/datasets/fashion-mnist
results=$root/build/quickstart
calibration_images=200
test_images=10000

usage() {
  echo "usage: deploy/quickstart.sh [MODEL [OPTION...]]"
  echo "MODEL and the options are those of onecc compile, such as -d SAMPLES to quantize."
  echo "Without them, a small Fashion-MNIST classifier is quantized and scored."
}

heading() { printf '\n== %s\n' "$1"; }

onecc() { "$root/build/bin/onecc" "$@"; }

shown() {
  echo "\$ ${*@Q}" | sed -E "s/'([[:alnum:]_./-]+)'/\1/g"
  "$@"
}

# Its daemon is its own, so that one that the user runs is neither used nor stopped.
use_own_daemon() {
  scratch=$(mktemp -d)
  unset ONED_ADDRESS
  export ONED_STATE_DIR=$scratch/state
  trap 'onecc shutdown >/dev/null 2>&1 || true; rm -rf "$scratch"' EXIT
}

# images train|t10k COUNT: the first ones as a .npy file, as the example takes them.
images() {
  zcat "$dataset/$1-images-idx3-ubyte.gz" >"$scratch/pixels"
  od -An -v -tu1 -w784 -j16 -N$(($2 * 784)) "$scratch/pixels" | to_float32 | to_npy "$2" 28 28 1
}

accuracy() {
  onecc eval "$1" -d "$scratch/images.npy" --labels "$scratch/labels.txt" --json |
    awk '$1 == "\"score\":" { printf "%.2f%%", 100 * $2 }'
}

compile_example() {
  mkdir -p "$results"
  images train $calibration_images >"$results/calibration.npy"
  images train 1 >"$results/input_0.npy"
  cd "$results"
  shown onecc compile "$example" -d calibration.npy -o . >"$scratch/report"

  heading "Scoring"
  images t10k $test_images >"$scratch/images.npy"
  zcat "$dataset/t10k-labels-idx1-ubyte.gz" | od -An -v -tu1 -w1 -j8 >"$scratch/labels.txt"
  local before after
  before=$(accuracy "$example")
  after=$(accuracy packages/fashion_cnn.q)

  heading "Results, in $results"
  echo "Top-1 accuracy on the $test_images test images of Fashion-MNIST (Zalando Research):"
  echo "$before before, $after after."
  echo
  cat "$scratch/report"
}

main() {
  local packages=example
  (($# == 0)) || packages=build
  case ${1-} in
    -h | --help) usage && exit 0 ;;
    -*) usage >&2 && exit 2 ;;
  esac
  if (($# > 0)) && [[ ! -r $1 ]]; then
    echo "quickstart.sh: cannot read the model $1" >&2
    exit 1
  fi

  heading "Installing packages"
  "$root/deploy/setup.sh" $packages
  heading "Building"
  # With other flags than its own, deploy/test.sh would compile everything again.
  local flags=()
  [[ $(c++ -dumpversion) != 12 || $(uname -m) != x86_64 ]] || flags=(-DONED_WERROR=ON)
  cmake -S "$root" -B "$root/build" -G Ninja "${flags[@]}"
  cmake --build "$root/build"

  heading "Compiling"
  use_own_daemon
  if (($# > 0)); then shown onecc compile -o "$results" "$@"; else compile_example; fi
  echo "The programs are in $root/build/bin."
}

main "$@"
