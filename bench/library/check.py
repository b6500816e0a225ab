"""Compares a contender's outputs with a reference in double precision."""

import math
from typing import Any

import torch
from case import Problem

TOLERANCES = {
    torch.float32: 1e-5,
    torch.complex64: 1e-5,
    torch.float16: 2e-3,
    torch.bfloat16: 8e-3,
}
# The reference takes about this many elements from each end of a batch.
SAMPLED_ELEMENTS = 1 << 18


def as_tuple(outputs: Any) -> tuple[Any, ...]:
    """One output or several, as several."""
    return tuple(outputs) if isinstance(outputs, tuple | list) else (outputs,)


def widened(values: torch.Tensor) -> torch.Tensor:
    """The same numbers in double precision; integers stay as they are."""
    if values.is_complex():
        return values.to(torch.complex128)
    return values.double() if values.is_floating_point() else values


def largest(values: torch.Tensor) -> float:
    """The largest magnitude, and never zero."""
    return 1.0 if values.dtype == torch.bool else max(float(values.abs().max()), 1e-300)


class Reference:
    """The right answer to a problem, or to both ends of its batch."""

    def __init__(self, problem: Problem, function: Any) -> None:
        self.tolerance = problem.tolerance
        self.rows: torch.Tensor | None = None
        inputs = list(problem.inputs)
        if problem.batched:
            count = len(inputs[problem.batched[0]])
            end = min(
                count,
                math.ceil(SAMPLED_ELEMENTS / max(inputs[i][0].numel() for i in problem.batched)),
            )
            self.rows = torch.tensor(sorted({*range(end), *range(count - end, count)}))
            inputs = [x[self.rows.to(x.device)] if i in problem.batched else x for i, x in enumerate(inputs)]
        self.outputs = [widened(output) for output in as_tuple(function(*map(widened, inputs)))]

    def judge(self, outputs: tuple[torch.Tensor, ...]) -> tuple[float, bool]:
        """The largest error over the largest right value, infinite if poison is left, and whether that is allowed."""
        worst, right = 0.0, True
        for output, expected in zip(outputs, self.outputs, strict=False):
            part = (output if self.rows is None else output[self.rows.to(output.device)]).to(expected.device)
            error = math.inf
            if part.shape == expected.shape and not output.isnan().any():
                difference = widened(part) - expected if part.dtype != torch.bool else (part != expected).double()
                error = difference.abs().max().item() / largest(expected)
            worst = max(worst, error)
            right &= error <= (TOLERANCES.get(output.dtype, 0) if self.tolerance is None else self.tolerance)
        return worst, right
