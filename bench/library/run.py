"""Runs one case: checks Treadle and its peers, then times them side by side."""

import contextlib
import functools
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import ggml
import torch
from case import Problem, Ready, Setup, find
from check import Reference, as_tuple
from timing import Batch, Batcher, microseconds

import treadle

# Four times an H100's L2 cache. Small cases stop short of that: they time the launch.
ROTATED_BYTES = 200 << 20
MOST_COPIES = 48
# ggml's quickest attention is less exact than Treadle's tolerance allows, and still counts. Rounding f32 inputs to f16,
# with an error from 2e-4 up, does not.
GGML_TOLERANCE, GGML_F32_TOLERANCE = 1e-2, 5e-5


@dataclass
class Row:
    """One line of the results."""

    case: str
    us: float
    peer: str | None
    peer_us: float | None
    error: float
    right: bool
    #: The device memory that a call takes besides its inputs and outputs, where that is known.
    scratch_bytes: int | None


@dataclass
class Contender:
    """One way to solve a problem, and how near its answer was."""

    name: str
    batcher: Batcher
    error: float
    right: bool
    scratch_bytes: int | None = None


def to_torch(array: treadle.Array) -> torch.Tensor:
    """The array's values, once they are ready."""
    array.device.wait()
    return torch.from_dlpack(array if array.device.backend == "cuda" else array.to_device("cpu"))


def poisoned(outputs: Any) -> Any:
    """New arrays like `outputs`, of NaN or of a number that is unlikely."""
    if isinstance(outputs, tuple | list):
        return tuple(map(poisoned, outputs))
    like = to_torch(outputs)
    return treadle.asarray(
        torch.full_like(like, math.nan if like.is_floating_point() else 113),
        device=outputs.device,
    )


def ours(
    name: str,
    function: Callable[..., Any],
    copies: Sequence[Sequence[Any]],
    reference: Reference,
) -> Contender:
    """Treadle's calls, recorded together."""
    first = function(*copies[0])
    device = as_tuple(first)[0].device
    outputs = [poisoned(first), *(function(*inputs) for inputs in copies[1:])]

    def batcher(calls: int) -> Batch:
        with device.record() as commands:
            for call in range(calls):
                function(*copies[call % len(copies)], out=outputs[call % len(copies)])
        return lambda: device.submit(commands).wait()

    device.wait()
    before, one_call = device.memory().in_use, batcher(1)
    scratch_bytes = device.memory().in_use - before
    one_call()
    return Contender(name, batcher, *reference.judge(tuple(map(to_torch, as_tuple(outputs[0])))), scratch_bytes)


def peer(
    name: str,
    function: Callable[..., Any],
    copies: Sequence[Sequence[Any]],
    reference: Reference,
) -> Contender:
    """PyTorch's calls, which on a GPU are one graph, so that Python's time does not count."""

    def run(calls: int) -> None:
        outputs = {}  # kept for a round, so that they too rotate
        for call in range(calls):
            outputs[call % len(copies)] = function(*copies[call % len(copies)])

    def batcher(calls: int) -> Batch:
        if not copies[0][0].is_cuda:
            return lambda: run(calls)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.stream(torch.cuda.Stream()):
            graph.capture_begin()
            run(calls)
            graph.capture_end()

        def replay() -> None:
            graph.replay()
            torch.cuda.synchronize()

        return replay

    return Contender(name, batcher, *reference.judge(as_tuple(function(*copies[0]))))


def if_right(contender: Contender) -> list[Contender]:
    """A peer, unless its answer is wrong."""
    if not contender.right:
        print(f"bench: {contender.name} is left out, with an error of {contender.error:.1e}", file=sys.stderr)
    return [contender] * contender.right


def right_peers(peers: dict[str, Any], copies: Sequence[Sequence[Any]], reference: Reference) -> Iterator[Contender]:
    """Those that can solve the problem, and do."""
    for name, function in peers.items():
        try:
            yield from if_right(peer(name, function, copies, reference))
        except (RuntimeError, ImportError) as error:
            print(f"bench: {name} is left out: {str(error).splitlines()[0]}", file=sys.stderr)


def our_options(problem: Problem, name: str, suffix: str) -> dict[str, dict[str, Any]]:
    """The keywords of each of Treadle's contenders, by its row's name."""
    if suffix == "all":
        return {name: {}} | {f"{name}@{variant}": {"variant": variant} for variant in problem.variants}
    if suffix == "deterministic":
        return {name: {}, f"{name}@{suffix}": {"deterministic": True}}
    return {f"{name}@{suffix}": {"variant": suffix}} if suffix else {name: {}}


def judged(name: str, ready: Ready, reference: Reference) -> Contender:
    """A contender that has already run."""
    return Contender(name, ready.batcher, *reference.judge((ready.output,)))


def our_contenders(
    device: treadle.Device, problem: Problem, rows: dict[str, dict[str, Any]], count: int, reference: Reference
) -> list[Contender]:
    """One for each row's keywords, on `count` copies of the inputs."""
    if problem.is_whole:
        return [judged(row, problem.ours(**options), reference) for row, options in rows.items()]
    sources = problem.inputs if device.backend == "cuda" else [x.cpu() for x in problem.inputs]
    arrays = [problem.prepare(*(treadle.asarray(x, device=device, copy=True) for x in sources)) for _ in range(count)]
    return [ours(row, functools.partial(problem.ours, **options), arrays, reference) for row, options in rows.items()]


def run_case(device: treadle.Device, spelling: str, against_cuda: bool, needs_ggml: bool = False) -> list[Row]:
    """The rows of "CASE[@VARIANT]". PyTorch is a peer on the CPU and CUDA, or with `against_cuda` on every GPU."""
    name, _, suffix = spelling.partition("@")
    make = find(name)
    if not make:
        raise ValueError("there is no such case")
    on_cpu = device.backend == "cpu"
    torch.manual_seed(0)
    problem = make(
        Setup(
            device,
            torch.device("cpu" if on_cpu or not torch.cuda.is_available() else "cuda"),
        )
    )
    if needs_ggml and not problem.ggml:
        return []
    peers = problem.peer if isinstance(problem.peer, dict) else {"PyTorch": problem.peer}
    reference = Reference(problem, problem.reference or next(iter(peers.values())))

    count = min(
        math.ceil(ROTATED_BYTES / sum(x.nbytes for x in problem.inputs)), 1 if problem.is_whole else MOST_COPIES
    )
    theirs = [problem.inputs, *([x.clone() for x in problem.inputs] for _ in range(count - 1))]
    own = our_contenders(device, problem, our_options(problem, name, suffix), count, reference)
    others = list(right_peers(peers, theirs, reference)) if on_cpu or against_cuda or device.backend == "cuda" else []
    for peer_name, ready in problem.ready_peers.items():
        others += if_right(judged(peer_name, ready, reference))
    with contextlib.ExitStack() as cleanup:
        if device.backend == "vulkan":
            for ready in ggml.contenders(problem, int(device.id.partition(":")[2]), count, cleanup):
                error, _ = reference.judge((ready.output,))
                most = GGML_F32_TOLERANCE if problem.inputs[0].dtype == torch.float32 else GGML_TOLERANCE
                others += if_right(Contender("ggml", ready.batcher, error, error <= most))
        times = microseconds([contender.batcher for contender in own + others], count, on_cpu)
    peer_us, fastest = min(
        zip(times[len(own) :], (other.name for other in others), strict=True),
        default=(None, None),
    )
    return [
        Row(one.name, us, fastest, peer_us, one.error, one.right, one.scratch_bytes)
        for one, us in zip(own, times, strict=False)
    ]
