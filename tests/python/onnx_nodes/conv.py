"""Conv and ConvTranspose."""

import treadle
from onnx_nodes import adapter, in_scope


def padding_of(auto_pad, pads):
    return (pads or 0) if auto_pad == "NOTSET" else auto_pad.lower()


@adapter("Conv")
def conv(x, weight, bias=None, auto_pad="NOTSET", dilations=1, group=1, kernel_shape=None, pads=None, strides=1):
    in_scope(x.ndim <= 4, "three spatial axes")
    function = treadle.conv1d if x.ndim == 3 else treadle.conv2d
    return function(x, weight, bias, strides, padding_of(auto_pad, pads), dilations, group)


@adapter("ConvTranspose")
def conv_transpose(x, weight, bias=None, auto_pad="NOTSET", group=1, pads=None, output_shape=None, **window):
    in_scope(x.ndim <= 4, "three spatial axes")
    axes = x.ndim - 2
    strides, dilations = window.get("strides", [1] * axes), window.get("dilations", [1] * axes)
    extra, padding = window.get("output_padding", [0] * axes), padding_of(auto_pad, pads)
    if output_shape:
        sizes = zip(x.shape[2:], weight.shape[2:], strides, dilations, extra, output_shape[-axes:])
        spare = [(n - 1) * step + (taps - 1) * gap + 1 + more - wanted for n, taps, step, gap, more, wanted in sizes]
        extra = [more + max(-count, 0) for more, count in zip(extra, spare)]
        smaller, larger = ([(max(count, 0) + odd) // 2 for count in spare] for odd in (0, 1))
        padding = smaller + larger if auto_pad == "SAME_UPPER" else larger + smaller
    function = treadle.conv_transpose1d if axes == 1 else treadle.conv_transpose2d
    return function(x, weight, bias, strides, padding, extra, group, dilations)
