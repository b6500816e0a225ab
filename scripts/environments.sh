# shellcheck shell=bash
# The conda-forge environments behind ./dev. Expects $root (the checkout) and $home (where environments and caches live).

micromamba_version=2.3.3-0

# Prints the path of a program that can create environments, fetching micromamba when there is none.
package_manager() {
  command -v micromamba || command -v mamba || command -v conda || fetch_micromamba
}

fetch_micromamba() {
  local program=$home/micromamba-$micromamba_version/micromamba platform=linux-64
  [[ $(uname -m) == aarch64 ]] && platform=linux-aarch64
  local releases=${TREADLE_MICROMAMBA_RELEASES:-https://github.com/mamba-org/micromamba-releases/releases/download}
  local url=$releases/$micromamba_version/micromamba-$platform published
  if [[ ! -x $program ]]; then
    echo "Fetching micromamba $micromamba_version" >&2
    curl --fail --silent --show-error --location --create-dirs --output "$program.part" "$url" || return
    published=$(curl --fail --silent --show-error --location "$url.sha256") || return
    if [[ $(sha256sum <"$program.part") != "${published:0:64} "* ]]; then
      rm "$program.part"
      echo "error: $url does not match its published checksum" >&2
      return 1
    fi
    chmod +x "$program.part" && mv "$program.part" "$program"
  fi
  echo "$program"
}

# Makes $home/NAME match environments/NAME.yml. The copy of that file, written last, marks a finished environment.
ensure_environment() {
  local file=$root/environments/$1.yml prefix=$home/$1 manager
  cmp -s "$file" "$prefix/environment.yml" && return
  mkdir -p "$home"
  (
    flock 9
    cmp -s "$file" "$prefix/environment.yml" && exit
    manager=$(package_manager)
    echo "Creating the $1 environment in $prefix" >&2
    rm -rf "$prefix"
    MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$home/mamba} "$manager" env create --yes --quiet --prefix "$prefix" --file "$file" >&2
    cp "$file" "$prefix/environment.yml"
  ) 9>"$home/environments.lock" # one at a time, since they share their downloads
}

# The same for environments/slang.txt, with the build environment's pip.
ensure_slang() {
  local file=$root/environments/slang.txt prefix=$home/slang
  cmp -s "$file" "$prefix/requirements.txt" && return
  (
    flock 9
    cmp -s "$file" "$prefix/requirements.txt" && exit
    echo "Installing slangc in $prefix" >&2
    rm -rf "$prefix" && mkdir "$prefix"
    "$home/build/bin/python" -m pip install --quiet --no-deps --root-user-action ignore --target "$prefix" -r "$file" >&2
    find "$prefix" -name slangc -exec chmod +x {} +
    cp "$file" "$prefix/requirements.txt"
  ) 9>"$home/slang.lock"
}

use_toolchain() {
  ensure_environment build
  ensure_slang
  export PATH=$home/build/bin:$home/slang/slangtorch/bin:$PATH
  export CCACHE_DIR=$home/ccache CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
  export TREADLE_CACHE_DIR=${TREADLE_CACHE_DIR:-$home/kernels}
}

# The Python that tests and lints the package, and the package itself.
use_python() {
  ensure_environment python
  export PATH=$home/python/bin:$PATH PYTHONPATH=$root/build/python${PYTHONPATH:+:$PYTHONPATH}
}

# That environment's OpenCL loader finds PoCL and the machine's drivers. It alone goes on the search path.
use_pocl() {
  ensure_environment opencl
  local loader=$home/opencl/loader
  if [[ ! -e $loader/libOpenCL.so.1 ]]; then
    # PoCL's LLVM must share a process with lavapipe's.
    python "$root/scripts/weaken_unique_symbols.py" "$home"/opencl/lib/lib{LLVM,LLVMSPIRVLib,clang-cpp,pocl}.so*
    mkdir -p "$loader" && ln -sf ../lib/libOpenCL.so.1 "$loader"
  fi
  export LD_LIBRARY_PATH=$loader${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} POCL_CACHE_DIR=${POCL_CACHE_DIR:-$home/pocl}
}

# Adds lavapipe, the validation layers and PoCL to the machine's own drivers, and has the tests insist on them.
# Gives them gdb too.
use_test_drivers() {
  ensure_environment vulkan
  local manifests=$home/vulkan/share/vulkan
  VK_ADD_DRIVER_FILES=$(echo "$manifests"/icd.d/lvp_icd.*.json)
  # The layer's manifest leaves its library to the search path, where that environment's other libraries must not be.
  grep -q '"libVkLayer' "$manifests"/explicit_layer.d/*.json &&
    sed -i 's|"libVkLayer|"../../../lib/libVkLayer|' "$manifests"/explicit_layer.d/*.json
  export VK_ADD_DRIVER_FILES VK_ADD_LAYER_PATH=$manifests/explicit_layer.d
  use_pocl
  use_python
  ensure_environment debugger
  export TREADLE_TEST_GDB=$home/debugger/bin/gdb
  export TREADLE_TEST_REQUIRE=${TREADLE_TEST_REQUIRE:-cpu,vulkan,webgpu,opencl,validation}
}
