"""Random matrix products with their epilogues, and their reference."""

import numpy as np
from activations import ACTIVATIONS

from support import FLOAT_TYPES, Output, assert_close, f16, pick, placed, random, wide


def size(rng, most=150):
    return int(rng.integers(1, pick(rng, [3, 20, most]))) * pick(rng, [1, 1, 2])


def types_for(device):
    """A software adapter compiles each type's kernels slowly, and tests/gemm runs the rest there."""
    return (f16,) if device.kind == "software" or device.backend == "opencl" else FLOAT_TYPES


def reference(a, b, alpha=1, beta=1, bias=None, activation=None, gated=False, residual=None):
    values = alpha * (wide(a) @ wide(b)) + (0 if bias is None else beta * wide(bias))
    values, gate = np.split(values, 2, -1) if gated else (values, 1)
    return ACTIVATIONS[activation](values) * gate + (0 if residual is None else wide(residual))


def random_epilogue(rng, shape, dtype):
    """Keywords for a product of `shape`, before any gate."""
    options = {"activation": pick(rng, list(ACTIVATIONS)), "gated": bool(shape[-1] % 2 == 0 and rng.random() < 0.3)}
    if rng.random() < 0.6:
        options["bias"] = random(rng, shape[-1:], dtype)
    if rng.random() < 0.5:
        options["residual"] = random(rng, (*shape[:-1], shape[-1] // (1 + options["gated"])), dtype)
    return options


def check(function, operands, expected, dtype, device, rng, options, note, tolerance=None):
    """Runs `function` with each array of `options`, and its output, in a random layout."""
    out = Output(expected.shape, dtype, device, rng)
    function(*operands, **placed(options, device, rng), out=out.array)
    assert_close(out, expected, max(np.abs(expected).max(initial=0), 1), tolerance, f"{note} {list(options)}")
