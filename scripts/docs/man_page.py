"""Writes stoker(1) from two pages of the manual: man_page.py LOWDOWN VERSION FILE."""

import os
import re
import sys
import time
from pathlib import Path

from manual import ROOT, lowdown

OPENING = """# NAME

stoker - read, decode and augment training data

# SYNOPSIS

**stoker** *COMMAND* \\[*ARGUMENTS*]

# DESCRIPTION
"""
CLOSING = """
# SEE ALSO

The manual, which Debian has in the package libstoker-doc.
"""


def cells(row: str) -> list[str]:
    return [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", row)[1:-1]]


def table_as_list(table: re.Match[str]) -> str:
    """A table of sentences is too wide for a terminal."""
    titles, _, *rows = map(cells, table[0].splitlines())
    wordiest = max(range(1, len(titles)), key=lambda column: sum(len(row[column]) for row in rows))
    others = [column for column in range(1, len(titles)) if column != wordiest]
    items = []
    for row in rows:
        notes = "".join(f" ({titles[column]}: {row[column]})" for column in others if row[column])
        items.append(f"{row[0]}\n: {row[wordiest]}{notes}\n")
    return "\n".join(items)


def rewrite_prose(text: str) -> str:
    text = re.sub(r"\[([^\]]*)\]\([^)]*\)", r"\1", text)
    text = re.sub(r"(?:^\|.*\n)+", table_as_list, text, flags=re.M)
    return re.sub(r"^#(#+ .*)", lambda heading: heading[1].upper(), text, flags=re.M)


def main(program: str, version: str, output: Path) -> None:
    _, _, text = (ROOT / "docs" / "command-line.md").read_text("utf-8").split("\n\n", 2)
    text += "\n#" + (ROOT / "docs" / "environment.md").read_text("utf-8")
    parts = re.split(r"(^```.*?^```\n)", text, flags=re.M | re.S)
    parts[::2] = map(rewrite_prose, parts[::2])
    page = lowdown(program, OPENING + "".join(parts) + CLOSING, "-Tman")

    # Troff would print - as a hyphen, which cannot be searched for or pasted into a shell.
    page = re.sub(r"^[^.].*", lambda line: re.sub(r"(?<!\\)-", r"\\-", line[0]), page, flags=re.M)
    # Terminals have no constant-width font, and groff warns of each use of one.
    page = re.sub(r"\\f\[C[RB]?\]|\\fC", r"\\fB", re.sub(r"^\.ft C.*\n", "", page, flags=re.M))
    seconds = int(os.environ.get("SOURCE_DATE_EPOCH", time.time()))
    date = time.strftime("%Y-%m-%d", time.gmtime(seconds))
    title = f'.TH STOKER 1 {date} "Stoker {version}" "User Commands"\n.ad l\n.nh\n'
    output.write_text(title + page, encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
