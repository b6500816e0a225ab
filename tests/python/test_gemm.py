"""Matrix products of arrays, and packed and quantised weights. tests/gemm has the form that takes buffers."""

import math

import numpy as np
import pytest

import treadle
from support import FLOAT_TYPES, TOLERANCES, Output, assert_close, assert_same_bits, bf16, f16, f32, place, random, wide

ACTIVATIONS = {
    None: lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "gelu": lambda x: x * (1 + np.vectorize(math.erf, otypes=[float])(x / math.sqrt(2))) / 2,
    "gelu_tanh": lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
    "silu": lambda x: x / (1 + np.exp(-x)),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
}
FORMATS = ("plain", "q8_0", "q4_0")


def pick(rng, values):
    return values[rng.integers(len(values))]


def size(rng, most=150):
    return int(rng.integers(1, pick(rng, [3, 20, most]))) * pick(rng, [1, 1, 2])


def types_for(device):
    """A software adapter compiles each type's kernels slowly, and tests/gemm runs the rest there."""
    return (f16,) if device.kind == "software" or device.backend == "opencl" else FLOAT_TYPES


def reference(a, b, alpha=1, beta=1, bias=None, activation=None, gated=False, residual=None):
    values = alpha * (wide(a) @ wide(b)) + (0 if bias is None else beta * wide(bias))
    values, gate = np.split(values, 2, -1) if gated else (values, 1)
    return ACTIVATIONS[activation](values) * gate + (0 if residual is None else wide(residual))


def random_epilogue(rng, shape, dtype):
    """Keywords for a product of `shape`, before any gate."""
    options = {"activation": pick(rng, list(ACTIVATIONS)), "gated": bool(shape[-1] % 2 == 0 and rng.random() < 0.3)}
    if rng.random() < 0.6:
        options["bias"] = random(rng, shape[-1:], dtype)
    if rng.random() < 0.5:
        options["residual"] = random(rng, (*shape[:-1], shape[-1] // (1 + options["gated"])), dtype)
    return options


def check(function, operands, expected, dtype, device, rng, options, note, tolerance=None):
    """Runs `function` with each array of `options`, and its output, in a random layout."""
    out = Output(expected.shape, dtype, device, rng)
    given = {
        key: place(value, device, rng) if isinstance(value, np.ndarray) else value for key, value in options.items()
    }
    function(*operands, **given, out=out.array)
    assert_close(out, expected, max(np.abs(expected).max(initial=0), 1), tolerance, f"{note} {list(options)}")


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
        for name in treadle.variants("matmul", dtype, device=device):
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
    variants = [name for name in treadle.variants("matmul", f16, device=device) if name.startswith("wgmma ")]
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
    placed, starts = place(weight, device), [place(x, device) for x in inputs]
    with device.record() as commands:
        results = [
            treadle.matmul(treadle.matmul(x, placed, variant="portable 64x64/2"), placed, variant="portable 64x64/4")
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
    if "wgmma 64x64" not in treadle.variants("matmul", f16, device=device):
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
    if variants[0] not in treadle.variants("matmul", f16, device=device):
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
        arrays = {key: place(value, device) for key, value in values.items()}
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
