"""`treadle run` on files that NumPy writes, and NumPy on files that it saves."""

import os
import subprocess

import numpy as np
import pytest

SOURCE = """#include <complex>
#include <treadle/kernel.hpp>
using treadle::mdspan;
struct Item { int8_t tag; int64_t id; float place[2]; };
template <class T> TREADLE_KERNEL void copy(std::span<const T> x, std::span<T> y) {
  for (size_t i = 0; i < x.size(); ++i) y[i] = x[i];
}
TREADLE_INSTANTIATE(floats, copy<float>);
TREADLE_INSTANTIATE(longs, copy<int64_t>);
TREADLE_INSTANTIATE(flags, copy<bool>);
TREADLE_INSTANTIATE(waves, copy<std::complex<float>>);
TREADLE_INSTANTIATE(items, copy<Item>);
TREADLE_KERNEL void corner(mdspan<const int, 3> x, std::span<int> y) { y[0] = x(1, 2, 0), y[1] = x.extent(2); }
TREADLE_KERNEL void one(double x, std::span<double> y) { y[0] = x; }
"""
ITEM = [("tag", "i1"), ("id", "<i8"), ("place", "<f4", (2,))]
ITEMS = [(-3, 2**62 + 1, (0.5, 2)), (4, -5, (6, 7))]
ITEMS_TEXT = f"-3 {2**62 + 1} 0.5 2 4 -5 6 7"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arrays")
    (folder / "k.cpp").write_text(SOURCE)
    command = os.environ["TREADLE_COMMAND"]
    subprocess.run([command, "compile", "k.cpp", "--backend", "cpu"], cwd=folder, check=True)

    def run(kernel, array, count=None, version=None):
        """What the kernel prints, or the error."""
        with open(folder / "x.npy", "wb") as file:
            np.lib.format.write_array(file, np.asanyarray(array), version)
        words = f"run k.treadle --device cpu --threads 1 --save . --entry {kernel} x=@x.npy"
        words += f" y=zeros:{np.size(array) if count is None else count}"
        done = subprocess.run([command, *words.split()], cwd=folder, capture_output=True, text=True, check=False)
        assert done.returncode == (1 if done.stderr else 0)
        return (done.stderr or done.stdout.removeprefix("y = ")).strip()

    run.saved = lambda: np.load(folder / "y.npy")
    return run


@pytest.mark.parametrize(
    "code", ["?", "i1", "u1", ">i2", "<u2", "<i4", ">u4", ">i8", "<u8", "<f2", ">f2", ">f4", ">f8"]
)
def test_any_number_type_converts_when_exact(run, code):
    array = np.array([0, 1, 100], code)
    assert run("floats", array) == ("0 1 1" if code == "?" else "0 1 100")


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_each_version(run, version):
    assert run("longs", np.array([-(2**63), 2**63 - 1]), version=version) == f"{-(2**63)} {2**63 - 1}"


def test_fortran_order_keeps_indices(run):
    array = np.asfortranarray(np.arange(24, dtype=">i2").reshape(2, 3, 4))
    assert run("corner", array, 2) == "20 4"
    assert run("floats", array) == " ".join(map(str, range(24)))


def test_no_axes_and_no_elements(run):
    assert run("one", np.float64(0.1)) == "0.1"
    assert run("floats", np.int8(-7)) == "-7"
    assert run("floats", np.zeros((0, 3)), 1) == "0"


def test_special_values_and_flags(run):
    assert run("floats", np.array([np.nan, -np.inf, -0.0, 2.0**-24], "f2")) == "nan -inf -0 5.9604645e-08"
    assert run("flags", [True, False]) == "1 0"
    np.testing.assert_array_equal(run.saved(), np.array([True, False]), strict=True)


@pytest.mark.parametrize("code", ["<c8", ">c16"])
def test_complex_numbers(run, code):
    assert run("waves", np.array([[1 + 2j, 3j], [4, -5j + 1]], code).T) == "1 2 4 0 0 3 1 -5"


@pytest.mark.parametrize(
    "dtype",
    [
        np.dtype(ITEM),
        np.dtype(ITEM, align=True),
        np.dtype([(("a title", "tag"), ">i4"), ("it's \u03b1", ">i8"), ("place", [("x", "f2"), ("y", ">f8")])]),
    ],
)
@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_records_load_and_save(run, dtype):
    assert run("items", np.array(ITEMS, dtype)) == ITEMS_TEXT
    np.testing.assert_array_equal(run.saved(), np.array(ITEMS, ITEM), strict=True)


@pytest.mark.parametrize(
    ("kernel", "array", "cause"),
    [
        ("floats", [1, 0.1], "x.npy holds float64, and f32 cannot hold 0.1, which is number 2"),
        ("floats", [2**53 + 1], "holds int64, and f32 cannot hold 9007199254740993"),
        ("longs", np.array([2**63], "u8"), "holds uint64, and i64 cannot hold"),
        ("longs", [np.nan], "i64 cannot hold nan"),
        ("flags", [2], "bool cannot hold 2"),
        ("floats", [1j], "holds complex128, and each is 2 numbers, where a 'const float' is 1"),
        ("waves", np.array(ITEMS, ITEM), "holds records, and each is 4 numbers"),
        ("items", np.zeros(1, [ITEM[1], ITEM[0], ITEM[2]]), "'id' is not at the same place"),
        ("floats", ["text"], "'<U4', which is no type"),
        ("floats", np.array([None]), "'|O', which is no type"),
        ("floats", np.array([1], "M8[s]"), "'<M8[s]', which is no type"),
    ],
)
def test_refusals_name_the_cause(run, kernel, array, cause):
    assert cause in run(kernel, array)
