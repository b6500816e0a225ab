"""ONNX's own node tests, on every back end."""

import inspect

import numpy as np
import pytest
from onnx_cases import cases_of

import treadle
from onnx_nodes import OutOfScope, in_scope, load_adapters
from support import TOLERANCES, assert_close, place, wide

# ONNX's own bounds on each element's error. Its references are rounded at each step, so it cannot hold them closer.
RELATIVE, ABSOLUTE = 1e-3, 1e-7

HELD_TYPES = {value for value in vars(treadle).values() if isinstance(value, np.dtype)}


def pytest_generate_tests(metafunc):
    if "case" not in metafunc.fixturenames:
        return
    families = metafunc.config.getoption("onnx")
    adapters = load_adapters(families and families.split(","))
    cases = cases_of(adapters)
    assert set(adapters) == {case.operator for case in cases}, "an adapter's operator has no test"
    named = [(adapters[case.operator], case) for case in cases]
    metafunc.parametrize("adapter, case", named, ids=[f"{each.family}-{case.name[5:]}" for each, case in named])


def run(adapter, case, device, rng):
    in_scope(case.takes_only_tensors, "sequences and optional values")
    inputs, expected = case.arrays()
    for values in [*inputs, *expected]:
        if values is not None:
            in_scope(values.dtype in HELD_TYPES, f"the type {values.dtype.name}")
    attributes = case.attributes
    if "node" in inspect.signature(adapter.function).parameters:
        attributes["node"] = case
    arrays = [None if values is None else place(values, device, rng) for values in inputs]
    try:
        results = adapter.function(*arrays, **attributes)
    except treadle.Unsupported as error:
        in_scope(error.capability != "f64", "float64 on a device without it")
        raise
    results = results if isinstance(results, tuple | list) else [results]
    assert len(results) >= len(case.outputs), f"{len(results)} results for the outputs {case.outputs}"
    return zip([result for result, name in zip(results, case.outputs) if name], expected, strict=True)


def check(result, expected, slack):
    assert isinstance(result, treadle.Array), "the result must come from the device"
    assert result.dtype == expected.dtype
    if expected.dtype not in TOLERANCES:
        return assert_close(result, expected, *((slack, 1) if slack else ()))
    size = np.abs(wide(expected))
    size = np.where(np.isfinite(size), size, 0)
    allowed = np.maximum(ABSOLUTE + RELATIVE * size, TOLERANCES[expected.dtype] * size.max(initial=0))
    assert_close(result, expected, scale=allowed, tolerance=1)


@pytest.mark.newest
def test_node(device, adapter, case, rng, request):
    request.node.user_properties.append(("onnx", (adapter.family, device.backend)))
    try:
        pairs = list(run(adapter, case, device, rng))
    except OutOfScope as reason:
        pytest.skip(f"out of scope: {reason}")
    for result, expected in pairs:
        check(result, expected, adapter.slack)
