#!/usr/bin/env bash
# apt-get for an empty arm64 system, with this machine's sources and none of its state.
# usage: deploy/arm64/apt.sh ARGUMENT...
set -euo pipefail

state=$(realpath -m "$(dirname "$0")/../../build-arm64/apt")
mkdir -p "$state"/{lists,archives}/partial
touch "$state/status"
exec apt-get --quiet --yes --no-install-recommends \
  -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "APT::Sandbox::User=$(id -un)" \
  -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state" "$@"
