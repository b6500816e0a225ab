"""Prefix sums. A shape is LENGTH, ROWSxLENGTH or OUTERxLENGTHxINNER."""

import random

import torch
from case import Problem, Setup, case, size, sweep

import treadle


@case(r"scan/(f32|f16|bf16|i32|i64)/(\d+(?:x\d+){0,2})", "cuda/scan/f32/268435456")
def scan(setup: Setup, dtype: str, extents: int | str) -> Problem:
    shape = [int(extent) for extent in str(extents).split("x")]
    axis = min(len(shape) - 1, 1)
    x = setup.integers(shape, dtype, -100, 100) if dtype[0] == "i" else setup.normal(shape, dtype)
    return Problem(
        [x],
        lambda x, **options: treadle.cumulative_sum(x, axis, **options),
        lambda x: torch.cumsum(x, axis, dtype=x.dtype),
        batched=[0] if axis else [],
        variants=treadle.variants("cumulative_sum", device=setup.device),
    )


@sweep
def scan_shapes(rng: random.Random, backend: str) -> str:
    total = size(rng, 1 << 12, 1 << (22 if backend == "cpu" else 26))
    length = size(rng, 8, total)
    inner = size(rng, 1, total // length)
    shape = rng.choice([f"{total}", f"{total // length}x{length}", f"{total // length // inner}x{length}x{inner}"])
    return f"scan/{rng.choice(['f32', 'f32', 'f16', 'i32', 'i64'])}/{shape}"
