"""Writes docs/command-line.md from the command's own help: command_reference.py STOKER."""

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent
PAGE = ROOT / "docs" / "command-line.md"
OPTION = re.compile(r"^  (-\w, |    )(--[\w-]+(?: [^ \n]+)?)\s+(.*)", re.M)
COMMON = ("-q, --quiet", "-h, --help")
OPENING = """# The `stoker` command

`./dev reference` generates this page from `stoker COMMAND --help`.
"""


def output(program: Path, *arguments: str) -> str:
    return subprocess.check_output([program, *arguments], encoding="utf-8")


def table(titles: list[str], rows: list[list[str]]) -> str:
    lines = [titles, ["---"] * len(titles), *rows]
    cells = [[cell.replace("|", "\\|") for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def prose(text: str) -> str:
    return re.sub(r"(?<![\w`-])--[a-z][\w-]*(?![^`\n]*`[ .,;])", r"`\g<0>`", text)


def options(text: str) -> dict[str, str]:
    return {f"{short}{long}".strip(): prose(what) for short, long, what in OPTION.findall(text)}


def option_table(found: dict[str, str]) -> str:
    return table(["option", "meaning"], [[f"`{name}`", what] for name, what in found.items()])


def sections(help_text: str) -> dict[str, str]:
    """By their titles, such as "Options". What comes before the first has the title ""."""
    first, *rest = re.split(r"^([A-Z][a-z ]+):\n", help_text, flags=re.M)
    return {"": first} | dict(zip(rest[::2], rest[1::2]))


def describe(name: str, parts: dict[str, str]) -> list[str]:
    usage, *details = parts[""].strip().split("\n\n")
    own = {key: what for key, what in options(parts["Options"]).items() if key not in COMMON}
    shared = [f"[{title.lower()}](#{title.lower().replace(' ', '-')})" for title in parts][2:-1]
    examples = re.sub(r"\\\n +", "", parts["Examples"]).strip().splitlines()
    return [
        f"## {name}",
        f"`{usage.removeprefix('Usage: ')}`",
        *(prose(paragraph) for paragraph in details if not paragraph.startswith("PIPELINE is")),
        *([option_table(own)] if own else []),
        *([f"It also takes {' and '.join(shared)}."] if shared else []),
        "Examples:",
        "\n".join(f"- `{example.strip()}`" for example in examples),
    ]


def shared_options(title: str, helps: dict[str, dict[str, str]]) -> str:
    """One table, which names the commands that refuse an option."""
    taken = {name: options(parts[title]) for name, parts in helps.items() if title in parts}
    rows = []
    for option, what in max(taken.values(), key=len).items():
        refusers = [name for name in taken if option not in taken[name]]
        rows.append([f"`{option}`", what, ", ".join(refusers)])
    opening = f"## {title}\n\nThese are for {', '.join(f'`{name}`' for name in taken)}."
    if not any(row[2] for row in rows):
        return f"{opening}\n\n{table(['option', 'meaning'], [row[:2] for row in rows])}"
    return f"{opening}\n\n{table(['option', 'meaning', 'not for'], rows)}"


def recipes() -> str:
    rows = []
    for path in sorted(ROOT.glob("src/pipeline/recipes/*.json")):
        recipe = json.loads(path.read_text("utf-8"))
        rows.append([f"`{path.stem}`", recipe["doc"], "yes" if recipe.get("shuffle") else "no"])
    return table(["recipe", "steps", "the command shuffles it"], rows)


def page(program: Path) -> str:
    overview = output(program, "--help")
    summaries = dict(re.findall(r"^  (\w+)  +(.*)", sections(overview)["Commands"], re.M))
    helps = {name: sections(output(program, name, "--help")) for name in summaries}
    common = options(helps["run"]["Options"])
    rows = [[f"[`{name}`](#{name})", summary] for name, summary in summaries.items()]
    parts = [
        OPENING.rstrip(),
        table(["command", "what it does"], rows),
        overview.strip().split("\n\n")[-1],
        option_table({name: common[name] for name in COMMON}),
        "## Pipelines and recipes",
        *re.findall(r"^PIPELINE is.*?(?=\n\n)", helps["run"][""], re.M | re.S),
        recipes(),
        *(part for name, found in helps.items() for part in describe(name, found)),
        shared_options("Loader options", helps),
        shared_options("Remote options", helps),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(Path(sys.argv[1])), "utf-8")
