"""Random operands and epilogues for the products and convolutions of bytes."""

import numpy as np

from support import FLOAT_TYPES, Output, assert_close, f32, pick, place, random, wide

BYTES = (np.dtype(np.uint8), np.dtype(np.int8))


class Operand:
    """Random bytes, perhaps with a zero point and a scale, each of one of `shapes`."""

    def __init__(self, rng, shape, shapes, scaled):
        self.values = random(rng, shape, pick(rng, BYTES))
        self.zero = random(rng, pick(rng, shapes), self.values.dtype) if rng.random() < 0.6 else None
        scale = np.asarray(rng.uniform(0.01, 0.02, pick(rng, shapes)))
        self.scale = scale.astype(pick(rng, (f32, *FLOAT_TYPES))) if scaled else None

    def terms(self, name, device, rng):
        given = {f"{name}_scale": self.scale, f"{name}_zero_point": self.zero}
        return {key: place(term, device, rng) for key, term in given.items() if term is not None}

    def centred(self, shaped=lambda term: term):
        return wide(self.values) - (0 if self.zero is None else shaped(wide(self.zero)))


def check_results(device, rng, run, sums, scales, bias_shape, note):
    """Runs with a random bias, activation and type of result, given the exact sums and their scales, if any."""
    options, scaled = {}, scales is not None
    if rng.random() < 0.5:
        bias = rng.integers(-9000, 9000, bias_shape).astype(np.int32)
        if scaled and rng.random() < 0.5:
            bias = random(rng, bias_shape, pick(rng, FLOAT_TYPES))
        sums = sums + (bias if bias.dtype == np.int32 else wide(bias) / scales)
        options["bias"] = place(bias.ravel(), device, rng)
    expected, dtype = (sums * scales, pick(rng, FLOAT_TYPES + BYTES)) if scaled else (sums, np.int32)
    largest = np.abs(expected).max(initial=1)
    if scaled and rng.random() < 0.3:
        expected, options["activation"] = np.maximum(expected, 0), "relu"
    out = Output(sums.shape, dtype, device, rng)
    if dtype in BYTES:
        scale, zero, limits = np.array(largest / 150, f32), random(rng, (), dtype), np.iinfo(dtype)
        run(**options, scale=place(scale, device), zero_point=place(zero, device), out=out.array)
        # Only a quotient within f32's error of a tie may round the other way.
        exact = np.clip(expected / wide(scale) + zero, limits.min, limits.max)
        assert np.abs(out.read() - exact).max(initial=0) < 0.501, note
    else:
        run(**options, out=out.array)
        assert_close(out, expected, scale=largest, note=note)
