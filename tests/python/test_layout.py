"""Copies that rearrange, against NumPy to the bit."""

import numpy as np
import pytest
from layouts import WORD_TYPES, arrangement, random_shape, repeating

import treadle
from support import Output, assert_same_bits, place, random, refused

each_size = pytest.mark.parametrize("dtype", WORD_TYPES, ids=str)


def check(device, rng, expected, function, x, *arguments, **keywords):
    layout = arrangement(rng)
    out = Output(expected.shape, expected.dtype, device, layout)
    function(place(x, device, layout), *arguments, **keywords, out=out.array)
    assert_same_bits(out, expected)


@each_size
def test_transpose(device, rng, dtype):
    for _ in range(25):
        x = random(rng, random_shape(rng, most=40_000), dtype)
        axes = [int(axis) for axis in rng.permutation(x.ndim)]
        check(device, rng, x.transpose(axes), treadle.permute_dims, x, axes)
    for shape in ((136, 264), (3, 72, 2, 40), (129, 67), (8, 32)):
        x = random(rng, shape, dtype)
        out = Output(shape[::-1], dtype, device)
        treadle.permute_dims(place(x, device), out=out.array)
        assert_same_bits(out, x.T)


def test_copies_keep_every_bit(device):
    x = np.arange(2**16, dtype=np.uint16).view(treadle.float16).reshape(256, 256)
    assert_same_bits(treadle.permute_dims(x, device=device), x.T)
    assert_same_bits(treadle.copy(place(x, device)[::-1]), x[::-1])


@each_size
def test_slice(device, rng, dtype):
    for _ in range(15):
        x = random(rng, random_shape(rng), dtype)
        axes = [int(axis) for axis in rng.permutation(x.ndim)[: rng.integers(x.ndim + 1)]]
        steps = [int(rng.choice([1, 1, 2, -1, -3])) for _ in axes]
        starts = [int(rng.integers(-x.shape[axis], x.shape[axis] + 2)) for axis in axes]
        ends = [int(rng.choice([-(2**63), 2**63 - 1, rng.integers(-5, 9)])) for _ in axes]
        key = [slice(None)] * x.ndim
        for axis, *bounds in zip(axes, starts, ends, steps, strict=True):
            key[axis] = slice(*bounds)
        check(device, rng, x[(*key, ...)], treadle.slice, x, starts, ends, axes, steps)


@each_size
def test_expand_and_tile(device, rng, dtype):
    for _ in range(8):
        shape = random_shape(rng)
        x = random(rng, repeating(rng, shape), dtype)
        check(device, rng, np.broadcast_to(x, shape), treadle.expand, x, shape)
        x = random(rng, random_shape(rng, most=300), dtype)
        repeats = [int(count) for count in rng.integers(1, 4, rng.integers(5))]
        check(device, rng, np.tile(x, repeats), treadle.tile, x, repeats)
    x = random(rng, (2,) * 6, dtype)
    check(device, rng, np.tile(x, (2, 2, 2, 2, 3, 5)), treadle.tile, x, (2, 2, 2, 2, 3, 5))
    check(device, rng, np.tile(x, 0), treadle.tile, x, 0)


@each_size
def test_split_and_concat(device, rng, dtype):
    for _ in range(8):
        x, layout = random(rng, random_shape(rng, rank=int(rng.integers(1, 5))), dtype), arrangement(rng)
        axis = int(rng.integers(-x.ndim, x.ndim))
        expected = np.split(x, np.sort(rng.integers(0, x.shape[axis] + 1, 2)), axis)
        parts = [Output(part.shape, dtype, device, layout) for part in expected]
        sizes = [part.shape[axis] for part in expected]
        treadle.split(place(x, device, layout), sizes, axis, out=tuple(part.array for part in parts))
        for part, values in zip(parts, expected, strict=True):
            assert_same_bits(part, values)
        out = Output(x.shape, dtype, device, layout)
        treadle.concat([part.array for part in parts], axis, out=out.array)
        assert_same_bits(out, x)
    assert [part.tolist() for part in treadle.split(np.arange(5), 3, device=device)] == [[0, 1], [2, 3], [4]]


@each_size
@pytest.mark.devices("cpu", "cuda")
def test_concat_of_many_dense_parts(device, rng, dtype):
    for count in (2, 3, 4, 5, 11):
        axis, unit = int(rng.integers(3)), int(rng.choice([1, 2, 16]))
        extents = rng.choice([0, 1, 2, 3, 5, 9], count) * unit
        parts = [random(rng, np.insert([37, 3], axis, extent), dtype) for extent in extents]
        expected = np.concatenate(parts, axis)
        out = Output(expected.shape, dtype, device)
        treadle.concat([place(part, device) for part in parts], axis, out=out.array)
        assert_same_bits(out, expected)


@each_size
@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
def test_pad(device, rng, dtype, mode):
    for _ in range(8):
        x = random(rng, random_shape(rng, rank=int(rng.integers(1, 5)), most=1500), dtype)
        axes = [int(axis) for axis in rng.permutation(x.ndim)[: rng.integers(1, 3)]]
        widths = np.zeros((x.ndim, 2), int)
        widths[axes] = rng.choice([0, 1, 2, 4, 16], (len(axes), 2))
        expected = np.pad(x, widths, mode, **({"constant_values": 7} if mode == "constant" else {}))
        check(device, rng, expected, treadle.pad, x, widths[axes].ravel().tolist(), mode, 7, axes=axes)


def test_pad_takes_away_and_counts_from_the_last_axis(device):
    x = place(np.arange(8).reshape(2, 4), device)
    assert treadle.pad(x, (-1, 2, 1, -1), "reflect").tolist() == [[1, 2, 3, 2, 1]] * 2
    assert treadle.pad(x, (-4, 1), value=-5).tolist() == [[-5], [-5]]
    assert treadle.pad(x, (-6, 4), value=-5).tolist() == treadle.pad(x, (3, -5), value=-5).tolist() == [[-5, -5]] * 2


def test_an_output_over_its_input(device, rng):
    values = random(rng, (50, 50))
    x = place(values, device)
    treadle.permute_dims(x, out=x)
    treadle.concat([x[30:], x[:30]], out=x)
    treadle.split(x, [10, 40], 1, out=(x[:, 40:], x[:, :40]))
    treadle.pad(x[:-1], (0, 0, 1, 0), out=x)
    assert_same_bits(x, np.pad(np.roll(values.T, (-30, -10), (0, 1))[:-1], ((1, 0), (0, 0))))


@pytest.mark.devices("cpu")
def test_refusals(device):
    x = treadle.zeros((2, 3), device=device)
    for argument, message, call in (
        ("axes", "twice", lambda: treadle.permute_dims(x, (0, -2))),
        ("axes", "must name 2", lambda: treadle.permute_dims(x, (0,))),
        ("steps", "zero", lambda: treadle.slice(x, 0, 1, steps=0)),
        ("steps", "zero", lambda: treadle.slice(x[:0], 0, 1, steps=0)),
        ("ends", "2 starts", lambda: treadle.slice(x, (0, 0), 1)),
        ("shape", "broadcast", lambda: treadle.expand(x, (4, 3))),
        ("repeats", "-1", lambda: treadle.tile(x, -1)),
        ("parts", "missing", lambda: treadle.concat([], device=device)),
        ("parts[1]", "must have", lambda: treadle.concat([x, x.T])),
        ("sizes", "divide up 2", lambda: treadle.split(x, [1, 2])),
        ("parts", "positive", lambda: treadle.split(x, 0)),
        ("before", "take more", lambda: treadle.pad(x, (-2, -2))),
        ("x", "nothing along", lambda: treadle.pad(x[:0], (0, 0, 1, 1), "edge")),
        ("value", "cannot hold", lambda: treadle.pad(x.view("u4"), (1, 1), value=-1)),
    ):
        with refused(argument, message):
            call()


def test_too_many_parts_or_outputs_are_refused(device):
    x, first, second = (place(np.float32(values), device) for values in ([1, 2], [0, 0], [0, 0]))
    with pytest.raises(treadle.Unsupported, match="at most 1048576"):
        treadle.split(x, 2**40)
    with device.record() as commands, pytest.raises(treadle.ShapeError, match="out has 2 arrays"):
        treadle.concat([x], out=(first, second))
    device.submit(commands)
    assert first.tolist() == [0, 0]
