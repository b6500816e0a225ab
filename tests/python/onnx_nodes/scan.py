"""ONNX's prefix sum."""

import treadle
from onnx_nodes import adapter


@adapter("CumSum")
def cumulative_sum(x, axis, *, exclusive=0, reverse=0):
    return treadle.cumulative_sum(x, axis.item(), bool(exclusive), bool(reverse))
