#!/usr/bin/env bash
# Installs packages, builds, and takes a model through import, optimize, quantize and pack.
# Then it runs the model from before and after, and prints sizes, accuracy and latency.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C

root=$(realpath "$(dirname "$0")/..")
# shellcheck source=deploy/tensors.sh
source "$root/deploy/tensors.sh"

dataset=/usr/share/datasets/fashion-mnist
results=$root/build/quickstart
calibration_images=200
test_images=10000
random_samples=32

usage() {
  echo "usage: deploy/quickstart.sh [MODEL]"
  echo "MODEL is a TFLite or circle file. Without it, a small Fashion-MNIST classifier is used."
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

# ports input|output: a line "DTYPE SIZE..." for each. Unknown sizes are 1.
ports() {
  onecc inspect model.circle | awk -v role="$1" -F '[][]' '
    split($1, words, " ") == 3 && words[1] == role {
      line = words[3]
      rank = split($2, sizes, ", ")
      for (i = 1; i <= rank; i++) line = line " " (sizes[i] ~ /^[0-9]+$/ ? sizes[i] : 1)
      print line
    }'
}

# dataset_pixels train|t10k COUNT: the first images, as the example takes them.
dataset_pixels() {
  zcat "$dataset/$1-images-idx3-ubyte.gz" >"$scratch/pixels"
  od -An -v -tu1 -w784 -j16 -N$(($2 * 784)) "$scratch/pixels" | to_float32 0 1
}

prepare_example_data() {
  mkdir calibration
  dataset_pixels train $calibration_images | split -b $((784 * 4)) -d -a 3 - calibration/image_
  calibration=(-d calibration -f dir)
  samples=$test_images
  dataset_pixels t10k $samples | to_npy float32 $samples 1 28 28 1 >"$scratch/images.npy"
  inputs=(--input "$scratch/images.npy")
  zcat "$dataset/t10k-labels-idx1-ubyte.gz" | od -An -v -tu1 -w1 -j8 >"$scratch/labels"
}

# Floats have the range of the quantizer's own random data, but other values. Leaves `samples` at 0
# if a port has a type that tensors.sh does not take.
prepare_random_data() {
  local dtype shape sizes size elements file index=0
  while read -r dtype _; do
    type_code "$dtype" >/dev/null || return 0
  done < <(ports input && ports output | head -1)
  samples=$random_samples
  while read -r dtype shape; do
    read -ra sizes <<<"$samples $shape"
    elements=1
    for size in "${sizes[@]}"; do elements=$((elements * size)); done
    file=$scratch/input_$((index++)).npy
    random_byte_values $elements $index |
      if [[ $dtype == float32 ]]; then to_float32 -5 5; else to_bytes; fi |
      to_npy "$dtype" "${sizes[@]}" >"$file"
    inputs+=(--input "$file")
  done < <(ports input)
}

is_quantized() {
  onecc inspect model.opt.circle --text >"$scratch/text"
  grep -Eq '\b[iu](4|8|16)\[[^]]*\] q\(' "$scratch/text"
}

# Sets `final` to the last model that it makes.
compile() {
  shown onecc optimize -i model.circle -o model.opt.circle --auto
  final=model.opt.circle
  if is_quantized; then
    echo "The model is quantized already, so it is not quantized again."
  else
    final=model.q8.circle
    shown onecc quantize -i model.opt.circle -o $final "${calibration[@]}" \
      --quantized_dtype int8 --granularity channel --input_type float32 --output_type float32
  fi
  shown onecc pack -i $final -o packages
}

# first_output MODEL: its values for all samples, one on each line.
first_output() {
  local dtype
  read -r dtype _ < <(ports output)
  onecc infer "$1" --each "${inputs[@]}" --output_dir "$scratch/outputs"
  npy_values "$dtype" "$scratch/outputs/output_0.npy"
}

median_ms() {
  onecc profile "$1" --threads 1 --json | awk '$1 == "\"median\":" { printf "%.3f ms", $2 }'
}

row() { printf '%-10s %12s %12s %12s %12s\n' "$@"; }

# measure LABEL MODEL FILE: a row of the table. Later rows are compared with the first.
measure() {
  local share=- error=- latency
  echo "$1: $2" >&2
  if ((samples > 0)); then
    first_output "$2" >"$scratch/values"
    top_classes "$samples" "$scratch/values" >"$scratch/classes"
    [[ -e $scratch/original ]] || cp "$scratch/values" "$scratch/original"
    [[ -e $scratch/labels ]] || cp "$scratch/classes" "$scratch/labels"
    share=$(matching_share "$scratch/labels" "$scratch/classes")
    error=$(relative_error "$scratch/original" "$scratch/values")
  fi
  latency=$(median_ms "$2")
  row "$1" "$(stat -Lc %s "$3")" "$share" "$error" "$latency"
}

explain() {
  echo
  if $is_example; then
    echo "Accuracy is top-1 on the $samples test images of Fashion-MNIST (Zalando Research)."
  elif ((samples > 0)); then
    echo "Without labels, accuracy is unknown. Agreement is how often the first output's largest"
    echo "element is where the original has it, on $samples seeded random inputs."
  else
    echo "The outputs were not compared: this script does that for float32, int8 and uint8 only."
  fi
  ((samples == 0)) || echo "Error is the first output's relative RMS distance from the original's."
  echo "Latency is the median of warm runs on one thread."
  if ! $is_example && [[ $final == model.q8.circle ]]; then
    echo "Calibration used seeded random data. Before you deploy the model, quantize it again with"
    echo "real samples: onecc quantize -d FILE (see docs/commands.md)."
  fi
  echo "The package is $results/$package, and the programs are in $root/build/bin."
}

main() {
  case "$#:${1-}" in
    0:) is_example=true model=$root/docs/examples/fashion_cnn.tflite ;;
    1:-h | 1:--help) usage && exit 0 ;;
    1:[!-]*) is_example=false model=$(realpath -ms -- "$1") ;;
    *) usage >&2 && exit 2 ;;
  esac
  if [[ ! -f $model || ! -r $model ]]; then
    echo "quickstart.sh: cannot read the model file $model" >&2
    exit 1
  fi

  heading "Installing packages"
  cd "$root"
  if $is_example; then deploy/setup.sh example; else deploy/setup.sh; fi
  heading "Building"
  cmake -S . -B build -G Ninja
  cmake --build build

  heading "Compiling"
  use_own_daemon
  # The last run's results stay until this one has made its own: MODEL may be one of them.
  mkdir "$scratch/results"
  cd "$scratch/results"
  shown onecc import -i "$model" -o model.circle
  calibration=() inputs=() samples=0
  if $is_example; then prepare_example_data; else prepare_random_data; fi
  compile
  package=packages/${final%.circle}

  heading "Running"
  {
    row "" bytes "$($is_example && echo accuracy || echo agreement)" error latency
    measure original "$model" "$model"
    [[ $final == model.opt.circle ]] || measure optimized model.opt.circle model.opt.circle
    measure package "$package" "$package/$final"
  } >"$scratch/table"
  rm -rf "$results"
  mv "$scratch/results" "$results"
  cd "$root"

  heading "Results"
  cat "$scratch/table"
  explain
}

main "$@"
