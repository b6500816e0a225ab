#!/usr/bin/env bash
# ./dev sanitize. Takes the build environment's prefix, a preset and the suites, and expects the test drivers.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

prefix=$1 kind=${2:-}
if [[ $kind != address && $kind != thread ]]; then
  echo "usage: ./dev sanitize address|thread [SUITE...]" >&2
  exit 1
fi
shift 2
suites=("$@")
(($#)) || suites=(runtime orchestrate)

[[ -f build-$kind/build.ninja ]] || cmake --preset "$kind" -DCMAKE_PREFIX_PATH="$prefix" >&2
cmake --build "build-$kind" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${suites[@]/#/test_}" >&2

# CUDA maps memory in the gap that AddressSanitizer would protect.
export ASAN_OPTIONS=protect_shadow_gap=0:${ASAN_OPTIONS:-} UBSAN_OPTIONS=print_stacktrace=1:${UBSAN_OPTIONS:-}
export LSAN_OPTIONS=suppressions=$PWD/tests/support/leaks.supp:${LSAN_OPTIONS:-}
export TSAN_OPTIONS=suppressions=$PWD/tests/support/races.supp:${TSAN_OPTIONS:-}
status=0
for suite in "${suites[@]}"; do "build-$kind/bin/test_$suite" --gtest_brief=1 || status=1; done
exit $status
