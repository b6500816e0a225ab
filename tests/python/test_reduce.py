"""Reductions."""

import numpy as np
import pytest

import treadle
from support import FLOAT_TYPES, Output, assert_close, assert_same_bits, f16, f32, place, random, variants_of, wide

REFERENCES = {
    "sum": np.sum,
    "mean": np.mean,
    "min": np.min,
    "max": np.max,
    "prod": np.prod,
    "l1": lambda x, *rest, **options: np.sum(np.abs(x), *rest, **options),
    "l2": lambda x, *rest, **options: np.sqrt(np.sum(x * x, *rest, **options)),
    "sum_square": lambda x, *rest, **options: np.sum(x * x, *rest, **options),
    "log_sum": lambda x, *rest, **options: np.log(np.sum(x, *rest, **options)),
    "log_sum_exp": lambda x, *rest, **options: np.log(np.sum(np.exp(x), *rest, **options)),
}
INTEGER_TYPES = (np.int8, np.uint8, np.int32, np.uint32, np.int64, np.uint64)


def draw(rng):
    """A shape of up to 60,000 elements with one long axis, and some of its axes."""
    shape = [int(rng.choice([1, 2, 3, 5, 8])) for _ in range(rng.integers(1, 5))]
    shape[rng.integers(len(shape))] = min(int(rng.choice([7, 16, 40, 200, 1031, 4096, 20000])), 60000 // np.prod(shape))
    return tuple(shape), tuple(int(axis) for axis in np.flatnonzero(rng.random(len(shape)) < 0.6))


def variants(device):
    return [None, *variants_of("reduce", device)]


def test_floats(device, rng, dtype):
    for name, reference in REFERENCES.items():
        for variant in variants(device) * 2:
            shape, axes = draw(rng)
            values = wide(random(rng, shape))
            if name == "prod":
                values = np.where(rng.random(shape) < 8 / np.prod(shape), 0.7, np.sign(values))
            x = (np.abs(values) + 1 if name == "log_sum" else values).astype(dtype)
            keep, result_type = bool(rng.integers(2)), (dtype, f32)[rng.integers(2)]
            expected = reference(wide(x), axes, keepdims=keep)
            out = Output(expected.shape, result_type, device, rng)
            treadle.reduce(
                place(x, device, rng), name, axes, dtype=result_type, keepdims=keep, out=out.array, variant=variant
            )
            scale = reference(np.abs(wide(x)), axes, keepdims=keep) if name in ("sum", "mean") else None
            assert_close(out, expected, scale, 0 if name in ("min", "max") else None, (name, shape, axes, variant))


@pytest.mark.parametrize("dtype", INTEGER_TYPES)
def test_integers(device, rng, dtype):
    for name in ("sum", "min", "max", "prod", "l1", "sum_square", "mean"):
        for variant in variants(device):
            shape, axes = draw(rng)
            x = random(rng, shape, dtype) | dtype(name == "prod")
            if name == "mean":
                x >>= dtype(24 * (x.itemsize == 8))
                total = x.astype(np.int64).sum(axes)
                expected = np.sign(total) * (np.abs(total) // (x.size // total.size))
            else:
                expected = REFERENCES[name](x, axes)
            out = Output(np.shape(expected), dtype, device, rng)
            treadle.reduce(place(x, device, rng), name, axes, out=out.array, variant=variant)
            assert_close(out, np.asarray(expected).astype(dtype), note=(name, shape, axes, variant))


@pytest.mark.parametrize("dtype", [*FLOAT_TYPES, np.uint8, np.int32, np.uint64], ids=lambda dtype: np.dtype(dtype).name)
def test_positions(device, rng, dtype):
    for name in ("argmin", "argmax"):
        for variant in variants(device) * 4:
            shape, axes = draw(rng)
            # Few values, so that there are ties.
            x = rng.choice(random(rng, rng.choice([2, 300]), dtype), shape)
            if dtype in FLOAT_TYPES and rng.random() < 0.3:
                x[rng.random(shape) < 0.01] = np.nan
            lines = np.moveaxis(x, axes, range(-len(axes), 0))
            lines = lines.reshape(*lines.shape[: x.ndim - len(axes)], -1)
            lines = wide(lines) if dtype in FLOAT_TYPES else lines
            last, search = bool(rng.integers(2)), getattr(np, name)
            expected = lines.shape[-1] - 1 - search(lines[..., ::-1], -1) if last else search(lines, -1)
            out = Output(np.shape(expected), np.int64, device, rng)
            getattr(treadle, name)(place(x, device, rng), axes, last=last, out=out.array, variant=variant)
            assert_close(out, expected, note=(name, shape, axes, last, variant))


@pytest.mark.newest
def test_many_short_rows(device, rng):
    for length in (2, 7, 13, 16):
        x = random(rng, (3, 101, length))
        assert_close(treadle.max(x, -1, device=device), x.max(-1), tolerance=0)
        assert_close(treadle.argmax(x, -1, device=device), x.argmax(-1))


def test_booleans(device, rng):
    x = rng.random((70, 9)) < [0, 1, *[0.5] * 7]
    assert_close(treadle.max(x, 0, device=device), x.any(0))
    assert_close(treadle.min(x, 0, device=device), x.all(0))
    assert_same_bits(treadle.sum(x, 1, device=device), x.sum(1))


def test_a_wider_result_does_not_wrap(device):
    assert int(np.asarray(treadle.sum(np.full(1000, 255, np.uint8), dtype=np.int32, device=device))) == 255000
    assert float(np.asarray(treadle.sum(np.full(8192, 16, f16), dtype=f32, device=device))) == 131072


def test_sum_of_one_to_a_thousand(device):
    for dtype in (f32, np.int32):
        assert_close(treadle.sum(np.arange(1, 1001, dtype=dtype), device=device), np.array(500500, dtype), tolerance=0)


@pytest.mark.newest
def test_long_sums_do_not_drift(device):
    x = np.full((1 << 20, 2), 0.1, f32)
    assert_close(treadle.sum(x, device=device), wide(x).sum())
    assert_close(treadle.mean(x, 0, device=device), wide(x).mean(0))


@pytest.mark.parametrize("length", [3, 40, 5000])
def test_special_values(device, length):
    x = np.zeros((6, length), f32)
    x[0, 1] = x[0, 2] = np.nan
    x[1, -1] = np.inf
    x[2] = -np.inf
    x[3, 0], x[3, 1] = -0.0, -np.inf
    x[4, 0], x[4, 2] = np.inf, -np.inf
    x[5] = 1e4
    for lines, axis in ((x, 1), (np.ascontiguousarray(x.T), 0)):
        for variant in variants(device):
            with np.errstate(invalid="ignore"):
                for name in ("sum", "min", "max", "argmin", "argmax"):
                    actual = getattr(treadle, name)(lines, axis, device=device, variant=variant)
                    assert_close(actual, getattr(np, name)(wide(x), 1), note=name)
                expected = np.logaddexp.reduce(wide(x), 1)
            assert_close(treadle.logsumexp(lines, axis, device=device, variant=variant), expected, np.abs(expected))


def test_no_elements(device):
    results = {"sum": 0, "mean": np.nan, "prod": 1, "min": np.inf, "max": -np.inf, "l2": 0, "log_sum_exp": -np.inf}
    for name, value in results.items():
        out = Output((2, 3), f32, device)
        treadle.reduce(np.zeros((2, 0, 3), f32), name, 1, out=out.array)
        assert_close(out, np.full((2, 3), value), note=name)
    assert_close(treadle.max(np.zeros((0, 2), np.int8), 0, device=device), [-128, -128])
    assert_close(treadle.min(np.zeros((0, 2), bool), 0, device=device), [True, True])
    assert treadle.sum(np.zeros((0, 4), f32), 1, device=device).shape == (0,)
    assert_close(treadle.sum(np.array(3, f32), device=device), 3)


def test_output_inside_input(device, rng):
    values = random(rng, (300, 300))
    x = place(values, device)
    assert_close(treadle.max(x, 1, out=x[0]), values.max(1), tolerance=0)


@pytest.mark.parametrize("length", [100, 4096, 70000])
def test_deterministic(device, rng, length):
    x = np.tile(random(rng, length), (512 if length < 5000 else 17, 1))
    alone = np.asarray(treadle.sum(x[:1], 1, device=device, deterministic=True))
    for rows in (2, 17, len(x)):
        assert_same_bits(treadle.sum(place(x[:rows], device, rng), 1, deterministic=True), np.tile(alone, rows))


@pytest.mark.devices("cpu")
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: treadle.sum(x, 2), "sum.*axes"),
        (lambda x: treadle.sum(x, (1, -1)), "twice"),
        (lambda x: treadle.sum(x, dtype=np.int32), "type"),
        (lambda x: treadle.sum(x, 0, out=x), "out"),
        (lambda x: treadle.argmax(x[:0], 0), "no elements"),
        (lambda x: treadle.logsumexp(np.zeros(3, np.int32), device=x.device), "holds i32"),
    ],
)
def test_refusals(device, call, message):
    with pytest.raises(treadle.ShapeError, match=message):
        call(place(np.zeros((2, 3), f32), device))


@pytest.mark.devices("cpu")
def test_limits_are_named(device):
    one = place(np.zeros(1, f32), device)
    with pytest.raises(treadle.Unsupported, match="elements along the axis"):
        treadle.sum(one.as_strided((1 << 32,), (0,), 0))
    with pytest.raises(treadle.Unsupported, match="team"):
        treadle.sum(one, variant="none")
