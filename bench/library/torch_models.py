"""The examples' models in PyTorch: their reference, and what their peers are made from."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

Weights = dict[str, torch.Tensor]
Config = dict[str, Any]
#: A model with its weights bound, and its inputs.
Bound = tuple[Callable[..., torch.Tensor], list[torch.Tensor]]


def pair(weights: Weights, name: str) -> tuple[torch.Tensor, torch.Tensor]:
    """A layer's weight and bias."""
    return weights[f"{name}.weight"], weights[f"{name}.bias"]


def norm(x: torch.Tensor, weights: Weights, name: str, epsilon: float) -> torch.Tensor:
    """Layer norm over the last axis."""
    return functional.layer_norm(x, x.shape[-1:], *pair(weights, name), epsilon)


def heads_of(qkv: torch.Tensor, heads: int) -> tuple[torch.Tensor, ...]:
    """Queries, keys and values, each [1, heads, tokens, head size]."""
    return tuple(part.reshape(1, len(qkv), heads, -1).transpose(1, 2) for part in qkv.chunk(3, -1))


def attend(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool = False) -> torch.Tensor:
    """Attention, as [tokens, width]."""
    return functional.scaled_dot_product_attention(q, k, v, is_causal=causal).transpose(1, 2).reshape(q.shape[2], -1)


def bert(weights: Weights, config: Config, size: int) -> Bound:
    """The last hidden states of `size` tokens."""
    layers, epsilon = [f"encoder.layer.{i}" for i in range(config["num_hidden_layers"])], config["layer_norm_eps"]
    for layer in layers:
        for kind in ("weight", "bias"):
            parts = [weights[f"{layer}.attention.self.{part}.{kind}"] for part in ("query", "key", "value")]
            weights[f"{layer}.qkv.{kind}"] = torch.cat(parts)
    words, positions, types = (weights[f"embeddings.{x}_embeddings.weight"] for x in ("word", "position", "token_type"))

    def forward(tokens: torch.Tensor) -> torch.Tensor:
        x = norm(words[tokens] + positions[:size] + types[0], weights, "embeddings.LayerNorm", epsilon)
        for layer in layers:
            y = attend(*heads_of(functional.linear(x, *pair(weights, f"{layer}.qkv")), config["num_attention_heads"]))
            y = functional.linear(y, *pair(weights, f"{layer}.attention.output.dense"))
            x = norm(x + y, weights, f"{layer}.attention.output.LayerNorm", epsilon)
            y = functional.gelu(functional.linear(x, *pair(weights, f"{layer}.intermediate.dense")))
            y = functional.linear(y, *pair(weights, f"{layer}.output.dense"))
            x = norm(x + y, weights, f"{layer}.output.LayerNorm", epsilon)
        return x

    return forward, [torch.arange(size, device=words.device)]


def gpt2(weights: Weights, config: Config, size: int) -> Bound:
    """The scores of the token after `size` others, whose keys and values are in a cache."""
    words, epsilon = weights["wte.weight"], config["layer_norm_epsilon"]
    shape = (config["n_layer"], 2, 1, config["n_head"], size + 1, config["n_embd"] // config["n_head"])
    cache = [[part.clone() for part in layer] for layer in words.new_zeros(shape)]

    def linear(x: torch.Tensor, name: str) -> torch.Tensor:
        return torch.addmm(weights[f"{name}.bias"], x, weights[f"{name}.weight"])

    def forward(tokens: torch.Tensor) -> torch.Tensor:
        x = words[tokens] + weights["wpe.weight"][tokens]
        for i, (keys, values) in enumerate(cache):
            qkv = linear(norm(x, weights, f"h.{i}.ln_1", epsilon), f"h.{i}.attn.c_attn")
            q, k, v = heads_of(qkv, config["n_head"])
            if tokens.shape[0] > 1:
                keys[:, :, :size], values[:, :, :size] = k, v
            elif torch.onnx.is_in_onnx_export():  # whose models take a cache and give a longer one
                k, v = torch.cat([keys[:, :, :size], k], 2), torch.cat([values[:, :, :size], v], 2)
            else:
                k, v = keys.index_copy_(2, tokens, k), values.index_copy_(2, tokens, v)
            x = x + linear(attend(q, k, v, causal=bool(tokens.shape[0] > 1)), f"h.{i}.attn.c_proj")
            y = linear(norm(x, weights, f"h.{i}.ln_2", epsilon), f"h.{i}.mlp.c_fc")
            x = x + linear(functional.gelu(y, approximate="tanh"), f"h.{i}.mlp.c_proj")
        return functional.linear(norm(x[-1:], weights, "ln_f", epsilon), words)

    forward(torch.arange(size, device=words.device))
    return forward, [torch.tensor([size], device=words.device)]


def resnet(weights: Weights, config: Config, size: int) -> Bound:
    """The scores of `size` photos, with each batch norm folded into its convolution and the channels last."""
    for name in [key.removesuffix(".convolution.weight") for key in weights if key.endswith("convolution.weight")]:
        scale, shift = pair(weights, f"{name}.normalization")
        scale = scale / (weights[f"{name}.normalization.running_var"] + 1e-5).sqrt()
        taps = weights[f"{name}.convolution.weight"] * scale[:, None, None, None]
        weights[f"{name}.weight"] = taps.contiguous(memory_format=torch.channels_last)
        weights[f"{name}.bias"] = shift - weights[f"{name}.normalization.running_mean"] * scale

    def conv(x: torch.Tensor, name: str, side: int, stride: int = 1) -> torch.Tensor:
        return functional.conv2d(x, *pair(weights, name), stride, side // 2)

    def forward(photos: torch.Tensor) -> torch.Tensor:
        x = functional.max_pool2d(conv(photos, "embedder.embedder", 7, 2).relu(), 3, 2, 1)
        for stage, depth in enumerate(config["depths"]):
            for i in range(depth):
                name, stride = f"encoder.stages.{stage}.layers.{i}", 2 if i == 0 and stage > 0 else 1
                y = conv(conv(x, f"{name}.layer.0", 1).relu(), f"{name}.layer.1", 3, stride).relu()
                x = (conv(y, f"{name}.layer.2", 1) + (x if i else conv(x, f"{name}.shortcut", 1, stride))).relu()
        return functional.linear(functional.adaptive_avg_pool2d(x, 1).flatten(1), *pair(weights, "classifier.1"))

    return forward, [weights["photos"][:size].permute(0, 3, 1, 2)]
