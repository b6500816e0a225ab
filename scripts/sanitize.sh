#!/usr/bin/env bash
# ./dev sanitize. Takes the build environment's prefix, a preset and the suites, and expects the test drivers.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

prefix=$1 home=${1%/*} kind=${2:-}
case $kind in
  address)
    suites=(runtime process orchestrate injection bounds bundle debug elementwise gemm handles interop jit language
      system webgpu python compiler)
    ;;
  thread)
    suites=(runtime process orchestrate injection system)
    # The sanitizer sees a task start and end only in a TBB that is built with it.
    # shellcheck source=scripts/from_source.sh
    source scripts/from_source.sh
    ensure_tbb "$home/tbb-thread" -DTBB_SANITIZE=thread -DCMAKE_CXX_{COMPILER=g++,FLAGS=-w} -DCMAKE_BUILD_TYPE=Release
    prefix="$home/tbb-thread;$prefix"
    ;;
  *)
    echo "usage: ./dev sanitize address|thread [SUITE...]" >&2
    exit 1
    ;;
esac
shift 2
(($# == 0)) || suites=("$@")
build=$PWD/build-$kind

run_program() {
  local filter='*' options=$ASAN_OPTIONS
  case $1 in
    # The slowest leave out the software adapters and the CPU's older forms.
    gemm | language) filter='-*/cpu_*:*/vulkan*:*/webgpu*:*/opencl*' ;;
    # A device that is open at exit keeps its driver's handles.
    process) options+=:detect_leaks=0 ;;
    # LLVM has a signal stack of its own, and hands out memory that its inline allocators have poisoned.
    compiler) options+=:use_sigaltstack=0:allow_user_poisoning=0 ;;
  esac
  ASAN_OPTIONS=$options GTEST_FILTER=${GTEST_FILTER:-$filter} "$build/bin/test_$1" --gtest_brief=1
}

# The interpreter is not instrumented, and frees little at exit. The compiler inherits the sanitizer, and its LLVM has a
# signal stack of its own.
run_python() {
  LD_PRELOAD="$(g++ -print-file-name="lib${kind:0:1}san.so") $(g++ -print-file-name=libstdc++.so)" \
    ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0:use_sigaltstack=0 PYTHONPATH=$build/python \
    python -B -m pytest -q --capture=sys --devices cpu tests/python --ignore=tests/python/test_{examples,stubs}.py
}

[[ -f $build/build.ninja ]] || cmake --preset "$kind" -DCMAKE_PREFIX_PATH="$prefix" >&2
# The build imports the Python package to write its stubs.
ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0 cmake --build "$build" --target "${suites[@]/#/test_}" >&2

# CUDA maps memory in the gap that AddressSanitizer would protect.
export ASAN_OPTIONS=protect_shadow_gap=0:${ASAN_OPTIONS:-} UBSAN_OPTIONS=print_stacktrace=1:${UBSAN_OPTIONS:-}
export LSAN_OPTIONS=suppressions=$PWD/tests/support/leaks.supp:print_suppressions=0:${LSAN_OPTIONS:-}
export TSAN_OPTIONS=suppressions=$PWD/tests/support/races.supp:${TSAN_OPTIONS:-}
export PATH=$PWD/build/bin:$PATH  # for treadle-compiler
failed=()
for suite in "${suites[@]}"; do
  echo "$suite"
  if [[ $suite == python ]]; then run_python; else run_program "$suite"; fi || failed+=("$suite")
done
((${#failed[@]} == 0)) || { echo "error: these suites failed: ${failed[*]}" >&2 && exit 1; }
