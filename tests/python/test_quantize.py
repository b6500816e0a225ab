"""Quantising and dequantising, against NumPy."""

import numpy as np
import pytest

import treadle
from support import FLOAT_TYPES, Output, assert_close, assert_same_bits, f32, pick, place, random, refused, wide

ROUNDED_TYPES = (np.uint8, np.int8, np.uint16, np.int16)


def rounded(x, scale, zero_point, dtype):
    """ONNX's formula, whose division is in f32."""
    with np.errstate(all="ignore"):
        steps = np.rint(np.asarray(x, f32) / np.asarray(scale, f32))
    limits = np.iinfo(dtype)
    return np.clip(np.where(np.isnan(steps), 0, wide(steps)) + wide(zero_point), limits.min, limits.max).astype(dtype)


def random_scheme(rng):
    """A shape, that of its scales, the options that say so, and how to repeat scales to the shape."""
    shape = (int(rng.integers(1, 4)), *map(int, rng.choice([1, 2, 3, 7, 16, 128, 257], 2)))[rng.integers(3) :]
    axis, kind = int(rng.integers(len(shape))), rng.choice(["tensor", "axis", "blocks"])
    if kind == "tensor":
        return shape, (), {}, lambda term: term
    options = {"axis": axis - len(shape) * int(rng.integers(2))}
    if kind == "axis":
        return shape, (shape[axis],), options, lambda term: term.reshape((-1,) + (1,) * (len(shape) - axis - 1))
    block = int(rng.choice([1, 3, 8, 32, 128]))
    blocks = (*shape[:axis], -(-shape[axis] // block), *shape[axis + 1 :])
    return shape, blocks, options | {"block_size": block}, lambda term: term.take(np.arange(shape[axis]) // block, axis)


def test_any_scheme_layout_and_type(device, rng):
    for _ in range(60):
        shape, scales, options, spread = random_scheme(rng)
        real, whole = pick(rng, FLOAT_TYPES), pick(rng, ROUNDED_TYPES)
        x, scale = random(rng, shape, real, 3), np.asarray(rng.uniform(0.002, 0.1, scales)).astype(real)
        zero = random(rng, scales, whole) if rng.random() < 0.7 else None
        terms = place(scale, device, rng), None if zero is None else place(zero, device, rng)
        offset = 0 if zero is None else wide(spread(zero))

        out = Output(shape, whole, device, rng)
        treadle.quantize(place(x, device, rng), *terms, **options, out=out.array)
        assert_close(out, rounded(x, spread(scale), offset, whole), note=(shape, options))

        values, out = random(rng, shape, whole), Output(shape, real, device, rng)
        treadle.dequantize(place(values, device, rng), *terms, **options, out=out.array)
        assert_close(out, (wide(values) - offset) * wide(spread(scale)), note=(shape, options))


def test_quotients_on_and_beside_ties_round_as_ieee_says(device, rng):
    scale = rng.uniform(0.001, 10, (64, 1)).astype(f32)
    ties = (np.arange(-128, 128, dtype=f32) + f32.type(0.5)) * scale
    x = np.concatenate([ties, np.nextafter(ties, f32.type(np.inf)), np.nextafter(ties, f32.type(-np.inf))], axis=1)
    found = treadle.quantize(x, scale[:, 0], axis=0, dtype=np.int8, device=device)
    assert_same_bits(found, rounded(x, scale, 0, np.int8))


def test_infinities_saturate_and_nan_gives_the_zero_point(device):
    x = np.array([np.inf, -np.inf, np.nan, 3e38, -3e38, 1], f32)
    found = treadle.quantize(x, np.array(0.25, f32), np.array(7, np.uint8), device=device)
    assert np.asarray(found).tolist() == [255, 0, 7, 255, 0, 11]


def test_32_bit_sums_dequantise(device, rng):
    x, scale = random(rng, (5, 33), np.int32), rng.random(33).astype(f32)
    assert_close(treadle.dequantize(x, scale, device=device), wide(x) * scale)


@pytest.mark.parametrize("shape", [(7,), (3, 100), (2, 3, 1024), (2, 40001), (300000,)], ids=str)
def test_dynamic_scales_just_span_the_values(device, rng, shape):
    schemes = [(False, False, "u1"), (True, False, "u1"), (True, True, "i1"), (False, True, "i1"), (True, False, "i1")]
    for per_row, symmetric, whole in schemes:
        x = (random(rng, shape) + rng.choice([0, 1, 9, -9])).astype(pick(rng, FLOAT_TYPES))
        extent = {"axis": -1, "keepdims": True} if per_row else {}
        low, high = x.astype(f32).min(initial=0, **extent), x.astype(f32).max(initial=0, **extent)
        scale = np.maximum(-low, high) / f32.type(127) if symmetric else (high - low) / f32.type(255)
        zero = 0 if symmetric else rounded(-low, scale, np.iinfo(whole).min, whole)
        found = treadle.dynamic_quantize(place(x, device, rng), dtype=whole, symmetric=symmetric, per_row=per_row)
        assert_same_bits(found[1], scale)
        assert found[2] is None if symmetric else np.array_equal(np.asarray(found[2]), zero)
        assert_same_bits(found[0], rounded(x, scale, zero, whole))
        assert np.all(np.abs(wide(treadle.dequantize(*found)) - wide(x)) <= scale * 1.001)


def test_dynamic_rows_of_zeros_nan_and_nothing(device, rng):
    x = np.array([[0, 0], [1, np.nan], [0, 255]], f32)
    outs = [Output(shape, dtype, device, rng) for shape, dtype in [((3, 2), "u1"), ((3, 1), f32), ((3, 1), "u1")]]
    treadle.dynamic_quantize(place(x, device), per_row=True, out=tuple(out.array for out in outs))
    assert outs[0].read().tolist() == [[0, 0], [0, 0], [0, 255]]
    assert_close(outs[1], [[1], [np.nan], [1]])
    values, scale, _ = treadle.dynamic_quantize(np.zeros((0, 3), f32), device=device)
    assert values.shape == (0, 3)
    assert_close(scale, 1)


@pytest.mark.newest
def test_empty_and_overlapping_tensors(device):
    one = np.array(1, f32)
    assert treadle.quantize(np.zeros((0, 4), f32), one, device=device).shape == (0, 4)
    memory = treadle.asarray(np.arange(4096, dtype=np.int32), device=device, copy=True)
    treadle.dequantize(memory[:-1], one, out=memory[1:].view(f32))
    assert_close(memory[1:].view(f32), np.arange(4095))


@pytest.mark.devices("cpu")
def test_refusals_name_the_argument(device):
    x, one = np.zeros((4, 6), f32), np.array(1, f32)
    for argument, operation, inputs, options in [
        ("x", treadle.quantize, (x.astype(np.int32), one), {}),
        ("scale", treadle.quantize, (x, np.ones(5, f32)), {}),
        ("scale", treadle.quantize, (x, np.ones((4, 2), f32)), {"block_size": 2}),
        ("axis", treadle.quantize, (x, np.ones(6, f32)), {"axis": 2}),
        ("block_size", treadle.quantize, (x, one), {"block_size": -1}),
        ("zero_point", treadle.quantize, (x, np.ones(6, f32), np.zeros(4, np.uint8)), {}),
        ("zero_point", treadle.dequantize, (x.astype(np.int8), one, np.zeros((), np.uint8)), {}),
        ("type", treadle.quantize, (x, one), {"dtype": f32}),
        ("type", treadle.dynamic_quantize, (x,), {"dtype": np.uint8, "symmetric": True}),
    ]:
        with refused(argument):
            operation(*inputs, **options, device=device)
    with pytest.raises(treadle.Unsupported, match="fewer elements"):
        treadle.dynamic_quantize(treadle.asarray(one, device=device).broadcast_to((1 << 16, 1 << 16)))
