"""Random images in either layout, for pooling and resampling."""

import numpy as np
from layouts import arrangement

import treadle
from support import FLOAT_TYPES, Output, place, random

TYPES = (*FLOAT_TYPES, treadle.int8, treadle.uint8)


def images(rng, dtype):
    """A batch of signals or images, with its channels first."""
    spatial = rng.integers(7, 24, rng.integers(1, 3))
    return random(rng, (rng.integers(1, 3), rng.choice([1, 3, 8, 21, 72, 136]), *spatial), dtype)


def run(device, rng, function, x, results, *arguments, **keywords):
    """Calls `function` in a random layout, and gives its outputs, which have the shapes and types of `results`."""
    layout, strides = str(rng.choice(["channels_first", "channels_last"])), arrangement(rng)
    axis = 1 if layout == "channels_first" else -1
    outs = [Output(np.moveaxis(like, 1, axis).shape, like.dtype, device, strides) for like in results]
    out = tuple(each.array for each in outs) if len(outs) > 1 else outs[0].array
    function(place(np.moveaxis(x, 1, axis), device, strides), *arguments, **keywords, layout=layout, out=out)
    return [np.moveaxis(each.read(), axis, 1) for each in outs]
