#!/usr/bin/env bash
# The functions behind the quickstart's samples.
set -euo pipefail
export LC_ALL=C
# shellcheck source=deploy/tensors.sh
source "$(dirname "$0")/../../deploy/tensors.sh"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# expect WORDS: they are what standard input holds.
expect() {
  local actual
  actual=$(xargs)
  [[ $actual == "$1" ]] || { echo "line ${BASH_LINENO[0]}: got '$actual', not '$1'" && exit 1; }
}

# The bits of np.float32(np.array([0, 1, 51, 255]) / 255).
echo 0 1 51 255 | to_float32 | od -An -tx4 | expect "00000000 3b808081 3e4ccccd 3f800000"

# The format's header gives its own length, which ends at a multiple of 64.
echo 0 255 | to_float32 | to_npy 1 2 >a.npy
od -An -tu2 -j8 -N2 a.npy | expect 246
head -c 256 a.npy | grep -ao '(.*)' | expect "(1, 2, )"
od -An -tf4 -j256 a.npy | expect "0 1"
