"""Adapters from ONNX's operators to Treadle's operations, in a module for each family."""

import dataclasses
import importlib
import pkgutil
from collections.abc import Callable


class OutOfScope(Exception):
    """The case asks for something that the library does not set out to do. The message says what."""


@dataclasses.dataclass
class Adapter:
    family: str
    function: Callable
    # How far an integer may be from the reference: 1 after requantising.
    slack: int


_adapters = {}


def adapter(*operators, slack=0):
    """Registers a function for these operators, which returns an array or a tuple of them.

    It is given the node's inputs as arrays on the device (None for one left out) and its attributes by keyword. If it
    has a parameter `node`, that gets the `Case`.
    """

    def register(function):
        for operator in operators:
            assert operator not in _adapters, f"{operator} has two adapters"
            _adapters[operator] = Adapter(function.__module__.rpartition(".")[2], function, slack)
        return function

    return register


def in_scope(condition, reason):
    """Counts the case as out of scope, for `reason`, unless `condition` holds."""
    if not condition:
        raise OutOfScope(reason)


def load_adapters(families=None):
    """The adapter of each operator, for the named families or all."""
    for name in families or [module.name for module in pkgutil.iter_modules(__path__)]:
        importlib.import_module(f"{__name__}.{name}")
    return {name: found for name, found in _adapters.items() if not families or found.family in families}
