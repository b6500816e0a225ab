"""Convolutions. A shape is batch x channels x height x width, and the channels lie last unless the name says nchw."""

import random
from typing import Any

import torch
from case import Problem, Setup, case, size, sweep
from torch.nn import functional

import treadle


@case(
    r"(conv|depthwise|transposed)(\d+)x\2/(\w+)/(\d+)x(\d+)x(\d+)x(\d+)(?:/to(\d+))?(?:/s(\d+))?(?:/g(\d+))?(/nchw)?(/fused)?",
    "cuda/conv3x3/f16/32x64x56x56",
    "cuda/conv3x3/f16/32x256x14x14",
    "cuda/depthwise3x3/f16/32x144x56x56",
    "vulkan/conv3x3/f16/32x64x56x56",
)
def layer(setup: Setup, kind: str, taps: int, dtype: str, *numbers: Any) -> Problem:
    """`to` gives the output channels, `s` the stride and `g` the groups; `fused` adds a bias, a residual and a ReLU."""
    batch, inputs, height, width, outputs, stride, groups, planar, fused = numbers
    outputs, stride, groups = outputs or inputs, stride or 1, inputs if kind == "depthwise" else groups or 1
    transposed = kind == "transposed"
    window = {"stride": stride, "padding": (taps - 1) // 2, "groups": groups}
    order, back = ((0, 1, 2, 3),) * 2 if planar else ((0, 2, 3, 1), (0, 3, 1, 2))
    theirs: Any = functional.conv_transpose2d if transposed else functional.conv2d
    function: Any = treadle.conv_transpose2d if transposed else treadle.conv2d

    x = setup.normal((batch, inputs, height, width), dtype).permute(order).contiguous()
    channels = (inputs, outputs // groups) if transposed else (outputs, inputs // groups)
    weight = setup.normal((*channels, taps, taps), dtype, (groups / inputs) ** 0.5 / taps)
    weight = weight.permute(order).contiguous().permute(back)

    def peer(x: torch.Tensor, weight: torch.Tensor, *added: torch.Tensor) -> Any:
        y = theirs(x.permute(back), weight, *added[:1], **window).permute(order)
        return y.add_(added[1]).relu_() if added else y

    def ours(x: Any, weight: Any, *added: Any, **options: Any) -> Any:
        if added:
            options |= {"bias": added[0], "residual": added[1], "activation": "relu", "residual_first": True}
        return function(x, weight, layout="channels_first" if planar else "channels_last", **window, **options)

    tensors = [x, weight]
    if fused:
        tensors += [setup.normal((outputs,), dtype), setup.normal(peer(x, weight).shape, dtype)]
    return Problem(
        tensors,
        ours,
        peer,
        batched=(0, 3) if fused else (0,),
        prepare=lambda x, weight, *added: (x, treadle.prepare_conv_weights(weight, groups, transposed), *added),
        variants=treadle.variants(function.__name__, str(x.dtype).removeprefix("torch."), device=setup.device)[:-1],
        ggml=None if fused or transposed or groups > 1 else lambda graph, *x: graph.convolution(*x, stride, planar),
    )


@sweep
def any_layer(rng: random.Random, backend: str) -> str:
    """A layer such as image networks have: the larger its image, the fewer its channels."""
    kind = rng.choice(["conv"] * 5 + ["depthwise"] * 2 + ["transposed"])
    taps = rng.choice({"conv": [1, 1, 3, 3, 3, 5], "depthwise": [3, 3, 5, 7], "transposed": [2, 3, 4]}[kind])
    dtype = "f32" if backend == "cpu" else rng.choice(["f16", "f16", "bf16", "f32"])
    batch, side = size(rng, 1, 8 if backend == "cpu" else 64), size(rng, 7, 128)
    inputs, outputs = (size(rng, 2, 1024 // side) * 8 for _ in range(2))
    name = f"{kind}{taps}x{taps}/{dtype}/{batch}x{inputs}x{side}x{side}"
    name += "" if kind == "depthwise" else f"/to{outputs}"
    name += "/s2" if kind == "transposed" or rng.random() < 0.25 else ""
    return name + rng.choice(["", "", "/nchw"]) + rng.choice(["", "/fused"])
