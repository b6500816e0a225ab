"""Puts an installation together in one folder that can be moved: python gather.py BUILD FOLDER."""

import shutil
import sys
from pathlib import Path

from description import SOURCE
from environment import Environment

# What Clang's driver looks for around its own folder. It recognises GCC's headers by crtbegin.o.
CLANG_FILES = [
    "bin/*-linux-gnu-clang++.cfg",
    "lib/clang/*/include/**/*",
    "lib/gcc/*/*/crtbegin.o",
    "lib/gcc/*/*/include/c++/**/*",
    "*-linux-gnu/sysroot/usr/include/**/*",
]
COMPILED_IN = {"cli11", "dlpack", "fmt", "nanobind", "nlohmann_json", "gcc_impl_linux-64", "gcc_impl_linux-aarch64"} | {
    f"{name}-headers" for name in ("libvulkan", "opencl", "spirv", "webgpu")
}


def gather_runtime(environment: Environment, build: Path, folder: Path) -> None:
    """The libraries, the headers and the command."""
    command = build / "bin/treadle"
    libraries = [build / f"lib/libtreadle_{name}.so" for name in ("runtime", "ops")]
    environment.copy_binary(command, folder / "bin")
    for library in libraries:
        environment.copy_binary(library, folder / "lib")
    shutil.copy(build / "src/jit/libtreadle_jit.a", folder / "lib")
    # The runtime opens wgpu by name, and no GPU's driver brings it.
    for library in environment.libraries_of(command, *libraries) | {environment.prefix / "lib/libwgpu_native.so"}:
        environment.copy_binary(library, folder / "lib/treadle")
    shutil.copytree(SOURCE / "include", folder / "include")
    # The cluster component is not packaged.
    shutil.rmtree(folder / "include/treadle/cluster")
    (folder / "include/treadle/cluster.hpp").unlink()


def gather_compiler(environment: Environment, build: Path, folder: Path) -> None:
    """The compiler, where src/compiler/installation.cpp expects each part."""
    compiler, linker = build / "bin/treadle-compiler", environment.prefix / "bin/ld.lld"
    llvm = folder / "libexec/treadle/llvm"
    environment.copy_binary(compiler, folder / "bin")
    environment.copy_binary(linker, llvm / "bin")
    for library in {path.name: path for path in environment.libraries_of(compiler, linker)}.values():
        environment.copy_binary(library, llvm / "lib")
    for pattern in CLANG_FILES:
        environment.mirror(pattern, llvm)

    slang = (build / "libexec/treadle/slang").resolve()
    if slang.is_dir():
        for file in (slang / "slangc", *slang.glob("libslang*")):
            environment.copy_binary(file, folder / "libexec/treadle/slang")
        (licences,) = slang.parent.parent.glob("slangtorch-*/licenses")
        shutil.copytree(licences, folder / "share/licenses/treadle/slang")


def main(build: Path, folder: Path) -> None:
    """Replaces `folder`."""
    environment = Environment(build)
    shutil.rmtree(folder, ignore_errors=True)
    gather_runtime(environment, build, folder)
    gather_compiler(environment, build, folder)
    cmake = shutil.copytree(SOURCE / "cmake/package", folder / "lib/cmake/treadle")
    for file in (*SOURCE.glob("cmake/Treadle*.cmake"), build / "treadleConfigVersion.cmake"):
        shutil.copy(file, cmake)
    environment.write_licences(folder / "share/licenses/treadle", COMPILED_IN)
    shutil.copy(SOURCE / "LICENSE", folder / "share/licenses/treadle")


main(*map(Path, sys.argv[1:]))
