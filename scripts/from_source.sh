# shellcheck shell=bash
# Libraries that conda-forge has not built for a target, or with a sanitizer. Expects $home.

# Unpacks Debian's source of those libraries. Needs no root.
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

# ensure_built NAME PREFIX [CMAKE OPTION...] builds one of them, and installs it there.
ensure_built() {
  local folder=$2/built/$1
  [[ -e $folder/done ]] && return
  ensure_sources
  cmake -S "$home/sources/$1"-*/ -B "$folder" -G Ninja -DCMAKE_INSTALL_PREFIX="$2" -Wno-deprecated \
    -DCMAKE_POLICY_VERSION_MINIMUM=3.10 "${@:3}" >&2
  cmake --build "$folder" --target install >&2
  touch "$folder/done"
}

ensure_tbb() { ensure_built onetbb "$@" -DTBB_{TEST,STRICT,ENABLE_IPO}=OFF -DTBBMALLOC_BUILD=OFF; }
