"""Attention and its caches, against NumPy in double precision."""

import numpy as np
import pytest

import treadle
from support import (
    Output,
    assert_close,
    assert_same_bits,
    bf16,
    f16,
    f32,
    place,
    placed,
    random,
    refused,
    variants_of,
    wide,
)


def reference(
    q, k, v, mask=None, causal=False, scale=None, causal_offset=None, window=(None, None), soft_cap=0, key_lengths=None
):
    q, k, v = wide(q), wide(k), wide(v)
    (_, heads, queries, size), keys = q.shape, k.shape[2]
    lengths = np.reshape(keys if key_lengths is None else key_lengths, (-1, 1, 1, 1))
    key = np.arange(keys)
    seen = key < lengths
    k, v = (np.where(seen.swapaxes(2, 3), x, 0).repeat(heads // x.shape[1], 1) for x in (k, v))
    offset = lengths - queries if causal_offset is None else np.reshape(causal_offset, (-1, 1, 1, 1))
    distance = np.arange(queries)[:, None] + offset - key
    seen = seen & (distance >= 0 if causal else True)
    before, after = (np.inf if side is None else side for side in window)
    seen = seen & (distance <= before) & (-distance <= after)
    with np.errstate(invalid="ignore"):
        scores = q @ k.swapaxes(2, 3) * (max(size, 1) ** -0.5 if scale is None else scale)
        if soft_cap:
            scores = soft_cap * np.tanh(scores / soft_cap)
        if mask is not None:
            seen = seen & (mask if mask.dtype == bool else wide(mask) != -np.inf)
            scores = scores if mask.dtype == bool else scores + wide(mask)
        scores = np.where(seen, scores, -np.inf)
        some = np.broadcast_to(seen, scores.shape).any(-1, keepdims=True)
        weights = np.exp(scores - scores.max(-1, keepdims=True, initial=-np.inf))
        return np.where(some, weights / weights.sum(-1, keepdims=True) @ v, 0)


def variants(device, dtype, size, mappable=True):
    """The library's own choice, then each variant. The copy engine takes no pages and no backward strides."""
    names = variants_of("attention", device, dtype, size)
    return [None] + [name for name in names if mappable or not name.startswith("wgmma")]


def inputs(rng, dtype, batch, heads, key_heads, queries, keys, size, value_size=None):
    shapes = (batch, heads, queries, size), (batch, key_heads, keys, size), (batch, key_heads, keys, value_size or size)
    return [random(rng, shape, dtype) for shape in shapes]


def check(device, q, k, v, rng=None, expected=None, **options):
    """Runs every variant, with random layouts if there is an `rng`."""
    expected = reference(q, k, v, **options) if expected is None else expected
    arrays, given = [place(x, device, rng) for x in (q, k, v)], placed(options, device, rng)
    mappable = k.size > 0 and len(k) == len(q) and all(min(x.strides) >= 0 for x in arrays)
    for variant in variants(device, q.dtype, max(q.shape[-1], v.shape[-1]), mappable):
        out = Output(np.shape(expected), q.dtype, device, rng)
        treadle.attention(*arrays, **given, variant=variant, out=out.array)
        assert_close(out, expected, note=f"{variant} {q.shape} {v.shape} {list(options)}")


def column(dtype, *values):
    return np.array(values, dtype).reshape(1, 1, -1, 1)


def paginate(rng, k, v, page):
    """The same cache in shuffled pages, with two of NaN that no sequence has."""
    batch, heads, keys, _ = k.shape
    table = rng.permutation(batch * keys // page + 2)[2:].reshape(batch, -1)
    pools = [np.full((table.size + 2, heads, page, x.shape[3]), np.nan, x.dtype) for x in (k, v)]
    for pool, x in zip(pools, (k, v), strict=True):
        pool[table] = x.reshape(batch, heads, -1, page, x.shape[3]).swapaxes(1, 2)
    return *pools, table.astype(rng.choice([np.int32, np.int64]))


def test_known_faults(device, dtype):
    zeros = column(dtype, 0, 0)
    mask = np.array([[True, True], [False, False]])
    check(device, zeros, zeros, column(dtype, 2, 4), mask=mask, expected=column(f32, 3, 0))
    check(
        device,
        zeros,
        zeros,
        column(dtype, 2, 4),
        mask=np.where(mask, 0, -np.inf).astype(f32),
        expected=column(f32, 3, 0),
    )
    one, k, v = column(dtype, 1), column(dtype, 1, np.nan), column(dtype, 7, np.nan)
    check(device, one, k, v, key_lengths=1, expected=column(f32, 7))
    check(
        device, zeros, column(dtype, 0, 0, 0, 0), column(dtype, 1, 2, 3, 4), causal=True, expected=column(f32, 2, 2.5)
    )


@pytest.mark.parametrize("size", [32, 64, 128, 256])
def test_tiles(device, rng, dtype, size):
    """Several tiles of rows and of keys, with ragged ends."""
    q, k, v = inputs(rng, dtype, 1, 2, 1, 200, 401, size)
    check(device, q, k, v)
    check(device, q[:, :1], k, v, causal=True)


@pytest.mark.parametrize("seed", range(4))
def test_random_problems(device, rng, dtype, seed):
    for _ in range(5):
        batch, key_heads, group = (int(rng.choice(choices)) for choices in ([1, 2, 3], [1, 2], [1, 1, 3, 4]))
        queries, keys = int(rng.choice([1, 1, 2, 5, 17, 70])), int(rng.integers(1, rng.choice([20, 300])))
        size, value_size = rng.choice([1, 7, 8, 20, 32, 40, 64, 80, 136], 2)
        q, k, v = inputs(
            rng, dtype, batch, key_heads * group, key_heads, queries, keys, size, rng.choice([size, value_size])
        )
        shape = [extent if rng.random() < 0.7 else 1 for extent in (batch, key_heads * group, queries, keys)]
        mask = random(rng, shape[rng.integers(3) :], rng.choice([np.dtype(bool), f32, dtype]))
        if mask.dtype != bool:
            mask[rng.random(mask.shape) < 0.2] = -np.inf
        integers = rng.choice([np.int32, np.int64])
        options = {
            "mask": mask,
            "causal": True,
            "scale": float(rng.choice([0.05, -0.2, 0])),
            "causal_offset": [int(rng.integers(-3, keys + 3)), rng.integers(-3, keys, batch, integers)][
                rng.integers(2)
            ],
            "window": [[None, int(side), int(side)][rng.integers(3)] for side in rng.integers(0, keys + 1, 2)],
            "soft_cap": float(rng.choice([0.7, 50])),
            "key_lengths": [int(rng.integers(keys + 1)), rng.integers(0, keys + 1, batch, integers)][rng.integers(2)],
        }
        options = {name: value for name, value in options.items() if rng.random() < 0.4}
        for sequence, length in enumerate(np.broadcast_to(options.get("key_lengths", keys), batch)):
            k[sequence, :, length:] = v[sequence, :, length:] = np.nan
        check(device, q, k, v, rng if rng.random() < 0.6 else None, **options)


@pytest.mark.parametrize(("heads", "queries", "size"), [(1, 1, 64), (4, 1, 128), (2, 3, 40), (1, 70, 64)])
def test_split_keys(device, rng, dtype, heads, queries, size):
    q, k, v = inputs(rng, dtype, 1, heads, 1, queries, 2500, size)
    check(device, q, k, v, causal=True)
    check(device, q, k, v, key_lengths=np.array([40], np.int32))


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("size", [64, 128])
def test_more_tiles_than_multiprocessors(device, rng, size):
    q, k, v = inputs(rng, f16, 8, 12, 2, 390, 400, size)
    check(device, q, k, v, causal=True, key_lengths=rng.integers(0, 401, 8))


def test_extreme_scores(device, rng, dtype):
    q, k, v = inputs(rng, dtype, 1, 1, 1, 20, 300, 16)
    steps = np.zeros_like(k)
    steps[..., 0] = np.arange(300) // 8
    for scale in (1, -1, 2.0**31 * 1.1):
        check(device, np.ones_like(q), steps, v, scale=scale)
    # The least float hides nothing from a row that has no other score.
    mask = np.zeros((20, 300), f32)
    mask[3], mask[4, :200] = np.finfo(f32).min, np.finfo(f32).min
    check(device, q, k, v, mask=mask)


def test_nan_goes_where_it_is_seen(device, rng, dtype):
    q, k, v = inputs(rng, dtype, 1, 3, 3, 40, 90, 16)
    q[0, 0, 5, 3] = k[0, 1, 70, 2] = v[0, 2, 0, 9] = np.nan
    v[0, 2, 1, 4] = np.inf
    check(device, q, k, v, causal=True)
    check(device, q, k, v, mask=np.where(np.arange(90) == 70, -np.inf, 0).astype(dtype))


@pytest.mark.newest
def test_empty_and_shared_axes(device, rng):
    for shape in (0, 2, 1, 3, 4, 8), (1, 2, 1, 0, 4, 8), (1, 2, 1, 3, 0, 8), (1, 2, 1, 30, 5, 0, 8):
        q, k, v = inputs(rng, f32, *shape)
        out = Output((*q.shape[:3], 8), f32, device)
        treadle.attention(q, k, v, out=out.array)
        assert_close(out, reference(q, k, v))
    q, k, v = inputs(rng, f32, 3, 2, 2, 5, 9, 8)
    check(device, q, k[:1], v[:1])
    assert_close(treadle.attention(q[0, 0], k[0, 0], v[0, 0], device=device), reference(q, k, v)[0, 0])


@pytest.mark.newest
def test_many_sequences(device, rng):
    q, k, v = inputs(rng, f32, 66000 if device.kind != "software" else 300, 1, 1, 1, 2, 8)
    assert_close(treadle.attention(q, k, v, device=device), reference(q, k, v))


@pytest.mark.newest
@pytest.mark.parametrize("dtype", [f32, f16], ids=str)
def test_views_of_one_projection(device, rng, dtype):
    fused = random(rng, (2, 300, 3, 2, 64), dtype)
    expected = reference(*fused.transpose(2, 0, 3, 1, 4), causal=True)
    projection, out = place(fused, device).permute((2, 0, 3, 1, 4)), Output((2, 300, 2, 64), dtype, device)
    q, k, v = (projection[part] for part in range(3))
    before = device.memory().in_use
    with device.record() as commands:
        treadle.attention(q, k, v, causal=True, out=out.array.permute((0, 2, 1, 3)), deterministic=True)
    assert device.memory().in_use <= before, "something was copied"
    device.submit(commands)
    assert_close(out, expected.swapaxes(1, 2))
    treadle.attention(q, k, v, causal=True, out=k)
    assert_close(k, expected)


@pytest.mark.parametrize(("page", "queries", "size"), [(16, 1, 64), (1, 3, 8), (24, 40, 20)])
def test_paged_cache(device, rng, dtype, page, queries, size):
    q, k, v = inputs(rng, dtype, 3, 4, 2, queries, 336, size)
    lengths = np.array([336, 50, 0])
    expected = reference(q, k, v, causal=True, key_lengths=lengths)
    k[1, :, 50:] = v[1, :, 50:] = np.nan
    k, v, table = paginate(rng, k, v, page)
    table[1, -(-50 // page) :] = table[2] = -1
    for variant in variants(device, dtype, size, mappable=False):
        out = Output(q.shape, dtype, device)
        options = placed({"page_table": table, "key_lengths": lengths}, device, rng)
        treadle.attention(q, k, v, causal=True, **options, variant=variant, out=out.array)
        assert_close(out, expected, note=variant)


@pytest.mark.parametrize(
    ("dtype", "tokens", "size"), [(f32, 1, 64), (f16, 1, 64), (bf16, 3, 40), (f16, 20, 16), (f16, 2, 5)]
)
@pytest.mark.parametrize("paged", [False, True])
def test_decoding_is_recorded_once(device, rng, dtype, tokens, size, paged):
    start, steps = 125, 4
    q, k, v = inputs(rng, dtype, 2, 4, 2, 208, 208, size)
    expected = reference(q, k, v, causal=True)
    for variant in variants(device, dtype, size, not paged):
        held = [np.where(np.arange(208)[:, None] < start, x, np.nan).astype(dtype) for x in (k, v)]
        *held, table = paginate(rng, *held, 16) if paged else (*held, None)
        caches = [Output(x.shape, dtype, device, values=x) for x in held]
        new = [place(x[:, :, :tokens], device) for x in (q, k, v)]
        length = treadle.Param(0)
        options = placed({"page_table": table, "key_lengths": length, "new_keys": new[1], "new_values": new[2]}, device)
        with device.record() as commands:
            out = treadle.attention(new[0], *(cache.array for cache in caches), causal=True, **options, variant=variant)
        for first in range(start, start + steps * tokens, tokens):
            for array, x in zip(new, (q, k, v), strict=True):
                array[...] = x[:, :, first : first + tokens]
            length.set(first + tokens)
            device.submit(commands)
            assert_close(out, expected[:, :, first : first + tokens], note=variant)
        for cache, x in zip(caches, (k, v), strict=True):
            found = cache.read()[table].swapaxes(1, 2).reshape(x.shape) if paged else cache.read()
            assert_same_bits(found[:, :, : length.get()], x[:, :, : length.get()])
            assert np.isnan(wide(found[:, :, length.get() :])).all()


@pytest.mark.parametrize("size", [5, 16])
def test_append(device, rng, dtype, size):
    _, keys, values = inputs(rng, dtype, 3, 2, 2, 1, 6, size, 24)
    positions = np.array([0, 26, 7], np.int64)
    _, k, v = inputs(rng, dtype, 3, 2, 2, 1, 32, size, 24)
    *pools, table = paginate(rng, k, v, 4)
    plain, paged = ([Output(x.shape, dtype, device, rng, x) for x in pair] for pair in ((k, v), pools))
    for caches, pages in (plain, None), (paged, table):
        options = placed({"position": positions, "page_table": pages}, device, rng)
        treadle.append_cache(place(keys, device, rng), values, *(cache.array for cache in caches), **options)
    for x, new, flat, pool in zip((k, v), (keys, values), plain, paged, strict=True):
        for sequence, first in enumerate(positions):
            x[sequence, :, first : first + 6] = new[sequence]
        assert_same_bits(flat, x)
        assert_same_bits(pool.read()[table].swapaxes(1, 2).reshape(x.shape), x)
    treadle.append_cache(*(cache.array[:, :, :20] for cache in plain), *(cache.array for cache in plain), position=3)
    assert_same_bits(plain[0].read()[:, :, 3:23], k[:, :, :20])


@pytest.mark.parametrize(("queries", "keys"), [(1, 5000), (3, 700), (260, 300)])
def test_deterministic(device, rng, dtype, queries, keys):
    """A sequence's bits depend neither on the others nor on the room in the cache."""
    q, k, v = inputs(rng, dtype, 5, 2, 1, queries, keys, 32)
    lengths = np.array([keys, 280, keys - 9, 1, keys // 2])
    options = {"causal": True, "deterministic": True, "device": device}
    together = np.asarray(treadle.attention(q, k, v, key_lengths=lengths, **options))
    assert_close(together, reference(q, k, v, causal=True, key_lengths=lengths))
    for sequence, length in list(enumerate(lengths))[1:3]:
        alone = treadle.attention(q[sequence], k[sequence, :, :length], v[sequence, :, :length], **options)
        assert_same_bits(alone, together[sequence])


@pytest.mark.parametrize("dtype", [f32, f16], ids=str)
def test_bad_indices_are_reported(device, rng, dtype):
    def fails(message, operation, *arrays, **options):
        with pytest.raises(treadle.OutOfBounds, match=message):
            operation(*arrays, **options, device=device)
            device.wait()

    q, k, v = inputs(rng, dtype, 2, 1, 1, 2, 8, 8)
    table, caches = np.array([[0, 1], [1, 2**32]]), [Output(k.shape, dtype, device) for _ in range(2)]
    arrays = [cache.array for cache in caches]
    for variant in variants(device, dtype, 8):
        fails(r"key_lengths\[1\] is 9", treadle.attention, q, k, v, key_lengths=np.array([8, 9]), variant=variant)
    for variant in variants(device, dtype, 8, mappable=False):
        fails(r"page_table\[3\] is 4294967296", treadle.attention, q, k, v, page_table=table, variant=variant)
    fails(r"position\[\d\] is 7", treadle.append_cache, q, q, *arrays, position=treadle.Param(7))
    fails(
        r"page_table\[1\] is 2", treadle.append_cache, q[:1], q[:1], *arrays, position=8, page_table=np.array([[0, 2]])
    )
    fails(r" is -?1\b", treadle.attention, q, *arrays, new_keys=q, new_values=q, key_lengths=treadle.Param(1))
    assert_close(treadle.attention(q, k, v, device=device), reference(q, k, v))


@pytest.mark.devices("cpu")
def test_refusals(device, rng):
    q, k, v = inputs(rng, f32, 2, 4, 2, 3, 5, 8)
    cache, new = place(k, device), k[:, :, :2]
    for argument, operation, arrays, options in (
        ("queries", treadle.attention, (q[0, 0, 0], k, v), {}),
        ("keys", treadle.attention, (q, k.astype(f16), v), {}),
        ("keys", treadle.attention, (q, k[..., :4], v), {}),
        ("keys", treadle.attention, (q[:, :3], k, v), {}),
        ("keys", treadle.attention, (q[:1], k, v), {}),
        ("values", treadle.attention, (q, k, v[:, :, :4]), {}),
        ("mask", treadle.attention, (q, k, v), {"mask": np.ones((3, 4), bool)}),
        ("mask", treadle.attention, (q, k, v), {"mask": np.ones((3, 5), np.int32)}),
        ("window", treadle.attention, (q, k, v), {"window": (3, -1)}),
        ("soft_cap", treadle.attention, (q, k, v), {"soft_cap": np.nan}),
        ("key_lengths", treadle.attention, (q, k, v), {"key_lengths": 6}),
        ("key_lengths", treadle.attention, (q, k, v), {"key_lengths": np.ones(3, np.int32)}),
        ("page_table", treadle.attention, (q, k, v), {"page_table": np.ones(2, np.int32)}),
        ("new_values", treadle.attention, (q, cache, cache), {"new_keys": new}),
        ("out", treadle.attention, (q, k, v), {"out": cache}),
        ("position", treadle.append_cache, (new, new, cache, cache), {"position": 4}),
        ("key_cache", treadle.append_cache, (new, new, cache[:1], cache[:1]), {}),
    ):
        with refused(argument):
            operation(*arrays, **options, device=device)
    with pytest.raises(treadle.Unsupported, match="at most 256"):
        treadle.attention(*inputs(rng, f32, 1, 1, 1, 1, 1, 257), device=device)
    with pytest.raises(treadle.Unsupported, match="cpu_tiles"):
        treadle.attention(q, k, v, variant="wgmma", device=device)


def test_caches_on_the_host_are_written_in_place(device, rng):
    keys, values = random(rng, (2, 1, 1, 2, 8), f32)
    caches = np.zeros((2, 1, 1, 2, 8), f32)
    treadle.append_cache(keys[:, :, :1], values[:, :, :1], *caches, device=device)
    treadle.attention(keys, *caches, new_keys=keys[:, :, 1:], new_values=values[:, :, 1:], device=device)
    assert np.array_equal(caches, [keys, values])
    caches.flags.writeable = False
    assert_close(treadle.attention(keys, *caches, device=device), reference(keys, keys, values))
    with pytest.raises(treadle.ShapeError, match="written in place"):
        treadle.append_cache(keys, values, *caches, device=device)
