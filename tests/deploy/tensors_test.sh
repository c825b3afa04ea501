#!/usr/bin/env bash
# The functions behind the quickstart's figures.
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

# The bits of np.float32(np.array([0, 1, 51, 255]) / 255), then of -5 and 5.
echo 0 1 51 255 | to_float32 0 1 | od -An -tx4 | expect "00000000 3b808081 3e4ccccd 3f800000"
echo 0 255 | to_float32 -5 5 | od -An -tx4 | expect "c0a00000 40a00000"

echo 0 10 255 7 128 3 | to_bytes | to_npy int8 2 3 >a.npy
npy_values int8 a.npy >values
expect "0 10 -1 7 -128 3" <values
top_classes 2 values | expect "1 0"

printf '%s\n' 3 4 0 0 >expected
printf '%s\n' 3 4 0 1e-0 >actual
matching_share expected actual | expect "75.00%"
relative_error expected actual | expect "20.00%"
