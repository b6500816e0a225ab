"""Convolutions of bytes, against exact integers."""

import numpy as np
import pytest
from byte_sums import Operand, check_results

import treadle
from support import assert_same_bits, f32, pick, place, refused, variants_of, wide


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
    for variant in [None, None, *variants_of("int8_conv", device)] * 4:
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
        with refused(argument):
            treadle.int8_conv(*operands, **options, device=device)
