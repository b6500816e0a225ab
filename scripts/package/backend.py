"""The build back end that pip calls. It has ./dev build the wheel, with the tools that ./dev fetches."""

import shutil
import subprocess
import sys
from pathlib import Path

# pip would learn this from the metadata, which an older Python cannot read.
if sys.version_info < (3, 12):  # noqa: UP036
    raise SystemExit(f"error: Treadle needs Python 3.12 or later, and this is {sys.version.split()[0]}")

from description import SOURCE, dist_info


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: object = None) -> str:
    """Lets pip settle the dependencies before the long build."""
    texts = dist_info()
    for name, text in texts.items():
        file = Path(metadata_directory, name)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
    return Path(next(iter(texts))).parts[0]


def build_wheel(
    wheel_directory: str, config_settings: dict[str, str] | None = None, metadata_directory: object = None
) -> str:
    """Builds the wheel, and returns its name. `pip install -C NAME=VALUE` sets CMake's options."""
    options = {"TREADLE_FAMILIES": "", "TREADLE_BACKENDS": "", **(config_settings or {}), "TREADLE_PYTHON": "ON"}
    settings = [f"-D{name}={value}" for name, value in options.items()]
    if subprocess.run([SOURCE / "dev", "bootstrap", "treadle_wheel", *settings]).returncode != 0:
        raise SystemExit("error: Treadle could not be built; the cause is above. It needs conda-forge and PyPI.")
    (wheel,) = SOURCE.glob("build-bootstrap/packages/*.whl")
    return Path(shutil.move(wheel, Path(wheel_directory, wheel.name))).name
