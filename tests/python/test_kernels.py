"""Users' own kernels, and recorded commands."""

import numpy as np
import pytest

import treadle
from support import PROGRAMS, assert_same_bits, place

pytestmark = pytest.mark.newest


def kernel(name):
    return treadle.load(PROGRAMS / "python_tests.treadle").kernel(name)


def test_a_kernel_describes_itself():
    assert [text.split()[-1] for text in kernel("axpy").parameters] == ["a", "x", "y"]
    assert kernel("reverse").group_size == [4, 1, 1]
    with pytest.raises(treadle.CompileError, match="axpy"):
        kernel("absent")


def test_host_arrays_go_there_and_back(device):
    y = np.ones(5, np.float32)
    kernel("axpy")(5, 2, [1, 2, 3, 4, 5], y=y, device=device)
    assert y.tolist() == [3, 5, 7, 9, 11]


def test_arrays_choose_the_device(device):
    x, y = place(np.float32([1, 2]), device), treadle.zeros(2, device=device)
    kernel("axpy")(2, x=x, y=y, a=0.5)
    assert y.tolist() == [0.5, 1]


def test_an_mdspan_takes_strides(device):
    values, out = np.arange(48, dtype=np.int32).reshape(6, 8)[::2, 1:6], np.zeros((5, 7), np.int32)
    kernel("transpose")((5, 3), values, out[:, 2:5], device=device)
    assert_same_bits(out, np.pad(values.T, ((0, 0), (2, 2))))


def test_structs_are_dictionaries_or_sequences(device):
    points = treadle.zeros((3, 2), device=device)
    kernel("move")(3, {"points": points, "by": (1, 2), "signs": [1, -1], "twice": True})
    kernel("move")(1, (points, [10, 10], (1, 1), False))
    assert points.tolist() == [[12, 6], [2, -4], [2, -4]]


def test_numbers_keep_their_whole_range(device):
    out = np.zeros(2, np.uint64)
    kernel("numbers")(1, 2**64 - 1, 2049, out, device=device)
    assert out.tolist() == [2**64 - 1, 2048]


def test_groups_are_counted_by_the_host_or_the_device(device):
    values, reverse = place(np.arange(8, dtype=np.int32), device), kernel("reverse").with_shared(16)
    reverse.dispatch(2, values)
    reverse.dispatch(place(np.uint32([1, 1, 1]), device), values)
    assert values.tolist() == [0, 1, 2, 3, 7, 6, 5, 4]


def test_a_recording_runs_again_with_new_parameters(device):
    x, y, a = place(np.float32([1, 2]), device), treadle.zeros(2, device=device), treadle.Param(1.0)
    with device.record() as commands:
        kernel("axpy")(2, a, x, y)
    assert y.tolist() == [0, 0]
    for value in (1, 10, 100):
        a.set(value)
        device.submit(commands)
    assert y.tolist() == [111, 222]


def test_a_bad_index_is_raised_with_its_line(device):
    with pytest.raises(treadle.OutOfBounds) as caught:
        kernel("axpy")(3, 1, [1, 2], np.zeros(3, np.float32), device=device)
    assert (caught.value.argument, caught.value.index, caught.value.line) == ("x", 2, 7)


FLOATS, INTEGERS = np.zeros(4, np.float32), np.zeros((2, 2), np.int32)


@pytest.mark.parametrize(
    "name, arguments, message",
    [
        ("axpy", (1, FLOATS), "needs the argument 'y'"),
        ("axpy", (1, FLOATS, FLOATS, 1), "takes 3 arguments"),
        ("axpy", ("1", FLOATS, FLOATS), "a must be a number"),
        ("axpy", (treadle.Param(1), FLOATS, FLOATS), "is a Param of i32"),
        ("axpy", (1, np.zeros(4), FLOATS), "was given ones of f64"),
        ("axpy", (1, FLOATS[::2], FLOATS), "not contiguous"),
        ("axpy", (1, FLOATS, [0.0]), "y is not an array that can be written"),
        ("transpose", (INTEGERS[0], INTEGERS), "has 2 axes"),
        ("transpose", (INTEGERS[::-1], INTEGERS), "none negative"),
        ("move", ((FLOATS[:3], (0, 0), (1, 1), True),), "move.points has elements of 8 bytes"),
        ("move", ((FLOATS, (0, 0), (1, 128), True),), r"move.signs\[1\] is 128"),
        ("move", ({"points": FLOATS, "by": (0, 0), "signs": (1, 1), "thrice": True},), "move.twice is missing"),
    ],
)
def test_wrong_arguments_are_named(name, arguments, message):
    with pytest.raises((TypeError, treadle.ShapeError), match=message):
        kernel(name)(1, *arguments, device="cpu")


def test_a_failed_assertion_has_its_own_error(device):
    with pytest.raises(treadle.AssertionFailed) as caught:
        kernel("require_even")(3, [0, 2, 5], device=device)
        device.wait()
    assert (caught.value.kernel, caught.value.thread) == ("require_even", (2, 0, 0))
    assert caught.value.file.endswith("user.cpp") and "% 2 == 0" in caught.value.condition


@pytest.mark.skipif(not (PROGRAMS / "treadle").exists(), reason="the compiler is not here")
def test_source_is_compiled(device, tmp_path):
    source = "__global__ void count(int* out) { out[threadIdx.x] = STEP * threadIdx.x; }"
    (file := tmp_path / "é 1.cu").write_text(source)
    options = {"definitions": ["STEP=10"], "backends": [device.backend], "group": 4}
    for module in (treadle.compile(source, "cuda", **options), treadle.compile_file(file, **options)):
        out = np.zeros(4, np.int32)
        module.kernel().dispatch(1, out, device=device)
        assert out.tolist() == [0, 10, 20, 30]
    with pytest.raises(treadle.CompileError, match="STEP"):
        treadle.compile(source, "cuda")


def test_a_wrong_group_is_refused(device):
    values, counts = place(np.arange(8, dtype=np.int32), device), place(np.uint32([1, 1, 1]), device)
    with pytest.raises(treadle.ShapeError, match="group"):
        kernel("reverse").with_shared(16).with_group(3).dispatch(counts, values)
    for group in ((), (-2, -2)):
        with pytest.raises(treadle.ShapeError, match="one to three sizes"):
            treadle.compile("", "cuda", group=group)


def test_a_log_must_be_callable():
    with pytest.raises(TypeError, match="callable"):
        treadle.set_log("log.txt")
