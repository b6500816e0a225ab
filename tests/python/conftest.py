"""Runs each test that asks for `device` on every back end, and on the older forms of each."""

import collections
import functools
import os
import re
import zlib

import numpy as np
import pytest

import treadle
from support import FLOAT_TYPES, bf16, f16, f32

BACKENDS = ("cpu", "cuda", "vulkan", "webgpu", "opencl")

# For each label: its back end, a feature that the device must have, and those that it then goes without.
FORMS = {backend: (backend, backend, ()) for backend in BACKENDS} | {
    "cpu_avx2": ("cpu", "avx512", ("avx512",)),
    "cpu_baseline": ("cpu", "avx2", ("avx512", "avx2")),
    "cuda_sm_80": ("cuda", "sm_90a", ("sm_90a",)),
    "cuda_sm_50": ("cuda", "sm_80", ("sm_90a", "sm_80")),
}

REQUIRED = re.split(r"[ ,]+", os.environ.get("TREADLE_TEST_REQUIRE", ""))
if "validation" in REQUIRED:
    os.environ["TREADLE_VULKAN_VALIDATION"] = "1"

notices = []
treadle.set_log(lambda level, message: notices.append((level, message)))


def pytest_addoption(parser):
    parser.addoption("--devices", default=",".join(FORMS), help="the devices to test, such as cpu,vulkan")
    parser.addoption("--onnx", help="the families whose ONNX tests run, such as gemm,conv; by default all")


def pytest_configure(config):
    config.addinivalue_line("markers", "devices(*labels): run only on these devices")
    config.addinivalue_line("markers", "newest: leave out the older forms of each device")


def pytest_generate_tests(metafunc):
    if "device" not in metafunc.fixturenames:
        return
    chosen = metafunc.config.getoption("devices").split(",")
    if unknown := set(chosen) - set(FORMS):
        raise pytest.UsageError(f"--devices has {sorted(unknown)}, which are not among {list(FORMS)}")
    marker = metafunc.definition.get_closest_marker
    suited = marker("devices").args if marker("devices") else BACKENDS if marker("newest") else FORMS
    metafunc.parametrize("device", [label for label in sorted(suited) if label in chosen], indirect=True)


@functools.cache
def open_form(label):
    """The device, or why there is none and whether that is a failure."""
    backend, needs, without = FORMS[label]
    if backend == "opencl":
        open_form("vulkan")  # PoCL makes its LLVM global, and a lavapipe that was loaded after it would use that
    try:
        if needs not in treadle.Device(backend).features:
            return f"{backend} lacks {needs}", False
        return treadle.Device(backend, without=without)
    except treadle.Unsupported as error:
        return str(error), backend in REQUIRED


@pytest.fixture
def device(request):
    """An open device. A fault or a validation message that the test did not expect fails it."""
    opened = open_form(request.param)
    if isinstance(opened, tuple):
        reason, required = opened
        (pytest.fail if required else pytest.skip)(reason)
    yield opened
    try:
        opened.wait()
    finally:
        if opened.memory().reserved > 1 << 30:  # other processes may be testing the same GPU
            opened.trim()
        heard = notices[:]
        notices.clear()
    for _, message in heard:
        print(message)
    assert not [message for level, message in heard if level == "validation"]


@pytest.fixture(params=FLOAT_TYPES, ids=str)
def dtype(request, device):
    """Each float type. A software adapter takes seconds to compile a kernel, and so is given one of them."""
    if device.kind == "software" and request.param != {"vulkan": f16, "webgpu": f32, "opencl": bf16}[device.backend]:
        pytest.skip("each software adapter takes one type")
    return request.param


@pytest.fixture
def rng(request):
    """Random numbers that depend on the test and its parameters, and are the same for every device."""
    callspec = getattr(request.node, "callspec", None)
    parts = [part for part in callspec.id.split("-") if part not in FORMS] if callspec else []
    return np.random.default_rng(zlib.crc32(repr((request.node.originalname, parts)).encode()))


def pytest_terminal_summary(terminalreporter):
    """Counts ONNX's tests for each family and back end."""
    counts, reasons = collections.defaultdict(collections.Counter), collections.defaultdict(set)
    for outcome in ("passed", "failed", "skipped"):
        for report in terminalreporter.stats.get(outcome, []):
            if report.when == "call" and (key := dict(report.user_properties).get("onnx")):
                counts[tuple(key)][outcome] += 1
                counts["all", key[1]][outcome] += 1
                if outcome == "skipped":
                    reasons[key[0], report.longrepr[2].partition("scope: ")[2]].add(report.nodeid.rpartition("-")[0])
    for (family, backend), count in sorted(counts.items()):
        terminalreporter.write_line(
            f"ONNX {family} on {backend}: {count['passed']} passed, {count['failed']} failed, "
            f"{count['skipped']} out of scope"
        )
    for (family, reason), names in sorted(reasons.items()):
        terminalreporter.write_line(f"ONNX {family}, out of scope: {reason} ({len(names)})")
