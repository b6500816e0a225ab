"""Arrays: transfers, views and assignment."""

import numpy as np
import pytest

import treadle
from support import Output, assert_close, assert_same_bits, place, random, refused

pytestmark = pytest.mark.newest

TYPES = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 bfloat16 float32 float64 complex64".split()


@pytest.mark.parametrize("dtype", TYPES)
def test_values_survive_any_layout(device, rng, dtype):
    for shape in [(), (0, 3), (7,), (3, 1, 5), (2, 3, 4, 5)]:
        values = random(rng, shape, dtype)
        array = place(values, device, rng)
        assert (array.shape, array.dtype, array.device, array.size) == (shape, values.dtype, device, values.size)
        assert_same_bits(array, values)
        assert_same_bits(treadle.asarray(array, copy=True), values)


def test_an_upload_keeps_strides(device):
    values = np.arange(120, dtype=np.float32).reshape(4, 5, 6)[::-1, 1:, ::2].transpose(2, 0, 1)
    array = treadle.asarray(values, device=device)
    assert array.strides == (2, -30, 6)
    assert_same_bits(array, values)


def test_a_column_of_a_large_matrix_is_packed(device):
    values = np.arange(1 << 20, dtype=np.float32).reshape(1024, 1024)[:, 3]
    array = treadle.asarray(values, device=device, copy=True)
    assert array.strides == (1,)
    assert_same_bits(array, values)


def test_awkward_host_arrays_are_converted(device):
    records = np.zeros(5, [("tag", "u1"), ("value", "f4")])
    records["value"] = range(5)
    for values in (records["value"], np.arange(5, dtype=">f4"), [0.0, 1.0, 2.0, 3.0, 4.0]):
        assert_same_bits(treadle.asarray(values, device=device), np.arange(5, dtype=np.float32))
    assert_same_bits(treadle.asarray([1, 2], dtype="f16", device=device), np.float16([1, 2]))
    assert treadle.asarray(7, device=device).item() == 7
    with pytest.raises(TypeError, match="no type for"):
        treadle.asarray(np.array(["a"]), device=device)


@pytest.mark.parametrize("dtype", ["float16", "complex64"])
def test_views_match_numpy(device, rng, dtype):
    values = random(rng, (4, 5, 6), dtype)
    array = treadle.asarray(values, device=device)
    s = np.s_
    for key in (s[1], s[-1, 2:], s[..., ::-2], s[None, :, 3, None], s[3:1], s[1, 2, 3], s[::-1, ..., 4:0:-3]):
        assert_same_bits(array[key], values[key])
    assert_same_bits(array.T, values.T)
    assert_same_bits(array.mT, values.mT)
    assert_same_bits(array.permute(1, -1, 0), values.transpose(1, 2, 0))
    assert_same_bits(array.reshape(-1, 3), values.reshape(-1, 3))
    assert_same_bits(array.T.reshape((6, 20)), values.T.reshape(6, 20))
    assert_same_bits(array[:, :1].broadcast_to((2, 4, 3, 6)), np.broadcast_to(values[:, :1], (2, 4, 3, 6)))
    assert_same_bits(array.real, values.real)
    for other in ("uint8", "float32"):
        assert_same_bits(array[1:].view(other), values[1:].view(other))
    assert len(list(array)) == 4


def test_bad_views_are_refused(device):
    array = treadle.zeros((2, 3), device=device)
    for key in (2, (0, 0, 0), [0, 1], (..., ...)):
        with pytest.raises(IndexError):
            array[key]
    with refused("buffer", operation="tensor"):
        array.as_strided((2, 3), (4, 1))
    with pytest.raises(ValueError, match="dense last axis"):
        array.T.view("uint8")
    with pytest.raises(treadle.Unsupported) as caught:
        treadle.zeros((1,) * 9, device=device)
    assert caught.value.expected == "at most 8"
    with pytest.raises(treadle.OutOfMemory) as caught:
        treadle.empty(1 << 50, dtype="uint8", device=device)
    assert caught.value.requested == 1 << 50


def test_assignment_broadcasts_converts_and_may_overlap(device, rng):
    expected = random(rng, (4, 6), "float16")
    out = Output(expected.shape, expected.dtype, device, rng, expected)
    for target in (out.array, expected):
        target[0] = 2
        target[1:, ::2] = np.arange(3)
        target[:, 1:] = target[:, :-1]
    assert_same_bits(out, expected)


def test_the_checks_of_these_tests_can_fail(device):
    out = Output((2, 3), "float32", device)
    with pytest.raises(AssertionError, match="6 wrongly NaN"):
        assert_close(out, np.zeros((2, 3)))
    out.array[...] = 1.001
    with pytest.raises(AssertionError, match="error 0.001"):
        assert_close(out, np.ones((2, 3)))
    out._memory[0] = 0
    with pytest.raises(AssertionError, match="outside"):
        out.read()
