"""Softmax and the norms."""

import numpy as np
import pytest

import treadle
from support import Output, assert_close, assert_same_bits, f16, f32, place, placed, random, variants_of, wide

# Around each size at which a team grows, a thread fills up, or a line takes another stretch.
LENGTHS = [1, 2, 7, 8, 24, 64, 197, 768, 1000, 2049, 4096, 8200, 20001, 40000]


def variants(device):
    return [None, *variants_of("softmax", device)]


def log_softmax(x, axis):
    with np.errstate(invalid="ignore"):
        shifted = wide(x) - wide(x).max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def normalized(x, axes, epsilon=1e-5, centers=True):
    """The norm, the mean and the inverse deviation."""
    mean = x.mean(axes, keepdims=True) if centers else 0
    inverse = 1 / np.sqrt(((x - mean) ** 2).mean(axes, keepdims=True) + epsilon)
    return (x - mean) * inverse, mean, inverse


def line_count(rng, length):
    return int(rng.integers(1, min(max(50000 // length, 2), 300) + 1))


def test_softmax(device, rng, dtype):
    for length in LENGTHS:
        for variant in variants(device):
            lines = line_count(rng, length)
            inner = int(rng.integers(1, lines + 1)) if rng.random() < 0.4 else 1
            x = random(rng, (lines // inner, length, inner), dtype, rng.choice([1, 8]))
            out, logarithm = Output(x.shape, dtype, device, rng), rng.random() < 0.4
            (treadle.log_softmax if logarithm else treadle.softmax)(
                place(x, device, rng), 1, out=out.array, variant=variant
            )
            expected = log_softmax(x, 1)
            assert_close(out, expected if logarithm else np.exp(expected), note=(x.shape, variant, logarithm))


@pytest.mark.parametrize("length", [3, 21, 1023, 4097, 8183])
def test_softmax_of_rows_that_share_vectors(device, rng, dtype, length):
    x = random(rng, (9, length), dtype)
    x[4] = np.nan
    rows = place(x, device)
    assert_close(treadle.softmax(rows, out=rows), np.exp(log_softmax(x, 1)).astype(dtype))


@pytest.mark.parametrize("length", [4, 1001, 20000])
def test_softmax_of_special_values(device, rng, length):
    x = random(rng, (7, length))
    x[0, : length - 2] = -np.inf
    x[1] = -np.inf
    x[2, -1] = np.nan
    x[3, 1] = np.inf
    x[4] += 1e4
    x[5] = np.finfo(f32).min
    for variant in variants(device):
        expected = log_softmax(x, 1)
        assert_close(treadle.softmax(x, device=device, variant=variant), np.exp(expected))
        assert_close(treadle.log_softmax(x, device=device, variant=variant), expected)


def test_layer_and_rms_norm(device, rng, dtype):
    for length in LENGTHS:
        for variant in variants(device):
            shape = (line_count(rng, length), *((2, length // 2) if length % 2 == 0 else (length,)))
            centers, with_sum = rng.random() < 0.7, rng.random() < 0.5
            x = random(rng, shape, dtype)
            given = {"residual": random(rng, shape[rng.integers(2) :], dtype), "weight": random(rng, shape[1:], dtype)}
            given |= {"bias": random(rng, shape[-1:], dtype)} if centers else {}
            given = {name: value for name, value in given.items() if rng.random() < 0.7}
            total = wide(x) + wide(given.get("residual", 0))
            y, mean, inverse = normalized(total, tuple(range(1, x.ndim)), 1e-3, centers)
            y = y * wide(given.get("weight", 1)) + wide(given.get("bias", 0))
            expected = [(y, dtype), *[(total, dtype)] * with_sum, *[(mean, f32)] * centers, (inverse, f32)]
            outs = [Output(values.shape, kind, device, rng) for values, kind in expected]
            (treadle.layer_norm if centers else treadle.rms_norm)(
                place(x, device, rng),
                shape[1:],
                eps=1e-3,
                return_sum=with_sum,
                return_stats=True,
                out=tuple(out.array for out in outs),
                variant=variant,
                **placed(given, device, rng),
            )
            for out, (values, _) in zip(outs, expected, strict=True):
                scale = np.abs(total).mean() if values is mean else None
                assert_close(out, values, scale, note=(shape, variant, centers, list(given)))


@pytest.mark.parametrize("length", [8, 1000, 1032, 3200, 4096, 8184])
def test_aligned_rows(device, rng, dtype, length):
    for centers in (True, False):
        x, residual = random(rng, (2, 3, length), dtype)
        given = {"residual": residual, "weight": random(rng, length, dtype)}
        given |= {"bias": random(rng, length, dtype)} if centers else {}
        given = {name: value for name, value in given.items() if rng.random() < 0.7}
        total = wide(x) + wide(given.get("residual", 0))
        y = normalized(total, 1, 1e-3, centers)[0] * wide(given.get("weight", 1)) + wide(given.get("bias", 0))
        rows = place(np.pad(x, ((0, 0), (0, 8)), constant_values=np.nan), device)[:, :length]
        out, added = (treadle.layer_norm if centers else treadle.rms_norm)(rows, eps=1e-3, return_sum=True, **given)
        assert_close(out, y, note=(centers, list(given)))
        assert_close(added, total, note=(centers, list(given)))


def test_norms_over_channels(device, rng, dtype):
    for spatial in [(), (1,), (7,), (4, 8), (5, 6), (48, 64)]:
        for name in ("group_norm", "instance_norm", "batch_norm"):
            for axis in (1, -1):
                groups, each = int(rng.integers(1, 6)), 1 if name == "instance_norm" else int(rng.choice([1, 3, 8]))
                x = random(rng, (int(rng.integers(1, 3)), groups * each, *spatial), dtype)
                residual = random(rng, x.shape, dtype) * dtype.type(rng.integers(2))
                weight, bias, mean, variance = random(rng, (4, groups * each), dtype)
                total, variance = wide(x) + wide(residual), np.abs(variance)

                def by_channel(values, rank=x.ndim):
                    return wide(values).reshape(-1, *[1] * (rank - 2))

                if name == "batch_norm":
                    y = (total - by_channel(mean)) / np.sqrt(by_channel(variance) + 1e-3)
                else:
                    y = normalized(total.reshape(len(x), groups, -1), 2, 1e-3)[0].reshape(x.shape)
                y = np.moveaxis(y * by_channel(weight) + by_channel(bias), 1, axis)
                out, variant = Output(y.shape, dtype, device, rng), rng.choice(variants(device))
                getattr(treadle, name)(
                    place(np.moveaxis(x, 1, axis), device, rng),
                    *{"group_norm": [groups], "instance_norm": [], "batch_norm": [mean, variance]}[name],
                    weight=place(weight, device, rng),
                    bias=bias,
                    eps=1e-3,
                    axis=axis,
                    residual=np.moveaxis(residual, 1, axis) if residual.any() else None,
                    out=out.array,
                    variant=variant,
                )
                assert_close(out, y, note=(name, x.shape, groups, axis, variant))


def test_cancelling_variance(device, rng):
    x = np.array([50000, 50001, 50002, 50003], f32)
    assert_close(treadle.layer_norm(x, (4,), device=device), [-1.341635, -0.447212, 0.447212, 1.341635])
    for length in (12, 768, 30001):
        x = random(rng, (3, length)) + f32.type(50000)
        x[1, 0], x[2, length // 2 :] = 0, 60000
        for variant in variants(device):
            actual = np.asarray(treadle.layer_norm(x, device=device, variant=variant))
            for row, expected in zip(actual, normalized(wide(x), 1)[0], strict=True):
                assert_close(row, expected, note=(length, variant))


def test_norms_of_special_values(device):
    x = np.ones((4, 40), f32)
    x[0, 3], x[1, 39], x[2] = np.nan, np.inf, 0
    with np.errstate(invalid="ignore"):
        assert_close(treadle.layer_norm(x, device=device), normalized(wide(x), 1)[0], 1)
        assert_close(treadle.rms_norm(x, eps=1e-5, device=device), normalized(wide(x), 1, centers=False)[0])


@pytest.mark.parametrize("length", [96, 20000])
def test_in_place_and_overlapping(device, rng, length):
    x, residual = random(rng, (2, 5, length))
    for variant in variants(device):
        own = place(x, device)
        assert_close(treadle.softmax(own, out=own, variant=variant), np.exp(log_softmax(x, 1)))
        own = place(x, device)
        assert_close(treadle.softmax(own[:-1], out=own[1:], variant=variant), np.exp(log_softmax(x[:-1], 1)))
        own, stream = place(x, device), place(residual, device)
        treadle.layer_norm(own, residual=stream, return_sum=True, out=(own, stream), variant=variant)
        assert_close(stream, wide(x) + residual)
        assert_close(own, normalized(wide(x) + residual, 1)[0])
        own = place(x, device)
        assert_close(treadle.layer_norm(own, weight=own[0], out=own, variant=variant), normalized(wide(x), 1)[0] * x[0])


def test_no_elements(device):
    for shape in ((0, 4), (4, 0)):
        x = np.zeros(shape, f32)
        assert treadle.softmax(x, device=device).shape == treadle.layer_norm(x, device=device).shape == shape
        assert treadle.group_norm(x, 2, device=device).shape == treadle.instance_norm(x, device=device).shape == shape


@pytest.mark.parametrize("operation", ["softmax", "layer_norm"])
@pytest.mark.parametrize("length", [100, 4096, 70000])
def test_deterministic(device, rng, operation, length):
    x, call = np.tile(random(rng, length), (512 if length < 200 else 17, 1)), getattr(treadle, operation)
    alone = np.asarray(call(x[:1], device=device, deterministic=True))
    for rows in (2, len(x)):
        assert_same_bits(call(place(x[:rows], device, rng), deterministic=True), np.tile(alone, (rows, 1)))


@pytest.mark.newest
def test_past_two_to_the_31_elements(device):
    if device.memory_bytes < 32 << 30 or device.kind == "software":
        pytest.skip("needs 32 GiB")
    try:
        x = treadle.zeros((2097153, 1024), dtype=f16, device=device)
    except treadle.Unsupported as error:
        pytest.skip(str(error))
    treadle.softmax(x, out=x)
    for row in (0, -1):
        assert_close(x[row], np.full(1024, 1 / 1024), tolerance=0)
    assert_close(treadle.sum(x, dtype=f32), 2097153)


@pytest.mark.devices("cpu")
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: treadle.softmax(x, 2), "softmax.*axis"),
        (lambda x: treadle.softmax(np.zeros(3, np.int32), device=x.device), "holds i32"),
        (lambda x: treadle.layer_norm(x, (5,)), "normalized_shape"),
        (lambda x: treadle.layer_norm(x, weight=x), "weight"),
        (lambda x: treadle.layer_norm(x, bias=np.zeros(6, f16)), "bias"),
        (lambda x: treadle.layer_norm(x, eps=-1), "epsilon"),
        (lambda x: treadle.layer_norm(x, return_sum=True, out=(x, x)), "overlaps"),
        (lambda x: treadle.group_norm(x, 4), "groups"),
        (lambda x: treadle.batch_norm(x, x[0], x[0, :2]), "variance"),
    ],
)
def test_refusals(device, call, message):
    with pytest.raises(treadle.ShapeError, match=message):
        call(place(np.zeros((2, 6), f32), device))
