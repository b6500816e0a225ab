"""Draws docs/performance.svg from the ratios in the tables of docs/performance.md."""

import math
import re
from pathlib import Path
from xml.etree import ElementTree

DOCS = Path(__file__).parent.parent / "docs"
ROW = re.compile(r"^\| `(\w+)` \| `([^`]+)` \| [\d.]+ \| ([^|]+) \| [\d.]+ \| ([\d.]+) \|$", re.MULTILINE)
COLOURS = {"cuda": "#2a7f3f", "vulkan": "#b3402f", "cpu": "#2f62b3"}
TICKS = (0.5, 1, 2, 4, 8)
# In pixels: a row's height, the room above the first, where a ratio of one lies, a doubling, and the whole width.
PITCH, TOP, EVEN, DOUBLING, WIDTH = 16, 44, 440, 85, 860


def add(parent: ElementTree.Element, tag: str, text: str = "", **attributes: object) -> None:
    """Appends an element, on a line of its own."""
    child = ElementTree.SubElement(
        parent, tag, {key.replace("_", "-"): str(value) for key, value in attributes.items()}
    )
    child.text, child.tail = text, "\n"


def place(ratio: float) -> int:
    """Where a ratio lies on the logarithmic axis."""
    return round(EVEN + DOUBLING * math.log2(ratio))


rows = ROW.findall((DOCS / "performance.md").read_text())
height = TOP + PITCH * (len(rows) + 1)
chart = ElementTree.Element(
    "svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {WIDTH} {height}", style="font: 11px sans-serif"
)
add(chart, "rect", width=WIDTH, height=height, fill="white")
add(chart, "text", "The peer's time over Treadle's", x=EVEN, y=16, font_weight="bold")
for tick in TICKS:
    add(chart, "text", f"{tick}×", x=place(tick), y=TOP - 10, text_anchor="middle")
    add(chart, "path", d=f"M{place(tick)} {TOP - 5}V{height - PITCH}", stroke="black" if tick == 1 else "#ddd")
for index, (backend, case, peer, ratio) in enumerate(rows):
    top, (left, right) = TOP + PITCH * index, sorted((EVEN, place(float(ratio))))
    add(chart, "text", f"{backend}  {case}", x=8, y=top + 10)
    add(chart, "rect", x=left, y=top, width=right - left, height=PITCH - 4, fill=COLOURS.get(backend, "gray"))
    add(chart, "text", f"{ratio}  {peer}", x=right + 5, y=top + 10)
ElementTree.ElementTree(chart).write(DOCS / "performance.svg", encoding="utf-8")
