"""Gathers and scatters against NumPy's indexing."""

import numpy as np
import pytest
from layouts import WORD_TYPES, arrangement, random_shape, repeating

import treadle
from support import (
    FLOAT_TYPES,
    Output,
    assert_close,
    assert_same_bits,
    bf16,
    f16,
    f32,
    place,
    random,
    refused,
    variants_of,
    wide,
)

# Each gather, with the scatter that writes where it reads.
SCATTERS = {"take": "put", "take_along_axis": "put_along_axis", "gather": "scatter", "gather_nd": "scatter_nd"}
REDUCTIONS = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}


def problem(rng, kind):
    """A shape of data, indices, an axis, and the flat position in the data of each element that they list."""
    shape = random_shape(rng, rank=int(rng.integers(1, 5)), most=3000)
    flat, axis = np.arange(np.prod(shape)).reshape(shape), int(rng.integers(len(shape)))
    some = random_shape(rng, rank=int(rng.integers(3)), most=12)

    def draw(extents, size):
        return np.asarray(rng.integers(-extents, extents, size)).astype(rng.choice(["i4", "i8"]))

    if kind == "take":
        indices = draw(shape[axis], some)
        return shape, indices, axis, np.asarray(np.take(flat, indices, axis))
    if kind == "gather_nd":
        depth = int(rng.integers(1, len(shape) - axis + 1))
        indices = draw(np.array(shape[axis : axis + depth]), (*shape[:axis], *some, depth))
        batch = np.indices(indices.shape[:-1], sparse=True)[:axis]
        return shape, indices, axis, np.asarray(flat[(*batch, *np.moveaxis(indices, -1, 0))])
    own = [int(rng.choice([extent, extent, 1 if kind == "take_along_axis" else extent // 2 + 1])) for extent in shape]
    own[axis] = int(rng.integers(1, 2 * shape[axis] + 1))
    indices = draw(shape[axis], own)
    if kind == "gather":
        flat = flat[tuple(slice(None if i == axis else extent) for i, extent in enumerate(own))]
    return shape, indices, axis - len(shape), np.take_along_axis(flat, indices, axis)


@pytest.mark.parametrize("dtype", WORD_TYPES, ids=str)
@pytest.mark.parametrize("kind", SCATTERS)
def test_gather_and_scatter(device, rng, kind, dtype):
    for _ in range(6):
        (shape, indices, axis, positions), layout = problem(rng, kind), arrangement(rng)
        x = random(rng, shape, dtype)
        inputs = place(x, device, layout), place(indices, device, layout)
        out = Output(positions.shape, dtype, device, layout)
        getattr(treadle, kind)(*inputs, axis, out=out.array)
        assert_same_bits(out, x.ravel()[positions])

        # Updates to one place are equal, so that their order does not matter.
        updates = random(rng, x.size, dtype)[positions]
        x.ravel()[positions] = updates
        for variant in variants_of("scatter", device):
            out = Output(shape, dtype, device, layout)
            getattr(treadle, SCATTERS[kind])(
                *inputs, place(updates, device, layout), axis, variant=variant, out=out.array
            )
            assert_same_bits(out, x)


@pytest.mark.parametrize("dtype", [*FLOAT_TYPES, treadle.uint8, treadle.int32, treadle.int64], ids=str)
def test_reductions(device, rng, dtype):
    for kind, (reduction, function) in zip(rng.permutation(list(SCATTERS)), REDUCTIONS.items(), strict=True):
        (shape, indices, axis, positions), layout = problem(rng, kind), arrangement(rng)
        x, updates = random(rng, shape, dtype), random(rng, repeating(rng, positions.shape), dtype)
        widened = wide if dtype in FLOAT_TYPES else np.array
        expected = widened(x)
        function.at(expected.ravel(), positions.ravel(), np.broadcast_to(widened(updates), positions.shape).ravel())
        inputs = [place(values, device, layout) for values in (x, indices, updates)]
        lacks_atomics = dtype == treadle.int64 and "atomic64" not in device.features
        for variant in (None if lacks_atomics else "parallel", "ordered"):
            out = Output(shape, dtype, device, layout)
            getattr(treadle, SCATTERS[kind])(*inputs, axis, reduction, variant=variant, out=out.array)
            assert_close(out, expected, note=(kind, reduction, variant))


def test_means(device, rng):
    indices = rng.integers(0, 5, 40)
    counts = np.bincount(indices, minlength=6)[:, None] + 1
    for dtype in (f16, treadle.int8, treadle.int64):
        x, updates = (rng.integers(-128, 128, (rows, 3)).astype(dtype) for rows in (6, 40))
        sums, out = wide(x), Output(x.shape, dtype, device, rng)
        np.add.at(sums, indices, updates)
        treadle.put(place(x, device, rng), indices, updates, 0, "mean", out=out.array)
        assert_close(out, sums / counts if dtype == f16 else sums // counts)


def test_sums_are_wide_and_nan_spreads(device):
    for dtype in (f16, bf16):
        total = treadle.put(np.zeros(1, dtype), np.zeros(4096, "i4"), np.ones(1, dtype), reduction="add", device=device)
        assert total.item() == 4096
    x, updates = np.array([np.nan, 1, 2], f32), np.array([0, np.nan, 2], f32)
    for reduction in ("min", "max"):
        assert_close(treadle.put(x, np.arange(3), updates, reduction=reduction, device=device), [np.nan, np.nan, 2])


def test_deterministic_updates_land_in_order(device, rng):
    x, indices, updates = random(rng, (4, 33)), rng.integers(0, 4, 700), random(rng, (700, 33))
    last, total = x.copy(), x.copy()
    last[indices] = updates
    np.add.at(total, indices, updates)
    for reduction, expected in (("none", last), ("add", total)):
        assert_same_bits(treadle.put(x, indices, updates, 0, reduction, deterministic=True, device=device), expected)


@pytest.mark.devices("cpu", "cpu_avx2")
@pytest.mark.parametrize("width", [4, 37, 40000])
def test_rows_are_reduced_in_order_on_the_cpu(device, rng, width):
    x, indices, updates = random(rng, (9, width)), rng.integers(-9, 9, 50), random(rng, (50, width))
    expected = x.copy()
    np.add.at(expected, indices, updates)
    assert_same_bits(treadle.put(x, indices, updates, 0, "add", device=device), expected)


def test_in_place_and_overlapping(device, rng):
    values = random(rng, (6, 64), f16)
    x = place(values, device)
    treadle.put(x, np.array([4]), np.ones(64, f16), out=x)
    values[4] = 1
    treadle.embedding(np.arange(6)[::-1], x, out=x)
    treadle.put(x, np.array([1, 0]), x[:2], out=x)
    assert_same_bits(x, values[[4, 5, 3, 2, 1, 0]])


def test_size_zero(device):
    x, none = place(np.ones((3, 2), f32), device), np.zeros(0, "i8")
    assert treadle.take(x, none).shape == (0, 2)
    assert_same_bits(treadle.put(x, none, x[:0], reduction="add"), np.ones((3, 2), f32))
    with pytest.raises(treadle.OutOfBounds, match="size of 0"):
        np.asarray(treadle.take(x[:0], np.array([0])))


@pytest.mark.parametrize("width", [1, 40])
@pytest.mark.parametrize("bad", [10, -11, 2**32 + 1, -(2**63)])
def test_a_bad_index_touches_nothing(device, width, bad):
    indices = np.full(300, 2)
    indices[205] = bad
    ones = np.ones((10, width), f32)
    data, rows = Output(ones.shape, f32, device, values=ones), Output((300, width), f32, device)
    for call in (
        lambda: treadle.take(data.array, indices, out=rows.array),
        lambda: treadle.put(data.array, indices, ones[0], out=data.array),
        lambda: treadle.put(data.array, indices, ones[0], reduction="mul", out=data.array),
        lambda: treadle.put(data.array, indices, ones[0], variant="ordered", out=data.array),
    ):
        with pytest.raises(treadle.OutOfBounds, match=rf"indices\[205\] is {bad}, .* size of 10"):
            call(), device.wait()
    assert np.isnan(rows.read()[205]).all()
    assert_same_bits(data, ones)


def test_a_bad_coordinate_is_named(device):
    with pytest.raises(treadle.OutOfBounds, match=r"indices\[3\] is 5, .* size of 3"):
        np.asarray(treadle.gather_nd(np.ones((9, 3), f32), np.array([[5, 0], [1, 5]], "i4"), device=device))


@pytest.mark.devices("cpu")
def test_refusals(device):
    x, indices = treadle.zeros((2, 3), device=device), np.zeros((3, 3), "i4")
    for argument, message, call in (
        ("indices", "must hold one of i32, i64", lambda: treadle.take(x, x)),
        ("axis", "2 axes", lambda: treadle.take(x, indices, 2)),
        ("indices", "does not suit", lambda: treadle.gather(x, indices, 1)),
        ("indices", "does not suit", lambda: treadle.take_along_axis(x, indices[0])),
        ("indices", "does not suit", lambda: treadle.gather_nd(x, indices)),
        ("updates", "does not broadcast", lambda: treadle.scatter(x, indices, x)),
        ("updates", "must hold f32", lambda: treadle.scatter(x, indices, indices)),
        ("data", "holds u32", lambda: treadle.scatter(x.view("u4"), indices, indices.view("u4"), reduction="add")),
    ):
        with refused(argument, message):
            call()
    with pytest.raises(treadle.Unsupported, match="parallel, ordered"):
        treadle.scatter(x, indices, x[0], variant="sorted")
