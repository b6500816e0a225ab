"""Writes the package's type stubs: python write_stubs.py PACKAGE_FOLDER."""

import ast
import importlib
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

IMPORTS = """from collections.abc import Sequence
from typing import Any, Literal
from numpy.typing import DTypeLike
"""
# Arrays of any library, numbers and lists of them: no protocol covers all three.
ARRAY_LIKE = "ArrayLike = object\n"
KEYWORDS = {"device": "Device | str | None", "deterministic": "bool", "out": "object", "variant": "str | None"}
# What nanobind's stubs need to pass a strict check.
CORRECTIONS = {
    # The classes say that they are in the package, and within this file they need no prefix.
    r"\btreadle\.(?=[A-Z])|^import treadle\n|^from treadle import (\([^)]*\)|.*)\n": "",
    r"(\*args|\*kwargs)(?=[,)])": r"\1: Any",
    r"-> tuple:": "-> tuple[Any, ...]:",
    r"os\.PathLike": "os.PathLike[str]",
    r"(def __(eq|ne)__.*-> Array: \.\.\.)": r"\1  # type: ignore[override]",
    r"(class (ShapeError|Unsupported|AssertionFailed|OutOf\w+)\b.*\n.*)": (
        r"\1\n    def __getattr__(self, name: str) -> Any: ..."
    ),
}


def declaration(function: Any, hints: list[str], result: str) -> str:
    """The stub of an operation, whose parameters have the types in `hints` and then those of `KEYWORDS`."""
    node: Any = ast.parse(
        f"def {function.__name__}{function.__text_signature__} -> {result}: {function.__doc__!r}"
    ).body[0]
    parameters = [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]
    for index, parameter in enumerate(parameters):
        parameter.annotation = ast.Name(hints[index] if index < len(hints) else KEYWORDS[parameter.arg])
    node.args.defaults = [ast.Constant(...) for _ in node.args.defaults]
    node.args.kw_defaults = [given and ast.Constant(...) for given in node.args.kw_defaults]
    return f"\n{ast.unparse(node)}\n"


def core_stub(module: ModuleType) -> str:
    """What nanobind knows of: everything but the operations."""
    generator = importlib.import_module("nanobind.stubgen").StubGen(module)
    generator.put(module)
    text: str = generator.get()
    for pattern, replacement in CORRECTIONS.items():
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return text


def main(package: Path) -> None:
    """Loads the extension by itself, since the package needs NumPy and a build does not."""
    sys.path.insert(0, str(package))
    module = importlib.import_module("_treadle")
    stubs = {"_treadle": ""}
    for name, (hints, result) in module._hints.items():
        home, _, short = name.rpartition(".")
        function = vars(getattr(module, home) if home else module).pop(short)
        stubs.setdefault(home or "_treadle", IMPORTS + "from ._treadle import Array, ArrayLike, Device\n")
        stubs[home or "_treadle"] += declaration(function, hints, result)
    homes = sorted(stubs.keys() - {"_treadle"})
    for home in homes:
        delattr(module, home)
    module.__name__ = "treadle"
    submodules = "".join(f"from . import {home} as {home}\n" for home in homes)
    stubs["_treadle"] = f"{IMPORTS}{submodules}{core_stub(module)}\n__version__: str\n{ARRAY_LIKE}{stubs['_treadle']}"
    for home, text in stubs.items():
        (package / f"{home}.pyi").write_text(text, encoding="utf-8")
    (package / "py.typed").touch()


main(Path(sys.argv[1]))
