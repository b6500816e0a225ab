"""ONNX's top-k."""

import treadle
from onnx_nodes import adapter


@adapter("TopK")
def top_k(x, k, *, axis=-1, largest=1, sorted=1):
    return treadle.topk(x, k.item(), axis, bool(largest))
