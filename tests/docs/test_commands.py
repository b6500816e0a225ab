"""The manual's Python and its command lines. They run in the folder of the files that it speaks of."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from blocks import BLOCKS, PAGES, ROOT

import treadle

ONES = np.ones((1, 1, 100, 4), "float32")
RAMP = np.arange(4, dtype="float32")


def ones(*shape):
    return np.ones(shape, "float32")


# For each block: the names that it uses, and the values that it must leave.
PYTHON = {
    "python/python.python": ({}, {"z.shape": (4, 4), "numpy.asarray(y).sum(-1)": [1] * 4}),
    "python/recording.python": (
        {"q": ONES[:, :, :1], "keys": ONES, "values": ONES.cumsum(2)},
        {"out": np.full((1, 1, 1, 4), 50)},
    ),
    "python/your-own-kernels.python": ({"b": 10 * ones(5)}, {"out": [11, 12, 13, 14, 15]}),
    "library/attention/attention.python": (
        {"q": ONES, "k": ONES, "v": ONES.cumsum(2)},
        {"y[0, 0, :3, 0]": [1, 1.5, 2]},
    ),
    "library/elementwise/elementwise.python": ({"x": RAMP[2:3]}, {"y": [0.841345]}),
    "library/fft/fft.python": ({"signal": RAMP}, {"spectrum": [6, -2 + 2j, -2]}),
    "library/recurrent/recurrent-layers.python": (
        {"x": ones(1, 1, 1), "w": ones(2, 4, 1), "r": 0 * ones(2, 4, 1), "bias": 0 * ones(2, 8)},
        {"h": np.full((2, 1, 1), 0.369606)},
    ),
    "library/reduce/reductions-softmax-and-norms.python": (
        {"x": ones(2, 1, 768), "weight": ones(768), "bias": 3 * ones(768), "r": ones(2, 1, 768)},
        {"y[0, 0, :1]": [3], "p[0, 0, :1]": [1 / 768], "total": [[[1536]]]},
    ),
    "library/scan/scan.python": ({"counts": RAMP}, {"offsets": [0, 0, 1, 3]}),
}


@pytest.mark.parametrize("block", PYTHON)
def test_python(block):
    given, expected = PYTHON[block]
    names = {"numpy": np, "treadle": treadle} | given
    exec(BLOCKS[block], names)
    for expression, value in expected.items():
        np.testing.assert_allclose(np.asarray(eval(expression, names)), value, rtol=1e-5, atol=1e-6)


def commands():
    """Each line that runs `treadle`, with the lines that it is shown to print."""
    for name, text in BLOCKS.items():
        if name.endswith(".sh"):
            yield from ((line, []) for line in text.splitlines() if line.startswith("treadle "))
        elif name.endswith(".console") and text.startswith("$ treadle "):
            yield text[2:].splitlines()[0], text.splitlines()[1:]


@pytest.mark.parametrize("line, shown", list(commands()))
def test_command(line, shown):
    np.save("b.npy", [10, 20, 30, 40, 50])
    np.save("x.npy", ones(4096))
    np.save("y.npy", ones(4096))
    done = subprocess.run(line, shell=True, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [each for each in done.stdout.splitlines() if each in shown] == shown


def test_stepping():
    steps = re.findall(r"^\(gdb\) (.*)", BLOCKS["debugging/stepping-in-gdb.console"], re.M)
    gdb = [os.environ["TREADLE_TEST_GDB"], "-nx", "-batch", *(f"-ex={step}" for step in steps)]
    done = subprocess.run(
        [*gdb, "--args", "test_docs", "--gtest_filter=*.DebugBuild"],
        env=os.environ | {"TREADLE_DEVICE": "cpu"},
        capture_output=True,
        text=True,
    )
    assert "$1 = {0, 1, 2, 3, 4, 5, 6, 7}\n$2 = 5\n" in done.stdout, done.stderr


def test_metal_is_as_shown():
    printed = subprocess.run(["treadle", "compile", "add.cpp", "--emit", "msl"], capture_output=True, text=True).stdout
    for part in BLOCKS["metal/calling-a-kernel.metal"].replace("...)", "").split("\n\n"):
        assert "".join(part.split()) in "".join(printed.split())


def test_every_block_of_code_is_in_a_test():
    tests = "".join(file.read_text() for file in ROOT.glob("tests/*/*") if file.suffix in (".txt", ".cpp", ".py"))
    assert [name for name in BLOCKS if not name.endswith((".sh", ".console", ".text")) and name not in tests] == []


def anchors(page):
    return {
        re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        for heading in re.findall(r"^#+ (.*)", page.read_text(), re.M)
    }


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = Path(page.parent, file or page.name)
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
