"""Matrix products. Shapes are MxNxK, and the right operand is stored N x K unless the name ends in "-nn"."""

import random
from typing import Any

import torch
from case import Problem, Setup, case, size, sweep
from torch.nn import functional

import treadle

SHAPE = r"(\d+)x(\d+)x(\d+)"
FORMATS: dict[str, Any] = {"q4": "q4_0", "q8": "q8_0"}


def operand(setup: Setup, shape: tuple[int, ...], dtype: str) -> torch.Tensor:
    """A right operand whose sums are about as large as the left one's elements."""
    return setup.normal(shape, dtype, shape[-1] ** -0.5)


def variants(setup: Setup, x: torch.Tensor) -> list[str]:
    """Those for operands like `x`, less the thin ones if it has many rows."""
    names = treadle.variants("matmul", str(x.dtype).removeprefix("torch."), device=setup.device)
    return [name for name in names if x.shape[-2] <= 16 or not name.startswith("thin")]


@case(
    rf"gemm/(f32|f16|bf16)/{SHAPE}(-nn)?(?:-batch(\d+))?",
    "cuda/gemm/f16/1024x1024x1024",
    "cuda/gemm/f16/2048x50257x768",
    "cuda/gemm/f16/1x4096x4096",
    "cuda/gemm/f16/16x14336x4096",
    "cuda/gemm/f16/128x3072x768",
    "vulkan/gemm/f16/4096x4096x4096",
    "vulkan/gemm/f16/1024x1024x1024",
    "vulkan/gemm/f16/4095x4097x4093",
    "vulkan/gemm/f16/16x14336x4096",
)
def product(setup: Setup, dtype: str, m: int, n: int, k: int, across: str | None, batch: int | None) -> Problem:
    """A bare product, or a batch of them."""
    leading = (batch,) if batch else ()
    a, b = setup.normal((*leading, m, k), dtype), operand(setup, (*leading, n, k), dtype)
    return Problem(
        [a, b.mT.contiguous() if across else b],
        lambda a, b, **options: treadle.matmul(a, b if across else b.mT, **options),
        lambda a, b: a @ (b if across else b.mT),
        batched=(0, 1) if batch else (0,),
        variants=variants(setup, a),
        ggml=None if across else lambda graph, a, b: graph.product(a, b),
    )


@case(rf"gemm/(q4|q8)/{SHAPE}", "vulkan/gemm/q4/1x57344x4096")
def quantised(setup: Setup, name: str, m: int, n: int, k: int) -> Problem:
    """Quantised weights. The peer multiplies by the floats that they stand for."""
    dtype = "f32" if setup.device.backend == "cpu" else "f16"
    half = 8 if name == "q4" else 127
    codes = setup.integers((n, k), "i8", 1 - half, half)
    codes[:, ::32] = -half  # so that quantising loses nothing
    x = setup.normal((m, k), dtype)
    return Problem(
        [x, codes.to(x.dtype).div_(1024)],
        treadle.linear,
        functional.linear,
        prepare=lambda x, weight: (x, treadle.pack_weights(weight, FORMATS[name])),
        variants=[name for name in variants(setup, x) if name.startswith(("thin", "wgmma "))],
        ggml=lambda graph, x, weight: graph.product(x, weight, FORMATS[name]),
    )


@case(rf"linear/(f32|f16|bf16)/{SHAPE}/(bias|gelu|residual|swiglu)")
def layer(setup: Setup, dtype: str, m: int, n: int, k: int, ending: str) -> Problem:
    """A layer with a bias, whose weights are packed once."""
    inputs = [setup.normal((m, k), dtype), operand(setup, (n, k), dtype), setup.normal((n,), dtype)]
    activation: Any = {"gelu": "gelu", "swiglu": "silu"}.get(ending)

    def ours(x: Any, weight: Any, bias: Any, residual: Any = None, **options: Any) -> Any:
        gated = ending == "swiglu"
        return treadle.linear(x, weight, bias, activation=activation, gated=gated, residual=residual, **options)

    def peer(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, *residual: torch.Tensor) -> torch.Tensor:
        y = functional.linear(x, weight, bias)
        if ending == "swiglu":
            return functional.silu(y[:, : n // 2]) * y[:, n // 2 :]
        return y.add_(*residual) if residual else functional.gelu(y) if activation else y

    return Problem(
        inputs + [setup.normal((m, n), dtype)] * (ending == "residual"),
        ours,
        peer,
        batched=(0, 3) if ending == "residual" else (0,),
        prepare=lambda x, weight, *rest: (x, treadle.pack_weights(weight), *rest),
        variants=variants(setup, inputs[0]),
    )


def drawn_shape(rng: random.Random, backend: str, unit: int) -> str:
    """Sizes from a vector's to a large model's, with N and K multiples of `unit`."""
    most = 1024 if backend == "cpu" else 8192
    n, k = (-(-size(rng, 64, 2 * most) // unit) * unit for _ in range(2))
    return f"{size(rng, 1, most)}x{n}x{k}"


def drawn_type(rng: random.Random, backend: str) -> str:
    """Mostly the type that such a device is used with."""
    return rng.choice(["f32", "f16", "bf16", *["f32" if backend == "cpu" else "f16"] * 3])


@sweep
def draw_product(rng: random.Random, backend: str) -> str:
    """One product, or a batch of small ones."""
    start, layout = f"gemm/{drawn_type(rng, backend)}", rng.choice(["", "-nn"])
    if rng.random() < 0.2:
        return f"{start}/{'x'.join(str(size(rng, 8, 256)) for _ in range(3))}{layout}-batch{size(rng, 2, 256)}"
    return f"{start}/{drawn_shape(rng, backend, rng.choice([1, 8]))}{layout}"


@sweep
def draw_layer(rng: random.Random, backend: str) -> str:
    """A layer of a model."""
    shape, ending = drawn_shape(rng, backend, 32), rng.choice(["bias", "gelu", "residual", "swiglu", *FORMATS])
    return f"gemm/{ending}/{shape}" if ending in FORMATS else f"linear/{drawn_type(rng, backend)}/{shape}/{ending}"
