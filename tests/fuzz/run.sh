#!/usr/bin/env bash
# usage: tests/fuzz/run.sh SECONDS [FUZZER...]
# Runs each fuzzer for that long, one per core, and fails if any has a finding.
set -euo pipefail
cd "$(dirname "$0")/../.."

seconds=${1:?give the seconds for each fuzzer}
shift
export corpus=${ONED_FUZZ_CORPUS:-$PWD/build-fuzz/corpus} seconds
if [[ ! -d $corpus ]]; then
  ONED_FUZZ_CORPUS=$corpus .venv/bin/pytest -p seeds --numprocesses "$(nproc)" --dist loadfile
fi
(($# > 0)) || set -- "$corpus"/*/

# The sanitized AVX-512 kernels are not optimized, and would take most of the time.
if grep -q avx512f /proc/cpuinfo; then export ONED_CPU_ISA=${ONED_CPU_ISA:-avx2}; fi

run() {
  local name=$1 status=0
  LLVM_PROFILE_FILE=$corpus/$name-%m%c.profraw build-fuzz/tests/bin/fuzz "$corpus/$name" \
    -max_total_time="$seconds" -max_len=250000 -timeout=30 -rss_limit_mb=3000 -malloc_limit_mb=1024 \
    -cross_over=0 -mutate_depth=2 -entropic_scale_per_exec_time=1 \
    -artifact_prefix="$corpus/$name-" 2>"$corpus/$name.log" || status=1
  grep -E '^Done |^SUMMARY|^Test unit|; Test unit' "$corpus/$name.log" | sed "s/^/$name: /"
  return $status
}
export -f run
basename -a "$@" | xargs -P "$(nproc)" -I NAME bash -c 'run NAME'
