# shellcheck shell=bash
# ./dev lint. Expects $root and $build.

# Runs clang-tidy on one file. The build knows how to compile all but kernel files.
tidy() {
  local how=(-p "$build/lint" "$1")
  if ! grep -qF "\"file\": \"$root/$1\"" "$build/compile_commands.json"; then
    [[ $1 == bench/peers/* ]] && echo "$1 is not tidied, since that peer is not installed" && return
    how=("$1" -- -std=c++23 -DTREADLE_COMPILER=1 -I"$root"/{include,src,tests,bench})
  fi
  clang-tidy --quiet --warnings-as-errors='*' "${how[@]}" 2> >(grep -v 'warnings\? generated' >&2)
}

lint_python() {
  ruff format --check --quiet "$@"
  ruff check --quiet "$@"
  MYPYPATH=$build/python mypy --no-error-summary bench/library python/write_stubs.py scripts/*.py
}

# Headers are tidied through the files that include them.
lint_cpp() {
  local files=("$@")
  clang-format --dry-run --Werror "${files[@]}"
  # Without the precompiled headers, which may not be built yet and would hide a missing #include.
  mkdir -p "$build/lint"
  sed -E 's/-Xclang -include-pch .*cmake_pch\.hxx(\\")?//' "$build/compile_commands.json" >"$build/lint/compile_commands.json"
  export root build
  export -f tidy
  # The programs that must not compile are left out.
  printf '%s\n' "${files[@]}" | sed -n '\|/refused/|d; /\.cpp$/p' | xargs -r -d '\n' -P "$(nproc)" -n 1 bash -c 'tidy "$0"'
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
