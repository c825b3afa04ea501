#!/usr/bin/env bash
# usage: tests/sanitized.sh address|thread [PYTEST_FLAG...]
# Runs the tests under ASan and UBSan and prints their line coverage, or runs the concurrent ones
# under TSan. It needs what deploy/test.sh installs.
set -euo pipefail
cd "$(dirname "$0")/.."

# At 1, a report would pass for a refusal of bad input.
readonly report_status=66
failed=0

# build PRESET TARGET...
build() {
  export ONED_BUILD_DIR=$PWD/build-$1
  cmake --preset "$1"
  cmake --build --preset "$1" --target "${@:2}"
  rm -rf "$scratch"
  mkdir -p "$scratch"
}

# GCC 12's TSan cannot start where a new kernel has randomized the addresses, hence `setarch -R`.
run_ctest() {
  setarch -R ctest --parallel "$(nproc)" --preset "$@" | grep -Ev '^ +Start|Passed +[0-9.]+ sec$' || failed=1
}

# A daemon's report may come when its test has passed, so all that the tests leave is searched.
run_pytest() {
  # The sanitized AVX-512 kernels are not optimized. CTest runs them.
  ONED_CPU_ISA=avx2 setarch -R .venv/bin/pytest --numprocesses "$(nproc)" --dist loadfile \
    --basetemp "$scratch/t" "$@" || failed=1
  if grep -rI --devices=skip --include='stderr*' --include='*.log' 'SUMMARY: .*Sanitizer' "$scratch/t"; then
    failed=1
  fi
}

# A program that uses our sanitized libraries needs their compiler and its runtime.
wrap_compiler() {
  cat >"$scratch/bin/$1" <<END
#!/bin/sh
case "\$*" in
  *nnfw* | *neuralnetworks* | *oned-client*) exec $2 -fsanitize=address,undefined "\$@" ;;
  *) exec $(type -P "$1") "\$@" ;;
esac
END
  chmod +x "$scratch/bin/$1"
}

print_coverage() {
  llvm-profdata-22 merge --sparse "$scratch"/profiles/* -o "$scratch/all.profdata"
  find "$ONED_BUILD_DIR"/{bin,lib,tests/bin} -maxdepth 1 -type f -executable -printf '--object\n%p\n' |
    xargs llvm-cov-22 export --format=lcov --summary-only --instr-profile "$scratch/all.profdata" |
    tee "$ONED_BUILD_DIR/coverage.info" |
    awk -F: -v root="$PWD/" '
      $1 == "SF" { split(substr($2, length(root) + 1), path, "/"); folder = path[1] }
      $1 == "LF" { lines[folder] += $2 }
      $1 == "LH" { run[folder] += $2 }
      END {
        for (i = 1; i <= split("core backends server client", names, " "); ++i) {
          printf "%s: %.1f%% of %d lines\n", names[i], 100 * run[names[i]] / lines[names[i]], lines[names[i]]
        }
      }'
}

under_asan() {
  deploy/setup.sh fuzz
  build fuzz all
  mkdir "$scratch/bin"
  wrap_compiler cc clang-22
  wrap_compiler c++ clang++-22
  export PATH=$scratch/bin:$PATH LLVM_PROFILE_FILE=$scratch/profiles/%m%c.profraw
  # PoCL's LLVM sets a signal stack of its own, which ASan would try to unmap.
  export ASAN_OPTIONS=exitcode=$report_status:use_sigaltstack=0
  export UBSAN_OPTIONS=exitcode=$report_status:print_stacktrace=1
  echo leak:libcares >"$scratch/leaks" # It loses the name "localhost".
  export LSAN_OPTIONS=suppressions=$scratch/leaks:print_suppressions=0
  run_ctest fuzz
  # Python lacks the sanitizers' runtime, and a sanitized onecc is not linked as the packages' is.
  run_pytest --deselect tests/e2e/test_libraries.py::test_the_python_package \
    --deselect tests/e2e/test_installation.py::test_the_packages_depend_on "$@"
  print_coverage
}

under_tsan() {
  build tsan oned onecc scripted_oned serving_load {server,runtime,placement,c_libraries}_test
  # Debian's gRPC is not instrumented, so TSan sees no order between the start of a call's operation
  # and its end on another thread.
  echo race:grpc::internal::CallOpSet >"$scratch/races"
  export TSAN_OPTIONS=ignore_noninstrumented_modules=1:exitcode=$report_status:suppressions=$scratch/races
  run_ctest tsan --exclude-regex '_NOT_BUILT|^Conformance'
  # TSan's shadow memory counts towards a daemon's peak.
  run_pytest tests/e2e/test_{endurance,jobs,queue,farm,lifecycle,inference,served_models,sharing}.py \
    tests/e2e/test_{service_limits,serving_resources}.py \
    --deselect tests/e2e/test_service_limits.py::test_a_large_message_takes_no_memory "$@"
}

# Short, since sockets lie in it.
scratch=/tmp/oned-${1-}
case ${1-} in
  address) under_asan "${@:2}" ;;
  thread) under_tsan "${@:2}" ;;
  *) echo "usage: tests/sanitized.sh address|thread [PYTEST_FLAG...]" >&2 && exit 2 ;;
esac
exit $failed
