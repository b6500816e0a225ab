# shellcheck shell=bash
# ./dev fuzz. Expects $root and $build.

# One file of generated programs spends a tenth of its time on the headers.
batch_size=100

# Compares the programs of COUNT seeds from SEED on with the host, on each DEVICE or DEVICE/PROFILE.
compare_batch() {
  local seed=$1 count=$2 device backend profile without
  local name=$work/$seed parts=$build/tests/differential/libtreadle_test
  shift 2
  generate_programs "$seed" "$count" "$name.cpp"
  g++ -std=c++23 -w -O0 -DDIFFERENTIAL_BATCH -I"$root"/{include,tests} "$name.cpp" "$parts"_{reference,host}.a -o "$name.host"
  "$name.host" >"$name.digests"
  for device; do
    IFS=/ read -r device profile <<<"$device"
    backend=${device%:*}
    case $profile in
      avx2) without=(avx512) ;;
      x86_64) without=(avx512 avx2) ;;
      *) without=() ;;
    esac
    TREADLE_CACHE_DIR='' treadle-compiler "$name.cpp" -I"$root/tests" --backend "$backend" ${profile:+--profile "$profile"} -o "$name.treadle" &&
      compare_programs "$seed" "$name.treadle" "$name.digests" "$device" "${without[@]}" ||
      echo "$seed $backend/$profile is the first of a batch that FAILS"
  done
  rm -f "$name".{cpp,host,digests,treadle}
}

fuzz_programs() {
  local first=${1:?give a seed} count=${2:?give a count} seed
  shift 2
  (($#)) || set -- cpu vulkan webgpu opencl
  build_targets treadle-compiler generate_programs compare_programs treadle_test_reference treadle_test_host
  use_test_drivers
  export root build work=$build/fuzz/programs PATH=$build/bin:$PATH
  export -f compare_batch
  mkdir -p "$work"
  for ((seed = first; seed < first + count; seed += batch_size)); do
    echo "$seed" "$((first + count - seed < batch_size ? first + count - seed : batch_size))" "$@"
  done | xargs -P "$CMAKE_BUILD_PARALLEL_LEVEL" -L 1 bash -ec 'compare_batch "$@"' - >"$work/results"
  awk '$3 == "same" { ++same[$2] } END { for (code in same) print code ": " same[code] " programs agree" }' "$work/results" | sort
  ! grep -v ' same$' "$work/results"
}

# Builds the parsers with Clang, coverage and sanitizers. What they call comes from the ordinary build.
build_fuzzer() {
  build_targets test_fuzz
  cmake -S "$root/tests/fuzz/libfuzzer" -B "$build/fuzz/libfuzzer" -G Ninja -DCMAKE_CXX_COMPILER=clang++ -DBUILT="$build" \
    -DCMAKE_PREFIX_PATH="$home/build" >/dev/null
  cmake --build "$build/fuzz/libfuzzer" >&2
}

fuzz_parsers() {
  local seconds=${1:?give the seconds for each parser} fuzzer=$build/fuzz/libfuzzer/fuzzer name status=0
  shift
  build_fuzzer
  # LLVM's inline allocators would poison memory that its uninstrumented library then hands out.
  export ASAN_OPTIONS=allow_user_poisoning=0 UBSAN_OPTIONS=print_stacktrace=1
  for name in ${*:-$("$fuzzer")}; do
    local corpus=$build/fuzz/$name
    mkdir -p "$corpus"
    FUZZ_TARGET=$name FUZZ_CORPUS=$corpus "$fuzzer" "$corpus" -max_total_time="$seconds" -timeout=20 -max_len=16384 \
      -artifact_prefix="$corpus-" -print_final_stats=1 2>"$corpus.log" || status=1
    echo "$name: $(grep -E 'number_of_executed_units|^SUMMARY|Test unit written' "$corpus.log" | paste -sd ' ')"
  done
  return "$status"
}
