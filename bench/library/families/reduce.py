"""Reductions, softmax and norms. A shape such as 8x64x16 is followed, if not the last, by the axis: 8x64x16/1."""

import math
import random
from typing import Any

import torch
from case import Problem, Setup, case, size, sweep
from torch.nn import functional

import treadle

FLOAT = "(f32|f16|bf16)"
SHAPE = r"(\d+(?:x\d+)*)"
AXIS = r"(?:/(\d))?"

REDUCTIONS = {
    "sum": torch.sum,
    "mean": torch.mean,
    "max": torch.amax,
    "argmax": torch.argmax,
    "logsumexp": torch.logsumexp,
}


def extents(shape: int | str) -> tuple[int, ...]:
    """The numbers in a case's shape."""
    return tuple(map(int, str(shape).split("x")))


@case(
    f"(softmax|log_softmax|{'|'.join(REDUCTIONS)})/{FLOAT}/{SHAPE}{AXIS}",
    "cuda/softmax/f16/32768x4096",
    "cuda/softmax/f16/1024x131072",
    "cuda/sum/f32/268435456",
    "vulkan/softmax/f32/32768x4096",
)
def along_axis(setup: Setup, name: str, dtype: str, shape: int | str, axis: int | None) -> Problem:
    """An operation along one axis."""
    x = setup.normal(extents(shape), dtype)
    axis = x.ndim - 1 if axis is None else axis
    ours, peer = getattr(treadle, name), REDUCTIONS.get(name) or getattr(torch, name)
    # The error of a sum that cancels would have to be measured against the sum of magnitudes.
    shift = 0.125 if name in ("sum", "mean") and dtype != "f16" else 0
    return Problem(
        [x.add_(shift)],
        lambda x, **rest: ours(x, axis, **rest),
        lambda x: peer(x, axis),
        batched=[0] if axis != 0 else [],
        variants=treadle.variants(name, device=setup.device),
        ggml=(lambda graph, x: graph.softmax(x)) if name == "softmax" and axis == x.ndim - 1 else None,
    )


@case(
    rf"(layer_norm|rms_norm)(_residual)?/{FLOAT}/(\d+)x(\d+)",
    "cuda/layer_norm/f16/32768x4096",
    "cuda/layer_norm/f16/2097152x64",
)
def over_rows(setup: Setup, name: str, residual: str | None, dtype: str, rows: int, length: int) -> Problem:
    """A norm of each row with its parameters, perhaps after adding a residual."""
    added = 2 if residual else 1
    inputs = [setup.normal((rows, length), dtype) for _ in range(added)]
    inputs += [setup.normal((length,), dtype) for _ in range(2 if name == "layer_norm" else 1)]

    def ours(*arrays: Any, **rest: Any) -> Any:
        residual = arrays[1] if added == 2 else None
        return getattr(treadle, name)(arrays[0], (length,), *arrays[added:], 1e-5, residual=residual, **rest)

    def peer(*tensors: torch.Tensor) -> Any:
        x = tensors[0] + tensors[1] if added == 2 else tensors[0]
        return getattr(functional, name)(x, (length,), *tensors[added:], 1e-5)

    return Problem(
        inputs,
        ours,
        peer,
        batched=range(added),
        variants=treadle.variants(name, device=setup.device),
    )


@case(f"(group_norm|batch_norm)/{FLOAT}/{SHAPE}")
def over_channels(setup: Setup, name: str, dtype: str, shape: str) -> Problem:
    """A norm of [batch, channels, ...] with its parameters, in up to 32 groups or with given statistics."""
    x = setup.normal(extents(shape), dtype)
    parameters = [setup.normal((x.shape[1],), dtype) for _ in range(4 if name == "batch_norm" else 2)]
    parameters[1].abs_().add_(0.5)
    groups = [math.gcd(x.shape[1], 32)] if name == "group_norm" else []
    return Problem(
        [x, *parameters],
        lambda x, *arrays, **rest: getattr(treadle, name)(x, *groups, *arrays, **rest),
        lambda x, *tensors: getattr(functional, name)(x, *groups, *tensors),
        batched=[0],
        variants=treadle.variants(name, device=setup.device),
    )


def draw(rng: random.Random, backend: str, shortest: int, longest: int) -> tuple[str, int, int]:
    """A type, a number of lines and their length."""
    dtype = rng.choice(["f32"] * (6 if backend == "cpu" else 1) + ["f16", "bf16"])
    length = size(rng, shortest, longest)
    return (
        dtype,
        size(rng, 1, (1 << (23 if backend == "cpu" else 26)) // length),
        length,
    )


def along(rng: random.Random, backend: str, names: list[str]) -> str:
    """A case along the last axis or, one time in three, another."""
    dtype, lines, length = draw(rng, backend, 4, 1 << 18)
    inner = size(rng, 1, lines) if rng.random() < 1 / 3 else 1
    shape = f"{lines}x{length}" if inner == 1 else f"{lines // inner}x{length}x{inner}/1"
    return f"{rng.choice(names)}/{dtype}/{shape}"


@sweep
def reductions(rng: random.Random, backend: str) -> str:
    """Any of the reductions."""
    return along(rng, backend, list(REDUCTIONS))


@sweep
def softmaxes(rng: random.Random, backend: str) -> str:
    """Softmax or its logarithm."""
    return along(rng, backend, ["softmax", "softmax", "log_softmax"])


@sweep
def norms(rng: random.Random, backend: str) -> str:
    """Any of the norms."""
    dtype, lines, length = draw(rng, backend, 16, 16384)
    name = rng.choice(
        [
            "layer_norm",
            "layer_norm_residual",
            "rms_norm",
            "rms_norm_residual",
            "group_norm",
            "batch_norm",
        ]
    )
    if name in ("group_norm", "batch_norm"):
        channels, side = 32 * size(rng, 1, 16), math.isqrt(length)
        return f"{name}/{dtype}/{max(lines // channels, 1)}x{channels}x{side}x{side}"
    return f"{name}/{dtype}/{lines}x{length}"
