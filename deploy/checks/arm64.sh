#!/usr/bin/env bash
# Runs the programs of build-arm64/packages under qemu-user, and compares a served model's answer
# with that of the reference backend in build/. It needs Linux 6.7, and changes nothing of the
# machine: the kernel hands arm64 programs to qemu only in a namespace.
set -euo pipefail
cd "$(dirname "$0")/../.."

if [[ ${1-} != --in_namespace ]]; then
  # Their dependencies must be packages that Debian has for arm64.
  for daemon in oned oned-serving; do
    deploy/arm64/apt.sh --simulate install \
      ./build-arm64/packages/{onecc,liboned,"$daemon"}_*.deb > /dev/null
  done
  exec unshare --map-root-user --mount --pid --fork --mount-proc deploy/checks/arm64.sh --in_namespace
fi

mount -t binfmt_misc binfmt_misc /proc/sys/fs/binfmt_misc
# An ELF file's machine number lies at byte 18.
printf '%s' ":aarch64:M:18:\\xb7\\x00::$(type -P qemu-aarch64):" > /proc/sys/fs/binfmt_misc/register
export QEMU_LD_PREFIX=$PWD/build-arm64/sysroot
unset ONED_ADDRESS
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT

check() (
  root=$folder/$1
  for package in onecc "$1"; do dpkg-deb --extract build-arm64/packages/"$package"_*.deb "$root"; done
  export PATH=$root/usr/bin:$PATH ONED_STATE_DIR=$root/state
  oned --http 127.0.0.1:0 2> "$root/log" &
  until grep -q "listening on" "$root/log"; do
    kill -0 $! || { cat "$root/log" && exit 1; }
    sleep 0.2
  done
  deploy/checks/model.sh docs/examples "${@:2}"

  onecc model load docs/examples/fashion_cnn.tflite --name fashion
  docs/examples/serving/with_curl.sh "$(grep -oP 'serving HTTP on \K.*' "$root/log")" "$folder/image" |
    grep -oP '"data":\[\K[^]]*' | tr , '\n' | paste - "$folder/expected" |
    awk '{ print; if (($1 - $2) ^ 2 > 1e-10) bad = 1 } END { exit bad || NR != 10 }'
  onecc shutdown
)

env --chdir "$folder" "$PWD/deploy/checks/trousers.sh"
ONED_STATE_DIR=$folder/native build/bin/onecc infer docs/examples/fashion_cnn.tflite -b reference \
  --input "$folder/image.npy" --output_dir "$folder"
tail -c 40 "$folder/output_0.npy" | od -An -v -tf4 -w4 > "$folder/expected"
check oned-serving --no_compile
check oned
echo "both arm64 daemons serve"
