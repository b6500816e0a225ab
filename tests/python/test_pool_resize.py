"""Resampling, against references in double precision."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from images import TYPES, images, run

import treadle
from support import FLOAT_TYPES, assert_close, assert_same_bits, f32, random, refused, wide

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

COORDINATES = ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric")
ROUNDINGS = {
    "round_prefer_floor": lambda place: math.ceil(place - Fraction(1, 2)),
    "round_prefer_ceil": lambda place: math.floor(place + Fraction(1, 2)),
    "floor": math.floor,
    "ceil": math.ceil,
}


def places(coordinates, extent, scale):
    """Where each output lies in the input, exactly."""
    span, half = scale * extent, Fraction(1, 2)
    count = math.floor(span)
    if coordinates == "asymmetric":
        return [i / scale for i in range(count)]
    if count == 1 and coordinates in ("align_corners", "pytorch_half_pixel"):
        return [0]
    if coordinates == "align_corners":
        return [i * Fraction(extent - 1, count - 1) for i in range(count)]
    shift = extent * half * (1 - count / span) if coordinates == "half_pixel_symmetric" else 0
    return [shift + (i + half) / scale - half for i in range(count)]


def weights(extent, scale, mode, coordinates, rounding, antialias, exclude_outside):
    """The matrix that resamples one axis."""
    spots = places(coordinates, extent, scale)
    if mode == "nearest":
        return np.eye(extent)[np.clip([ROUNDINGS[rounding](spot) for spot in spots], 0, extent - 1)]
    inputs = np.arange(extent) if exclude_outside else np.arange(-3 * extent, 4 * extent)
    d = np.abs(inputs - np.array(spots, float)[:, None]) * (min(float(scale), 1) if antialias else 1)
    cubic = np.select([d < 1, d < 2], [1.25 * d**3 - 2.25 * d**2 + 1, -0.75 * (d**3 - 5 * d**2 + 8 * d - 4)])
    shares = cubic if mode == "cubic" else np.maximum(1 - d, 0)
    return shares / shares.sum(1, keepdims=True) @ np.eye(extent)[np.clip(inputs, 0, extent - 1)]


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_resize(device, rng, dtype):
    for mode, coordinates in itertools.product(("nearest", "linear", "cubic"), COORDINATES):
        x = images(rng, dtype)
        extents = x.shape[2:]
        if rng.integers(2):
            given = {"sizes": rng.integers(1, 40, len(extents)).tolist()}
            scales = [Fraction(*pair) for pair in zip(given["sizes"], extents, strict=True)]
        else:
            given = {"scales": rng.choice([0.25, 0.5, 0.75, 1, 1.375, 2, 3], len(extents)).tolist()}
            scales = [Fraction(scale) for scale in given["scales"]]
        options = {"mode": mode, "coordinates": coordinates, "rounding": str(rng.choice(list(ROUNDINGS)))}
        options |= {name: mode != "nearest" and rng.random() < 0.4 for name in ("antialias", "exclude_outside")}
        expected = wide(x)
        for extent, scale in zip(extents, scales, strict=True):
            expected = np.tensordot(expected, weights(extent, scale, **options), (2, 1))
        (values,) = run(device, rng, treadle.resize, x, [np.empty(expected.shape, dtype)], **given, **options)
        if dtype in FLOAT_TYPES:
            assert_close(values, expected, tolerance=0 if mode == "nearest" else None, note=(given, options))
        else:
            assert_close(values, np.clip(expected, np.iinfo(dtype).min, np.iinfo(dtype).max), scale=1, tolerance=0.501)


@pytest.mark.newest
def test_places_are_exact_along_a_long_signal(device, rng):
    x = random(rng, (1, 1, 700_000))
    outputs = np.arange(300_000)
    nearest = treadle.resize(x, 300_000, coordinates="asymmetric", rounding="floor", device=device)
    assert_same_bits(nearest, x[..., outputs * 7 // 3])
    linear = treadle.resize(x, 300_000, mode="linear", coordinates="asymmetric", device=device)
    assert_close(linear[0, 0], np.interp(outputs * 7 / 3, np.arange(x.size), x[0, 0]))


@pytest.mark.newest
@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_a_neighbour_with_no_weight_stays_out(device, mode):
    x = np.array([[[[1, np.inf, 3], [np.nan, 5, -np.inf]]]], f32)
    assert_close(treadle.resize(x, (2, 3), mode=mode, device=device), x)


@pytest.mark.newest
def test_an_empty_batch(device):
    assert treadle.resize(treadle.zeros((0, 3, 4, 4), device=device), 2).shape == (0, 3, 2, 2)


@pytest.mark.devices("cpu")
def test_refusals(device):
    x = treadle.zeros((1, 2, 4, 4), device=device)
    for argument, message, call in (
        ("sizes", "not both", lambda: treadle.resize(x, 2, 2.0)),
        ("sizes", "3 numbers", lambda: treadle.resize(x, (2, 2, 2))),
        ("scales", "nan", lambda: treadle.resize(x, scales=np.nan)),
        ("antialias", "needs", lambda: treadle.resize(x, 2, antialias=True)),
        ("region", "needs", lambda: treadle.resize(x, 2, region=(0, 0, 1, 1))),
    ):
        with refused(argument, message):
            call()
    with pytest.raises(treadle.Unsupported, match="67108864"):
        treadle.resize(x, scales=1e30)
