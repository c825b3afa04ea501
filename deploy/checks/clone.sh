#!/usr/bin/env bash
# Clones, builds and installs, removes the clone, and then uses what was installed.
# usage: deploy/checks/clone.sh GIT_URL NEW_FOLDER [CMAKE_FLAG...]
set -euo pipefail
clone=$(realpath -m "${2:?usage: deploy/checks/clone.sh GIT_URL NEW_FOLDER [CMAKE_FLAG...]}")
prefix=$(mktemp -d)

mkdir "$clone"
git clone --quiet "$1" "$clone"
cmake -S "$clone" -B "$clone/build" -G Ninja "${@:3}"
cmake --build "$clone/build" --parallel "$(nproc)"
cmake --install "$clone/build" --prefix "$prefix"
cp "$clone"/docs/examples/fashion_cnn.{cfg,tflite} "$clone"/deploy/checks/*.sh "$prefix"
cd "$prefix"
rm -rf "$clone"

unset ONED_ADDRESS
export PATH=$prefix/bin:$PATH ONED_STATE_DIR=$prefix/state
trap 'onecc shutdown; rm -r "$prefix"' EXIT
./model.sh .
echo "the installation works"
