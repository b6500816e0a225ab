"""The package's type stubs."""

import os
from pathlib import Path

import pytest

import treadle

PROGRAM = """
import treadle
with treadle.Device("cpu").record() as commands:
    y: treadle.Array = treadle.softmax(treadle.zeros(3), axis=-1, device="cpu") + 1
shape: tuple[int, ...] = treadle.fft.rfft(y[1:]).shape
treadle.load("add.treadle").kernel()(5, y, out=y, device=commands.device)
treadle.softmax(y, axis="last")
"""


def test_a_type_checker_finds_the_one_mistake(tmp_path, monkeypatch):
    api = pytest.importorskip("mypy.api")
    monkeypatch.setenv("MYPYPATH", str(Path(treadle.__file__).parents[1]))
    report, _, _ = api.run(["--strict", "--cache-dir", os.devnull, "--no-error-summary", "-c", PROGRAM])
    (line,) = [line for line in report.splitlines() if ": error: " in line]
    assert line.startswith('<string>:7: error: Argument "axis"')
