"""ONNX's copies that rearrange."""

import treadle
from onnx_nodes import adapter


def listed(array):
    return None if array is None else array.tolist()


@adapter("Transpose")
def transpose(x, *, perm=None):
    return treadle.permute_dims(x, perm)


@adapter("Slice")
def slice_(x, starts, ends, axes=None, steps=None):
    return treadle.slice(x, *map(listed, (starts, ends, axes, steps)))


@adapter("Expand")
def expand(x, shape):
    return treadle.expand(x, shape.tolist())


@adapter("Tile")
def tile(x, repeats):
    return treadle.tile(x, repeats.tolist())


@adapter("Concat")
def concat(*parts, axis):
    return treadle.concat(parts, axis)


@adapter("Split")
def split(x, sizes=None, *, node, axis=0, num_outputs=None):
    return treadle.split(x, listed(sizes) or num_outputs or len(node.outputs), axis)


@adapter("Pad")
def pad(x, pads, value=None, axes=None, *, mode="constant"):
    pairs = pads.reshape(2, -1).T.reshape(-1).tolist()
    return treadle.pad(x, pairs, mode, listed(value) or 0, axes=listed(axes) or list(range(x.ndim)))
