"""The manual's blocks of code. `python blocks.py FOLDER` writes each to a file there.

A block is named for its page, its heading and its language, as in `runtime/commands.cpp`. The second of a language
under one heading is `commands.2.cpp`.
"""

import collections
import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {"readme": ROOT / "README.md"} | {
    page.relative_to(ROOT / "docs").with_suffix("").as_posix(): page for page in sorted(ROOT.glob("docs/**/*.md"))
}


def read_blocks():
    blocks = {}
    for name, page in PAGES.items():
        seen = collections.Counter()
        for heading, language, text in re.findall(r"^#+ ([^\n]+)|^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S):
            if heading:
                section = re.sub(r"\W+", "-", heading.lower()).strip("-")
                continue
            seen[section, language] += 1
            ordinal = f".{seen[section, language]}" if seen[section, language] > 1 else ""
            blocks[f"{name}/{section}{ordinal}.{language}"] = text
    return blocks


BLOCKS = read_blocks()

if __name__ == "__main__":
    for name, text in BLOCKS.items():
        file = Path(sys.argv[1], name)
        file.parent.mkdir(parents=True, exist_ok=True)
        if not file.exists() or file.read_text() != text:  # an unchanged block causes no rebuild
            file.write_text(text)
