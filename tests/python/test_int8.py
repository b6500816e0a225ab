"""Products and convolutions of bytes, against exact integers."""

import itertools

import numpy as np
import pytest

import treadle
from support import FLOAT_TYPES, Output, assert_close, assert_same_bits, f32, place, random, wide

BYTES = (np.dtype(np.uint8), np.dtype(np.int8))


def pick(rng, options):
    return options[rng.integers(len(options))]


class Operand:
    """Random bytes, perhaps with a zero point and a scale, each of one of `shapes`."""

    def __init__(self, rng, shape, shapes, scaled):
        self.values = random(rng, shape, pick(rng, BYTES))
        self.zero = random(rng, pick(rng, shapes), self.values.dtype) if rng.random() < 0.6 else None
        scale = np.asarray(rng.uniform(0.01, 0.02, pick(rng, shapes)))
        self.scale = scale.astype(pick(rng, (f32, *FLOAT_TYPES))) if scaled else None

    def terms(self, name, device, rng):
        given = {f"{name}_scale": self.scale, f"{name}_zero_point": self.zero}
        return {key: place(term, device, rng) for key, term in given.items() if term is not None}

    def centred(self, shaped=lambda term: term):
        return wide(self.values) - (0 if self.zero is None else shaped(wide(self.zero)))


def check_results(device, rng, run, sums, scales, bias_shape, note):
    """Runs with a random bias, activation and type of result, given the exact sums and their scales, if any."""
    options, scaled = {}, scales is not None
    if rng.random() < 0.5:
        bias = rng.integers(-9000, 9000, bias_shape).astype(np.int32)
        if scaled and rng.random() < 0.5:
            bias = random(rng, bias_shape, pick(rng, FLOAT_TYPES))
        sums = sums + (bias if bias.dtype == np.int32 else wide(bias) / scales)
        options["bias"] = place(bias.ravel(), device, rng)
    expected, dtype = (sums * scales, pick(rng, FLOAT_TYPES + BYTES)) if scaled else (sums, np.int32)
    largest = np.abs(expected).max(initial=1)
    if scaled and rng.random() < 0.3:
        expected, options["activation"] = np.maximum(expected, 0), "relu"
    out = Output(sums.shape, dtype, device, rng)
    if dtype in BYTES:
        scale, zero, limits = np.array(largest / 150, f32), random(rng, (), dtype), np.iinfo(dtype)
        run(**options, scale=place(scale, device), zero_point=place(zero, device), out=out.array)
        # Only a quotient within f32's error of a tie may round the other way.
        exact = np.clip(expected / wide(scale) + zero, limits.min, limits.max)
        assert np.abs(out.read() - exact).max(initial=0) < 0.501, note
    else:
        run(**options, out=out.array)
        assert_close(out, expected, scale=largest, note=note)


def check_product(device, rng, left_batch, right_batch, m, n, k, variant=None):
    scaled = rng.random() < 0.6
    a = Operand(rng, (*left_batch, m, k), [(), (m, 1), (*left_batch, m, 1)], scaled)
    b = Operand(rng, (*right_batch, k, n), [(), (n,), (*right_batch, 1, n)], scaled)
    left, terms = place(a.values, device, rng), b.terms("b", device, rng)
    right = place(b.values.swapaxes(-1, -2), device).mT if rng.random() < 0.5 else place(b.values, device, rng)
    if rng.random() < 0.3:
        right, terms = treadle.int8_pack(right, **{key[2:]: term for key, term in terms.items()}), {}
    terms |= a.terms("a", device, rng) | ({"variant": variant} if variant else {})

    def run(**options):
        treadle.int8_matmul(left, right, **terms, **options)

    scales = wide(a.scale) * wide(b.scale) if scaled else None
    check_results(device, rng, run, a.centred() @ b.centred(), scales, (n,), (variant, a.values.shape, b.values.shape))


def convolved(x, w, strides, pads, dilations, groups):
    """With the channels first, over two axes."""
    x = np.pad(x, [(0, 0), (0, 0), *zip(pads[:2], pads[2:], strict=True)])
    reach = [(taps - 1) * step + 1 for taps, step in zip(w.shape[2:], dilations, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(x, reach, (2, 3))
    windows = windows[:, :, :: strides[0], :: strides[1], :: dilations[0], :: dilations[1]]
    windows = windows.reshape(len(x), groups, w.shape[1], *windows.shape[2:])
    sums = np.einsum("ngcyxij,gocij->ngoyx", windows, w.reshape(groups, len(w) // groups, *w.shape[1:]))
    return sums.reshape(len(x), len(w), *sums.shape[3:])


def check_convolution(device, rng, variant):
    scaled, last, signal = rng.random(3) < (0.6, 0.5, 0.2)
    groups, inputs, outputs = pick(rng, (1, 1, 2, 3)), pick(rng, (1, 3, 16, 32)), pick(rng, (1, 2, 9, 40))
    taps, strides, dilations = rng.integers(1, 4, 2), rng.integers(1, 3, 2), rng.integers(1, 3, 2)
    size, pads = rng.integers(5, 12, 2), rng.integers(0, 3, 4)
    if rng.random() < 0.2:
        taps[:], strides[:], pads[:] = 1, 1, 0
    if signal:
        size[0], taps[0], pads[::2] = 1, 1, 0
    x = Operand(rng, (pick(rng, (1, 2)), groups * inputs, *size), [()], scaled)
    w = Operand(rng, (groups * outputs, inputs, *taps), [(), (groups * outputs,)], scaled)
    sums = convolved(x.centred(), w.centred(lambda zero: zero.reshape(-1, 1, 1, 1)), strides, pads, dilations, groups)

    def arranged(images, last=last):
        images = images[:, :, 0] if signal else images
        return np.moveaxis(images, 1, -1) if last else images

    def run(**options):
        window = (strides[1:], pads[1::2], dilations[1:]) if signal else (strides, pads, dilations)
        options |= {name: part.tolist() for name, part in zip(("stride", "padding", "dilation"), window, strict=True)}
        options |= x.terms("x", device, rng) | w.terms("w", device, rng) | ({"variant": variant} if variant else {})
        operands = place(arranged(x.values), device, rng), place(arranged(w.values, last=False), device, rng)
        treadle.int8_conv(*operands, groups=groups, layout="channels_last" if last else "channels_first", **options)

    channels = arranged(np.ones((1, groups * outputs, 1, 1)))
    scales = wide(x.scale) * (wide(w.scale) * channels.ravel()).reshape(channels.shape) if scaled else None
    check_results(device, rng, run, arranged(sums), scales, channels.shape, (variant, x.values.shape, w.values.shape))


def test_convolutions(device, rng):
    for variant in [None, None, *treadle.variants("int8_conv", device=device)] * 4:
        check_convolution(device, rng, variant)


@pytest.mark.newest
def test_convolution_with_uneven_padding_or_no_channels(device):
    x, w = np.arange(1, 17, dtype=np.uint8).reshape(1, 1, 4, 4), np.ones((1, 1, 3, 3), np.int8)
    for variant in ("direct", "thin"):
        found = treadle.int8_conv(x, w, stride=2, padding="same_upper", variant=variant, device=device)
        assert_same_bits(found, np.array([[[[54, 45], [72, 54]]]], np.int32))
        found = treadle.int8_conv(x[:, :0], w[:, :0], variant=variant, device=device)
        assert_same_bits(found, np.zeros((1, 1, 2, 2), np.int32))


@pytest.mark.devices("cpu")
def test_convolution_refusals_name_the_argument(device):
    x, w = np.zeros((1, 4, 5, 5), np.uint8), np.zeros((6, 4, 3, 3), np.int8)
    for argument, operands, options in [
        ("x", (x.astype(f32), w), {}),
        ("w", (x, w[0]), {}),
        ("w", (x, w), {"groups": 2}),
        ("groups", (x, w), {"groups": 4}),
        ("x_zero_point", (x, w), {"x_zero_point": np.zeros(4, np.uint8)}),
        ("w_scale", (x, w), {"w_scale": np.ones(4, f32)}),
        ("bias", (x, w, np.zeros(4, np.int32)), {}),
    ]:
        with pytest.raises(treadle.ShapeError) as caught:
            treadle.int8_conv(*operands, **options, device=device)
        assert caught.value.argument == argument


def test_every_variant_at_any_size_and_layout(device, rng):
    for variant in treadle.variants("int8_matmul", device=device):
        for _ in range(12):
            m, n = pick(rng, (1, 3, 16, 70, 257)), pick(rng, (1, 5, 64, 100, 300))
            k, batch = pick(rng, (1, 16, 77, 272, 1040)), pick(rng, [(), (), (2,)])
            check_product(device, rng, batch, pick(rng, [(), batch]), m, n, k, variant)


def test_batches_broadcast(device, rng):
    for left, right in itertools.product([(), (3,), (2, 1), (2, 3), (2, 1, 1)], [(), (1,), (3,), (2, 3)]):
        check_product(device, rng, left, right, pick(rng, (1, 2, 19)), pick(rng, (1, 24)), pick(rng, (5, 32)))


@pytest.mark.devices("cpu", "cpu_avx2", "cuda", "cuda_sm_80", "vulkan")
def test_many_tiles_and_long_sums(device, rng):
    on_gpu = device.backend == "cuda" or "cooperative_int8" in device.features
    for m, n, k in [(2100, 2300, 400), (1024, 4096, 256)] * on_gpu + [(130, 270, 4500), (2, 700, 9000)]:
        check_product(device, rng, (), (), m, n, k)


def test_the_largest_bytes_never_saturate(device):
    cases = [(np.uint8(255), np.int8(127), 2072640), (np.int8(-128), np.int8(-128), 1048576)]
    cases += [(np.uint8(255), np.uint8(255), 4161600), (np.uint8(255), np.int8(-128), -2088960)]
    for variant, (a, b, total) in itertools.product(treadle.variants("int8_matmul", device=device), cases):
        found = treadle.int8_matmul(np.full((20, 64), a), np.full((64, 20), b), variant=variant, device=device)
        assert_same_bits(found, np.full((20, 20), total, np.int32))


def test_sums_are_exact_when_only_their_terms_overflow(device):
    a, zero = np.full((2, 70000), 255, np.uint8), np.array(254, np.uint8)
    for variant in treadle.variants("int8_matmul", device=device):
        found = treadle.int8_matmul(a, a.T, a_zero_point=zero, b_zero_point=zero, variant=variant, device=device)
        assert_same_bits(found, np.full((2, 2), 70000, np.int32))


@pytest.mark.newest
def test_vectors_and_empty_axes(device, rng):
    zero = np.array(3, np.uint8)
    for left, right in [((9,), (9,)), ((9,), (2, 9, 4)), ((40, 9), (9,)), ((2, 0), (0, 3)), ((0, 4), (4, 3))]:
        a, b = random(rng, left, np.uint8), random(rng, right, np.int8)
        expected = (wide(a) - 3) @ wide(b)
        for variant in treadle.variants("int8_matmul", device=device):
            out = Output(expected.shape, np.int32, device)
            treadle.int8_matmul(place(a, device), place(b, device), a_zero_point=zero, variant=variant, out=out.array)
            assert_close(out, expected, note=variant)


@pytest.mark.newest
def test_a_result_may_replace_an_operand(device, rng):
    a, b, scale = random(rng, (64, 64), np.int8), random(rng, (64, 64), np.int8), np.array(2048, f32)
    expected = treadle.int8_matmul(a, b, scale=scale, dtype=np.int8, device=device)
    left = place(a, device)
    treadle.int8_matmul(left, place(b, device), scale=scale, out=left)
    assert_same_bits(left, expected)


@pytest.mark.newest
def test_a_row_has_the_same_bits_in_any_batch(device, rng):
    x, weights = random(rng, (130, 4096)), treadle.int8_pack(random(rng, (4096, 40), np.int8), device=device)

    def first_row(rows):
        values, scale, zero = treadle.dynamic_quantize(x[:rows], per_row=True, device=device)
        options = {"bias": x[0, :40], "activation": "gelu", "deterministic": True}
        return treadle.int8_matmul(values, weights, a_scale=scale, a_zero_point=zero, **options)[0]

    for rows in (2, 17, 130):
        assert_same_bits(first_row(rows), first_row(1))


@pytest.mark.devices("cpu")
def test_refusals_name_the_argument(device):
    a, b, one = np.zeros((4, 6), np.uint8), np.zeros((6, 5), np.int8), np.array(1, f32)
    for argument, operands, options in [
        ("a", (a.astype(f32), b), {}),
        ("b", (a, b[:5]), {}),
        ("b", (np.stack([a] * 2), np.stack([b] * 3)), {}),
        ("a_zero_point", (a, b), {"a_zero_point": np.zeros(6, np.uint8)}),
        ("b_zero_point", (a, b), {"b_zero_point": np.zeros(5, np.uint8)}),
        ("b_scale", (a, b), {"b_scale": np.ones((6, 1), f32)}),
        ("b", (a, treadle.int8_pack(b, device=device)), {"b_scale": one}),
        ("bias", (a, b), {"bias": np.zeros(4, np.int32)}),
        ("scale", (a, b), {"dtype": np.uint8}),
        ("scale", (a, b), {"scale": np.ones(5, f32)}),
        ("type", (a, b), {"a_scale": one, "dtype": np.int32}),
        ("type", (a, b), {"activation": "relu"}),
    ]:
        with pytest.raises(treadle.ShapeError) as caught:
            treadle.int8_matmul(*operands, **options, device=device)
        assert caught.value.argument == argument
    with pytest.raises(treadle.Unsupported, match="thin"):
        treadle.int8_matmul(a, b, variant="wgmma 128x256", device=device)
