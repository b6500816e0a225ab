"""Attention as BATCHxHEADSxLENGTHxSIZE, decoding as BATCHxHEADSoverKEY_HEADSxKEYSxSIZE, and the rotary embedding."""

import functools
import random

import torch
from case import Problem, Setup, case, size, sweep
from torch.nn.attention import SDPBackend, sdpa_kernel

import treadle


def attend(setup: Setup, dtype: str, query_shape: tuple[int, ...], key_shape: tuple[int, ...], causal: bool) -> Problem:
    """Against whichever of PyTorch's kernels is the fastest."""
    inputs = [setup.normal(shape, dtype) for shape in (query_shape, key_shape, key_shape)]
    peer = functools.partial(
        torch.nn.functional.scaled_dot_product_attention, is_causal=causal, enable_gqa=query_shape[1] != key_shape[1]
    )

    def cudnn(*tensors: torch.Tensor) -> torch.Tensor:
        with sdpa_kernel([SDPBackend.CUDNN_ATTENTION, SDPBackend.FLASH_ATTENTION, SDPBackend.MATH], set_priority=True):
            return peer(*tensors)

    def head_by_head(*tensors: torch.Tensor) -> torch.Tensor:
        """The scores of all heads might not fit in memory."""
        return torch.cat([peer(*parts) for parts in zip(*(x.chunk(key_shape[1], 1) for x in tensors), strict=True)], 1)

    peers = {"PyTorch": peer} | ({"cuDNN": cudnn} if setup.place.type == "cuda" and dtype != "f32" else {})
    names = treadle.variants(
        "attention", getattr(treadle, str(inputs[0].dtype).removeprefix("torch.")), key_shape[3], device=setup.device
    )
    return Problem(
        inputs,
        functools.partial(treadle.attention, causal=causal),
        peers,
        head_by_head,
        batched=[0, 1, 2],
        variants=names,
        ggml=None if causal else lambda graph, *x: graph.attention(*x),
    )


@case(
    r"attention/(f32|f16|bf16)/(\d+)x(\d+)x(\d+)x(\d+)(-causal)?",
    "cuda/attention/f16/4x16x4096x128",
    "cuda/attention/f16/4x16x4096x128-causal",
    "cuda/attention/f16/4x16x4096x64",
    "cuda/attention/f16/1x16x40960x128",
    "vulkan/attention/f16/4x16x4096x128",
)
def attention(setup: Setup, dtype: str, batch: int, heads: int, length: int, width: int, causal: str | None) -> Problem:
    shape = batch, heads, length, width
    return attend(setup, dtype, shape, shape, bool(causal))


@case(
    r"decode/(f32|f16|bf16)/(\d+)x(\d+)over(\d+)x(\d+)x(\d+)",
    "cuda/decode/f16/8x32over8x8192x128",
    "vulkan/decode/f16/8x32over8x8192x128",
)
def decode(setup: Setup, dtype: str, batch: int, heads: int, key_heads: int, keys: int, width: int) -> Problem:
    return attend(setup, dtype, (batch, heads, 1, width), (batch, key_heads, keys, width), False)


@case(r"rotary/(f32|f16|bf16)/(\d+)x(\d+)x(\d+)x(\d+)")
def rotary(setup: Setup, dtype: str, batch: int, heads: int, length: int, width: int) -> Problem:
    def peer(x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
        first, second = x.chunk(2, -1)
        return torch.cat([first * cos - second * sin, first * sin + second * cos], -1)

    tables = [setup.normal((length, width // 2), dtype) for _ in range(2)]
    return Problem(
        [setup.normal((batch, heads, length, width), dtype), *tables], treadle.rotary_embedding, peer, batched=[0]
    )


@sweep
def attention_shapes(rng: random.Random, backend: str) -> str:
    small = backend == "cpu"
    dtype = "f32" if small else rng.choice(["f16", "f16", "bf16", "bf16", "f32"])
    width, batch, heads = (
        rng.choice([32, 64, 64, 80, 96, 128, 128, 256]),
        size(rng, 1, 4 if small else 16),
        size(rng, 2, 16),
    )
    if rng.random() < 0.4:
        keys = size(rng, 32, 2048 if small else 16384)
        return f"decode/{dtype}/{batch}x{heads * rng.choice([1, 2, 4, 8])}over{heads}x{keys}x{width}"
    length = size(rng, 16, 512 if small else 4096)
    return f"attention/{dtype}/{batch}x{heads}x{length}x{width}{rng.choice(['', '-causal'])}"
