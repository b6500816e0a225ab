"""Random shapes for the operations that treat each position alike."""

import numpy as np

import treadle

INTEGER_TYPES = tuple(np.dtype(f"{kind}{size}") for size in (1, 2, 4, 8) for kind in "iu")
# One type of each size.
WORD_TYPES = (treadle.uint8, treadle.float16, treadle.float32, treadle.int64)


def random_shape(rng, rank=None, most=6000):
    """A shape of up to `most` elements, whose extents are often multiples of a vector's."""
    rank = int(rng.choice([0, 1, 1, 2, 2, 2, 3, 3, 4, 5, 8])) if rank is None else rank
    shape = []
    for share in rng.dirichlet(np.ones(rank)) if rank else []:
        extent = max(1, int(most ** (share * rng.uniform(0.7, 1))))
        unit = int(rng.choice([1, 4, 16]))
        shape.append(extent // unit * unit or extent)
    return tuple(shape)


def repeating(rng, shape):
    """A shape that broadcasts to `shape`."""
    if rng.random() < 0.4:
        return shape
    return tuple(1 if rng.random() < 0.4 else extent for extent in shape)[rng.integers(len(shape) // 2 + 1) :]


def arrangement(rng):
    """What `place` and `Output` take: half the time every operand is dense and aligned, which has its own paths."""
    return rng if rng.random() < 0.5 else None
