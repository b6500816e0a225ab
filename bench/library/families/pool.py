"""Pooling and resampling of BATCHxCHANNELSxHEIGHTxWIDTH, which lie with channels last unless the name ends in -nchw."""

import random
from collections.abc import Callable
from typing import Any

from case import Problem, Setup, case, size, sweep
from torch.nn import functional

import treadle

IMAGES = r"(f32|f16|bf16)/(\d+x\d+x\d+x\d+)(-nchw)?"


def on_images(
    setup: Setup, dtype: str, extents: str, nchw: str | None, ours: Callable[..., Any], peer: Callable[..., Any]
) -> Problem:
    """`ours` takes a layout, and `peer` always sees its channels first."""
    batch, channels, height, width = map(int, extents.split("x"))
    layout = "channels_first" if nchw else "channels_last"
    return Problem(
        [setup.normal((batch, channels, height, width) if nchw else (batch, height, width, channels), dtype)],
        lambda x, **keywords: ours(x, layout=layout, **keywords),
        peer if nchw else lambda x: peer(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1),
        batched=[0],
    )


@case(rf"(max|avg)_pool(\d+)s(\d+)/{IMAGES}")
def pool(setup: Setup, kind: str, taps: int, stride: int, dtype: str, extents: str, nchw: str | None) -> Problem:
    window = taps, stride, (taps - 1) // 2
    ours, peer = (getattr(module, f"{kind}_pool2d") for module in (treadle, functional))
    return on_images(
        setup, dtype, extents, nchw, lambda x, **keywords: ours(x, *window, **keywords), lambda x: peer(x, *window)
    )


@case(rf"global_avg_pool/{IMAGES}")
def global_average(setup: Setup, dtype: str, extents: str, nchw: str | None) -> Problem:
    return on_images(
        setup, dtype, extents, nchw, treadle.global_avg_pool, lambda x: functional.adaptive_avg_pool2d(x, 1)
    )


@case(rf"resize_(nearest|linear)/{IMAGES}")
def resize(setup: Setup, mode: Any, dtype: str, extents: str, nchw: str | None) -> Problem:
    """To twice the height and width."""
    return on_images(
        setup,
        dtype,
        extents,
        nchw,
        lambda x, **keywords: treadle.resize(x, scales=2.0, mode=mode, **keywords),
        lambda x: functional.interpolate(x, scale_factor=2, mode="bilinear" if mode == "linear" else mode),
    )


@sweep
def pool_shapes(rng: random.Random, backend: str) -> str:
    side, channels = size(rng, 7, 224), size(rng, 3, 512)
    batch = max(size(rng, 1 << 16, 1 << (21 if backend == "cpu" else 25)) // (side * side * channels), 1)
    dtype = "f32" if backend == "cpu" else rng.choice(["f32", "f16", "f16", "bf16"])
    names = "max_pool3s2 max_pool2s2 avg_pool2s2 avg_pool3s1 global_avg_pool resize_nearest resize_linear"
    return f"{rng.choice(names.split())}/{dtype}/{batch}x{channels}x{side}x{side}{rng.choice(['', '-nchw'])}"
