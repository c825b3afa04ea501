#!/usr/bin/env bash
# Compiles the example with the onecc on the PATH, and has it classify a drawing of trousers, as a
# job and as a served model. It needs only bash and coreutils.
# usage: model.sh EXAMPLES_FOLDER [--no_compile]
set -euo pipefail

checks=$(realpath "$(dirname "$0")")
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cp "$1"/fashion_cnn.{cfg,tflite} "$folder"
cd "$folder"
"$checks/trousers.sh"

model=fashion_cnn.tflite
if [[ ${2-} != --no_compile ]]; then
  onecc -C fashion_cnn.cfg
  one-optimize -i fashion_cnn.circle -o verified.circle --auto --verify
  model=packages/fashion_cnn.q8
fi
onecc infer $model --input image.npy --output_dir out
onecc model load $model --name fashion
onecc model list

# Fashion-MNIST's second class is trousers.
best=$(tail -c 40 out/output_0.npy | od -An -v -tf4 -w4 | nl -v0 | LC_ALL=C sort -gk2 | tail -1)
read -r class score <<< "$best"
echo "class $class, with $score"
((class == 1))
