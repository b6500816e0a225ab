"""Products of bytes beside torch._int_mm, and quantising beside PyTorch's arithmetic."""

import random
from typing import Any

import torch
from case import Problem, Setup, case, size, sweep

import treadle


def padded_product(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """On CUDA, torch._int_mm takes no fewer than 17 rows."""
    rows = a.shape[0]
    if a.is_cuda and rows <= 16:
        a = torch.nn.functional.pad(a, (0, 0, 0, 32 - rows))
    return torch._int_mm(a, b.T)[:rows]


@case(r"gemm/i8/(\d+)x(\d+)x(\d+)", "cuda/gemm/i8/4096x4096x4096")
def product(setup: Setup, m: int, n: int, k: int) -> Problem:
    return Problem(
        [setup.integers((m, k), "i8", -128, 128), setup.integers((n, k), "i8", -128, 128)],
        lambda a, b, **options: treadle.int8_matmul(a, b.T, **options),
        padded_product,
        reference=lambda a, b: a.double() @ b.double().T,
        batched=[0],
        variants=treadle.variants("int8_matmul", device=setup.device),
    )


@case(r"linear/i8/(\d+)x(\d+)x(\d+)")
def linear(setup: Setup, m: int, n: int, k: int) -> Problem:
    """Packed weights, a scale for each row and column, and results of f16."""
    operands = [setup.integers((m, k), "i8", -128, 128), setup.integers((n, k), "i8", -128, 128)]
    return Problem(
        [*operands, setup.normal((m, 1), "f32", 0.01), setup.normal((n,), "f32", 0.01)],
        lambda a, b, rows, **options: treadle.int8_matmul(a, b, a_scale=rows, dtype=treadle.float16, **options),
        lambda a, b, rows, columns: (padded_product(a, b) * rows * columns).half(),
        reference=lambda a, b, rows, columns: a.double() @ b.double().T * rows * columns,
        batched=[0, 2],
        prepare=lambda a, b, rows, columns: (a, treadle.int8_pack(b.T, columns), rows),
        variants=treadle.variants("int8_matmul", device=setup.device),
    )


@case(r"dequantize/(f32|f16|bf16)/(\d+)x(\d+)")
def dequantize(setup: Setup, dtype: str, rows: int, length: int) -> Problem:
    return Problem(
        [setup.integers((rows, length), "i8", -128, 128), setup.normal((rows,), dtype)],
        lambda x, scale, **options: treadle.dequantize(x, scale, axis=0, **options),
        lambda x, scale: x * scale[:, None],
        batched=[0, 1],
    )


@case(r"dynamic_quantize/(f32|f16|bf16)/(\d+)x(\d+)")
def dynamic_quantize(setup: Setup, dtype: str, rows: int, length: int) -> Problem:
    def peer(x: torch.Tensor) -> torch.Tensor:
        # Dividing by a number, PyTorch would multiply by its reciprocal.
        scale = x.abs().amax(-1, keepdim=True).float() / torch.full((1,), 127.0, device=x.device)
        return (x.float() / scale).round().to(torch.int8)

    def ours(x: treadle.Array, **options: Any) -> object:
        return treadle.dynamic_quantize(x, symmetric=True, per_row=True, **options)[:2]

    return Problem([setup.normal((rows, length), dtype)], ours, peer, batched=[0])


@sweep
def int8_shapes(rng: random.Random, backend: str) -> str:
    most = 1024 if backend == "cpu" else 8192
    if rng.random() < 0.3:
        kind, dtype = rng.choice(["dequantize", "dynamic_quantize"]), rng.choice(["f32", "f16"])
        return f"{kind}/{dtype}/{size(rng, 1, most)}x{size(rng, 64, 8192)}"
    # The peer takes only multiples of eight columns and steps.
    n, k = (8 * size(rng, 8, most // 8) for _ in range(2))
    return f"{rng.choice(['gemm', 'linear'])}/i8/{size(rng, 1, most)}x{n}x{k}"
