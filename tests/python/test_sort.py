"""Sorts and top-k against NumPy's stable sort."""

import numpy as np
import pytest

import treadle
from support import FLOAT_TYPES, Output, assert_same_bits, f32, place, random, refused, variants_of, wide

TYPES = (*FLOAT_TYPES, *map(np.dtype, ["float64", "bool", "int8", "uint16", "int32", "uint32", "int64", "uint64"]))


def keys(rng, shape, dtype):
    """Random keys, of which many are equal or special."""
    x = random(rng, shape, dtype)
    if x.dtype.kind in "biu":
        common = [*x.ravel()[:3], *([] if x.dtype.kind == "b" else [np.iinfo(dtype).min, np.iinfo(dtype).max])]
    else:
        common = [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1]
    return np.where(rng.random(shape) < rng.choice([0, 0.002, 0.5]), rng.choice(np.array(common, dtype), shape), x)


def order(x, axis, descending):
    x = x if x.dtype.kind in "biu" else wide(x)
    if not descending:
        return np.argsort(x, axis, kind="stable")
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)


def check_pairs(device, rng, x, axis=-1, descending=False, variant=None):
    out = Output(x.shape, x.dtype, device, rng), Output(x.shape, np.int64, device, rng)
    treadle.sort_pairs(place(x, device, rng), None, axis, descending, variant=variant, out=(out[0].array, out[1].array))
    expected = order(x, axis, descending)
    assert_same_bits(out[1], expected)
    assert_same_bits(out[0], np.take_along_axis(x, expected, axis))


def check_top(device, rng, x, k, axis=-1, largest=True):
    expected = np.take(order(x, axis, largest), range(k), axis)
    out = Output(expected.shape, x.dtype, device, rng), Output(expected.shape, np.int64, device, rng)
    treadle.topk(place(x, device, rng), k, axis, largest, out=(out[0].array, out[1].array))
    assert_same_bits(out[1], expected)
    assert_same_bits(out[0], np.take_along_axis(x, expected, axis))


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_short_rows(device, rng, dtype):
    for shape in (1,), (300, 3), (7, 8), (40, 9), (21, 100), (3, 1024), (2, 1025), (2, 2048), (5, 6, 7):
        check_pairs(device, rng, keys(rng, shape, dtype), -1 if len(shape) < 3 else 1, bool(rng.integers(2)))


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_long_rows_in_every_variant(device, rng, dtype):
    for variant in variants_of("sort", device):
        for shape, axis in ((2049, 2), 0), ((2, 5120), 1), ((17001,), 0):
            check_pairs(device, rng, keys(rng, shape, dtype), axis, bool(rng.integers(2)), variant)


@pytest.mark.newest
def test_many_tiles(device, rng):
    x = keys(rng, (2, 1 << (19 if device.backend == "cuda" else 16)), f32)
    for variant in variants_of("sort", device):
        check_pairs(device, None, x, variant=variant)


@pytest.mark.newest
@pytest.mark.parametrize("length", [77, 6000])
def test_keys_positions_or_values(device, rng, length):
    x = keys(rng, (2, length), f32)
    array, expected = place(x, device, rng), order(x, -1, False)
    assert_same_bits(treadle.sort(array), np.take_along_axis(x, expected, -1))
    assert_same_bits(treadle.argsort(array), expected)
    narrow = Output(x.shape, np.int32, device, rng)
    treadle.argsort(array, out=narrow.array)
    assert_same_bits(narrow, expected.astype(np.int32))
    for dtype in np.uint8, np.float16, np.float32, np.int64:
        values = random(rng, x.shape, dtype)
        assert_same_bits(
            treadle.sort_pairs(array, place(values, device, rng))[1], np.take_along_axis(values, expected, -1)
        )
    assert_same_bits(treadle.sort(array, out=array), np.take_along_axis(x, expected, -1))


@pytest.mark.newest
def test_nan_is_greatest_and_zeros_are_equal(device):
    x = place(np.array([np.nan, 0.0, -np.inf, -np.nan, -0.0, 1e-45, 0.0, np.inf], f32), device)
    assert np.asarray(treadle.argsort(x)).tolist() == [2, 1, 4, 6, 5, 7, 0, 3]
    assert np.asarray(treadle.argsort(x, descending=True)).tolist() == [0, 3, 7, 5, 1, 4, 6, 2]


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_top_k(device, rng, dtype):
    for shape, k in ((9, 64), 8), ((3, 5), 5), ((3, 1000), 1), ((2, 4099), 700), ((2, 3000), 2000), ((2, 20001), 50):
        check_top(device, rng, keys(rng, shape, dtype), k, largest=bool(rng.integers(2)))
    check_top(device, rng, keys(rng, (300, 3), dtype), 4, axis=0)


@pytest.mark.devices("cpu", "cpu_avx2", "cpu_baseline")
def test_top_k_of_any_length_with_ties(device, rng):
    for _ in range(60):
        length = int(2 ** rng.uniform(1, 12))
        x = rng.integers(0, 2 ** rng.integers(1, 12), (2, length)).astype(rng.choice(["float16", "int32", "int64"]))
        check_top(device, None, x, int(rng.integers(1, min(length, 513))), largest=bool(rng.integers(2)))


@pytest.mark.newest
def test_top_k_of_ordered_equal_and_very_long_rows(device, rng):
    rising = np.arange(12345, dtype=f32)
    check_top(device, None, np.stack([rising, -rising, rising * 0, rising // 100, rising % 64]), 70)
    check_top(device, None, keys(rng, 600001, f32), 5, largest=False)
    check_top(device, None, keys(rng, 10000, f32), 2400)


@pytest.mark.newest
def test_empty_and_refused(device):
    for shape in (0, 3), (3, 0):
        assert treadle.sort(treadle.zeros(shape, device=device)).shape == shape
    x, other = treadle.zeros((2, 3), device=device), treadle.zeros((3, 2), device=device)
    assert [part.shape for part in treadle.topk(x, 0)] == [(2, 0), (2, 0)]
    for operation, argument, call in [
        ("sort", "axis", lambda: treadle.sort(x, 2)),
        ("sort", "out", lambda: treadle.sort(x, out=other)),
        ("argsort", "out", lambda: treadle.argsort(x, out=x)),
        ("sort_pairs", "values", lambda: treadle.sort_pairs(x, other)),
        ("sort_pairs", "out.values", lambda: treadle.sort_pairs(x, x, out=(other.T, other.T))),
        ("top_k", "k", lambda: treadle.topk(x, 4)),
        ("top_k", "k", lambda: treadle.topk(x, -1)),
    ]:
        with refused(argument, operation=operation):
            call()
    with pytest.raises(treadle.Unsupported, match="variant"):
        treadle.sort(x, variant="unknown")
    with pytest.raises(treadle.Unsupported, match="2147483647"):
        treadle.sort(x[0, :1].broadcast_to((1 << 31,)))
