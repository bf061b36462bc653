"""Turns a public header into HTML: its comments become prose and its declarations an index."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass

SECTION = re.compile(r"---- (.*) ----")
DECLARED = re.compile(
    r"^STOKER_API[^(]*?(\w+)\("
    r"|^typedef [^(\n]*\(\*(\w+)\)"
    r"|^typedef (?:struct|enum) (\w+)"
    r"|^#define (\w+)",
    re.M,
)
# Include guards, includes and the wrapping for C++ say nothing about the interface.
SCAFFOLDING = re.compile(
    r"^#ifdef __cplusplus\n.*\n#endif\n|^#ifndef (\w+)\n#define \1\n|^#include .*\n|^#endif\n\Z",
    re.M,
)


@dataclass
class Entry:
    comment: str
    code: str

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys("".join(match) for match in DECLARED.findall(self.code)))


def entries(header: str) -> Iterator[Entry]:
    """A comment at the margin describes the declarations up to the next one, or an empty line."""
    for block in map(str.strip, re.split(r"\n\n(?=\S)|\n(?=/\*)", SCAFFOLDING.sub("", header))):
        if block.startswith("/*"):
            comment, _, code = block[2:].partition("*/")
            yield Entry(re.sub(r"^ \* ?", "", comment, flags=re.M).strip(), code.strip())
        elif block:
            yield Entry("", block)


def link_names(text: str, pages: dict[str, str]) -> str:
    def link(match: re.Match[str]) -> str:
        name = match[0]
        if name not in pages or name == "STOKER_API":
            return name
        return f'<a href="{pages[name]}#{name}">{name}</a>'

    return re.sub(r"\b(?:stoker|STOKER)_\w+", link, html.escape(text, quote=False))


def prose(comment: str, pages: dict[str, str]) -> str:
    text = re.sub(r"`([^`]*)`", r"<code>\1</code>", link_names(comment, pages))
    parts = []
    for paragraph in text.split("\n\n"):
        lead, *items = re.split(r"^- ", paragraph, flags=re.M)
        parts.append(f"<p>{lead}</p>")
        if items:
            parts.append("<ul>" + "".join(f"<li>{item}</li>" for item in items) + "</ul>")
    return "\n".join(parts)


def page_name(header_name: str) -> str:
    return header_name.replace(".", "-") + ".html"


def render(headers: dict[str, str]) -> dict[str, str]:
    """Gives the body of a page for each header, from their texts by file name."""
    parsed = {name: list(entries(text)) for name, text in headers.items()}
    pages = {
        declared: page_name(name)
        for name, found in parsed.items()
        for entry in found
        for declared in entry.names
    }
    return {name: render_header(name, found, pages) for name, found in parsed.items()}


def render_header(name: str, found: list[Entry], pages: dict[str, str]) -> str:
    parts = [f"<h1>&lt;stoker/{name}&gt;</h1>"]
    for entry in found:
        if section := SECTION.fullmatch(entry.comment):
            parts.append(f"<h2>{html.escape(section[1])}</h2>")
            continue
        anchors = "".join(f'<span id="{declared}"></span>' for declared in entry.names)
        code = f"<pre><code>{link_names(entry.code, pages)}</code></pre>" if entry.code else ""
        text = prose(entry.comment, pages) if entry.comment else ""
        parts.append(f'<div class="entry">{anchors}{text}{code}</div>')
    names = sorted((declared for entry in found for declared in entry.names), key=str.lower)
    index = "".join(f"<li>{link_names(declared, pages)}</li>\n" for declared in names)
    return "\n".join([*parts, f'<h2>Index</h2>\n<ul class="index">\n{index}</ul>'])
