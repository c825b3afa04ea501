#!/usr/bin/env bash
# Prints the size of both daemons of build/, and their memory while they are idle, in MiB.
set -euo pipefail
cd "$(dirname "$0")/../.."

folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
# kibibytes FIELD PID...
kibibytes() {
  printf '/proc/%s/status\n' "${@:2}" | xargs awk "/^$1:/ { sum += \$2 } END { print sum }"
}
show() { awk -v name="$1" -v size="$2" 'BEGIN { printf "  %-40s %6.1f\n", name, size / 1024 }'; }
size_of() { du --apparent-size --dereference --total "$@" | tail -1 | cut -f1; }

for name in oned oned-serving; do
  echo $name
  strip -o "$folder/$name" build/bin/$name
  mapfile -t libraries < <(ldd "$folder/$name" | grep -oP '=> \K/\S+')
  show "the program, stripped" "$(size_of "$folder/$name")"
  show "its ${#libraries[@]} shared libraries" "$(size_of "${libraries[@]}")"

  "$folder/$name" --state_dir "$folder/$name.state" 2> "$folder/$name.log" &
  pid=$!
  until grep -qs "listening on" "$folder/$name.log"; do
    kill -0 "$pid"
    sleep 0.1
  done
  sleep 2
  mapfile -t workers < <(pgrep --parent "$pid")
  show "the daemon's resident memory" "$(kibibytes VmRSS "$pid")"
  show "private memory, with its spare worker" "$(kibibytes RssAnon "$pid" "${workers[@]}")"
  kill "$pid" && wait
done
