"""Matrix products of arrays. tests/gemm has the form that takes buffers."""

import numpy as np
import pytest
from products import check, random_epilogue, reference, size, types_for

import treadle
from support import assert_close, bf16, f16, f32, pick, place, placed, random, variants_of, wide


def test_random_products(device, rng):
    for turn in range(60):
        dtype = pick(rng, types_for(device))
        result = pick(rng, [dtype, dtype, f32])
        m, n, k = size(rng), size(rng), size(rng, 300)
        batch = tuple(rng.integers(1, 4, rng.integers(3)))
        left, right = (tuple(pick(rng, [extent, 1]) for extent in batch)[rng.integers(2) :] for _ in range(2))
        a, b = random(rng, (*left, m, k), dtype), random(rng, (*right, k, n), dtype, k**-0.5)
        shape = (*np.broadcast_shapes(left, right), m, n)
        options = random_epilogue(rng, shape, result) | {"alpha": pick(rng, [1, -0.75])}
        if not options["gated"] and rng.random() < 0.4:
            options |= {"bias": random(rng, [pick(rng, [extent, 1]) for extent in shape], result), "beta": 0.5}
        operands = place(a, device, rng), place(b, device, rng)
        check(treadle.matmul, operands, reference(a, b, **options), result, device, rng, options, (turn, shape, k))


def test_every_variant_whole_and_split(device, rng):
    for dtype in types_for(device):
        for name in variants_of("matmul", device, dtype):
            for variant in [name] if name.startswith("wgmma_small") else [name, f"{name}/3"]:
                m, n, k = size(rng, 12 if name.startswith("thin") else 100), size(rng), int(rng.integers(130, 900))
                a, b = random(rng, (m, k), dtype), random(rng, (k, n), dtype, k**-0.5)
                options = random_epilogue(rng, (m, n), dtype)
                options["gated"] &= not name.startswith("wgmma_small")
                options.pop("residual", None)
                operands, expected = (place(a, device, rng), place(b, device, rng)), reference(a, b, **options)
                options["variant"] = variant
                check(treadle.matmul, operands, expected, dtype, device, rng, options, (variant, m, n, k))


@pytest.mark.parametrize("m, n, k", [(3, 70, 515), (21, 9, 641), (37, 66, 135), (50, 40, 9)])
def test_bare_products_of_rows_that_are_not_aligned(device, rng, m, n, k):
    for dtype in types_for(device):
        a, b = random(rng, (3, m, k), dtype), random(rng, (3, k, n), dtype, k**-0.5)
        # What lies next to an operand must not reach its sums.
        a[0] = b[0] = np.nan
        for stored in place(b, device), place(b.mT, device).mT:
            operands = place(a, device)[1:], stored[1:]
            check(treadle.matmul, operands, reference(a[1:], b[1:]), dtype, device, None, {}, dtype)


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("activation", [None, "relu"])
def test_a_bias_is_added_in_registers_as_in_memory(device, rng, activation):
    variants = [name for name in variants_of("matmul", device, f16) if name.startswith("wgmma ")]
    if not variants:
        pytest.skip("needs wgmma")
    for variant in variants:
        dtype, m, n = pick(rng, (f16, bf16)), int(rng.integers(1, 400)), 8 * int(rng.integers(1, 90))
        a, b, bias = random(rng, (2, m, 72), dtype), random(rng, (72, n), dtype), random(rng, n + 1, dtype)
        a[1, 0, 0] = np.nan
        options = {"bias": place(bias, device)[1:], "activation": activation, "variant": variant}
        found = np.asarray(treadle.matmul(a, b, **options))
        assert_close(found, reference(a, b, bias=bias[1:], activation=activation), note=variant)
        # A residual takes the general path.
        staged = treadle.matmul(a, b, **options, residual=np.zeros((2, m, n), dtype))
        np.testing.assert_array_equal(wide(found), wide(np.asarray(staged)))


@pytest.mark.parametrize("m, n, k", [(1, 520, 1024), (3, 64, 9000), (300, 1, 512), (20, 24, 8192), (128, 384, 384)])
def test_shapes_with_kernels_of_their_own(device, rng, m, n, k):
    for dtype in types_for(device):
        x, weight = random(rng, (m, k), dtype), random(rng, (n, k), dtype, k**-0.5)
        options = {"bias": random(rng, n, dtype), "activation": "gelu", "residual": random(rng, (m, n), dtype)}
        for stored in place(weight, device), place(weight.T, device).mT:
            operands = place(x, device), stored
            check(treadle.linear, operands, reference(x, weight.T, **options), dtype, device, None, options, dtype)


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("m", [1, 40])
@pytest.mark.parametrize("between", [0, 1, 2])
def test_weights_that_a_recent_kernel_wrote(device, rng, m, between):
    x, left, right = random(rng, (m, 512), f16), random(rng, (64, 8192), f16), random(rng, (8192, 512), f16, 1 / 2048)
    operands = [place(values, device) for values in (x, left, right)]
    weights, other = treadle.zeros((64, 512), dtype=f16, device=device), place(x, device)
    with device.record() as commands:
        treadle.multiply(weights, np.nan, out=weights)
        treadle.matmul(*operands[1:], out=weights, variant="portable 64x64")
        for _ in range(between):
            treadle.layer_norm(other, out=other)  # which admits the next kernel before its own wait
        result = treadle.linear(operands[0], weights)
    for _ in range(3):
        device.submit(commands).wait()
        assert_close(result, wide(x) @ wide(np.asarray(weights)).T)
        assert np.isfinite(np.asarray(result)).all()


def test_chains_of_split_products_in_one_recording(device, rng):
    inputs, weight = random(rng, (6, 5, 256)), random(rng, (256, 256), scale=1 / 16)
    stored, starts = place(weight, device), [place(x, device) for x in inputs]
    with device.record() as commands:
        results = [
            treadle.matmul(treadle.matmul(x, stored, variant="portable 64x64/2"), stored, variant="portable 64x64/4")
            for x in starts
        ]
    device.submit(commands).wait()
    for x, result in zip(inputs, results):
        assert_close(result, reference(reference(x, weight), weight))


def test_vectors_lose_their_axis(device, rng):
    dtype = types_for(device)[0]
    for left, right in [((5,), (5,)), ((5,), (2, 5, 3)), ((2, 3, 5), (5,))]:
        a, b = random(rng, left, dtype), random(rng, right, dtype)
        assert_close(treadle.matmul(place(a, device, rng), place(b, device, rng)), reference(a, b), scale=5)


@pytest.mark.newest
def test_known_faults(device):
    def full(shape, value, dtype=f16):
        return place(np.full(shape, value, dtype), device)

    assert_close(treadle.matmul(full((64, 512), 16), full((512, 64), 16), dtype=f32), np.full((64, 64), 131072))
    assert_close(treadle.matmul(full((2, 0), 1), full((0, 3), 1)), np.zeros((2, 3)))
    assert_close(treadle.linear(full((2, 0), 1), treadle.pack_weights(full((3, 0), 1), "q4_0")), np.zeros((2, 3)))
    assert treadle.matmul(full((0, 2, 4), 1), full((4, 3), 1)).shape == (0, 2, 3)
    unread = full((17, 19), np.nan)
    assert_close(treadle.matmul(full((17, 3), 1), full((3, 19), 1), beta=0, bias=unread), np.full((17, 19), 3))


@pytest.mark.newest
def test_the_output_may_be_any_input(device, rng):
    values = {name: random(rng, (24, 24), f16) for name in ("a", "b", "bias", "residual")}
    for name in values:
        arrays = placed(values, device)
        treadle.matmul(**arrays, out=arrays[name])
        assert_close(arrays[name], reference(**values), note=name)


@pytest.mark.devices("cpu")
def test_refusals(device):
    def ones(*shape, dtype=f32):
        return place(np.ones(shape, dtype), device)

    a, b = ones(2, 3), ones(3, 5)
    for cause, call in {
        "b.*3 elements to each sum": lambda: treadle.matmul(b, b),
        "a.*no axes": lambda: treadle.matmul(ones(), b),
        "b.*bf16": lambda: treadle.matmul(a, ones(3, 5, dtype=bf16)),
        "b.*broadcast": lambda: treadle.matmul(ones(2, 2, 3), ones(3, 3, 5)),
        "bias.*does not broadcast": lambda: treadle.matmul(a, b, bias=ones(4)),
        "residual.*f16": lambda: treadle.matmul(a, b, residual=ones(5, dtype=f16)),
        "gate cannot halve": lambda: treadle.matmul(a, b, gated=True),
        "type.*must be f32 or": lambda: treadle.matmul(a, b, dtype=f16),
        "out.*shape": lambda: treadle.matmul(a, b, out=ones(5, 2)),
        "variant.*not a name": lambda: treadle.matmul(a, b, variant="fastest"),
        "weights.*outputs, inputs": lambda: treadle.linear(a, ones(3)),
        "weights.*whole blocks of 32": lambda: treadle.pack_weights(b, "q4_0"),
        "blocks.*whole blocks of 34": lambda: treadle.dequantize_blocks(ones(18, dtype=np.uint8), "q8_0"),
    }.items():
        with pytest.raises(treadle.ShapeError, match=cause):
            call()
    with pytest.raises(treadle.Unsupported, match="thin 1x4"):
        treadle.matmul(a, b, variant="thin 1x4")
