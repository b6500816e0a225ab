"""Sorts and top-k. `sort` gives keys and their positions, as PyTorch's does; `sort_keys` gives only the keys."""

import random

import torch
from case import Problem, Setup, case, size, sweep

import treadle


def keys(setup: Setup, dtype: str, shape: tuple[int, int]) -> torch.Tensor:
    return setup.integers(shape, dtype, -(1 << 31), 1 << 31) if dtype[0] == "i" else setup.normal(shape, dtype)


@case(r"sort(_keys)?/(f32|f16|bf16|i32|i64)/(?:(\d+)x)?(\d+)", "cuda/sort/f32/16777216")
def sort(setup: Setup, only_keys: str | None, dtype: str, rows: int | None, length: int) -> Problem:
    return Problem(
        [keys(setup, dtype, (rows or 1, length))],
        treadle.sort if only_keys else treadle.sort_pairs,
        lambda x: tuple(torch.sort(x, stable=True)),
        batched=[0],
        tolerance=0,
        variants=treadle.variants("sort", device=setup.device),
    )


@case(r"topk/(f32|f16|bf16|i32|i64)/(\d+)x(\d+)x(\d+)", "cuda/topk/f32/64x131072x50")
def topk(setup: Setup, dtype: str, rows: int, length: int, k: int) -> Problem:
    return Problem(
        [keys(setup, dtype, (rows, length))],
        lambda x, **options: treadle.topk(x, k, **options),
        lambda x: tuple(torch.topk(x, k)),
        reference=lambda x: tuple(part[:, :k] for part in torch.sort(x, descending=True, stable=True)),
        batched=[0],
        tolerance=0,
    )


@sweep
def sort_shapes(rng: random.Random, backend: str) -> str:
    total = size(rng, 1 << 10, 1 << (19 if backend == "cpu" else 24))
    length = rng.choice([total, size(rng, 8, total), size(rng, 8, total)])
    shape = f"{rng.choice(['f32', 'f32', 'f16', 'i32', 'i64'])}/{total // length}x{length}"
    return rng.choice([f"sort/{shape}", f"topk/{shape}x{size(rng, 1, min(length // 2, 1024))}"])
