"""ONNX's gathers and scatters."""

import treadle
from onnx_nodes import adapter


@adapter("Gather")
def gather(data, indices, *, axis=0):
    return treadle.take(data, indices, axis)


@adapter("GatherElements")
def gather_elements(data, indices, *, axis=0):
    return treadle.gather(data, indices, axis)


@adapter("GatherND")
def gather_nd(data, indices, *, batch_dims=0):
    return treadle.gather_nd(data, indices, batch_dims)


@adapter("Scatter", "ScatterElements")
def scatter_elements(data, indices, updates, *, axis=0, reduction="none"):
    return treadle.scatter(data, indices, updates, axis, reduction)


@adapter("ScatterND")
def scatter_nd(data, indices, updates, *, reduction="none"):
    return treadle.scatter_nd(data, indices, updates, reduction=reduction)
