"""Elementwise functions, gathers and copies."""

import random
from typing import Any

import torch
from case import TYPES, Problem, Setup, case, size, sweep
from torch.nn import functional

import treadle

FLOAT = "(f32|f16|bf16)"
UNARY = {
    "relu": torch.relu,
    "gelu": functional.gelu,
    "silu": functional.silu,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "exp": torch.exp,
    "sin": torch.sin,
}
BINARY = {"add": torch.add, "multiply": torch.mul, "maximum": torch.maximum, "less": torch.lt}


def values(setup: Setup, shape: tuple[int, ...], dtype: str) -> torch.Tensor:
    return setup.normal(shape, dtype) if TYPES[dtype].is_floating_point else setup.integers(shape, dtype, 0, 60)


@case(rf"({'|'.join(UNARY)})/{FLOAT}/(\d+)")
def unary(setup: Setup, name: str, dtype: str, count: int) -> Problem:
    return Problem([setup.normal((count,), dtype)], getattr(treadle, name), UNARY[name], batched=[0])


@case(rf"({'|'.join(BINARY)})/(\w+)/(\d+)x(\d+)(?:-(row|column))?")
def binary(setup: Setup, name: str, dtype: str, rows: int, columns: int, repeated: str | None) -> Problem:
    """The second operand is a whole matrix, or one row or column."""
    shape = {None: (rows, columns), "row": (columns,), "column": (rows, 1)}[repeated]
    inputs = [values(setup, (rows, columns), dtype), values(setup, shape, dtype)]
    return Problem(inputs, getattr(treadle, name), BINARY[name], batched=[0] if repeated == "row" else [0, 1])


@case(rf"where/{FLOAT}/(\d+)")
def where(setup: Setup, dtype: str, count: int) -> Problem:
    inputs = [setup.normal((count,), dtype) > 0, setup.normal((count,), dtype), setup.normal((count,), dtype)]
    return Problem(inputs, treadle.where, torch.where, batched=[0, 1, 2])


@case(r"cast/(\w+)/(\d+)-to-(f32|f16|bf16)")
def cast(setup: Setup, dtype: str, count: int, to: str) -> Problem:
    wanted = {"f32": treadle.float32, "f16": treadle.float16, "bf16": treadle.bfloat16}[to]
    return Problem(
        [values(setup, (count,), dtype)],
        lambda x, **keywords: treadle.astype(x, wanted, **keywords),
        lambda x: x.to(TYPES[to]),
        reference=lambda x: x.double(),
        batched=[0],
    )


@case(r"transpose/(\w+)/(?:(\d+)x)?(\d+)x(\d+)", "cuda/transpose/f16/16384x8192")
def transpose(setup: Setup, dtype: str, batch: int | None, rows: int, columns: int) -> Problem:
    return Problem(
        [values(setup, (batch or 1, rows, columns), dtype)],
        lambda x, **keywords: treadle.permute_dims(x, (0, 2, 1), **keywords),
        lambda x: x.mT.clone(memory_format=torch.contiguous_format),
        batched=[0],
    )


@case(rf"concat/{FLOAT}/(\d+)x(\d+)")
def concat(setup: Setup, dtype: str, rows: int, columns: int) -> Problem:
    """Two matrices side by side."""
    return Problem(
        [setup.normal((rows, columns), dtype) for _ in range(2)],
        lambda *parts, **keywords: treadle.concat(parts, 1, **keywords),
        lambda *parts: torch.cat(parts, 1),
        batched=[0, 1],
    )


@case(rf"pad/{FLOAT}/(\d+)x(\d+)x(\d+)-(constant|reflect)")
def pad(setup: Setup, dtype: str, images: int, height: int, width: int, mode: Any) -> Problem:
    return Problem(
        [setup.normal((images, height, width), dtype)],
        lambda x, **keywords: treadle.pad(x, (1, 1, 1, 1), mode, **keywords),
        lambda x: functional.pad(x, (1, 1, 1, 1), mode),
        batched=[0],
    )


@case(rf"embedding/{FLOAT}/(\d+)of(\d+)x(\d+)")
def embedding(setup: Setup, dtype: str, count: int, rows: int, width: int) -> Problem:
    inputs = [setup.integers((count,), "i64", 0, rows), setup.normal((rows, width), dtype)]
    return Problem(inputs, treadle.embedding, functional.embedding, batched=[0])


@case(rf"gather/{FLOAT}/(\d+)x(\d+)")
def gather(setup: Setup, dtype: str, rows: int, columns: int) -> Problem:
    inputs = [setup.normal((rows, columns), dtype), setup.integers((rows, columns), "i64", 0, columns)]
    return Problem(inputs, treadle.take_along_axis, lambda x, indices: torch.gather(x, 1, indices), batched=[0, 1])


@case(r"scatter_add/f32/(\d+)into(\d+)x(\d+)")
def scatter_add(setup: Setup, count: int, rows: int, width: int) -> Problem:
    return Problem(
        [
            setup.normal((rows, width), "f32"),
            setup.integers((count,), "i64", 0, rows),
            setup.normal((count, width), "f32"),
        ],
        lambda x, indices, updates, **keywords: treadle.put(x, indices, updates, 0, "add", **keywords),
        lambda x, indices, updates: torch.index_add(x, 0, indices, updates),
        variants=["parallel", "ordered"],
    )


def draw(rng: random.Random, backend: str) -> tuple[str, int, int]:
    """A type, rows and columns."""
    dtype = rng.choice(["f32", "f32", "f32", "bf16"] if backend == "cpu" else ["f32", "f16", "f16", "bf16"])
    columns = size(rng, 8, 8192)
    return dtype, max(size(rng, 4096, 1 << (23 if backend == "cpu" else 26)) // columns, 2), columns


@sweep
def elementwise_shapes(rng: random.Random, backend: str) -> str:
    dtype, rows, columns = draw(rng, backend)
    return rng.choice(
        [
            *[f"{rng.choice(list(UNARY))}/{dtype}/{rows * columns}"] * 3,
            *[f"{rng.choice(list(BINARY))}/{dtype}/{rows}x{columns}{rng.choice(['', '-row', '-column'])}"] * 3,
            f"add/{rng.choice(['i32', 'i64'])}/{rows}x{columns}",
            f"where/{dtype}/{rows * columns}",
            f"cast/{dtype}/{rows * columns}-to-{'f16' if dtype == 'f32' else 'f32'}",
        ]
    )


@sweep
def layout_shapes(rng: random.Random, backend: str) -> str:
    dtype, rows, columns = draw(rng, backend)
    side = size(rng, 7, 224)
    return rng.choice(
        [
            *[f"transpose/{dtype}/{rows}x{columns}"] * 2,
            f"concat/{dtype}/{rows}x{columns}",
            f"pad/{dtype}/{rows * columns // side**2 + 1}x{side}x{side}-{rng.choice(['constant', 'reflect'])}",
            f"embedding/{dtype}/{rows}of{size(rng, 100, 8192)}x{columns}",
            f"gather/{dtype}/{rows}x{columns}",
            f"scatter_add/f32/{rows}into{size(rng, 100, 2048)}x{columns}",
        ]
    )
