# shellcheck shell=bash
# ./dev cross. Expects $root, $build and $home, and the functions of ./dev.

# shellcheck source=scripts/from_source.sh
source "$root/scripts/from_source.sh"

use_wine() {
  if ! command -v wine >/dev/null; then
    ((EUID == 0)) || { echo "error: Wine is missing; run: sudo apt-get install wine wine64" >&2 && exit 1; }
    { apt-get update -qq && apt-get install -qq --yes --no-install-recommends wine wine64; } >&2
  fi
  export WINEPREFIX=$home/wine WINEPATH=$prefix/bin WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe='
  export LC_ALL=C.UTF-8  # or Wine cannot name a file with an accent
}

# Runs clang-tidy on the one file that no build for Linux compiles.
lint_windows() {
  use_toolchain
  CONDA_SUBDIR=win-64 ensure_environment windows
  local triple=x86_64-w64-mingw32 prefix=$home/windows/Library
  local headers=("$prefix/lib/gcc/$triple"/*/include/c++)
  clang-tidy --quiet --warnings-as-errors='*' --checks=-performance-trivially-destructible \
    "$root/src/runtime/system_windows.cpp" -- -std=c++23 --target=$triple \
    --sysroot="$prefix/$triple/sysroot/usr" -isystem "${headers[0]}" -isystem "${headers[0]}/$triple" -I"$root"/{include,src}
}

# Builds for a target in build-TARGET/, and runs the named suites, or all that a cross build has.
cross() {
  local target=${1:-} prefix shared=ON
  case $target in
    aarch64)
      prefix=$home/aarch64
      CONDA_SUBDIR=linux-aarch64 ensure_environment aarch64
      ;;
    windows)
      prefix=$home/windows/Library shared=OFF
      CONDA_SUBDIR=win-64 ensure_environment windows
      use_wine
      # These test against the host: MinGW's sin, cos, tan and tgamma are unlike glibc's for huge arguments, and the
      # threads that imitate a subgroup may end in a system error under Wine.
      export GTEST_FILTER=${GTEST_FILTER:--Maths.FloatFunctions*:Maths.DoubleFunctions*:Widths.*}
      ;;
    lint)
      lint_windows
      return
      ;;
    *)
      echo "error: ./dev cross takes windows, aarch64 or lint" >&2
      exit 1
      ;;
  esac
  shift
  build_targets treadle-compiler
  ensure_environment cross
  export PATH=$PATH:$home/cross/bin

  local folder=$root/build-$target toolchain=(-G Ninja --toolchain "$root/cmake/toolchains/$target.cmake"
    -DTREADLE_TARGET_PREFIX="$prefix" -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE=-O1
    -DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
  ensure_built googletest "$prefix" "${toolchain[@]}" -DCMAKE_CXX_STANDARD=23 -DCMAKE_CXX_SCAN_FOR_MODULES=OFF
  # conda-forge's TBB for Windows has the names of Microsoft's C++, which MinGW cannot link.
  [[ $target != windows ]] || ensure_tbb "$prefix" "${toolchain[@]}"
  [[ -f $folder/build.ninja ]] || cmake -S "$root" -B "$folder" "${toolchain[@]}" -DCMAKE_PREFIX_PATH="$home/cross" \
    -DBUILD_SHARED_LIBS=$shared -DTREADLE_HOST_COMPILER="$build/bin/treadle-compiler" -DTREADLE_BACKENDS=cpu \
    -DTREADLE_FAMILIES=gemm >&2
  cmake --build "$folder" ${1:+--target} "${@/#/test_}" >&2
  TREADLE_TEST_REQUIRE=cpu exec ctest --test-dir "$folder" --parallel "$CMAKE_BUILD_PARALLEL_LEVEL" \
    --output-on-failure --no-tests=error ${1:+--tests-regex "^($(IFS='|' && echo "$*"))"}
}
