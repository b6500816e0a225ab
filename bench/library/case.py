"""What a family's file gives the benchmark: cases by name, and shapes for the sweep."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from timing import Batcher

import treadle

TYPES = {
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "c64": torch.complex64,
    "i8": torch.int8,
    "u8": torch.uint8,
    "i32": torch.int32,
    "i64": torch.int64,
}


@dataclass
class Ready:
    """A contender that holds its own inputs, and what it gave for them."""

    batcher: Batcher
    output: torch.Tensor


@dataclass
class Problem:
    """One operation on one set of inputs."""

    inputs: Sequence[torch.Tensor]
    #: Called with the inputs as arrays on the device, and with `out=` and perhaps `variant=` or `deterministic=`.
    ours: Callable[..., Any]
    #: Called with the inputs as they are. Of several, by name, the fastest counts.
    peer: Callable[..., Any] | dict[str, Callable[..., Any]]
    #: Called with the inputs in double precision; by default the first peer. Outputs past those it gives go unchecked.
    reference: Callable[..., Any] | None = None
    #: The inputs that share the outputs' first axis, so that the reference need take only its first and last parts.
    batched: Sequence[int] = ()
    #: Turns the arrays into what `ours` takes, outside the timing: weights that are prepared once, for instance.
    prepare: Callable[..., Sequence[Any]] = lambda *arrays: arrays
    #: By default that of the output's type.
    tolerance: float | None = None
    #: What `CASE@all` runs.
    variants: Sequence[str] = field(default_factory=list)
    #: Called with a `ggml.Graph` and the inputs, for the peer on Vulkan.
    ggml: Callable[..., Any] | None = None
    #: Whether `ours` takes no arrays and gives a `Ready`, as for a whole model. The inputs then do not rotate.
    is_whole: bool = False
    #: Further peers, by name.
    ready_peers: dict[str, Ready] = field(default_factory=dict)


@dataclass
class Setup:
    """Makes seeded inputs where PyTorch will use them."""

    device: treadle.Device
    place: torch.device

    def normal(self, shape: Sequence[int], dtype: str, scale: float = 1) -> torch.Tensor:
        """Values from a normal distribution."""
        return torch.randn(tuple(shape), dtype=TYPES[dtype], device=self.place).mul_(scale)

    def integers(self, shape: Sequence[int], dtype: str, low: int, high: int) -> torch.Tensor:
        """Values from `low` to just under `high`."""
        return torch.randint(low, high, tuple(shape), dtype=TYPES[dtype], device=self.place)


Maker = Callable[..., Problem]
#: Draws one case's name for a back end.
Drawer = Callable[[random.Random, str], str]

makers: dict[re.Pattern[str], Maker] = {}
drawers: list[Drawer] = []
#: The cases that run when none is named, as "BACKEND/CASE".
defaults: list[str] = []


def case(pattern: str, *listed: str) -> Callable[[Maker], Maker]:
    """Registers a function of a `Setup` and the pattern's groups, with numbers as `int`, and its default cases."""

    def register(maker: Maker) -> Maker:
        makers[re.compile(pattern)] = maker
        defaults.extend(listed)
        return maker

    return register


def sweep(drawer: Drawer) -> Drawer:
    """Registers a source of shapes for the sweep, which draws from each in turn."""
    drawers.append(drawer)
    return drawer


def size(rng: random.Random, low: int, high: int) -> int:
    """A size that is uniform in its logarithm, and half the time is rounded to two significant bits."""
    drawn: int = round(low * (high / low) ** rng.random())
    step = 1 << max(drawn.bit_length() - 2, 0)
    return max(low, drawn // step * step) if rng.random() < 0.5 else drawn


def find(name: str) -> Callable[[Setup], Problem] | None:
    """What makes the case called `name`, if there is one."""
    found = ((maker, match) for pattern, maker in makers.items() if (match := pattern.fullmatch(name)))
    maker, match = next(found, (None, None))
    if not maker or not match:
        return None
    return lambda setup: maker(
        setup,
        *(int(word) if word and word.isdigit() else word for word in match.groups()),
    )
