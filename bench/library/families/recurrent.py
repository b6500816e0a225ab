"""Recurrent layers of steps x batch x hidden, whose input is as wide as their state."""

import random

import torch
from case import TYPES, Problem, Setup, case, size, sweep

import treadle

#: PyTorch's gate in each of ONNX's places.
GATES = {"rnn": [0], "gru": [1, 0, 2], "lstm": [0, 3, 1, 2]}


@case(
    r"(rnn|gru|lstm)/(f32|f16|bf16)/(\d+)x(\d+)x(\d+)",
    "cuda/lstm/f16/128x1x256",
    "cuda/lstm/f16/128x32x512",
)
def layer(setup: Setup, name: str, dtype: str, steps: int, batch: int, hidden: int) -> Problem:
    """One layer in one direction, with biases."""
    make = getattr(torch.nn, name.upper())
    module = make(hidden, hidden, device=setup.place, dtype=TYPES[dtype])
    module.flatten_parameters()
    exact = make(hidden, hidden, device=setup.place, dtype=torch.float64)
    exact.load_state_dict(module.state_dict())
    w, r, *biases = (part.unflatten(0, (-1, hidden))[GATES[name]].flatten(0, 1)[None] for part in module.parameters())
    options = {"linear_before_reset": True} if name == "gru" else {}
    return Problem(
        [setup.normal((steps, batch, hidden), dtype), w, r, torch.cat(biases, 1)],
        lambda *arrays, **rest: getattr(treadle, name)(*arrays, **options, **rest),
        {"cuDNN" if setup.place.type == "cuda" else "PyTorch": lambda x, *_: module(x)[0].unsqueeze(1)},
        reference=lambda x, *_: exact(x)[0].unsqueeze(1),
        variants=[v for v in treadle.variants(name, device=setup.device) if v != "group" or hidden <= 128],
    )


@sweep
def layers(rng: random.Random, backend: str) -> str:
    """Mostly LSTMs."""
    small = backend == "cpu"
    most = (64, 32, 512) if small else (256, 128, 1024)
    shape = "x".join(str(size(rng, low, high)) for low, high in zip((4, 1, 32), most, strict=True))
    return (
        f"{rng.choice(['lstm', 'lstm', 'gru', 'rnn'])}/{'f32' if small else rng.choice(['f32', 'f16', 'bf16'])}/{shape}"
    )
