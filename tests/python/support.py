"""What the tests of every family share: inputs in any layout, guarded outputs, and the checks of a call."""

import contextlib
import math
from pathlib import Path

import numpy as np
import pytest

import treadle

# In the build folder or the kit.
PROGRAMS = Path(treadle.__file__).parents[2] / "bin"

f32, f16, bf16 = treadle.float32, treadle.float16, treadle.bfloat16
FLOAT_TYPES = (f32, f16, bf16)

# The largest error over the largest reference value. Every other type is exact.
TOLERANCES = {f32: 1e-5, f16: 2e-3, bf16: 8e-3, treadle.complex64: 1e-5, treadle.float64: 1e-12}

# Elements before and after an array: more than any vector that a kernel stores.
GUARD = 64


def random(rng, shape, dtype=f32, scale=1.0):
    """Normal floats, or integers over their type's whole range."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        return np.asarray(rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True))
    values = rng.standard_normal(shape) + (1j * rng.standard_normal(shape) if dtype.kind == "c" else 0)
    return np.asarray(scale * values).astype(dtype)


def pick(rng, options):
    """One of `options` as it is, where `rng.choice` would make an array of them."""
    return options[rng.integers(len(options))]


def variants_of(operation, device, *arguments):
    """An operation's variants on a device. A loop over none would pass, so there must be some."""
    names = treadle.variants(operation, *arguments, device=device)
    assert names, f"{operation} has no variants on {device.id}"
    return names


def wide(values):
    """Any array on the host in double precision, for a reference."""
    values = np.asarray(values)
    return values.astype(np.complex128 if values.dtype.kind == "c" else np.float64)


def poison(count, dtype):
    """NaN, or for other types a value that few results have."""
    dtype = np.dtype(dtype)
    if dtype.kind in "biu":
        return np.full(count * dtype.itemsize, 1 if dtype.kind == "b" else 0xA5, np.uint8).view(dtype)
    return np.full(count, complex(np.nan, np.nan) if dtype.kind == "c" else np.nan, dtype)


def random_layout(shape, rng):
    """Strides, the offset of position zero and the elements spanned. Without `rng` it is dense and aligned."""
    style = "aligned" if rng is None else rng.choice(["aligned", "offset", "padded", "permuted", "any"])
    axes = list(rng.permutation(len(shape)) if style in ("permuted", "any") else reversed(range(len(shape))))
    strides, stride, offset, reach = [0] * len(shape), 1, 0, 1
    for index, axis in enumerate(axes):
        step = int(rng.choice([1, 1, -1, -2 if index == 0 else -1, 2 if index == 0 else 1])) if style == "any" else 1
        strides[axis] = stride * step
        span = abs(strides[axis]) * max(shape[axis] - 1, 0)
        offset, reach = offset + span * (step < 0), reach + span
        stride = abs(strides[axis]) * max(shape[axis], 1)
        if style in ("padded", "any"):
            stride += int(rng.choice([0, 1, 3, -stride % 8 + 8]))
    start = GUARD + (0 if style in ("aligned", "permuted") else int(rng.choice([0, 1, 1, 3, 8])))
    return strides, start + offset, start + reach + GUARD


class Output:
    """An array that starts as NaN, or as `values`, amid guard elements. With `rng` its layout is random.

    Pass `.array` as `out`; `.read()` then gives its values, having checked that nothing around them changed.
    """

    def __init__(self, shape, dtype, device, rng=None, values=None):
        shape = (shape,) if isinstance(shape, int) else tuple(int(extent) for extent in shape)
        strides, offset, count = random_layout(shape, rng)
        self._layout = shape, strides, offset
        self._before = poison(count, dtype)
        if values is not None:
            self._view(self._before)[...] = values
        self._memory = treadle.asarray(self._before, device=device, copy=True)
        self.array = self._memory.as_strided(shape, strides, offset)

    def _view(self, memory):
        shape, strides, offset = self._layout
        size = memory.itemsize
        if math.prod(shape) == 0:
            return np.empty(shape, memory.dtype)
        return np.ndarray(shape, memory.dtype, memory, offset * size, [stride * size for stride in strides])

    def read(self):
        after = np.asarray(self._memory)
        values = self._view(after).copy()
        self._view(after)[...] = self._view(self._before)
        changed = np.flatnonzero(after.view(np.uint8) != self._before.view(np.uint8)) // after.itemsize
        assert changed.size == 0, f"elements {np.unique(changed)[:8]} outside the layout {self._layout} were written"
        return values


def place(values, device, rng=None):
    """A copy of `values` on the device, with NaN around it. With `rng` its offset and strides are random."""
    values = np.asarray(values)
    return Output(values.shape, values.dtype, device, rng, values).array


def placed(options, device, rng=None):
    """Keywords with each NumPy array among them placed on the device."""
    return {name: place(x, device, rng) if isinstance(x, np.ndarray) else x for name, x in options.items()}


def fetch(result):
    """The values of an `Output` or of any array."""
    return result.read() if isinstance(result, Output) else np.asarray(result)


def error(actual, expected, scale=None):
    """The largest error over the largest finite reference value, or over `scale`, which may be an array."""
    actual, expected = wide(fetch(actual)), wide(expected)
    finite = np.isfinite(expected)
    if scale is None:
        scale = np.abs(expected[finite]).max(initial=0)
    difference = np.abs(np.where(finite, actual, 0) - np.where(finite, expected, 0))
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.where(difference == 0, 0, difference / wide(scale)).max(initial=0))


def assert_close(actual, expected, scale=None, tolerance=None, note=""):
    """Checks a result against a reference by its type's tolerance; NaN and infinity must be where that has them.

    For sums that cancel, `scale` is the sum of magnitudes.
    """
    actual, expected = fetch(actual), np.asarray(expected)
    assert actual.shape == expected.shape, f"shape {actual.shape}, not {expected.shape} {note}"
    if tolerance is None and actual.dtype not in TOLERANCES:
        return np.testing.assert_array_equal(actual, expected, str(note))
    tolerance = TOLERANCES[actual.dtype] if tolerance is None else tolerance
    expected = wide(expected)
    if actual.dtype in TOLERANCES:
        with np.errstate(over="ignore", invalid="ignore"):  # what the type cannot hold is infinite in it
            rounded = wide(expected.astype(actual.dtype))
        expected = np.where(np.isinf(rounded), rounded, expected)
    actual = wide(actual)
    special = ~(np.isfinite(actual) & np.isfinite(expected))
    wrong = special & (actual != expected) & ~(np.isnan(actual) & np.isnan(expected))
    found = math.inf if wrong.any() else error(actual, expected, scale)
    if not found <= tolerance:
        gaps = wrong if wrong.any() else np.abs(np.where(special, 0, actual) - np.where(special, 0, expected))
        worst = tuple(int(index) for index in np.unravel_index(np.argmax(gaps), actual.shape))
        raise AssertionError(
            f"error {found:.3g} > {tolerance:.3g}: {actual[worst]}, not {expected[worst]}, at {worst} of "
            f"{actual.shape}; {np.count_nonzero(wrong)} wrongly NaN or infinite {note}"
        )


def assert_same_bits(actual, expected):
    """Checks that two results have one shape, one type and the same bytes."""
    actual, expected = fetch(actual), fetch(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    bits = f"u{min(actual.itemsize, 8)}"
    np.testing.assert_array_equal(actual.ravel().view(bits), expected.ravel().view(bits))


@contextlib.contextmanager
def refused(argument, message=None, operation=None):
    """Checks that the block raises a `ShapeError` that blames `argument`, and whose text has the pattern `message`."""
    with pytest.raises(treadle.ShapeError, match=message) as caught:
        yield
    assert caught.value.argument == argument, caught.value
    assert operation in (None, caught.value.operation), caught.value
