"""Finds the manual's pages and their fenced blocks. Run, it prints the commands that need root."""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent.parent
PAGES = {
    str(path.relative_to(ROOT)): path
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
FENCED = re.compile(r"^( *)(`{3,}|~{3,})(.*)\n((?:.*\n)*?)\1\2\n", re.M)
AS_ROOT = r"^sudo "
DEV_LINE = r"^\./dev .*\n"


class Block(NamedTuple):
    page: str
    line: int
    language: str
    code: str


def blocks_of(page):
    text = PAGES[page].read_text("utf-8")
    return [
        Block(page, text.count("\n", 0, found.start()) + 1, found[3], textwrap.dedent(found[4]))
        for found in FENCED.finditer(text)
    ]


def prose_of(page):
    return FENCED.sub("", PAGES[page].read_text("utf-8"))


def without_dev(commands):
    """./dev builds, tests and measures the project, so no test can run it in turn."""
    return re.sub(DEV_LINE, "", commands, flags=re.M)


BLOCKS = [block for page in PAGES for block in blocks_of(page)]

if __name__ == "__main__":
    for block in BLOCKS:
        if re.search(AS_ROOT, block.code, re.M):
            print(f"(\n{without_dev(block.code)})")
