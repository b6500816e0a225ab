"""Elementwise functions against NumPy in double precision."""

import numpy as np
import pytest
from activations import ACTIVATIONS, activations, erf, sigmoid, softplus
from layouts import INTEGER_TYPES, arrangement, random_shape, repeating

import treadle
from support import FLOAT_TYPES, Output, assert_close, assert_same_bits, bf16, f16, f32, place, random, refused, wide

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

ALL_TYPES = (*FLOAT_TYPES, *INTEGER_TYPES, treadle.bool)
SPECIAL = [0.0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, 44, 45, 100, -100, 1000, np.inf, -np.inf, np.nan]


def same_as_numpy(names):
    return {name: getattr(np, name) for name in names.split()}


UNARY = same_as_numpy(
    "abs negative sign square floor ceil round trunc isnan isinf isfinite reciprocal sqrt exp log tanh expm1 log1p "
    "log2 log10 sin cos tan asin acos atan sinh cosh asinh acosh atanh"
) | {
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": erf,
    **activations("relu", "sigmoid", "silu", "gelu"),
    "swish": ACTIVATIONS["silu"],
    "leaky_relu": lambda x: np.where(x < 0, 0.01 * x, x),
    "thresholded_relu": lambda x: np.where(x <= 1, 0, x),
    "hard_sigmoid": lambda x: np.clip(0.2 * x + 0.5, 0, 1),
    "hard_swish": lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    "elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "celu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "selu": lambda x: 1.0507009873554805 * np.where(x > 0, x, 1.6732632423543772 * np.expm1(x)),
    "softplus": softplus,
    "softsign": lambda x: x / (1 + np.abs(x)),
    "mish": lambda x: x * np.tanh(softplus(x)),
    "shrink": lambda x: np.where(np.abs(x) <= 0.5, 0, x),
}

COMPARISONS = same_as_numpy("equal not_equal less less_equal greater greater_equal")
BINARY = (
    COMPARISONS
    | same_as_numpy("add subtract multiply minimum maximum floor_divide remainder fmod")
    | {"prelu": lambda x, slope: np.where(x < 0, x * slope, x)}
)


def assert_each_close(actual, expected, floor=1.0, note=""):
    """Each element is measured against its own size, or `floor` if that is more."""
    scale = np.maximum(np.nan_to_num(np.abs(wide(expected)), nan=0, posinf=0), floor)
    assert_close(actual, expected, scale=scale, note=note)


@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_functions_of_one_float(device, rng, dtype):
    x = np.concatenate([SPECIAL, rng.uniform(-1, 1, 300), rng.uniform(-12, 12, 303)]).astype(dtype)
    array = place(x, device)
    for name, reference in UNARY.items():
        expected = reference(wide(x))
        out = Output(x.shape, bool if expected.dtype == bool else dtype, device)
        getattr(treadle, name)(array, out=out.array)
        assert_each_close(out, expected, note=name)


def test_attributes(device, rng):
    x = random(rng, 200, scale=3)
    w, array = wide(x), place(x, device)
    assert_close(treadle.gelu(array, "tanh"), ACTIVATIONS["gelu_tanh"](w))
    assert_close(treadle.leaky_relu(array, 0.25), np.where(w < 0, w / 4, w))
    assert_close(treadle.selu(array, 2, 3), 3 * np.where(w > 0, w, 2 * np.expm1(w)))
    assert_close(treadle.celu(array, 2), np.where(w > 0, w, 2 * np.expm1(w / 2)))
    assert_close(treadle.swish(array, 2), w * sigmoid(2 * w))
    assert_close(treadle.shrink(array, 1.5, 1), np.where(np.abs(w) <= 1.5, 0, w - np.sign(w)))


def test_a_drivers_tanh(device):
    x = np.array([44, 45, 100, -100, 1000], f32)
    assert treadle.tanh(x, device=device).tolist() == [1, 1, 1, -1, 1]


@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_functions_of_two_floats(device, rng, dtype):
    values = np.concatenate([SPECIAL, rng.uniform(-8, 8, 23)]).astype(dtype)
    a, b = values[:, None], values[None, :]
    operands = place(a, device), place(b, device)
    for name, reference in (BINARY | same_as_numpy("divide pow atan2") | {"quotient": np.divide}).items():
        assert_each_close(getattr(treadle, name)(*operands), reference(wide(a), wide(b)), note=name)


def truncated(a, b):
    return (a - np.fmod(a, b)) // b


@pytest.mark.parametrize("dtype", INTEGER_TYPES, ids=str)
def test_functions_of_integers(device, rng, dtype):
    limits = np.iinfo(dtype)
    small = np.array([0, 1, 2, 3, 7, 8, 31, 32, 63, 64, -1, -2, -7]).astype(dtype)
    values = np.concatenate([small, np.array([limits.min, limits.max], dtype), random(rng, 17, dtype)])
    a, b = values[:, None], values[None, :]
    operands = place(a, device), place(b, device)
    bitwise = same_as_numpy("bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift")
    for name, reference in (BINARY | bitwise | {"quotient": truncated}).items():
        assert_same_bits(getattr(treadle, name)(*operands), reference(a, b))
    fraction = np.where(np.abs(a) == 1, np.where(b % 2 == 0, 1, a), 0).astype(dtype)
    assert_same_bits(treadle.pow(*operands), np.where(b < 0, fraction, a ** np.maximum(b, 0)))
    assert_each_close(treadle.divide(*operands), wide(a) / wide(b))
    assert_each_close(treadle.sqrt(operands[0]), np.sqrt(wide(a)))
    assert_same_bits(treadle.clip(operands[0], operands[1], 100), np.minimum(np.maximum(a, b), 100))
    assert_same_bits(treadle.clip(operands[0], max=5), np.minimum(a, 5))
    for name in ("abs", "negative", "sign", "square", "relu", "round", "bitwise_invert"):
        assert_same_bits(getattr(treadle, name)(operands[0]), UNARY.get(name, np.invert)(a))


def test_logic(device, rng):
    a, b = random(rng, (9, 1), bool), random(rng, 36, bool)
    for name in ("logical_and", "logical_or", "logical_xor", "bitwise_and", "equal", "less", "maximum"):
        assert_same_bits(getattr(treadle, name)(a, b, device=device), getattr(np, name)(a, b))
    for negate in (treadle.logical_not, treadle.bitwise_invert):
        assert_same_bits(negate(b, device=device), ~b)


@pytest.mark.parametrize("dtype", [f32, f16, bf16, treadle.int8, treadle.int32, treadle.int64], ids=str)
def test_any_layout(device, rng, dtype):
    for _ in range(25):
        shape, layout = random_shape(rng), arrangement(rng)
        a, b, mask = (random(rng, repeating(rng, shape), each) for each in (dtype, dtype, bool))
        on = [place(values, device, layout) for values in (a, b, mask)]
        for expected, call in (
            (-a, lambda out: treadle.negative(on[0], out=out)),  # noqa: B023
            (a - b, lambda out: treadle.subtract(*on[:2], out=out)),  # noqa: B023
            (a < b, lambda out: treadle.less(*on[:2], out=out)),  # noqa: B023
            (np.where(mask, a, b), lambda out: treadle.where(on[2], *on[:2], out=out)),  # noqa: B023
        ):
            out = Output(expected.shape, expected.dtype, device, layout)
            call(out.array)
            assert_same_bits(out, expected)


def test_a_long_odd_length_and_a_transposed_operand(device, rng):
    x = random(rng, 2**20 + 3, f16)
    out = Output(x.shape, f16, device)
    treadle.add(place(x, device), 1, out=out.array)
    assert_same_bits(out, x + 1)
    a = random(rng, (300, 300))
    assert_same_bits(treadle.subtract(place(a, device), place(a, device).T), a - a.T)


@pytest.mark.newest
def test_many_groups(device):
    count = 16_776_961
    memory = treadle.arange(count + 300, dtype=treadle.int32, device=device)
    treadle.add(memory[:count], 1, out=memory[:count])
    assert np.array_equal(np.asarray(memory), np.arange(count + 300, dtype=np.int32) + (np.arange(count + 300) < count))


@pytest.mark.devices("cuda")
def test_past_32_bits(device):
    if device.memory_bytes < 24 << 30:
        pytest.skip("needs 24 GiB")
    x = treadle.full((65_537, 65_540), 3, dtype=treadle.int8, device=device)
    x[-1, -2] = 7
    treadle.add(x, treadle.arange(65_540, dtype=treadle.int32, device=device).view(treadle.int8)[::4], out=x)
    assert treadle.permute_dims(x)[-3:, -1].tolist() == [4, 9, 6]
    assert treadle.copy(x[::-1])[0, -3:].tolist() == [4, 9, 6]
    assert treadle.take(x, np.array([-1]))[0, -3:].tolist() == [4, 9, 6]


@pytest.mark.parametrize("dtype", [f32, f16, treadle.int8], ids=str)
def test_an_odd_offset_in_place(device, dtype):
    x = place(np.arange(16).astype(dtype), device)
    treadle.multiply(x[1:6], 2, out=x[1:6])
    assert x.tolist() == [0, 2, 4, 6, 8, 10, *range(6, 16)]


def test_an_output_over_its_inputs(device, rng):
    values = random(rng, (40, 40))
    x = place(values, device)
    treadle.subtract(x.T, x[0], out=x)
    values = values.T - values[0]
    treadle.negative(x[:-1], out=x[1:])
    assert_same_bits(x[1:], -values[:-1])


def test_size_zero(device):
    empty = treadle.zeros((0, 3), device=device)
    assert treadle.add(empty, np.ones(3, f32)).shape == treadle.exp(empty).shape == (0, 3)
    assert treadle.arange(3, 3, device=device).shape == (0,)


def converted(x, dtype):
    """What `astype` promises, through Python's exact numbers."""
    if dtype.kind in "iu" and x.dtype in FLOAT_TYPES:
        limits = np.iinfo(dtype)
        return np.array(
            [int(min(max(value, limits.min), limits.max)) for value in np.nan_to_num(wide(x)).tolist()], dtype
        )
    return x.astype(dtype)


@pytest.mark.parametrize("source", ALL_TYPES, ids=str)
def test_conversions(device, rng, source):
    x = random(rng, 64, source, scale=100)
    if source in FLOAT_TYPES:
        x[:24] = np.array([*SPECIAL, 2.0**31, -(2.0**31), 2.0**32, 2.0**63, -(2.0**63), 2.0**64, 3e9]).astype(source)
    for dtype in ALL_TYPES:
        layout = arrangement(rng)
        out = Output(x.shape, dtype, device, layout)
        treadle.astype(place(x, device, layout), dtype, out=out.array)
        assert_close(out, converted(x, dtype), tolerance=0 if dtype in FLOAT_TYPES else None, note=dtype)


def test_an_integer_is_rounded_once(device):
    just_over_half = np.array([2**30 + 2**22 + 1], np.int32)
    assert treadle.astype(just_over_half, bf16, device=device).item() == 2**30 + 2**23


def test_types_and_numbers(device):
    def one(dtype, value=1):
        return place(np.array([value]).astype(dtype), device)

    for a, b, dtype in (
        (one(f16), one(bf16), f32),
        (one("i1", -3), one("u1", 200), treadle.int16),
        (one("u4", 2**32 - 1), one("i1", -1), treadle.int64),
        (one("int64", 5), one(f16), f16),
        (one(bool), one("u1"), treadle.uint8),
        (one("i4"), 0.5, f32),
        (3, one(f16), f16),
        (one("uint64", 2**63), 2**62, treadle.uint64),
    ):
        total = treadle.add(a, b)
        assert (total.dtype, total.item()) == (dtype, sum(x if np.isscalar(x) else x.item() for x in (a, b)))
    assert treadle.equal(one(f16, 0.1), 0.1).item()
    assert treadle.pow(one(f32, -3), 2).item() == 9
    assert treadle.where(one(bool, 0), 1.0, -np.inf).item() == -np.inf


def test_clip_of_floats(device):
    x = np.array([*SPECIAL, 3], f32)
    for low, high in ((-1, 2), (None, 0.5), (2, None), (3, 1), (np.nan, 1), (x[::-1].copy(), 50), (None, None)):
        assert_close(treadle.clip(x, low, high, device=device), np.clip(x, low, high), tolerance=0)


@pytest.mark.parametrize("dtype", [*ALL_TYPES, treadle.float64], ids=str)
def test_fill(device, rng, dtype):
    for _ in range(3):
        shape, value = random_shape(rng), 1 if dtype.kind in "bu" else -3
        out = Output(shape, dtype, device, arrangement(rng))
        treadle.full(shape, value, dtype=dtype, out=out.array)
        assert_same_bits(out, np.full(shape, value, dtype))


def test_range(device, rng):
    for *bounds, dtype in ((1000, "int64"), (5, -100, -7, "i1"), (0, 256, 5, "u1"), (-(2**62), 2**62, 2**59, "int64"),
                           (1, 5, 0.25, f32), (10, -3, -1.5, f16), (7, 3, "i4")):  # fmt: skip
        expected = np.arange(*bounds).astype(dtype)
        out = Output(expected.shape, dtype, device, arrangement(rng))
        treadle.arange(*bounds, dtype=dtype, out=out.array)
        assert_same_bits(out, expected)


@pytest.mark.devices("cpu")
def test_refusals(device):
    x, n = treadle.zeros((2, 3), device=device), treadle.zeros(3, dtype="u1", device=device)
    for argument, message, call in (
        ("b", "broadcast", lambda: treadle.add(x, x.T)),
        ("b", "300, which u8 cannot hold", lambda: treadle.add(n, 300)),
        ("b", "no type holds both", lambda: treadle.add(treadle.astype(n, "uint64"), n.view("i1"))),
        ("a", "not defined", lambda: treadle.bitwise_and(x, x)),
        ("a", "not defined", lambda: treadle.logical_or(n, n)),
        ("a", "not defined", lambda: treadle.add(n.view(bool), True)),
        ("x", "not defined", lambda: treadle.logical_not(x)),
        ("x", "holds f64", lambda: treadle.exp(treadle.zeros(1, dtype="f8", device=device))),
        ("out", "must have", lambda: treadle.exp(x, out=x.T)),
        ("out", "must hold bool", lambda: treadle.less(x, x, out=x)),
        ("out", "may overlap", lambda: treadle.exp(x, out=x[0].broadcast_to((2, 3)))),
        ("condition", "must hold bool", lambda: treadle.where(x, x, x)),
        ("value", "cannot hold", lambda: treadle.full(2, 0.5, dtype="i4", device=device)),
        ("step", "zero", lambda: treadle.arange(0, 5, 0, device=device)),
        ("stop", "do not reach", lambda: treadle.arange(np.inf, device=device)),
        ("stop", "299, which u8", lambda: treadle.arange(300, dtype="u1", device=device)),
    ):
        with refused(argument, message):
            call()
