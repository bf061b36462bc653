"""Writes the HTML manual from README.md, docs/ and the headers: manual.py LOWDOWN FOLDER."""

import html
import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import c_reference

ROOT = Path(__file__).resolve().parent.parent.parent
README = ROOT / "README.md"
CONTENTS = ROOT / "docs" / "README.md"
SOURCES = [README, *sorted((ROOT / "docs").rglob("*.md")), ROOT / "CHANGELOG.md"]
ASSETS = [Path(__file__).with_name(name) for name in ("manual.css", "search.js")]
PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} | Stoker</title>
<link rel="stylesheet" href="manual.css">
<script src="search.js" defer></script>
</head>
<body>
<nav aria-label="The manual">
<input id="search" type="search" placeholder="Search" aria-label="Search">
<a class="contents" href="contents.html">Contents</a>
{contents}</nav>
<section id="results" aria-live="polite" hidden></section>
<main>
{body}
</main>
</body>
</html>
"""


def lowdown(program: str, markdown: str, *options: str) -> str:
    """Without what would make a dash of --seed, a superscript of 2^32 and italics of a_b_c."""
    plain = ["--out-no-smarty", "--parse-no-super", "--parse-no-intraemph", "--parse-no-metadata"]
    command = [program, *plain, *options]
    return subprocess.check_output(command, input=markdown, encoding="utf-8")


def without_tags(text: str) -> str:
    return re.sub(r"<[^>]*>", "", text)


def name_headings(body: str) -> str:
    """Gives headings the anchors that code hosts do, since the pages link to those."""
    seen: Counter[str] = Counter()

    def name(match: re.Match[str]) -> str:
        level, text = match.groups()
        anchor = re.sub(r"[^\w\- ]", "", html.unescape(without_tags(text)).lower())
        anchor = anchor.replace(" ", "-")
        suffix = f"-{seen[anchor]}" if seen[anchor] else ""
        seen[anchor] += 1
        return f'<h{level} id="{anchor}{suffix}">{text}</h{level}>'

    return re.sub(r"<h(\d)[^>]*>(.*?)</h\1>", name, body)


def page_name(source: Path) -> str:
    """The pages are in one folder, so docs/guides/video.md becomes guides-video.html."""
    special = {README: "index.html", CONTENTS: "contents.html"}
    parts = source.relative_to(ROOT).with_suffix("").parts
    return special.get(source, "-".join(parts).removeprefix("docs-") + ".html")


def installed_address(address: str, source: Path) -> str | None:
    """Where a link leads once the manual is installed; None for a file that is not."""
    path, mark, anchor = address.partition("#")
    if not path or ":" in path:
        return address
    target = (source.parent / path).resolve()
    if target in SOURCES:
        return page_name(target) + mark + anchor
    if target.parent == ROOT / "include" / "stoker":
        return c_reference.page_name(target.name)
    if target.is_relative_to(ROOT / "examples"):
        return f"../{target.relative_to(ROOT)}"
    return None


def convert(program: str, source: Path, folder: Path) -> str:
    def link(match: re.Match[str]) -> str:
        address = installed_address(html.unescape(match[1]), source)
        return f'<a href="{html.escape(address)}">{match[2]}</a>' if address else match[2]

    def picture(match: re.Match[str]) -> str:
        path = source.parent / html.unescape(match[1])
        shutil.copyfile(path, folder / path.name)
        return f'<img src="{html.escape(path.name)}"'

    body = lowdown(program, source.read_text(encoding="utf-8"), "-Thtml")
    # Lowdown keeps the backslash that lets a table's cell have a | in its code.
    body = re.sub(r"<td.*</td>", lambda cell: cell[0].replace("\\|", "|"), body)
    body = re.sub(r'<a href="([^"]*)"[^>]*>(.*?)</a>', link, body, flags=re.S)
    return re.sub(r'<img src="([^":]*)"', picture, body)


def navigation(contents: str, name: str, body: str) -> str:
    """The headings and links of the table of contents, with this page's sections under its link."""
    headings = re.findall(r'<h2 id="([^"]*)">(.*?)</h2>', body)
    sections = "".join(
        f'<a class="section" href="#{anchor}">{without_tags(text)}</a>\n'
        for anchor, text in headings
    )
    parts = re.findall(r"<h2.*?</h2>|<a .*?</a>", contents, re.S)
    return "\n".join(
        part.replace("<a ", '<a aria-current="page" ') + sections if f'"{name}"' in part else part
        for part in (re.sub(r"<h2[^>]*>", "<h2>", part) for part in parts)
    )


def search_entries(name: str, title: str, body: str) -> Iterator[list[str]]:
    """The address, page, heading and text of each section, and of each declaration in C."""
    _, *parts = re.split(r'<h\d id="([^"]*)">(.*?)</h\d>|<span id="(\w+)">', body)
    for anchor, heading, declared, text in zip(*[iter(parts)] * 4):
        texts = [html.unescape(without_tags(each)) for each in (title, heading or declared, text)]
        yield [f"{name}#{anchor or declared}", *(" ".join(each.split()) for each in texts)]


def main(program: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    pages = {page_name(source): convert(program, source, folder) for source in SOURCES}
    headers = sorted((ROOT / "include" / "stoker").glob("*.h"), reverse=True)
    reference = c_reference.render({path.name: path.read_text("utf-8") for path in headers})
    pages |= {c_reference.page_name(name): body for name, body in reference.items()}

    entries: list[list[str]] = []
    for name, body in zip(pages, map(name_headings, pages.values())):
        title = without_tags(re.findall(r"<h1[^>]*>(.*?)</h1>", body)[0])
        contents = navigation(pages[page_name(CONTENTS)], name, body)
        (folder / name).write_text(PAGE.format(title=title, contents=contents, body=body), "utf-8")
        entries += search_entries(name, title, body)
    # A script, since a page that is opened as a file may not fetch JSON.
    (folder / "sections.js").write_text(f"window.sections = {json.dumps(entries)};\n", "utf-8")
    for path in ASSETS:
        shutil.copyfile(path, folder / path.name)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
