"""Packed and quantised weights."""

import numpy as np
import pytest
from products import check, random_epilogue, reference, size, types_for

import treadle
from support import (
    FLOAT_TYPES,
    TOLERANCES,
    Output,
    assert_close,
    assert_same_bits,
    bf16,
    f16,
    f32,
    pick,
    place,
    random,
    variants_of,
    wide,
)

FORMATS = ("plain", "q8_0", "q4_0")


def in_blocks(values, format):
    """ggml's bytes for `values`, and the floats that those stand for."""
    x = values.astype(f32).reshape(*values.shape[:-1], -1, 32)
    largest = np.take_along_axis(x, np.abs(x).argmax(-1)[..., None], -1)
    largest = largest + np.float32(0)  # the search starts from plus zero
    scale = np.abs(largest) / np.float32(127) if format == "q8_0" else largest / np.float32(-8)
    scaled = x * np.divide(np.float32(1), scale, out=np.zeros_like(scale), where=scale != 0)
    if format == "q8_0":
        codes = np.trunc(wide(scaled) + np.copysign(0.5, scaled)) + 0.0  # an integer has no minus zero
        packed = codes.astype(np.int8).view(np.uint8)
    else:
        raised = np.minimum(scaled + np.float32(8.5), 15).astype(np.uint8)
        codes, packed = wide(raised) - 8, raised[..., :16] | raised[..., 16:] << 4
    blocks = np.concatenate([scale.astype(f16).view(np.uint8), packed], -1)
    return blocks.reshape(*values.shape[:-1], -1), (codes * wide(scale.astype(f16))).reshape(values.shape)


def packed(weight, format, device, rng=None):
    """Weights on the device, and the floats that they stand for."""
    if format == "plain":
        return treadle.pack_weights(place(weight, device, rng)), weight
    blocks, values = in_blocks(weight, format)
    return treadle.pack_weights(place(blocks, device, rng), format), values


@pytest.mark.parametrize("format", FORMATS)
def test_packed_weights(device, rng, format):
    for turn in range(24):
        dtype = pick(rng, types_for(device))
        result = pick(rng, [dtype, dtype, f32])
        rows, n = pick(rng, [(), (1,), (size(rng, 8),), (2, size(rng, 90))]), size(rng)
        k = size(rng, 700) if format == "plain" else 32 * size(rng, 40)
        x = random(rng, (*rows, k), dtype)
        weights, values = packed(random(rng, (n, k), dtype, k**-0.5), format, device, rng)
        options = random_epilogue(rng, (*rows, n), result)
        operands, expected = (place(x, device, rng), weights), reference(x, values.T, **options)
        # Many rows meet weights that are decoded into their own type.
        tolerance = None if format == "plain" else TOLERANCES[dtype]
        check(treadle.linear, operands, expected, result, device, rng, options, (turn, rows, n, k), tolerance)


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("format", FORMATS[1:])
def test_tiles_that_decode_their_own_weights(device, rng, format):
    if "wgmma 64x64" not in variants_of("matmul", device, f16):
        pytest.skip("the device has no wgmma")
    names = [
        f"wgmma_decoding {rows}x128{splits}" for rows in (16, 32, 64, 96, 128) for splits in ("", "/2", "/4", "/8")
    ]
    for variant in names + [None] * 4:
        dtype = pick(rng, [f16, bf16])
        result = pick(rng, [dtype, f32])
        m, n, k = int(rng.integers(5, 300)), int(rng.integers(1, 3000)), 32 * int(rng.integers(1, 60))
        x = random(rng, (m, k), dtype)
        weights, values = packed(random(rng, (n, k), dtype, k**-0.5), format, device, rng)
        options = random_epilogue(rng, (m, n), result)
        operands, expected = (place(x, device, rng), weights), reference(x, values.T, **options)
        options |= {"variant": variant} if variant else {}
        check(treadle.linear, operands, expected, result, device, rng, options, (variant, m, n, k), TOLERANCES[dtype])


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("m, n, k", [(32, 8192, 2048), (183, 12256, 1152)])
def test_quantised_weights_that_fill_the_device(device, rng, m, n, k):
    x = random(rng, (m, k), f16)
    weights, values = packed(random(rng, (n, k), f16, k**-0.5), "q4_0", device)
    assert_close(treadle.linear(place(x, device), weights), reference(x, values.T))


@pytest.mark.devices("vulkan")
@pytest.mark.parametrize("format", FORMATS[1:])
def test_tiles_that_decode_weights(device, rng, format):
    """With ragged edges, and a last stretch of K that is shorter than the others."""
    variants = ["cooperative_matrix 16x64", "cooperative_matrix 128x128"]
    if variants[0] not in variants_of("matmul", device, f16):
        pytest.skip("the device has no cooperative matrices")
    x = random(rng, (131, 416), f16)
    weights, values = packed(random(rng, (141, 416), f16, 0.05), format, device)
    operands, expected = (place(x, device), weights), reference(x, values.T)
    for variant in variants + [f"{name}/3" for name in variants]:
        check(treadle.linear, operands, expected, f16, device, rng, {"variant": variant}, variant)


@pytest.mark.newest
@pytest.mark.parametrize("format", FORMATS[1:])
def test_blocks_are_ggmls(device, rng, format):
    for dtype in FLOAT_TYPES:
        values = random(rng, (3, 2, 96), dtype)
        values[0, 0, :32] = 0
        blocks, floats = in_blocks(values, format)
        restored = Output(values.shape, dtype, device, rng)
        treadle.dequantize_blocks(place(blocks, device, rng), format, dtype, out=restored.array)
        assert_same_bits(restored, floats.astype(f32).astype(dtype))
        # A driver's division may differ in its last bit, so these values lie far from any tie.
        made = Output(blocks.shape, np.uint8, device, rng)
        treadle.quantize_blocks(place(floats.astype(f32), device, rng), format, out=made.array)
        assert_close(made, in_blocks(floats, format)[0])
        codes = treadle.quantize_blocks(place(values, device, rng), format)
        step = np.abs(wide(values)).max() / (127 if format == "q8_0" else 8)
        assert_close(treadle.dequantize_blocks(codes, format), values, scale=step, tolerance=1.01)


@pytest.mark.parametrize("format", [None, *FORMATS])
def test_a_row_has_the_same_bits_in_any_batch(device, rng, format):
    for dtype in types_for(device):
        x, weight = random(rng, (512, 4096), dtype), random(rng, (24, 4096), dtype, 1 / 64)
        weights, values = packed(weight, format, device) if format else (place(weight, device), weight)
        rows, bias = place(x, device), place(random(rng, 24, dtype), device)
        results = [
            np.asarray(treadle.linear(rows[-count:], weights, bias, activation="gelu", deterministic=True))[-1]
            for count in (1, 2, 17, 512)
        ]
        assert_close(results[0], reference(x[-1], values.T, bias=np.asarray(bias), activation="gelu"))
        for result in results[1:]:
            assert_same_bits(result, results[0])
