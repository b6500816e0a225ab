"""ONNX's pooling and resampling."""

import math

import treadle
from onnx_nodes import adapter, in_scope


def pool(name, x, kernel_shape, auto_pad="NOTSET", pads=0, strides=1, dilations=1, ceil_mode=0, **options):
    in_scope(x.ndim <= 4, "three spatial axes")
    padding = {"NOTSET": pads, "VALID": 0}.get(auto_pad, auto_pad.lower())
    function = getattr(treadle, name.format(x.ndim - 2))
    return function(x, kernel_shape, strides, padding, dilation=dilations, ceil_mode=bool(ceil_mode), **options)


@adapter("MaxPool")
def max_pool(x, *, node, storage_order=0, **attributes):
    if len(node.outputs) == 1:
        return pool("max_pool{}d", x, **attributes)
    values, positions = pool("max_pool{}d_with_indices", x, **attributes)
    width, area = x.shape[-1], math.prod(x.shape[2:])
    if storage_order:
        positions = positions % width * (area // width) + positions // width
    # ONNX counts positions through the whole batch.
    starts = treadle.arange(0, x.size, area, device=x.device)
    return values, positions + starts.reshape(*x.shape[:2], *[1] * (x.ndim - 2))


@adapter("AveragePool")
def average_pool(x, *, count_include_pad=0, **attributes):
    return pool("avg_pool{}d", x, count_include_pad=bool(count_include_pad), **attributes)


@adapter("GlobalMaxPool")
def global_max_pool(x):
    return treadle.global_max_pool(x)


@adapter("GlobalAveragePool")
def global_average_pool(x):
    return treadle.global_avg_pool(x)


RESIZE_NAMES = {
    "coordinate_transformation_mode": "coordinates",
    "cubic_coeff_a": "cubic_coefficient",
    "extrapolation_value": "extrapolation",
    "keep_aspect_ratio_policy": "fit",
    "nearest_mode": "rounding",
}


@adapter("Resize")
def resize(x, roi=None, scales=None, sizes=None, *, axes=None, antialias=0, exclude_outside=0, **attributes):
    axes = axes or list(range(x.ndim))

    def spatial(numbers):
        """Those for the spatial axes, of each run of a number for every one of `axes`."""
        if numbers is None:
            return None
        runs = numbers.reshape(-1, len(axes)).tolist()
        return [run[axes.index(axis)] for run in runs for axis in range(2, x.ndim)]

    options = {RESIZE_NAMES.get(name, name): value for name, value in attributes.items()}
    options |= {"antialias": bool(antialias), "exclude_outside": bool(exclude_outside), "region": spatial(roi)}
    return treadle.resize(x, spatial(sizes), spatial(scales), **options)
