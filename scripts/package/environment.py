"""The conda environment that Treadle was built in, as the source of what a package carries."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path


def licensed(unpacked: Path) -> Path:
    """A package's folder in conda's cache, which alone has its licences."""
    if not unpacked.is_dir():
        raise SystemExit(f"error: the licences in {unpacked} are gone; remove the build environment to fetch them anew")
    return unpacked


class Environment:
    """Copies files into a package, and remembers which were the environment's, for their licences."""

    def __init__(self, build: Path) -> None:
        link = build / "libexec/treadle/llvm"
        self.prefix = link.resolve()
        if not (self.prefix / "conda-meta").is_dir():
            raise SystemExit(f"error: packages are made by ./dev package, and {self.prefix} is not its environment")
        self.spellings = [os.fsencode(path) for path in (link.readlink(), self.prefix)]
        self.taken: set[Path] = set()

    def libraries_of(self, *programs: Path) -> set[Path]:
        """The environment's libraries that the programs load, by the names that they ask for."""
        listing = subprocess.run(["ldd", *programs], check=True, stdout=subprocess.PIPE).stdout
        found = {Path(os.fsdecode(path)) for path in re.findall(rb" => (.+) \(0x", listing)}
        return {path for path in found if path.resolve().is_relative_to(self.prefix)}

    def without_prefix(self, image: bytes) -> bytes:
        """A binary whose strings do not name the environment. Each keeps its place, and is padded with zeros."""
        for prefix in self.spellings:
            while (at := image.find(prefix + b"/")) >= 0:
                start, end = image.rfind(b"\0", 0, at) + 1, image.index(b"\0", at)
                # A search path loses the whole entry.
                entries = [entry for entry in image[start:end].split(b":") if not entry.startswith(prefix)]
                image = image[:start] + b":".join(entries).replace(prefix, b"").ljust(end - start, b"\0") + image[end:]
        return image

    def copy_binary(self, file: Path, folder: Path) -> Path:
        """Copies a program or a shared library, stripped."""
        folder.mkdir(parents=True, exist_ok=True)
        copy = folder / file.name
        subprocess.run([self.prefix / "bin/llvm-strip", "--strip-unneeded", file, "-o", copy], check=True)
        image = copy.read_bytes()
        if (cleaned := self.without_prefix(image)) is not image:
            copy.write_bytes(cleaned)
        copy.chmod(0o755)
        self.taken.add(file.resolve())
        return copy

    def mirror(self, pattern: str, folder: Path) -> None:
        """Copies the files that match to the same places under `folder`."""
        files = [file for file in self.prefix.glob(pattern) if file.is_file()]
        if not files:
            raise SystemExit(f"error: {self.prefix} has no {pattern}")
        for file in files:
            copy = folder / file.relative_to(self.prefix)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        self.taken.update(files)

    def write_licences(self, folder: Path, compiled_in: set[str]) -> None:
        """Copies the licences of the packages that files were taken from, and of those named, with an index."""
        taken = {str(file.relative_to(self.prefix)) for file in self.taken if file.is_relative_to(self.prefix)}
        index = "Treadle carries parts of these conda-forge packages, whose recipes name their source code.\n\n"
        folder.mkdir(parents=True, exist_ok=True)
        for record in sorted(self.prefix.glob("conda-meta/*.json")):
            package = json.loads(record.read_bytes())
            unpacked = Path(package["extracted_package_dir"])
            if package["name"] == "readline":  # GCC's packages have the exception to this licence, and not its text
                shutil.copyfile(licensed(unpacked) / "info/licenses/COPYING", folder / "GPL-3.0.txt")
            if package["name"] not in compiled_in and taken.isdisjoint(package["files"]):
                continue
            index += f"{record.stem}: {package['license']}\n"
            for texts in filter(
                Path.is_dir, (licensed(unpacked) / part for part in ("info/licenses", "share/licenses"))
            ):
                shutil.copytree(texts, folder / package["name"], dirs_exist_ok=True)
        (folder / "THIRD-PARTY.txt").write_text(index, encoding="utf-8")
