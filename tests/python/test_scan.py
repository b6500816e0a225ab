"""Prefix sums against NumPy's in double precision."""

import numpy as np
import pytest

import treadle
from support import (
    FLOAT_TYPES,
    Output,
    assert_close,
    assert_same_bits,
    f16,
    f32,
    place,
    random,
    refused,
    variants_of,
    wide,
)

TYPES = (*FLOAT_TYPES, treadle.float64, treadle.int32, treadle.uint32, treadle.int64)


def reference(x, axis, exclusive=False, reverse=False):
    x = np.moveaxis(x if x.dtype.kind in "iu" else wide(x), axis, -1)
    step = -1 if reverse else 1
    sums = np.cumsum(x[..., ::step], -1, dtype=x.dtype)
    if exclusive:
        sums = np.concatenate([np.zeros_like(sums[..., :1]), sums[..., :-1]], -1)
    return np.moveaxis(sums[..., ::step], -1, axis)


def check(device, rng, x, axis, variant=None, **options):
    out = Output(x.shape, x.dtype, device, rng)
    treadle.cumulative_sum(place(x, device, rng), axis, out=out.array, variant=variant, **options)
    assert_close(out, reference(x, axis, **options), note=f"{x.shape} {axis} {variant} {options}")


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_any_shape_axis_and_direction(device, rng, dtype):
    if dtype == treadle.float64 and "f64" not in device.features:
        with pytest.raises(treadle.Unsupported):
            treadle.cumulative_sum(place(np.ones(3), device))
        return
    rows = [
        (1,),
        (3, 2),
        (70, 7),
        (130, 16),
        (33, 100),
        (9, 1024),
        (5, 1500),
        (2, 8192),
        (3, 8193),
        (2, 40000),
        (20001,),
    ]
    shapes = [(shape, -1) for shape in rows] + [((5, 3), 0), ((3, 50, 33), 1), ((3001, 2), 0), ((2, 300, 2, 20), -3)]
    for shape, axis in shapes:
        for variant in variants_of("cumulative_sum", device):
            exclusive, reverse = (bool(flag) for flag in rng.integers(2, size=2))
            check(device, rng, random(rng, shape, dtype), axis, variant, exclusive=exclusive, reverse=reverse)


@pytest.mark.devices("cpu", "cpu_avx2", "cpu_baseline")
def test_a_few_lines_side_by_side(device, rng):
    for inner, length in np.ndindex(8, 3):
        x = random(rng, (2, (3, 157, 9001)[length], inner + 2), np.float16)
        for exclusive, reverse in np.ndindex(2, 2):
            check(device, None, x, 1, exclusive=bool(exclusive), reverse=bool(reverse))


@pytest.mark.newest
@pytest.mark.parametrize("length", [24576, 24577])
def test_aligned_tiles_in_every_direction(device, rng, length):
    for exclusive, reverse in np.ndindex(2, 2):
        check(device, None, random(rng, length, np.int32), 0, exclusive=bool(exclusive), reverse=bool(reverse))


@pytest.mark.newest
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_many_tiles(device, rng, dtype):
    x = random(rng, 1 << (24 if device.backend == "cuda" else 20), dtype)
    for variant in variants_of("cumulative_sum", device):
        check(device, None, x, 0, variant)


@pytest.mark.newest
@pytest.mark.parametrize("shape", [(1 << 20,), (1 << 17, 3)])
def test_rounding_does_not_pile_up(device, shape):
    check(device, None, np.full(shape, 0.1, f32), 0)


@pytest.mark.newest
def test_halves_are_summed_in_floats(device):
    assert np.asarray(treadle.cumulative_sum(place(np.ones(4096, f16), device)))[-1] == 4096


@pytest.mark.newest
@pytest.mark.parametrize("exclusive", [False, True])
def test_nan_and_infinity_reach_only_what_follows(device, exclusive):
    x = np.ones((3, 20000), f32)
    x[0, 9001], x[1, 5], x[1, 17000] = np.nan, np.inf, -np.inf
    with np.errstate(invalid="ignore"):
        check(device, None, x, 1, exclusive=exclusive)
        check(device, None, x[:, :40].copy(), 1, exclusive=exclusive)
        check(device, None, x.T.copy(), 0, exclusive=exclusive)


@pytest.mark.newest
def test_in_place_and_overlapping(device, rng):
    x = random(rng, 20001, np.int32)
    array = place(x, device)
    assert_close(treadle.cumulative_sum(array, out=array), reference(x, 0))
    array = place(x, device)
    assert_close(treadle.cumulative_sum(array[:-1], out=array[1:]), reference(x[:-1], 0))


@pytest.mark.newest
@pytest.mark.parametrize("inner", [1, 3])
@pytest.mark.parametrize("length", [100, 20000])
def test_deterministic_rows_do_not_depend_on_the_batch(device, rng, length, inner):
    x = random(rng, (17, length, inner))
    alone, *batches = (treadle.cumulative_sum(place(x[-n:], device), 1, deterministic=True)[-1] for n in (1, 2, 17))
    for batch in batches:
        assert_same_bits(batch, alone)


@pytest.mark.newest
def test_empty_and_refused(device):
    for shape in (0, 3), (3, 0):
        assert treadle.cumulative_sum(treadle.zeros(shape, device=device), 1).shape == shape
    x = treadle.zeros((2, 3), device=device)
    for argument, given, options in [
        ("axis", x, {}),
        ("axis", x, {"axis": 2}),
        ("x", place(np.zeros(3, np.int8), device), {}),
        ("out", x, {"axis": 0, "out": treadle.zeros((3, 2), device=device)}),
    ]:
        with refused(argument, operation="cumulative_sum"):
            treadle.cumulative_sum(given, **options)
    with pytest.raises(treadle.Unsupported, match="passes"):
        treadle.cumulative_sum(x, 0, variant="unknown")
