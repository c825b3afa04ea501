#!/usr/bin/env bash
# Installs build/packages into a fresh Debian 12 without a compiler or Python, and uses them. It then
# boots systemd there, in namespaces without a network, to try the units. Run it as root.
# usage: deploy/checks/debootstrap.sh NEW_FOLDER
set -euo pipefail
root=$(realpath -m "${1:?usage: deploy/checks/debootstrap.sh NEW_FOLDER}")
cd "$(dirname "$0")/../.."

# Whatever is mounted below ends with the command.
in_root() {
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --mount-proc="$root/proc" env -i PATH=/usr/sbin:/usr/bin \
    DEBIAN_FRONTEND=noninteractive HOME=/root \
    sh -ec 'mount -t tmpfs shm "$0/dev/shm"; exec chroot "$0" "$@"' "$root" "$@"
}

mkdir "$root"
debootstrap --variant=minbase bookworm "$root"
mkdir "$root/check"
cp build/packages/*.deb docs/examples/fashion_cnn.{cfg,tflite} deploy/checks/*.sh "$root/check"
c++ -std=c++17 -Iclient/service/include docs/examples/serving/with_client.cpp -Lbuild/lib \
  -loned-client -o "$root/check/with_client"
in_root /check/in_root.sh without_systemd
deploy/checks/boot.sh "$root" /check/in_root.sh with_systemd
rm -r "$root"
echo "the packages work"
