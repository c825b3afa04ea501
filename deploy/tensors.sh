# shellcheck shell=bash
# Makes tensor files with coreutils and awk, for quickstart.sh.

# Byte values in; binary floats out, with 255 as 1.
to_float32() {
  awk '
    function little_endian_hex(x,    exponent, bits, hex, i) {
      if (x == 0) return "00000000"
      for (exponent = 127; x < 1; exponent--) x *= 2
      bits = exponent * 2^23 + int((x - 1) * 2^23 + 0.5)
      for (i = 0; i < 4; i++) hex = hex sprintf("%02X", int(bits / 256^i) % 256)
      return hex
    }
    BEGIN { for (b = 0; b < 256; b++) float[b] = little_endian_hex(b / 255) }
    { for (i = 1; i <= NF; i++) printf "%s", float[$i] }' | basenc --base16 -d
}

# to_npy SIZE...: binary floats in; a .npy file out.
to_npy() {
  local sizes
  printf -v sizes '%s, ' "$@"
  printf '\x93NUMPY\x01\x00\xf6\x00%-245s\n' \
    "{'descr': '<f4', 'fortran_order': False, 'shape': ($sizes), }"
  cat
}
