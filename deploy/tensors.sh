# shellcheck shell=bash
# Makes and reads tensor files with coreutils and awk, for quickstart.sh.

# random_byte_values COUNT SEED
random_byte_values() {
  awk -v count="$1" -v seed="$2" \
    'BEGIN { srand(seed); while (count-- > 0) print int(rand() * 256) }'
}

# Byte values in; binary bytes out.
to_bytes() { awk '{ for (i = 1; i <= NF; i++) printf "%02X", $i }' | basenc --base16 -d; }

# to_float32 LOW HIGH: byte values in; binary floats out, with 0 as LOW and 255 as HIGH.
to_float32() {
  awk -v low="$1" -v high="$2" '
    function little_endian_hex(x,    sign, exponent, bits, hex, i) {
      if (x == 0) return "00000000"
      sign = x < 0
      if (sign) x = -x
      for (exponent = 127; x < 1; exponent--) x *= 2
      for (; x >= 2; exponent++) x /= 2
      bits = (sign * 256 + exponent) * 2^23 + int((x - 1) * 2^23 + 0.5)
      for (i = 0; i < 4; i++) hex = hex sprintf("%02X", int(bits / 256^i) % 256)
      return hex
    }
    BEGIN { for (b = 0; b < 256; b++) float[b] = little_endian_hex(low + (high - low) * b / 255) }
    { for (i = 1; i <= NF; i++) printf "%s", float[$i] }' | basenc --base16 -d
}

# type_code DTYPE: NumPy's code for the types that these functions take. Fails for the others.
type_code() {
  case $1 in
    float32) echo f4 ;;
    int8) echo i1 ;;
    uint8) echo u1 ;;
    *) return 1 ;;
  esac
}

# to_npy DTYPE SIZE...: binary elements in; a .npy file out.
to_npy() {
  local code sizes
  code=$(type_code "$1")
  printf -v sizes '%s, ' "${@:2}"
  printf '\x93NUMPY\x01\x00\xf6\x00%-245s\n' \
    "{'descr': '<$code', 'fortran_order': False, 'shape': ($sizes), }"
  cat
}

# npy_values DTYPE FILE: the elements, one on each line.
npy_values() {
  local code header
  code=$(type_code "$1")
  header=$(od -An -tu2 -j8 -N2 "$2")
  od -An -v -j$((10 + header)) -t"${code/i/d}" -w"${code:1}" "$2"
}

# top_classes SAMPLES FILE: for each sample among the lines of FILE, where its largest value is.
top_classes() {
  awk -v size=$(($(wc -l <"$2") / $1)) '
    { class = (NR - 1) % size }
    class == 0 || $1 > best { best = $1; top = class }
    class == size - 1 { print top }' "$2"
}

# matching_share FILE FILE: on how many of their lines they have the same number.
matching_share() {
  paste "$1" "$2" | awk '{ same += $1 == $2 } END { printf "%.2f%%", 100 * same / NR }'
}

# relative_error EXPECTED ACTUAL: the root mean square of the differences, over that of EXPECTED.
relative_error() {
  paste "$1" "$2" | awk '
    { error += ($1 - $2)^2; size += $1^2 }
    END { if (size > 0) printf "%.2f%%", 100 * sqrt(error / size); else printf "-" }'
}
