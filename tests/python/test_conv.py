"""Convolutions, against sums in double precision."""

import dataclasses
import itertools
import math

import numpy as np
import pytest
from activations import ACTIVATIONS

import treadle
from support import Output, assert_close, assert_same_bits, f16, f32, pick, place, random, variants_of, wide


@dataclasses.dataclass
class Layer:
    """`inputs` and `outputs` count the channels of a group. A signal has one number in each list, and two pads."""

    size: tuple
    inputs: int
    outputs: int
    taps: tuple = (3, 3)
    stride: tuple = (1, 1)
    dilation: tuple = (1, 1)
    pads: tuple = (1, 1, 1, 1)
    groups: int = 1
    batch: int = 1
    # The output padding of a transposed convolution.
    extra: tuple | None = None

    def operands(self, rng, dtype):
        first, second = (self.outputs, self.inputs) if self.extra is None else (self.inputs, self.outputs)
        scale = max(self.inputs * math.prod(self.taps), 1) ** -0.5
        x = random(rng, (self.batch, self.groups * self.inputs, *self.size), dtype)
        return x, random(rng, (self.groups * first, second, *self.taps), dtype, scale)

    def windows(self, tap, count):
        """The part of a padded image that one tap of `count` windows meets."""
        steps = zip(tap, count, self.stride, self.dilation)
        return (..., *(slice(t * gap, t * gap + n * step, step) for t, n, step, gap in steps))

    def reference(self, x, weight):
        axes = len(self.size)
        x = wide(x).reshape(len(x), self.groups, self.inputs, *self.size)
        weight = wide(weight).reshape(self.groups, len(weight) // self.groups, *weight.shape[1:])
        reach = (np.array(self.taps) - 1) * self.dilation + 1
        sides = list(zip(self.pads[:axes], self.pads[axes:]))
        taps = list(np.ndindex(*self.taps))
        if self.extra is None:
            x = np.pad(x, [(0, 0)] * 3 + sides)
            count = (x.shape[3:] - reach) // self.stride + 1
            y = sum(
                np.einsum("bgi...,goi->bgo...", x[self.windows(t, count)], weight[(..., *t)], optimize=True)
                for t in taps
            )
        else:
            spread = (np.array(self.size) - 1) * self.stride + reach + self.extra
            y = np.zeros((len(x), self.groups, self.outputs, *spread))
            for t in taps:
                y[self.windows(t, self.size)] += np.einsum("bgi...,gio->bgo...", x, weight[(..., *t)], optimize=True)
            y = y[(..., *(slice(before, n - after) for n, (before, after) in zip(spread, sides)))]
        return y.reshape(len(x), self.groups * self.outputs, *y.shape[3:])

    def run(self, x, weight, bias=None, **options):
        options |= {"stride": self.stride, "padding": self.pads, "dilation": self.dilation, "groups": self.groups}
        if self.extra is None:
            return getattr(treadle, f"conv{len(self.size)}d")(x, weight, bias, **options)
        return getattr(treadle, f"conv_transpose{len(self.size)}d")(
            x, weight, bias, output_padding=self.extra, **options
        )


def draw(rng, inputs, outputs, groups=1, transposed=False, longest=14):
    """A layer with any window."""
    axes = rng.choice([1, 2, 2, 2])

    def each(*choices, count=axes):
        return tuple(int(value) for value in rng.choice(choices, count))

    taps, stride, dilation = each(1, 2, 3, 3, 5), each(1, 1, 2, 3), each(1, 1, 1, 2)
    size = [(t - 1) * gap + int(rng.integers(1, longest ** (3 - axes))) for t, gap in zip(taps, dilation)]
    pads = each(0, 0, 1, 1, 2, 4, count=2 * axes)
    if transposed:
        size = [max(n // 2, before + after + 1) for n, before, after in zip(size, pads, pads[axes:])]
    extra = each(0, 0, 1, 3) if transposed else None
    return Layer(
        tuple(size),
        int(inputs),
        int(outputs),
        taps,
        stride,
        dilation,
        pads,
        int(groups),
        int(rng.integers(1, 4)),
        extra,
    )


def check(layer, device, rng, dtype, variant=None, last=None, scatter=True):
    """Runs a layer with a random layout and epilogue."""
    last = rng.random() < 0.6 if last is None else last
    arrange = (lambda values: np.moveaxis(values, 1, -1)) if last else (lambda values: values)
    layouts = rng if scatter and rng.random() < 0.5 else None
    x, weight = layer.operands(rng, dtype)
    expected = layer.reference(x, weight)
    spatial = (1,) * len(layer.size)
    bias = random(rng, expected.shape[1], dtype) if rng.random() < 0.7 else None
    if bias is not None:
        expected = expected + wide(bias).reshape(-1, *spatial)
    activation, first = pick(rng, (None, "relu", "gelu", "silu")), bool(rng.integers(2))
    joined = rng.choice(["none", "apart", "in place", "broadcast"])
    residual = random(rng, (1, expected.shape[1], *spatial) if joined == "broadcast" else expected.shape, dtype)
    added = 0 if joined == "none" else wide(residual)
    expected = ACTIVATIONS[activation](expected + added) if first else ACTIVATIONS[activation](expected) + added

    out = Output(arrange(expected).shape, dtype, device, layouts, arrange(residual) if joined == "in place" else None)
    residual = (
        None if joined == "none" else out.array if joined == "in place" else place(arrange(residual), device, layouts)
    )
    weight = place(weight, device, layouts)
    if variant is None and rng.random() < 0.5:
        weight = treadle.prepare_conv_weights(weight, layer.groups, layer.extra is not None)
    layer.run(
        place(arrange(x), device, layouts),
        weight,
        None if bias is None else place(bias, device, layouts),
        activation=activation,
        residual=residual,
        residual_first=first,
        layout="channels_last" if last else "channels_first",
        variant=variant,
        out=out.array,
    )
    assert_close(out, arrange(expected), note=(layer, variant, last, activation, joined, first))


def emulated(device):
    """Whether each kernel is compiled slowly, on first use, by a driver that runs it on the CPU."""
    return device.kind == "software"


def test_every_variant(device, dtype, rng):
    for variant in variants_of("conv2d", device, dtype):
        for inputs, outputs, groups in [(3, 20, 1), (64, 136, 1), (76, 70, 1), (20, 12, 3)]:
            check(draw(rng, inputs, outputs, groups), device, rng, dtype, variant)
        check(Layer((19, 23), 72, 264, batch=2), device, rng, dtype, variant)


def test_dense_and_grouped_layers(device, dtype, rng):
    for _ in range(8 if emulated(device) else 40):
        inputs, outputs = rng.choice([1, 3, 8, 17, 32, 64, 100]), rng.choice([1, 4, 10, 16, 64, 72, 130])
        check(draw(rng, inputs, outputs, rng.choice([1, 1, 2, 3])), device, rng, dtype)


def test_planes_as_they_lie(device, dtype, rng):
    # Tiles and vectors of pixels that cross from one image to the next, and channels that end inside a vector.
    for size, inputs, outputs, groups in [((4, 6), 16, 72, 1), ((5, 7), 13, 9, 2), ((9, 9), 70, 5, 1)]:
        check(Layer(size, inputs, outputs, groups=groups, batch=3), device, rng, dtype, last=False, scatter=False)


def test_pointwise_layers(device, dtype, rng):
    for (inputs, outputs, groups), stride in itertools.product([(64, 72, 1), (13, 9, 1), (16, 24, 2)], (1, 2)):
        check(
            Layer((9, 11), inputs, outputs, (1, 1), (stride, stride), pads=(0,) * 4, groups=groups, batch=2),
            device,
            rng,
            dtype,
        )


@pytest.mark.devices("cuda", "cuda_sm_80")
def test_pointwise_layers_of_whole_planes(device, dtype, rng):
    for inputs, outputs, batch in itertools.product((80, 13), (32, 75), (1, 2, 3)):
        layer = Layer((12, 14), inputs, outputs, (1, 1), pads=(0,) * 4, batch=batch)
        check(layer, device, rng, dtype, last=False, scatter=False)


@pytest.mark.parametrize("taps, stride", [(3, 1), (3, 2), (7, 1), (5, 2)])
def test_depthwise_layers(device, dtype, rng, taps, stride):
    for groups, last in [(24, True), (19, True), (6, False)]:
        size, pads = tuple(rng.integers(7, 20, 2)), tuple(int(pad) for pad in rng.integers(0, 4, 4))
        layer = Layer(size, 1, 1, (taps, taps), (stride, stride), pads=pads, groups=groups, batch=2)
        check(layer, device, rng, dtype, last=last)


@pytest.mark.devices("cpu", "cpu_avx2", "cpu_baseline")
def test_layers_for_winograd(device, rng):
    """Tiles that overhang, every remainder of tiles and channels, any padding, and inputs far from zero."""
    for _ in range(20):
        size, pads = tuple(rng.integers(7, 26, 2)), tuple(int(pad) for pad in rng.integers(0, 4, 4))
        inputs, outputs, groups, batch = (int(rng.integers(*span)) for span in [(16, 80), (1, 140), (1, 3), (1, 4)])
        check(Layer(size, inputs, outputs, pads=pads, groups=groups, batch=batch), device, rng, f32)
    layer = Layer((12, 12), 1024, 8)
    x, weight = layer.operands(rng, f32)
    assert_close(layer.run(x + 100, weight, device=device), layer.reference(x + 100, weight))
    # The transforms of these overflow, though no sum does.
    x, weight = x / np.abs(x).max() * np.float32(3e38), weight / 8
    assert_close(layer.run(x, weight, device=device), layer.reference(x, weight))


def test_small_groups(device, dtype, rng):
    for inputs, outputs in [(1, 1), (1, 1), (1, 2), (1, 4), (4, 4), (3, 5)] * (1 if emulated(device) else 4):
        check(draw(rng, inputs, outputs, rng.choice([4, 7, 20])), device, rng, dtype)


def test_transposed_layers(device, dtype, rng):
    shapes = [(1, 1, 8), (3, 4, 2), (24, 16, 1), (17, 9, 3), (64, 3, 1)]
    for inputs, outputs, groups in shapes * (1 if emulated(device) else 4):
        check(draw(rng, inputs, outputs, groups, transposed=True), device, rng, dtype)
    variants = variants_of("conv_transpose2d", device, dtype)
    for variant in variants[-1:] if emulated(device) else variants:
        check(draw(rng, 24, 20, transposed=True), device, rng, dtype, variant)


@pytest.mark.devices("cpu", "cpu_avx2")
def test_transposed_layers_with_large_images(device, dtype, rng):
    for _ in range(10):
        stride = tuple(int(step) for step in rng.integers(1, 4, 2))
        taps, pads = tuple(step + int(rng.integers(3)) for step in stride), tuple(map(int, rng.integers(0, 5, 4)))
        layer = Layer((16, 17), 20, 18, taps, stride, pads=pads, groups=int(rng.integers(1, 3)), batch=2, extra=(0, 3))
        check(layer, device, rng, dtype)


def test_long_sums_of_few_pixels(device, dtype, rng):
    """These are split along the sum."""
    for inputs in (136, 512, 2048):
        check(Layer((7, 7), inputs, 72), device, rng, dtype)


def test_windows_beyond_the_copy_engine(device, dtype, rng):
    check(Layer((700,), 64, 16, (3,), (1,), (150,), (150, 150)), device, rng, dtype)
    check(Layer((40, 50), 64, 16, stride=(9, 16)), device, rng, dtype)
    check(Layer((2, 1), 64, 16, (5, 5), pads=(2, 3, 4, 2)), device, rng, dtype)


@pytest.mark.devices("cpu", "cuda", "cuda_sm_80", "vulkan")
def test_layers_of_a_network(device, rng):
    if emulated(device):
        pytest.skip("too slow on a software adapter")
    layers = [Layer((56, 56), 64, 64, batch=6), Layer((14, 14), 256, 256, batch=9), Layer((28, 28), 128, 128)]
    layers += [Layer((224, 224), 3, 64, (7, 7), (2, 2), pads=(3,) * 4), Layer((28, 28), 256, 256, stride=(2, 2))]
    for layer in layers:
        check(layer, device, rng, f32 if device.backend == "cpu" else f16, last=True, scatter=False)


@pytest.mark.newest
def test_automatic_padding(device):
    x, ones = np.arange(1, 17, dtype=f32).reshape(1, 1, 4, 4), np.ones((1, 1, 3, 3), f32)
    assert_close(treadle.conv2d(x, ones, stride=2, padding="same_upper", device=device), [[[[54, 45], [72, 54]]]])
    assert_close(treadle.conv2d(x, ones, stride=2, padding="same_lower", device=device), [[[[14, 30], [57, 99]]]])
    assert_close(treadle.conv2d(x, ones, padding="valid", device=device), [[[[54, 63], [90, 99]]]])
    assert treadle.conv_transpose2d(x, ones, stride=4, padding="same", device=device).shape == (1, 1, 16, 16)


def test_infinity_and_nan_reach_only_their_own_windows(device, dtype, rng):
    layers = [Layer((9, 9), 36, 16), Layer((9, 9), 20, 16, groups=2), Layer((9, 9), 1, 1, (5, 5), groups=8)]
    for layer in [*layers, Layer((9, 9), 16, 8, stride=(2, 2), extra=(0, 0))]:
        x, weight = layer.operands(rng, dtype)
        x[0, 0, 0, 0], x[0, -1, 6, 5] = np.nan, np.inf
        with np.errstate(invalid="ignore"):
            assert_close(layer.run(x, weight, device=device), layer.reference(x, weight), note=layer)


def test_sums_are_kept_in_f32(device, dtype):
    x, weight = np.ones((1, 512, 3, 3), dtype), np.ones((16, 512, 3, 3), dtype)
    assert_close(treadle.conv2d(x, weight, device=device), np.full((1, 16, 1, 1), 4608), tolerance=0)


@pytest.mark.newest
def test_empty_tensors(device, dtype, rng):
    empty = [Layer((5, 5), 8, 8, batch=0), Layer((5, 5), 8, 0), Layer((5, 5), 0, 8), Layer((5, 5), 0, 8, extra=(0, 0))]
    for layer in [*empty, Layer((0, 5), 64, 8, pads=(2, 1, 2, 1)), Layer((0, 5), 1, 1, pads=(2, 1, 2, 1), groups=8)]:
        check(layer, device, rng, dtype)


@pytest.mark.newest
def test_the_output_may_be_the_input(device, dtype, rng):
    for layer in [
        Layer((12, 12), 16, 16, batch=2),
        Layer((12, 12), 1, 1, groups=8),
        Layer((12, 12), 16, 16, extra=(0, 0)),
    ]:
        x, weight = layer.operands(rng, dtype)
        both = place(np.moveaxis(x, 1, -1), device)
        layer.run(both, place(weight, device), layout="channels_last", out=both)
        assert_close(both, np.moveaxis(layer.reference(x, weight), 1, -1), note=layer)


def test_deterministic_bits_do_not_depend_on_the_batch(device, dtype, rng):
    layers = [Layer((7, 7), 256, 72), Layer((2, 2), 1024, 40, (1, 1), pads=(0,) * 4), Layer((7, 7), 1, 1, groups=16)]
    for layer in [*layers, Layer((2, 2), 512, 8, stride=(2, 2), extra=(1, 1))]:
        layer.batch = 5 if emulated(device) else 200
        x, weight = layer.operands(rng, dtype)
        weight = place(weight, device)
        results = [
            np.asarray(layer.run(x[:count], weight, deterministic=True, device=device))[0]
            for count in (1, 3, layer.batch)
        ]
        for result in results[1:]:
            assert_same_bits(result, results[0])


@pytest.mark.devices("cpu")
@pytest.mark.parametrize(
    "x, weight, options, message",
    [
        ((1, 4, 8), (4, 4, 3, 3), {}, "x.*two spatial axes"),
        ((1, 4, 8, 8), (4, 4, 3), {}, "x.*as many axes"),
        ((1, 5, 8, 8), (4, 4, 3, 3), {}, "x.*5 channels"),
        ((1, 4, 2, 8), (4, 4, 3, 3), {}, "x.*the window spans 3"),
        ((1, 4, 8, 8), (4, 4, 0, 3), {}, "weights.*no taps"),
        ((1, 6, 8, 8), (4, 2, 3, 3), {"groups": 3}, "groups.*does not divide"),
        ((1, 4, 8, 8), (4, 4, 3, 3), {"groups": 0}, "groups"),
        ((1, 4, 8, 8), (4, 4, 3, 3), {"stride": 0}, "strides"),
        ((1, 4, 8, 8), (4, 4, 3, 3), {"dilation": (1, 1, 1)}, "dilations.*3 numbers"),
        ((1, 4, 8, 8), (4, 4, 3, 3), {"padding": -1}, "pads"),
        ((1, 4, 8, 8), (4, 4, 3, 3), {"bias": np.zeros(3, f32)}, "bias"),
        ((1, 4, 8, 8), (4, 4, 3, 3), {"bias": np.zeros(4, f16)}, "bias.*f16"),
        ((1, 4, 8, 8), (4, 4, 3, 3), {"residual": np.zeros((1, 4, 8, 8), f32)}, "residual.*broadcast"),
        ((1, 4, 8, 8), (4, 4, 3, 3), {"out": np.zeros((1, 4, 8, 8), f32)}, "out"),
    ],
)
def test_refusals(device, x, weight, options, message):
    with pytest.raises(treadle.ShapeError, match=message):
        treadle.conv2d(np.zeros(x, f32), np.zeros(weight, f32), device=device, **options)


@pytest.mark.devices("cpu")
def test_prepared_weights_must_suit_the_call(device):
    x = np.zeros((1, 8, 4, 4), f32)
    weights = treadle.prepare_conv_weights(np.zeros((8, 8, 3, 3), f32), device=device)
    with pytest.raises(treadle.ShapeError, match="transposed"):
        treadle.conv_transpose2d(x, weights, device=device)
    with pytest.raises(treadle.ShapeError, match="weights.*f32"):
        treadle.conv2d(x.astype(f16), weights, device=device)
    for variant in ("direct", "wgmma 64x64"):
        with pytest.raises(treadle.Unsupported, match=variant):
            treadle.conv2d(x, weights, variant=variant, device=device)


@pytest.mark.newest
def test_too_many_elements_are_refused(device):
    x = place(np.zeros(1, f16), device).as_strided((1, 1, 1 << 16, 1 << 15), (0, 0, 0, 0), 0)
    with pytest.raises(treadle.Unsupported, match="2147483647"):
        treadle.conv2d(x, place(np.ones((1, 1, 1, 1), f16), device))
