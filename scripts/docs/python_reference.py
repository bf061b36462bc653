"""Writes docs/python.md from the package's docstrings. It imports nothing, so needs no torch."""

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent
PACKAGE = ROOT / "src" / "python" / "stoker"
PAGE = ROOT / "docs" / "python.md"
Definition = ast.FunctionDef | ast.ClassDef

# Each has the files whose exported names it shows. One that ends in * stands for several.
GROUPS = {
    "Pipelines": "_pipeline _huggingface _rng",
    "Loaders": "_loader _devices _reports",
    "Converters": "_from_* _compare",
    "Packing and serving": "_writing _server",
    "The library": "_runtime",
    "Errors": "_errors",
}
SUBMODULES = ("torch", "transformers", "ray")
OPENING = """# Python

`./dev reference` generates this page from the docstrings, which `help()` also shows.

The package `stoker` needs Python 3.11 or later and NumPy, and imports no framework by itself. Each
reader among the [operators](operators.md) is a function of the package, and every other operator a
method of `Pipeline`. A plugin's appear there too, and `python -m stoker.stubs` writes their type
stubs.
"""


def parse(name: str) -> ast.Module:
    return ast.parse((PACKAGE / f"{name}.py").read_text("utf-8"))


def public(nodes: list[ast.stmt]) -> list[Definition]:
    """Of a property's two functions, the first has the docstring."""
    found: dict[str, Definition] = {}
    for node in nodes:
        if isinstance(node, Definition) and not node.name.startswith("_"):
            found.setdefault(node.name, node)
    return list(found.values())


def exported() -> dict[str, list[Definition]]:
    """What `stoker` has, by the file that defines it."""
    imports = [node for node in ast.walk(parse("__init__")) if isinstance(node, ast.ImportFrom)]
    names = {(node.module, each.asname) for node in imports for each in node.names if each.asname}
    files = sorted({module for module, _ in names if module})
    return {
        file: [each for each in public(parse(file).body) if (file, each.name) in names]
        for file in files
    }


def call(name: str, function: ast.FunctionDef) -> str:
    """With the defaults and without the annotations."""
    arguments = ast.parse(ast.unparse(function)).body[0].args  # type: ignore[attr-defined]
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None
    text = re.sub(r"^self(, |$)", "", ast.unparse(arguments)).replace("'", '"')
    return f"`{name}({text.replace(' ** ', '**')})`"


def choices(function: ast.FunctionDef | None, name: str) -> str:
    arguments = ast.unparse(function.args) if function else ""
    found = re.search(rf"\b{name}: Literal\[([^]]*)\](?! \|)", arguments)
    return " One of " + re.sub(r"'(\w+)'", r'`"\1"`', found[1]) + "." if found else ""


def as_code(match: re.Match[str]) -> str:
    return f"`{match[1]}`" if match[1] else match[0]


def paragraphs(docstring: str, function: ast.FunctionDef | None) -> Iterator[str]:
    """A section such as "Args:" becomes a table."""
    marked = re.sub(r"`[^`]*`|(\b__\w+__\b|\b[\w.]+\(\))", as_code, docstring)
    for paragraph in marked.split("\n\n"):
        title, _, rest = paragraph.partition(":\n")
        if title not in ("Args", "Attributes"):
            yield paragraph
            continue
        rows = [f"| {'parameter' if title == 'Args' else 'attribute'} | meaning |", "| --- | --- |"]
        for name, text in re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", rest, re.M):
            rows.append(f"| `{name}` | {' '.join(text.split())}{choices(function, name)} |")
        yield "\n".join(rows)


def describe(node: Definition, name: str, level: int) -> Iterator[str]:
    docstring = ast.get_docstring(node)
    if not docstring:
        sys.exit(f"{name} has no docstring")
    yield f"{'#' * level} {name}"
    if isinstance(node, ast.FunctionDef):
        if "property" not in map(ast.unparse, node.decorator_list):
            yield call(node.name, node)
        yield from paragraphs(docstring, node)
        return

    functions = {each.name: each for each in node.body if isinstance(each, ast.FunctionDef)}
    constructor = functions.get("__init__")
    # Only Stoker makes the objects whose docstring does not say how.
    if constructor and ("Args:" in docstring or len(constructor.args.args) == 1):
        yield call(node.name, constructor)
    yield from paragraphs(docstring, constructor)
    bases = [f"`{base.id}`" for base in node.bases if isinstance(base, ast.Name)]
    if bases and node.name.endswith(("Error", "Warning")):
        yield f"It is a subclass of {' and '.join(bases)}."
    fields = [each for each in node.body if isinstance(each, ast.AnnAssign)]
    listed = [f"`{ast.unparse(each.target)}: {ast.unparse(each.annotation)}`" for each in fields]
    if listed := [each for each in listed if not each.startswith("`_")]:
        yield f"Attributes: {', '.join(listed)}."
    for member in public(node.body):
        # A method that only overrides a framework's is in that framework's manual.
        if ast.get_docstring(member):
            yield from describe(member, f"{name}.{member.name}", level + 1)


def group_of(file: str) -> str:
    for title, patterns in GROUPS.items():
        if any(Path(file).match(pattern) for pattern in patterns.split()):
            return title
    sys.exit(f"{file}.py is in none of the GROUPS of scripts/docs/python_reference.py")


def page() -> str:
    groups: dict[str, dict[str, Definition]] = {title: {} for title in GROUPS}
    for file, nodes in exported().items():
        groups[group_of(file)] |= {node.name: node for node in nodes}
    groups["Frameworks"] = {
        f"stoker.{file}.{node.name}": node
        for file in SUBMODULES
        for node in public(parse(file).body)
    }

    index, parts = ["| group | names |", "| --- | --- |"], []
    for title, members in groups.items():
        # The class that a group is named for comes first.
        names = sorted(members, key=lambda name: f"{name}s" != title)
        links = [f"[`{name}`](#{name.lower().replace('.', '')})" for name in names]
        index.append(f"| {title} | {', '.join(links)} |")
        parts.append(f"## {title}")
        parts += [part for name in names for part in describe(members[name], name, 3)]
    return "\n\n".join([OPENING.rstrip(), "\n".join(index), *parts]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
