#!/usr/bin/env bash
# The part of debootstrap.sh that runs in its root.
set -euo pipefail
cd /check

add() { apt-get -qq --yes install --no-install-recommends "$@" > /dev/null; }
as() { runuser -u "$1" -- env HOME="/home/$1" "${@:2}"; }
through_shared_memory() { as member ONED_ADDRESS=unix:/run/oned.sock ./with_client <<< image; }
# says TEXT COMMAND...
says() {
  local output
  output=$("${@:2}" 2>&1) || true
  echo "$output"
  [[ $output == *"$1"* ]]
}

# stand_in NAME FILE [FIELD]: installs a package that has one of ONE's files.
stand_in() {
  mkdir -p "$1/DEBIAN" "$1/${2%/*}"
  touch "$1/$2"
  printf '%s\n' "Package: $1" "Version: 1.30.0" "Architecture: all" "Maintainer: none" \
    "Description: a stand-in" "${@:3}" > "$1/DEBIAN/control"
  dpkg-deb --build "$1" > /dev/null
  add "./$1.deb"
}

without_systemd() {
  stand_in one-compiler usr/bin/onecc
  stand_in onert usr/lib/libnnfw-dev.so
  stand_in vendor usr/share/one/backends/npu-compile "Depends: one-compiler"

  add ./onecc_*.deb
  [[ -e /usr/share/one/backends/npu-compile ]]
  says "Install the package oned" onecc status

  add ./oned-serving_*.deb
  ./model.sh . --no_compile
  says "built for serving only" one-optimize -i fashion_cnn.tflite -o out.circle
  onecc shutdown

  add ./oned_*.deb ./liboned_*.deb
  if type -P cc c++ gcc clang python python3; then exit 1; fi
  ./model.sh .
  says "usage: onecc pack" /usr/share/one/bin/one-pack --help
  onecc shutdown

  add systemd pocl-opencl-icd
}

with_systemd() {
  systemd-analyze verify oned.socket oned.service
  systemd-analyze security oned.service | tail -1
  useradd --create-home --groups oned-users member
  useradd --create-home stranger

  says inactive systemctl is-active oned.service
  says unix:/run/oned.sock as member onecc status
  says "$(id -u member), compile" as member onecc status
  # The hardening must leave the workers' sandbox what it is outside systemd.
  says "$(as stranger onecc status | grep sandbox:)" as member onecc status
  says unix:/home/stranger/ as stranger onecc status

  as member ./model.sh /check
  ./trousers.sh
  says "class 1" through_shared_memory
  as member onecc infer fashion_cnn.tflite -b opencl --strict --input image.npy --output_dir /tmp/out

  local pid
  pid=$(systemctl show --value --property MainPID oned.service)
  echo "local_role = infer" >> /etc/oned/oned.cfg
  dpkg --install oned_*.deb
  says "$(id -u member), infer" as member onecc status
  [[ ! -e /proc/$pid ]]
  says "class 1" through_shared_memory

  # The steps that oned.cfg describes. The socket starts the daemon again.
  runuser -u oned -- oned --config /etc/oned/oned.cfg --init 127.0.0.1 > token
  echo "listen = tls:127.0.0.1:7700" >> /etc/oned/oned.cfg
  onecc shutdown
  says fashion onecc model list
  onecc login tls:127.0.0.1:7700 --certificate /var/lib/oned/certificate.pem < token
  says "admin, admin" onecc status

  dpkg --purge oned oned-serving
  [[ ! -e /run/oned.sock && ! -e /etc/oned && -e /var/lib/oned/models ]]
  [[ -z $(find /etc/systemd -name 'oned.*') ]]
}

"$1"
