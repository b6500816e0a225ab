"""Writes the wheel: python write_wheel.py BUILD FOLDER EXTENSION WHEEL, where gather.py has filled FOLDER."""

import base64
import hashlib
import stat
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from description import SOURCE, dist_info
from environment import Environment

# A process loads one library of each name, and may have older ones of these. The names keep their lengths.
PRIVATE_NAMES = {"libtbb.so.12": "libtrd.so.12", "libstdc++.so.6": "libtrdc++.so.6"}
FOR_CPP_ALONE = ("lib/cmake/", "lib/libtreadle_ops.so", "lib/libtreadle_jit.a")


def use_private_names(file: Path, copy: Path) -> Path:
    """Copies a library, changing its own name and those of the libraries that it needs."""
    image = file.read_bytes()
    for name, private in PRIVATE_NAMES.items():
        image = image.replace(f"\0{name}\0".encode(), f"\0{private}\0".encode())
    copy.write_bytes(image)
    return copy


def contents(build: Path, folder: Path, extension: Path, scratch: Path) -> Iterator[tuple[str, Path]]:
    """Each file of the package `treadle`, with its name there."""
    for file in sorted(filter(Path.is_file, folder.rglob("*"))):
        if not (name := file.relative_to(folder).as_posix()).startswith(FOR_CPP_ALONE):
            yield name, file
    for file in sorted([*SOURCE.glob("python/treadle/*.py"), *build.glob("python/treadle/*.pyi")]):
        yield file.name, file
    yield "py.typed", build / "python/treadle/py.typed"
    stripped = Environment(build).copy_binary(extension, scratch)
    yield "_treadle.abi3.so", use_private_names(stripped, stripped)
    for name, private in PRIVATE_NAMES.items():
        copy = use_private_names(folder / "lib/treadle" / name, scratch / private)
        subprocess.run([sys.executable, SOURCE / "scripts/weaken_unique_symbols.py", copy], check=True)
        yield f"lib/treadle/{private}", copy


def main(build: Path, folder: Path, extension: Path, wheel: Path) -> None:
    """Compresses quickly, since pip unpacks most wheels as soon as they are made."""
    name, version, tag = wheel.stem.split("-", 2)
    info = f"{name}-{version}.dist-info"
    record = f"{info}/RECORD,,\n"
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(wheel, "w") as archive:

        def add(path: str, data: bytes, mode: int = 0o644) -> None:
            nonlocal record
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (stat.S_IFREG | mode) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED, compresslevel=1)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
            record += f"{path},sha256={digest},{len(data)}\n"

        for path, file in contents(build, folder, extension, Path(scratch)):
            add(f"treadle/{path}", file.read_bytes(), 0o755 if file.stat().st_mode & stat.S_IXUSR else 0o644)
        for path, text in dist_info().items():
            add(path, text.encode())
        add(f"{info}/WHEEL", f"Wheel-Version: 1.0\nGenerator: treadle\nRoot-Is-Purelib: false\nTag: {tag}\n".encode())
        add(f"{info}/RECORD", record.encode())


main(*map(Path, sys.argv[1:]))
