#!/usr/bin/env bash
# Draws trousers for the example model into this folder: `image` has the floats, `image.npy` a header too.
set -euo pipefail

for row in {0..27}; do
  for column in {0..27}; do
    is_cloth=$((row > 0 && column > 8 && column < 19 && (row < 10 || column < 13 || column > 14)))
    if ((is_cloth)); then printf '\0\0\x40\x3f'; else printf '\0\0\0\0'; fi
  done
done > image
printf '\x93NUMPY\1\0\x76\0%-117s\n' \
  "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 28, 28, 1), }" | cat - image > image.npy
