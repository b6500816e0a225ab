"""Fourier transforms of ROWSxLENGTH, or of BATCHxHEIGHTxWIDTH in two dimensions. On CUDA the peer calls cuFFT."""

import random

import torch
from case import Problem, Setup, case, size, sweep

import treadle


@case(r"(i?r?fft2?)/(c64|f32)/(\d+(?:x\d+){1,2})", "cuda/fft/c64/65536x1024", "cuda/fft/c64/64x1048576")
def fft(setup: Setup, name: str, dtype: str, extents: str) -> Problem:
    x = setup.normal([int(extent) for extent in extents.split("x")], dtype)
    peer = "cuFFT" if setup.place.type == "cuda" else "PyTorch"
    return Problem([x], getattr(treadle.fft, name), {peer: getattr(torch.fft, name)}, batched=[0])


@sweep
def fft_shapes(rng: random.Random, backend: str) -> str:
    total = size(rng, 1 << 12, 1 << (21 if backend == "cpu" else 25))
    name, dtype = rng.choice([("fft", "c64"), ("ifft", "c64"), ("rfft", "f32")])
    if rng.random() < 0.25:
        height, width = (size(rng, 8, int(total**0.5)) for _ in range(2))
        return f"{name}2/{dtype}/{max(total // height // width, 1)}x{height}x{width}"
    length = size(rng, 8, min(total, 1 << 20))
    return f"{name}/{dtype}/{total // length}x{length}"
