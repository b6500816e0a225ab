"""What a call from Python costs beside the same call from C++, as "call/OPERATION". Neither is recorded beforehand."""

import importlib
from collections.abc import Callable
from typing import Any

import torch
from case import Problem, Ready, Setup, case

import treadle

# So small that the device keeps up with the host.
SIDE = 8
#: Each operation in Treadle and in PyTorch, and how many operands it takes.
OPERATIONS: dict[str, tuple[Callable[..., Any], Callable[..., Any], int]] = {
    "add": (treadle.add, torch.add, 2),
    "softmax": (treadle.softmax, lambda x: x.softmax(-1), 1),
    "matmul": (treadle.matmul, torch.matmul, 2),
}


@case(
    rf"call/({'|'.join(OPERATIONS)})", *(f"{backend}/call/{name}" for backend in ("cuda", "cpu") for name in OPERATIONS)
)
def call(setup: Setup, name: str) -> Problem:
    function, reference, count = OPERATIONS[name]
    values = torch.randn(SIDE, SIDE)
    operands = [treadle.asarray(values, device=setup.device, copy=True)] * count
    out = function(*operands)

    def from_python(calls: int) -> None:
        for _ in range(calls):
            function(*operands, out=out)
        setup.device.wait()

    def ours() -> Ready:
        setup.device.wait()
        return Ready(lambda calls: lambda: from_python(calls), torch.from_dlpack(out.to_device("cpu")))

    native = importlib.import_module("bench_calls").Call(name, setup.device.id, values.numpy())
    rival = Ready(lambda calls: lambda: native.repeat(calls), torch.tensor(native.output()).reshape(SIDE, SIDE))
    return Problem([values] * count, ours, {}, reference, is_whole=True, ready_peers={"C++": rival})
