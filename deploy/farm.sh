#!/usr/bin/env bash
# Starts a NATS server and some daemons on loopback, and ends them when it is interrupted.
# usage: deploy/farm.sh [DAEMONS [FOLDER]]
set -euo pipefail

count=${1:-3}
if [[ ! $count =~ ^[1-9][0-9]?$ ]] || (($# > 2)); then
  echo "usage: $0 [DAEMONS [FOLDER]], with 1 to 99 daemons" >&2
  exit 2
fi
folder=${2:-$(mktemp -d)}
oned=${ONED_BUILD_DIR:-$(dirname "$0")/../build}/bin/oned
PATH=$PATH:/usr/sbin
mkdir -p "$folder"

pids=()
stop() {
  # The daemons first, which need NATS to finish their jobs.
  for ((i = ${#pids[@]} - 1; i >= 0; i--)); do
    kill "${pids[i]}" 2> /dev/null || true
    wait "${pids[i]}" || true
  done
}
trap stop EXIT

# start LOG WORDS COMMAND...: sets `address` to what follows these words in the command's log.
start() {
  : > "$1"
  "${@:3}" 2>> "$1" &
  pids+=($!)
  until address=$(grep -oP -m1 "$2 \K\S+" "$1"); do
    if ! kill -0 $! 2> /dev/null; then
      cat "$1" >&2
      exit 1
    fi
    sleep 0.05
  done
}

start "$folder/nats.log" "client connections on" \
  nats-server --jetstream --addr 127.0.0.1 --port -1 --store_dir "$folder/nats"
nats=nats://$address
for ((n = 1; n <= count; n++)); do
  start "$folder/worker-$n.log" "listening on" "$oned" --nats "$nats" --worker_name "worker-$n" \
    --state_dir "$folder/worker-$n" --listen 127.0.0.1:0 --http 127.0.0.1:0
  page=$(grep -oP "serving HTTP on \K\S+" "$folder/worker-$n.log")
  echo "worker-$n: ONED_ADDRESS=$address, status page http://$page/" >&2
done
echo "the farm is up on $nats, with its files in $folder; Ctrl-C ends it" >&2
wait
