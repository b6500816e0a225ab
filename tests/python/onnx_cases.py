"""ONNX's node tests, from the `onnx` package."""

import dataclasses
import importlib
import re
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

FOLDER = Path(onnx.__file__).parent / "backend" / "test"


@dataclasses.dataclass
class Case:
    name: str
    model: onnx.ModelProto
    # The inputs and the outputs, as arrays or protocol buffers.
    data: tuple

    @property
    def operator(self):
        return self.model.graph.node[0].op_type

    @property
    def opset(self):
        return self.model.opset_import[0].version

    @property
    def outputs(self):
        """The outputs' names; one that is left out has none."""
        return list(self.model.graph.node[0].output)

    @property
    def attributes(self):
        return {item.name: plain(onnx.helper.get_attribute_value(item)) for item in self.model.graph.node[0].attribute}

    @property
    def takes_only_tensors(self):
        graph = self.model.graph
        return all(value.type.HasField("tensor_type") for value in [*graph.input, *graph.output])

    def arrays(self):
        """The inputs, with None for each that is left out, and the expected outputs."""
        inputs, outputs = ([np.asarray(plain(value)) for value in values] for values in self.data)
        given = iter(inputs)
        return [next(given) if name else None for name in self.model.graph.node[0].input], outputs


def plain(value):
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    if isinstance(value, list):
        return [plain(item) for item in value]
    return value.decode() if isinstance(value, bytes) else value


def generated_cases(operators):
    """Importing one of ONNX's modules computes its cases, which is slow: only those that name an operator are."""
    package = importlib.import_module("onnx.backend.test.case.node")
    mention = re.compile("|".join(f'"{operator}"' for operator in operators))
    for file in sorted((FOLDER / "case" / "node").glob("[!_]*.py")):
        if mention.search(file.read_text(encoding="utf-8")):
            with np.errstate(all="ignore"):
                importlib.import_module(f"{package.__name__}.{file.stem}")
    return [Case(case.name, case.model, case.data_sets[0]) for case in package._NodeTestCases]


def cases_of(operators):
    """Every test of one of these operators alone. Those that spell an operator out in others are not its tests."""
    if not operators:
        return []
    cases = generated_cases(operators)
    single = [case for case in cases if len(case.model.graph.node) == 1 and "_expanded" not in case.name]
    return sorted((case for case in single if case.operator in operators), key=lambda case: case.name)
