# shellcheck shell=bash
# ./dev lint. Expects $root, $build and $home.

# Prints the file that the build compiles for a source: the one that includes its whole folder, or else the source itself.
unit_of() {
  local unit
  while read -r unit; do
    grep -qF "\"$1\"" "$unit" && echo "$unit" && return
  done <"$build/lint/units"
  echo "$root/$1"
}

# Runs clang-tidy on one such file. The build knows how to compile all but kernel files.
tidy() {
  local how=(-p "$build/lint" "$1") parsed=(--extra-arg={-O2,-fPIC,-include-pch,"$build/lint/libraries.pch"})
  if ! grep -qF "\"file\": \"$1\"" "$build/compile_commands.json"; then
    [[ $1 == "$root"/bench/peers/* ]] && echo "$1 is not tidied, since that peer is not installed" && return
    how=("$1" -- -std=c++23 -DTREADLE_COMPILER=1 -I"$root"/{include,src,tests,bench})
  elif grep -F -- "-c $1\"" "$build/compile_commands.json" | grep -qE 'CXX11_ABI|-fopenmp'; then
    parsed=()  # these change the headers
  fi
  clang-tidy --quiet --warnings-as-errors='*' --load="$build/lint/scope.so" "${parsed[@]}" "${how[@]}" \
    2> >(grep -v 'warnings\? generated' >&2)
}

# Builds the precompiled header and the plugin that `tidy` loads, unless they are newer than what they are made from.
prepare_tidy() {
  local header=$root/scripts/lint_libraries.hpp plugin=$root/scripts/lint_scope.cpp made=$build/lint/scope.so
  [[ $made -nt $header && $made -nt $plugin && $made -nt $home/build/environment.yml ]] && return
  clang++ -std=c++23 -O2 -fPIC -fpch-instantiate-templates -c -x c++-header "$header" -o "$build/lint/libraries.pch"
  clang++ -std=c++23 -O2 -fPIC -include-pch "$build/lint/libraries.pch" -shared "$plugin" -o "$made"
}

lint_python() {
  ruff format --check --quiet "$@"
  ruff check --quiet "$@"
  MYPYPATH=$build/python mypy --no-error-summary bench/library python/write_stubs.py scripts/{,package/}*.py src/cluster/*.py
}

# Headers are tidied through the files that include them.
lint_cpp() {
  local files=("$@") file
  clang-format --dry-run --Werror "${files[@]}"
  mkdir -p "$build/lint"
  # The same commands, for Clang.
  sed -E 's|/g\+\+ |/clang++ -Wno-unknown-warning-option |' "$build/compile_commands.json" >"$build/lint/compile_commands.json"
  sed -nE 's|^ *"file": "(.*/Unity/.*)",?$|\1|p' "$build/compile_commands.json" >"$build/lint/units"
  prepare_tidy
  export root build
  export -f tidy
  # The programs that must not compile, or that a test builds, are left out.
  for file in "${files[@]}"; do
    [[ $file != *.cpp || $file == */refused/* || $file == */unlike/* || $file == */install/project/* ]] || unit_of "$file"
  done | sort -u | xargs -r -d '\n' -P "$CMAKE_BUILD_PARALLEL_LEVEL" -n 1 bash -c 'tidy "$0"'
}

# Checks the named files, or all of the project's.
lint() {
  cd "$root" || return
  local files=("$@") python=() cpp=() file
  (($#)) || mapfile -t files < <(git ls-files --cached --others --exclude-standard '*.cpp' '*.hpp' '*.cu' '*.py')
  for file in "${files[@]}"; do
    if [[ $file == *.py ]]; then python+=("$file"); else cpp+=("$file"); fi
  done
  ((${#python[@]} == 0)) || lint_python "${python[@]}"
  ((${#cpp[@]} == 0)) || lint_cpp "${cpp[@]}"
}
