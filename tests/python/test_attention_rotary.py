"""The rotary embedding, against NumPy in double precision."""

import itertools

import numpy as np
import pytest

import treadle
from support import Output, assert_close, f16, f32, place, placed, random, refused, wide


def rotated(x, angles, interleaved):
    """`angles` is a complex number for each pair of each token."""
    result, pairs = wide(x), angles.shape[-1]
    first, second = (
        (slice(0, 2 * pairs, 2), slice(1, 2 * pairs, 2)) if interleaved else (slice(pairs), slice(pairs, 2 * pairs))
    )
    turned = (result[..., first] + 1j * result[..., second]) * angles[:, None]
    result[..., first], result[..., second] = turned.real, turned.imag
    return result


@pytest.mark.parametrize(("head_size", "size"), [(64, 0), (20, 8), (7, 6)])
def test_rotary_embedding(device, rng, dtype, head_size, size):
    x, pairs = random(rng, (2, 3, 9, head_size), dtype), (size or head_size) // 2
    ids, starts = rng.integers(0, 50, (2, 9)), np.array([41, 3], np.int32)
    for interleaved, layouts in itertools.product((False, True), (None, rng)):
        cos, sin = random(rng, (2, 50, pairs), rng.choice([dtype, f32]))
        table, frequencies = wide(cos) + 1j * wide(sin), 500.0 ** (-np.arange(pairs) / pairs)
        for options, angles in (
            ({"cos": cos, "sin": sin, "position_ids": ids}, table[ids]),
            ({"cos": cos, "sin": sin, "position": starts}, table[starts[:, None] + np.arange(9)]),
            ({"cos": cos[ids], "sin": sin[ids]}, table[ids]),
            (
                {"base": 500, "position": treadle.Param(10**6), "position_ids": ids[:1]},
                np.exp(1j * (ids[:1, :, None] + 1e6) * frequencies),
            ),
        ):
            out = Output(x.shape, dtype, device, layouts, x)
            source = out.array if rng.random() < 0.5 else place(x, device, layouts)
            treadle.rotary_embedding(
                source, **placed(options, device, layouts), size=size, interleaved=interleaved, out=out.array
            )
            assert_close(out, rotated(x, angles, interleaved), note=list(options))


@pytest.mark.newest
def test_heads_share_angles(device, rng):
    tokens = device.limits.compute_units * 2048 * 3 // (11 * 2) + 1
    x = random(rng, (1, 11, tokens, 16))
    angles = np.exp(1j * np.arange(tokens)[None, :, None] * 1e4 ** (-np.arange(8) / 8))
    assert_close(treadle.rotary_embedding(x, device=device), rotated(x, angles, False))


@pytest.mark.parametrize("dtype", [f32, f16], ids=str)
def test_a_bad_position_is_reported(device, rng, dtype):
    x, table = random(rng, (2, 1, 2, 8), dtype), random(rng, (8, 4), dtype)
    with pytest.raises(treadle.OutOfBounds, match=r"position\[\d\] is -1"):
        treadle.rotary_embedding(x, table, table, position=treadle.Param(-1), device=device)
        device.wait()
    angles = wide(table[None, :2]) * (1 + 1j)
    assert_close(treadle.rotary_embedding(x, table, table, device=device), rotated(x, angles, False))


@pytest.mark.devices("cpu")
def test_refusals(device):
    x, table = np.zeros((2, 4, 3, 8), f32), np.zeros((6, 4), f32)
    for argument, tables, options in (
        ("size", (), {"size": 3}),
        ("base", (), {"base": 0}),
        ("sin", (table,), {}),
        ("cos", (table[:, :3], table[:, :3]), {}),
        ("position", (table, table), {"position": 4}),
    ):
        with refused(argument):
            treadle.rotary_embedding(x, *tables, **options, device=device)
