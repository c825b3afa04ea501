#!/usr/bin/env bash
# Unpacks the arm64 libraries into build-arm64/sysroot. It installs nothing, and needs no root.
set -euo pipefail
cd "$(dirname "$0")/../.."
source deploy/dependencies.sh

root=build-arm64/sysroot
[[ $(cat $root/unpacked 2> /dev/null) != "${libraries[*]}" ]] || exit 0
rm -rf $root build-arm64/apt
deploy/arm64/apt.sh update
deploy/arm64/apt.sh install --download-only libstdc++-12-dev "${libraries[@]}"

mkdir -p $root/DEBIAN
for package in build-arm64/apt/archives/*.deb; do
  dpkg-deb --extract "$package" $root
  # From this, dpkg-shlibdeps learns which package has a library.
  dpkg-deb --info "$package" shlibs >> $root/DEBIAN/shlibs 2> /dev/null || true
  rm "$package"
done
find $root -type l -lname '/*' | while read -r link; do
  ln --symbolic --force --no-dereference --relative "$root$(readlink "$link")" "$link"
done
# FlatBuffers' CMake package names its compiler by this path, and the build runs it.
ln --symbolic --force /usr/bin/flatc $root/usr/bin/flatc
echo "${libraries[*]}" > $root/unpacked
