"""Pooling, against references in double precision."""

import numpy as np
import pytest
from images import TYPES, images, run

import treadle
from support import FLOAT_TYPES, assert_close, assert_same_bits, f16, f32, place, random, refused, wide

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def tap_positions(extent, size, stride, dilation, before, after, ceil_mode):
    """The input that each tap of each output reads."""
    room = extent + before + after - (size - 1) * dilation - 1
    count = (-(-room // stride) if ceil_mode else room // stride) + 1
    count -= ceil_mode and (count - 1) * stride >= extent + before
    return np.arange(count)[:, None] * stride + np.arange(size) * dilation - before


def random_windows(rng, x):
    """A pooling's keywords; each tap's position in its image, or -1; and whether it is short of the padding's end."""
    extents, ceil_mode = x.shape[2:], bool(rng.integers(2))
    size, stride, dilation = (rng.integers(1, most, len(extents)).tolist() for most in (5, 4, 3))
    pads = rng.integers(0, size, (2, len(extents)))
    positions, inside, padded = 0, True, True
    for i, extent in enumerate(extents):
        taps = tap_positions(extent, size[i], stride[i], dilation[i], *pads[:, i], ceil_mode)
        taps = taps[:, None, :, None] if i + 1 < len(extents) else taps[None, :, None, :]
        positions = positions * extent + taps
        inside, padded = inside & (taps >= 0) & (taps < extent), padded & (taps < extent + pads[1, i])
    shape = (*positions.shape[2 - len(extents) : 2], -1)
    keywords = {"kernel_size": size, "stride": stride, "padding": pads.ravel().tolist(), "dilation": dilation}
    return keywords | {"ceil_mode": ceil_mode}, np.where(inside, positions, -1).reshape(shape), padded.reshape(shape)


def taps_of(x, positions, padding):
    return np.where(positions < 0, padding, wide(x).reshape(*x.shape[:2], -1)[..., positions])


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_max(device, rng, dtype):
    for _ in range(12):
        x = images(rng, dtype)
        if dtype in FLOAT_TYPES:
            x[rng.random(x.shape) < 0.02] = np.nan
        keywords, positions, _ = random_windows(rng, x)
        taps, name = taps_of(x, positions, -np.inf), f"max_pool{x.ndim - 2}d"
        expected = taps.max(-1).astype(dtype)
        where = np.take_along_axis(np.broadcast_to(positions, taps.shape), taps.argmax(-1)[..., None], -1)[..., 0]
        (values,) = run(device, rng, getattr(treadle, name), x, [expected], **keywords)
        assert_close(values, expected, tolerance=0, scale=1, note=keywords)
        values, found = run(device, rng, getattr(treadle, f"{name}_with_indices"), x, [expected, where], **keywords)
        assert_close(values, expected, tolerance=0, scale=1, note=keywords)
        assert_same_bits(found, where)


def test_average(device, rng, dtype):
    for include in (False, True) * 8:
        x = images(rng, dtype)
        keywords, positions, padded = random_windows(rng, x)
        expected = taps_of(x, positions, 0).sum(-1) / (padded if include else positions >= 0).sum(-1)
        function = getattr(treadle, f"avg_pool{x.ndim - 2}d")
        (values,) = run(device, rng, function, x, [expected.astype(dtype)], count_include_pad=include, **keywords)
        assert_close(values, expected, note=keywords)


@pytest.mark.newest
@pytest.mark.parametrize("dtype", [f32, f16], ids=str)
def test_global(device, rng, dtype):
    for x in images(rng, dtype), images(rng, dtype), random(rng, (2, 5, 3, 4, 6), dtype):
        for function, reference in (treadle.global_max_pool, np.max), (treadle.global_avg_pool, np.mean):
            expected = reference(wide(x), tuple(range(2, x.ndim)), keepdims=True)
            assert_close(run(device, rng, function, x, [expected.astype(dtype)])[0], expected)


@pytest.mark.newest
def test_automatic_padding_and_windows_of_padding_alone(device):
    x = place(np.arange(1, 17, dtype=f32).reshape(1, 1, 4, 4), device)
    assert_close(treadle.avg_pool2d(x, 3, 2, "same_upper")[0, 0], np.array([[54, 45], [72, 54]]) / 9)
    assert treadle.max_pool2d(x, 3, 2, "same_lower")[0, 0].tolist() == [[6, 8], [14, 16]]
    values, positions = treadle.max_pool1d_with_indices(x[0, :, :1], 2, padding=(2, 0))
    assert (values.tolist(), positions.tolist()) == ([[[-np.inf, 2, 4]]], [[[-1, 1, 3]]])


@pytest.mark.newest
def test_a_large_window_is_summed_in_floats(device):
    x = np.full((1, 1, 200, 200), 0.1, f32)
    assert_close(treadle.avg_pool2d(x, 200, device=device), x[..., :1, :1])
    assert treadle.avg_pool2d(np.full(x.shape, 60000, f16), 200, device=device).item() == 60000


@pytest.mark.newest
def test_empty_batches_and_an_output_over_its_input(device, rng):
    none = treadle.zeros((0, 3, 4, 4), device=device)
    assert treadle.max_pool2d(none, 2).shape == (0, 3, 2, 2)
    values = random(rng, (1, 2, 40, 40))
    x = place(values, device)
    assert_same_bits(treadle.max_pool2d(x, 3, 1, 1, out=x), treadle.max_pool2d(values, 3, 1, 1, device=device))


@pytest.mark.devices("cuda")
def test_past_32_bits(device):
    if device.memory_bytes < 24 << 30:
        pytest.skip("needs 24 GiB")
    x = treadle.zeros((5, 1, 30_000, 30_000), dtype=treadle.uint8, device=device)
    x[-1, 0, -1, -2] = 7
    assert treadle.max_pool2d(x, 2, 1)[-1, 0, -1, -3:].tolist() == [0, 7, 7]


@pytest.mark.devices("cpu")
def test_refusals(device):
    x = treadle.zeros((1, 2, 4, 4), device=device)
    for argument, message, call in (
        ("x", "window spans 5", lambda: treadle.max_pool2d(x, 5)),
        ("x", "spatial", lambda: treadle.max_pool1d(x, 2)),
        ("x", "empty", lambda: treadle.max_pool2d(x[..., :0], 2, padding=1)),
        ("x", "holds i8", lambda: treadle.avg_pool2d(x.view("i1"), 2)),
        ("x", "channels", lambda: treadle.global_avg_pool(x[0, 0])),
        ("window", "holds 0", lambda: treadle.max_pool2d(x, 0, 1)),
        ("out", "must have", lambda: treadle.avg_pool2d(x, 2, out=x)),
    ):
        with refused(argument, message):
            call()
