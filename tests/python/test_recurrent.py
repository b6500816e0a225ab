"""Recurrent layers."""

import numpy as np
import pytest
from activations import ACTIVATIONS, sigmoid, softplus

import treadle
from support import Output, assert_close, assert_same_bits, f16, f32, place, placed, random, refused, variants_of, wide

GATES = {"rnn": 1, "gru": 3, "lstm": 4}
USUAL = {"rnn": ["tanh"], "gru": ["sigmoid", "tanh"], "lstm": ["sigmoid", "tanh", "tanh"]}
ALPHA, BETA = 0.3, 0.6
FUNCTIONS = {
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "relu": ACTIVATIONS["relu"],
    "affine": lambda x: ALPHA * x + BETA,
    "leaky_relu": lambda x: np.where(x < 0, ALPHA * x, x),
    "thresholded_relu": lambda x: np.where(x > ALPHA, x, 0),
    "scaled_tanh": lambda x: ALPHA * np.tanh(BETA * x),
    "hard_sigmoid": lambda x: np.clip(ALPHA * x + BETA, 0, 1),
    "elu": lambda x: np.where(x < 0, ALPHA * np.expm1(x), x),
    "softsign": lambda x: x / (1 + np.abs(x)),
    "softplus": softplus,
}


def reference_step(name, inputs, h, c, r, bias, peepholes, functions, options):
    """The next state and cell, from the input's product with its bias."""
    clip = options.get("clip", np.inf)

    def gate(number, x):
        return functions[number](np.clip(x, -clip, clip))

    inputs, products = np.split(inputs, GATES[name], 1), np.split(h @ r.T + bias, GATES[name], 1)
    sums = np.add(inputs, products)
    if name == "rnn":
        return gate(0, sums[0]), c
    if name == "gru":
        update, reset = gate(0, sums[:2])
        last = slice(2 * h.shape[1], None)
        product = reset * products[2] if options.get("linear_before_reset") else (reset * h) @ r[last].T + bias[last]
        return (1 - update) * gate(1, inputs[2] + product) + update * h, c
    admit = gate(0, sums[0] + peepholes[0] * c)
    forget = 1 - admit if options.get("input_forget") else gate(0, sums[2] + peepholes[2] * c)
    c = forget * c + admit * gate(1, sums[3])
    return gate(0, sums[1] + peepholes[1] * c) * functions[2](c), c


def reference(name, tensors, options):
    """ONNX's definition in double precision, with the steps first."""
    x, w, r = (wide(tensors[key]) for key in "xwr")
    steps, batch, (directions, rows, hidden) = *x.shape[:2], r.shape
    zeros = {
        "bias": (2 * rows,),
        "initial_h": (batch, hidden),
        "initial_c": (batch, hidden),
        "peepholes": (3 * hidden,),
    }
    bias, h, c, peepholes = (wide(tensors.get(key, np.zeros((directions, *shape)))) for key, shape in zeros.items())
    functions = np.reshape(
        [FUNCTIONS[key] for key in options.get("activations", USUAL[name] * directions)], (directions, -1)
    )
    y = np.zeros((steps, directions, batch, hidden))
    for d in range(directions):
        for step in reversed(range(steps)) if d == 1 or options.get("direction") == "reverse" else range(steps):
            runs = step < tensors.get("lengths", np.full(batch, steps))
            inputs = x[step] @ w[d].T + bias[d, :rows]
            state, cell = reference_step(
                name, inputs, h[d], c[d], r[d], bias[d, rows:], peepholes[d].reshape(3, -1), functions[d], options
            )
            h[d, runs], c[d, runs], y[step, d, runs] = state[runs], cell[runs], state[runs]
    return (y, h, c)[: 3 if name == "lstm" else 2]


def draw(rng, name, dtype, hidden, steps=None, batch=None):
    """The tensors and options of a layer."""
    steps, batch = steps or int(rng.integers(1, 7)), batch or int(rng.choice([1, 3, 8, 11]))
    size = int(rng.integers(1, 40))
    options = {"direction": str(rng.choice(["forward", "reverse", "bidirectional"]))}
    directions, rows = 1 + (options["direction"] == "bidirectional"), GATES[name] * hidden
    tensors = {
        "x": random(rng, (steps, batch, size), dtype),
        "w": random(rng, (directions, rows, size), dtype, size**-0.5),
        "r": random(rng, (directions, rows, hidden), dtype, 0.6 * hidden**-0.5),
    }
    shapes = {"bias": (directions, 2 * rows), "initial_h": (directions, batch, hidden)}
    shapes |= {"initial_c": shapes["initial_h"], "peepholes": (directions, 3 * hidden)} if name == "lstm" else {}
    tensors |= {key: random(rng, shape, dtype, 0.5) for key, shape in shapes.items() if rng.random() < 0.7}
    if rng.random() < 0.5:
        tensors["lengths"] = rng.integers(0, steps + 1, batch, np.int32)
        tensors["x"][np.arange(steps)[:, None] >= tensors["lengths"]] = np.nan
    extras = {"clip": 0.8} | {"rnn": {}, "gru": {"linear_before_reset": True}, "lstm": {"input_forget": True}}[name]
    return tensors, options | {key: value for key, value in extras.items() if rng.random() < 0.4}


def check(device, rng, name, tensors, options, **rest):
    expected = reference(name, tensors, options)
    if batch_first := rng.random() < 0.3:
        tensors = tensors | {
            key: tensors[key].swapaxes(0, 1) for key in tensors.keys() & {"x", "initial_h", "initial_c"}
        }
        expected = [np.moveaxis(values, -2, 0) for values in expected]
    outs = [Output(values.shape, tensors["x"].dtype, device, rng) for values in expected]
    arrays = placed(tensors, device, rng)
    getattr(treadle, name)(**arrays, **options, **rest, batch_first=batch_first, out=tuple(out.array for out in outs))
    for out, values in zip(outs, expected, strict=True):
        # A lone state is a sum of terms of about one, which may cancel.
        scale = 1 if values.size == 1 else None
        assert_close(out, values, scale, note=({key: array.shape for key, array in tensors.items()}, options, rest))


def variants(device, dtype, hidden):
    most = {"group": 128, "resident": 1536}
    most |= {"cluster": 0, "mma": 0} if dtype == f32 else {"cluster": 512, "mma": 1024}
    return [name for name in variants_of("lstm", device) if hidden <= most.get(name, hidden)]


@pytest.mark.parametrize("name", GATES)
def test_layers(device, rng, name, dtype):
    for hidden in (1, 5, 16, 40, 131):
        for variant in variants(device, dtype, hidden):
            check(device, rng, name, *draw(rng, name, dtype, hidden), variant=variant)


@pytest.mark.newest
@pytest.mark.parametrize("name", ["gru", "lstm"])
def test_wide_and_long(device, rng, name):
    for hidden, steps in ((24, 60), (256, 9), (330, 2), (512, 3)):
        check(device, rng, name, *draw(rng, name, f16, hidden, steps))


@pytest.mark.devices("cuda", "cuda_sm_80")
@pytest.mark.parametrize("name", GATES)
def test_layers_that_fill_the_registers(device, rng, name):
    """Around the widths at which a layer needs a larger cluster, or a launch for each round."""
    for hidden in (96, 97, 192, 193, 256, 385, 515, 1024):
        for dtype, variant in (f32, "resident"), (f16, "mma"):
            batch = int(rng.choice([2, 19, 70, 150]))
            check(device, rng, name, *draw(rng, name, dtype, hidden, 5, batch), variant=variant)


def test_every_function(device, rng):
    for function in FUNCTIONS:
        for name in GATES:
            tensors, options = draw(rng, name, f32, 6, 2)
            functions = USUAL[name] * len(tensors["w"])
            functions[rng.integers(len(functions))] = function
            count = len(functions)
            check(
                device,
                rng,
                name,
                tensors,
                options | {"activations": functions},
                alphas=[ALPHA] * count,
                betas=[BETA] * count,
            )


def test_ragged_sequences(device):
    x = np.array([[1, 1], [99, 1], [99, 1]], f32)[..., None]
    w, lengths = np.ones((2, 4, 1), f32), np.array([1, 3], np.int32)
    for variant in variants(device, f32, 1):
        _, h, _ = treadle.lstm(x, w, 0 * w, lengths=lengths, direction="bidirectional", device=device, variant=variant)
        assert_close(h, [[[0.369606], [0.622453]]] * 2)


def test_states_in_place_and_no_steps(device, rng):
    x, w, r = random(rng, (5, 2, 3)), random(rng, (1, 32, 3)), random(rng, (1, 32, 8), scale=0.2)
    h, c = (place(np.zeros((1, 2, 8), f32), device) for _ in range(2))
    for part in (x[:2], x[:0], x[2:]):
        y = Output((len(part), 1, 2, 8), f32, device)
        treadle.lstm(part, w, r, initial_h=h, initial_c=c, out=(y.array, h, c))
    expected = reference("lstm", {"x": x, "w": w, "r": r}, {})
    for actual, values in zip((y, h, c), (expected[0][2:], *expected[1:]), strict=True):
        assert_close(actual, values)
    assert treadle.gru(x[:, :0], w[:, :24], r[:, :24], device=device)[0].shape == (5, 1, 0, 8)


@pytest.mark.parametrize("dtype", [f32, f16], ids=str)
def test_deterministic(device, rng, dtype):
    x, (w, r) = random(rng, (3, 1, 72), dtype), random(rng, (2, 1, 288, 72), dtype, 0.1)
    alone = np.asarray(treadle.lstm(x, w, r, device=device, deterministic=True)[0])
    together = treadle.lstm(np.tile(x, (1, 150, 1)), w, r, device=device, deterministic=True)[0]
    assert_same_bits(together, np.tile(alone, (1, 1, 150, 1)))


@pytest.mark.devices("cpu")
@pytest.mark.parametrize(
    ("change", "argument", "message"),
    [
        ({"x": np.zeros((2, 3), f32)}, "x", None),
        ({"w": np.zeros((1, 6, 4), f32)}, "w", None),
        ({"r": np.zeros((1, 6, 2), f16)}, "r", None),
        ({"direction": "bidirectional"}, "w", r"\[2, 6, 3\]"),
        ({"bias": np.zeros((1, 6), f32)}, "bias", None),
        ({"lengths": np.zeros(2, np.int32)}, "lengths", None),
        ({"activations": ["tanh"]}, "activations", None),
        ({"clip": 0}, "clip", None),
    ],
)
def test_refusals(device, change, argument, message):
    given = {"x": np.zeros((2, 1, 3), f32), "w": np.zeros((1, 6, 3), f32), "r": np.zeros((1, 6, 2), f32)}
    with refused(argument, message, "gru"):
        treadle.gru(**given | change, device=device)
