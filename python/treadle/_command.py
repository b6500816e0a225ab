"""The command `treadle`, which a wheel carries as a program of its own."""

import os
import sys
from pathlib import Path


def main() -> None:
    """Turns this process into that program."""
    os.execv(Path(__file__).parent / "bin" / "treadle", sys.argv)
