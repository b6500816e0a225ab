"""ggml's Vulkan back end as a peer, where it is installed: in a prefix of $TREADLE_PEERS, or on the loader's path."""

import contextlib
import ctypes
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from unittest import mock

import torch
from case import Problem, Ready
from timing import Batch

TYPES = {torch.float32: 0, torch.float16: 1, torch.bfloat16: 30}
#: The type of each format of blocks, and its bytes for 32 weights.
BLOCKS = {"q4_0": (2, 18), "q8_0": (8, 34)}
F32_PRECISION = 10
#: What ggml goes without in each of its ways with matrices. In all but the last it may round f32 operands to f16.
WAYS = ((), ("COOPMAT2",), ("COOPMAT2", "COOPMAT", "F16"))
# Room for the descriptions of the tensors, and for the graphs.
CONTEXT_BYTES = 16 << 20


class InitParams(ctypes.Structure):
    _fields_ = (("size", ctypes.c_size_t), ("buffer", ctypes.c_void_p), ("no_alloc", ctypes.c_bool))


@functools.cache
def library() -> ctypes.CDLL | None:
    """The Vulkan back end, through which the rest of ggml is found."""
    for folder in [f"{prefix}/lib/" for prefix in os.environ.get("TREADLE_PEERS", "").split(":") if prefix] + [""]:
        with contextlib.suppress(OSError):
            ctypes.CDLL(f"{folder}libggml-base.so")
            return ctypes.CDLL(f"{folder}libggml-vulkan.so")
    return None


def call(name: str, *arguments: Any) -> Any:
    """Calls ggml_NAME. Integers and addresses pass as 64 bits, and so does the result."""
    function = getattr(library(), f"ggml_{name}")
    function.restype = ctypes.c_uint64
    kinds: dict[type, Any] = {int: ctypes.c_uint64, float: ctypes.c_float}
    return function(*(kinds[type(x)](x) if type(x) in kinds else x for x in arguments))


@functools.cache
def backend(ordinal: int, way: int) -> int:
    """The card, in one of `WAYS`. It is listed once for each, as ggml reads its settings on opening."""
    os.environ["GGML_VK_VISIBLE_DEVICES"] = ",".join([str(ordinal)] * len(WAYS))
    settings = {f"GGML_VK_DISABLE_{feature}": "1" for feature in WAYS[way]}
    with mock.patch.dict(os.environ, settings):
        opened: int = call("backend_vk_init", way)
    return opened


class Graph:
    """Makes tensors and operations. Each operation gives f32, and a function that puts it in the problem's shape."""

    def __init__(self, backend: int, cleanup: contextlib.ExitStack) -> None:
        self.backend, self.cleanup = backend, cleanup
        self.context = call("init", InitParams(CONTEXT_BYTES, None, True))
        cleanup.callback(call, "free", self.context)
        self.contents: list[tuple[int, torch.Tensor]] = []
        self.sources: dict[int, torch.Tensor] = {}

    def tensor(self, values: torch.Tensor, kind: int | None = None, shape: Sequence[int] = ()) -> int:
        """A tensor that will hold `values`. ggml lists extents from the last."""
        extents = (ctypes.c_int64 * values.ndim)(*reversed(shape or values.shape))
        tensor: int = call("new_tensor", self.context, kind or TYPES[values.dtype], values.ndim, extents)
        self.contents.append((tensor, values.contiguous()))
        return tensor

    def quantised(self, values: torch.Tensor, name: str) -> int:
        (kind, size), (rows, length) = BLOCKS[name], values.shape
        if id(values) not in self.sources:
            floats, blocks = values.float().cpu(), torch.empty(rows, length // 32 * size, dtype=torch.uint8)
            call("quantize_chunk", kind, floats.data_ptr(), blocks.data_ptr(), 0, rows, length, None)
            self.sources[id(values)] = blocks
        return self.tensor(self.sources[id(values)], kind, values.shape)

    def product(self, x: torch.Tensor, weights: torch.Tensor, blocks: str | None = None) -> tuple[int, Any]:
        right = self.quantised(weights, blocks) if blocks else self.tensor(weights)
        node = call("mul_mat", self.context, right, self.tensor(x.float() if blocks else x))
        call("prec_set_acc", node, F32_PRECISION)
        return node, lambda y: y.view(*x.shape[:-1], -1)

    def attention(self, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> tuple[int, Any]:
        batch, heads, length, size = q.shape
        node = call("flash_attn_ext", self.context, *map(self.tensor, (q.float(), k, v)), None, size**-0.5, 0.0, 0.0)
        call("prec_set_acc", node, F32_PRECISION)
        return node, lambda y: y.view(batch, length, heads, size).transpose(1, 2)

    def softmax(self, x: torch.Tensor) -> tuple[int, Any]:
        return call("soft_max", self.context, self.tensor(x.float())), lambda y: y.view(x.shape)

    def convolution(self, x: torch.Tensor, weights: torch.Tensor, stride: int, planar: bool) -> tuple[int, Any]:
        """ggml has the channels first."""
        x, pad = x if planar else x.permute(0, 3, 1, 2), (weights.shape[-1] - 1) // 2
        tensors = self.tensor(weights), self.tensor(x.float())
        node = call("conv_2d_direct", self.context, *tensors, stride, stride, pad, pad, 1, 1)
        shape = len(x), len(weights), (x.shape[2] + 2 * pad - weights.shape[2]) // stride + 1, -1
        return node, lambda y: y.view(shape) if planar else y.view(shape).permute(0, 2, 3, 1)

    def ready(self, nodes: Sequence[int], arrange: Callable[[torch.Tensor], torch.Tensor]) -> Ready | None:
        """Uploads the inputs and runs the first of `nodes`, if the back end can."""
        if not call("backend_supports_op", self.backend, nodes[0]) & 0xFF:
            return None
        self.cleanup.callback(
            call, "backend_buffer_free", call("backend_alloc_ctx_tensors", self.context, self.backend)
        )
        for tensor, values in self.contents:
            host = values.cpu()
            call("backend_tensor_set", tensor, host.data_ptr(), 0, host.nbytes)

        def batcher(calls: int) -> Batch:
            graph = call("new_graph_custom", self.context, 4 * calls, 0)  # up to three inputs a call
            for index in range(calls):
                call(
                    "build_forward_expand" if index < len(nodes) else "graph_add_node", graph, nodes[index % len(nodes)]
                )
            return lambda: call("backend_graph_compute", self.backend, graph)

        batcher(1)()
        output = torch.empty(call("nelements", nodes[0]))
        call("backend_tensor_get", nodes[0], output.data_ptr(), 0, output.nbytes)
        return Ready(batcher, arrange(output))


def contenders(problem: Problem, ordinal: int, copies: int, cleanup: contextlib.ExitStack) -> Iterator[Ready]:
    """One for each of ggml's ways with matrices. `cleanup` frees their memory."""
    if not problem.ggml or not library():
        return
    for way in range(len(WAYS) - (problem.inputs[0].dtype != torch.float32)):
        graph = Graph(backend(ordinal, way), cleanup)
        nodes, arranges = zip(*(problem.ggml(graph, *problem.inputs) for _ in range(copies)), strict=True)
        if ready := graph.ready(nodes, arranges[0]):
            yield ready
