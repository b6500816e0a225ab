"""The small examples, on each back end."""

import os
import subprocess

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from support import PROGRAMS, random

pytestmark = pytest.mark.newest


def run(device, program, *arguments):
    environment = os.environ | {"TREADLE_DEVICE": device.id}
    return subprocess.run([PROGRAMS / program, *arguments], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    "program, expected",
    [("add", "11\n22\n33\n44\n55\n"), ("matmul", "0 64.5\n39 154.5\n"), ("fft", "440 Hz: 0.8\n1320 Hz: 0.3\n")],
    ids=["add", "matmul", "fft"],
)
def test_output(device, program, expected):
    done = run(device, program)
    assert (done.returncode, done.stdout) == (0, expected), done.stderr


def filtered(values, weights):
    padded = np.pad(values, len(weights) // 2, "edge")
    return np.einsum("yxij,ij->yx", sliding_window_view(padded, weights.shape), weights)


@pytest.mark.skipif(not (PROGRAMS / "filters").exists(), reason="the kit has no room for libpng")
def test_filters_write_pictures(device, rng, tmp_path):
    image = pytest.importorskip("PIL.Image")
    pixels = random(rng, (37, 53, 3), "uint8") // 4
    image.fromarray(pixels).save(tmp_path / "é 1.png")
    assert run(device, "filters", tmp_path / "é 1.png", tmp_path / "out").returncode == 0

    grey, sobel, bell = pixels @ [0.299, 0.587, 0.114], np.outer([1, 2, 1], [-1, 0, 1]), np.array([1, 4, 6, 4, 1]) / 16
    for name, expected in {
        "grey": grey,
        "blur": filtered(pixels[..., 1], np.outer(bell, bell)),
        "edges": np.hypot(filtered(grey, sobel), filtered(grey, sobel.T)).clip(max=255),
    }.items():
        assert np.abs(np.asarray(image.open(tmp_path / "out" / f"{name}.png"))[..., 1] - expected).max() < 0.501
    assert "Not a PNG file" in run(device, "filters", __file__, tmp_path).stderr
