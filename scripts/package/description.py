"""What a wheel says of itself, from pyproject.toml."""

import re
import tomllib
from pathlib import Path

SOURCE = Path(__file__).parents[2]


def dist_info() -> dict[str, str]:
    """The texts in the wheel's .dist-info folder that are known before it is built, by path."""
    project = tomllib.loads((SOURCE / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    (version,) = re.findall(r"project\(treadle VERSION (\S+)", (SOURCE / "CMakeLists.txt").read_text(encoding="utf-8"))
    fields = [
        "Metadata-Version: 2.4",
        f"Name: {project['name']}",
        f"Version: {version}",
        f"Summary: {project['description']}",
        f"Requires-Python: {project['requires-python']}",
        *(f"Requires-Dist: {name}" for name in project["dependencies"]),
        *(f"License-File: {name}" for name in project["license-files"]),
        "Description-Content-Type: text/markdown",
    ]
    scripts = "".join(f"{name} = {function}\n" for name, function in project["scripts"].items())
    texts = {
        "METADATA": "\n".join(fields) + "\n\n" + (SOURCE / project["readme"]).read_text(encoding="utf-8"),
        "entry_points.txt": f"[console_scripts]\n{scripts}",
        **{f"licenses/{name}": (SOURCE / name).read_text(encoding="utf-8") for name in project["license-files"]},
    }
    return {f"{project['name']}-{version}.dist-info/{name}": text for name, text in texts.items()}
