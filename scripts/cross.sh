# shellcheck shell=bash
# ./dev cross. Expects $root, $build and $home, and the functions of ./dev.

# Unpacks Debian's source of the libraries that conda-forge has not built for a target. Needs no root.
ensure_sources() {
  local folder=$home/sources
  [[ -e $folder/done ]] && return
  echo "Fetching the source of oneTBB and GoogleTest in $folder" >&2
  rm -rf "$folder" && mkdir -p "$folder/lists/partial"
  # shellcheck disable=SC2016  # apt fills these in
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Label: Debian' | sort -u >"$folder/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$folder/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$folder/lists" -o "Dir::Cache=$folder")
  (cd "$folder" && "${apt[@]}" update && "${apt[@]}" source onetbb googletest && touch done) >&2
}

# Builds one of those sources, with the options that follow its name, and installs it in $prefix.
ensure_built() {
  local folder=$prefix/built/$1
  [[ -e $folder/done ]] && return
  ensure_sources
  cmake -S "$home/sources/$1"-*/ -B "$folder" "${toolchain[@]}" -DCMAKE_INSTALL_PREFIX="$prefix" -Wno-deprecated \
    -DCMAKE_POLICY_VERSION_MINIMUM=3.10 "${@:2}" >&2
  cmake --build "$folder" --parallel "$jobs" --target install >&2
  touch "$folder/done"
}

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
  local target=${1:-} prefix jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)} shared=ON
  case $target in
    aarch64)
      prefix=$home/aarch64
      CONDA_SUBDIR=linux-aarch64 ensure_environment aarch64
      ;;
    windows)
      prefix=$home/windows/Library shared=OFF
      CONDA_SUBDIR=win-64 ensure_environment windows
      use_wine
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
  ensure_built googletest -DCMAKE_CXX_STANDARD=23 -DCMAKE_CXX_SCAN_FOR_MODULES=OFF
  # conda-forge's TBB for Windows has the names of Microsoft's C++, which MinGW cannot link.
  [[ $target != windows ]] || ensure_built onetbb -DTBB_{TEST,STRICT,ENABLE_IPO}=OFF -DTBBMALLOC_BUILD=OFF
  [[ -f $folder/build.ninja ]] || cmake -S "$root" -B "$folder" "${toolchain[@]}" -DCMAKE_PREFIX_PATH="$home/cross" \
    -DBUILD_SHARED_LIBS=$shared -DTREADLE_HOST_COMPILER="$build/bin/treadle-compiler" -DTREADLE_BACKENDS=cpu \
    -DTREADLE_FAMILIES=gemm >&2
  cmake --build "$folder" --parallel "$jobs" ${1:+--target} "${@/#/test_}" >&2
  TREADLE_TEST_REQUIRE=cpu exec ctest --test-dir "$folder" --parallel "$jobs" --output-on-failure --no-tests=error \
    ${1:+--tests-regex "^($(IFS='|' && echo "$*"))"}
}
