"""The examples' models, with seeded random weights that their peers share."""

import importlib
import io
import json
import math
from collections.abc import Callable
from typing import Any

import torch
import torch_models
from case import Problem, Ready, Setup, case


def bert_config(width: int, layers: int) -> dict[str, Any]:
    sizes = {"hidden_size": width, "intermediate_size": 4 * width, "num_hidden_layers": layers, "vocab_size": 30522}
    rest = {"num_attention_heads": 12, "max_position_embeddings": 512, "type_vocab_size": 2, "layer_norm_eps": 1e-12}
    return {"hidden_act": "gelu", **sizes, **rest}


GPT2 = {
    "n_embd": 768,
    "n_head": 12,
    "n_layer": 12,
    "n_positions": 1024,
    "vocab_size": 50257,
    "layer_norm_epsilon": 1e-5,
}
RESNET = {"depths": [3, 4, 6, 3], "hidden_sizes": [256, 512, 1024, 2048], "embedding_size": 64, "id2label": [0] * 1000}
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "minilm": ("bert", bert_config(384, 6)),
    "bert-base": ("bert", bert_config(768, 12)),
    "gpt2": ("gpt2", GPT2),
    "resnet50": ("resnet", RESNET),
}
# The tokens in the cache when GPT-2 takes its step.
PROMPT = 128
# Errors grow from layer to layer.
TOLERANCES = {"f32": 1e-4, "f16": 2e-2}


def drawn(name: str, shape: list[int]) -> torch.Tensor:
    """Values that keep every layer's outputs near one, and that f16 holds exactly."""
    values = torch.randn(shape)
    if len(shape) == 1:
        values = values / 10 + (not name.endswith(("bias", "mean")))
    elif name != "photos":
        values /= math.sqrt(shape[0] if name.startswith("h.") else math.prod(shape[1:]))
    return values.half().float()


def onnx_runtime(forward: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
    """The same function, exported when it is first called."""
    sessions: list[Any] = []

    def run(x: torch.Tensor) -> torch.Tensor:
        if not sessions:
            module, file = torch.nn.Module(), io.BytesIO()
            module.forward = forward
            torch.onnx.export(module, (x,), file, input_names=["x"], opset_version=20, dynamo=False)
            sessions.append(importlib.import_module("onnxruntime").InferenceSession(file.getvalue()))
        return torch.from_numpy(sessions[0].run(None, {"x": x.numpy()})[0])

    return run


@case(
    r"model/(minilm|bert-base|gpt2|resnet50)/(?:(?:1x)?(\d+)|decode)(-alone)?",
    *(f"cuda/model/{name}" for name in ("minilm/1x128", "bert-base/1x128", "resnet50/1", "gpt2/decode")),
    *(f"cpu/model/{name}" for name in ("minilm/1x128", "resnet50/1", "gpt2/decode")),
)
def model(setup: Setup, name: str, size: int | None, alone: str | None) -> Problem:
    """With "-alone" there is no peer, which takes a minute to compile."""
    kind, config = MODELS[name]
    size, dtype = size or PROMPT, "f32" if setup.device.backend == "cpu" else "f16"
    weights: dict[str, torch.Tensor] = {}

    def values(key: str, shape: list[int]) -> Any:
        return (weights[key] if key in weights else weights.setdefault(key, drawn(key, shape))).numpy()

    def build(deterministic: bool) -> Any:
        arguments = kind, json.dumps(config), size, setup.device.id, dtype, deterministic, values
        return importlib.import_module("bench_models").Run(*arguments)

    def bound(precision: torch.dtype) -> torch_models.Bound:
        placed = {key: value.to(setup.place, precision) for key, value in weights.items()}
        result: torch_models.Bound = getattr(torch_models, kind)(placed, config, size)
        return result

    fast = build(False)
    exact, exact_inputs = bound(torch.float64)
    expected = exact(*exact_inputs)
    forward, inputs = bound(torch.float32 if dtype == "f32" else torch.float16)

    def ours(deterministic: bool = False) -> Ready:
        run = build(True) if deterministic else fast
        return Ready(lambda calls: lambda: run.repeat(calls), torch.tensor(run.output()).reshape(expected.shape))

    peers: dict[str, Callable[..., Any]] = {}
    if not alone:
        peers = {"ONNX Runtime": onnx_runtime(forward)} if dtype == "f32" else {"torch.compile": torch.compile(forward)}
    return Problem(inputs, ours, peers, lambda _: expected, tolerance=TOLERANCES[dtype], is_whole=True)
