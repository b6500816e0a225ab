"""The archive, through find_package."""

import re
import shutil

import pytest
from blocks import BLOCKS


@pytest.fixture(scope="module")
def home(user):
    (archive,) = user.build.glob("packages/*.tar.zst")
    user.run("cmake", "-E", "tar", "xf", archive)
    return (user.folder / archive.name.removesuffix(".tar.zst")).rename(user.folder / "moved à part")


def test_names_no_folder_of_the_build(user, home):
    assert user.files_naming_the_build(home) == []


def test_has_every_header_that_its_headers_include(home):
    text = "".join(file.read_text() for file in home.glob("include/**/*.hpp"))
    included = set(re.findall(r"#include <(treadle/[^>]+)>", text))
    assert "treadle/kernel/cuda/cluster.hpp" in included
    assert [name for name in included if not (home / "include" / name).exists()] == []


def test_has_the_licences_of_what_it_carries(home):
    licences = home / "share/licenses/treadle"
    for name in ("libllvm22", "lld", "glslang", "tbb", "zstd", "wgpu-native", "libstdcxx", "fmt"):
        assert f"\n{name}-" in (licences / "THIRD-PARTY.txt").read_text()
        assert any((licences / name).iterdir())


def test_a_project_builds_and_then_runs_without_it(user, home):
    user.build_project(f"-DCMAKE_PREFIX_PATH={home}", "-GNinja", f"-DCMAKE_MAKE_PROGRAM={user.tools}/bin/ninja")
    assert user.run("build/app") == "28 40 60 88 "
    assert user.run("build/app", "project/scale.cpp") == "63 90 135 198 "
    assert user.run_with_glibc_alone("shipped", "bin/app") == "28 40 60 88 "


def test_the_readmes_program(user, home):
    (user.folder / "first").mkdir()
    (user.folder / "first/add.cpp").write_text(BLOCKS["readme/treadle.cpp"])
    (user.folder / "first/main.cpp").write_text(BLOCKS["readme/treadle.2.cpp"])
    (user.folder / "first/CMakeLists.txt").write_text(BLOCKS["readme/treadle.cmake"])
    user.need_tools()
    user.run("cmake", "-S", "first", "-B", "first/build", f"-DCMAKE_PREFIX_PATH={home}")
    user.run("cmake", "--build", "first/build")
    assert user.run("first/build/app") == "[11, 22, 33, 44, 55]\n"


@pytest.mark.parametrize(
    "file, options, text",
    [
        (
            "twice.cpp",
            ["--debug"],
            "#include <treadle/kernel.hpp>\nTREADLE_KERNEL void f(std::span<int> x) { x[0] *= 2; }",
        ),
        ("twice.cu", [], "__global__ void f(int* x) { x[0] *= 2; }"),
        ("twice.hlsl", [], "RWStructuredBuffer<int> x; [numthreads(1, 1, 1)] void main() { x[0] *= 2; }"),
    ],
)
def test_the_command_needs_no_other_tools(user, home, file, options, text):
    (home / file).write_text(text)
    if file.endswith("hlsl"):  # slangc alone takes the machine's libstdc++
        output = user.run(home / "bin/treadle", "run", home / file, "--threads=1", "x=21")
    else:
        output = user.run_with_glibc_alone(home, "bin/treadle", "run", file, *options, "--threads=1", "x=21")
    assert output == "x = 42\n"


def test_an_old_gcc_is_refused_by_name(user, home):
    (user.folder / "old").mkdir()
    (user.folder / "old/CMakeLists.txt").write_text(
        """cmake_minimum_required(VERSION 4.4)
        project(old NONE)
        set(CMAKE_CXX_COMPILER_LOADED ON)
        set(CMAKE_CXX_COMPILER_ID GNU)
        set(CMAKE_CXX_COMPILER_VERSION 12.2.0)
        find_package(treadle REQUIRED)"""
    )
    user.need_tools()
    result = user.attempt("cmake", "-S", "old", "-B", "old/build", f"-DCMAKE_PREFIX_PATH={home}")
    assert result.returncode != 0 and "Treadle needs GCC 16" in result.stderr and "12.2.0" in result.stderr


def test_a_compiler_without_its_headers_says_so(user, home):
    part = user.folder / "part"
    (part / "bin").mkdir(parents=True)
    shutil.copy(home / "bin/treadle-compiler", part / "bin")
    (part / "libexec").symlink_to(home / "libexec")
    result = user.attempt(part / "bin/treadle-compiler", "project/scale.cpp")
    assert result.returncode == 1 and f"{part}/include/treadle is missing" in result.stderr
