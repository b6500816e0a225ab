"""Products of bytes, against exact integers."""

import itertools

import numpy as np
import pytest
from byte_sums import Operand, check_results

import treadle
from support import Output, assert_close, assert_same_bits, f32, pick, place, random, refused, variants_of, wide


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


def test_every_variant_at_any_size_and_layout(device, rng):
    for variant in variants_of("int8_matmul", device):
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
    for variant, (a, b, total) in itertools.product(variants_of("int8_matmul", device), cases):
        found = treadle.int8_matmul(np.full((20, 64), a), np.full((64, 20), b), variant=variant, device=device)
        assert_same_bits(found, np.full((20, 20), total, np.int32))


def test_sums_are_exact_when_only_their_terms_overflow(device):
    a, zero = np.full((2, 70000), 255, np.uint8), np.array(254, np.uint8)
    for variant in variants_of("int8_matmul", device):
        found = treadle.int8_matmul(a, a.T, a_zero_point=zero, b_zero_point=zero, variant=variant, device=device)
        assert_same_bits(found, np.full((2, 2), 70000, np.int32))


@pytest.mark.newest
def test_vectors_and_empty_axes(device, rng):
    zero = np.array(3, np.uint8)
    for left, right in [((9,), (9,)), ((9,), (2, 9, 4)), ((40, 9), (9,)), ((2, 0), (0, 3)), ((0, 4), (4, 3))]:
        a, b = random(rng, left, np.uint8), random(rng, right, np.int8)
        expected = (wide(a) - 3) @ wide(b)
        for variant in variants_of("int8_matmul", device):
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
        with refused(argument):
            treadle.int8_matmul(*operands, **options, device=device)
    with pytest.raises(treadle.Unsupported, match="thin"):
        treadle.int8_matmul(a, b, variant="wgmma 128x256", device=device)
