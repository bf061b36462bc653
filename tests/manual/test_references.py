"""What the manual links to, and the names that it gives in passing, exist."""

import json
import re
import subprocess
from collections import Counter

import pytest
from conftest import BUILD
from manual.blocks import PAGES, ROOT, prose_of

LINK = re.compile(r"\]\(([^)#:]*)(?:#([^)]*))?\)")
each_page = pytest.mark.parametrize("page", PAGES)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    names = Counter(re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in headings)
    return {f"{name}-{n}" if n else name for name, count in names.items() for n in range(count)}


@each_page
def test_links_lead_to_files_and_headings(page):
    broken = []
    for path, anchor in LINK.findall(prose_of(page)):
        target = PAGES[page].parent / (path or page)
        if not target.exists() or (anchor and anchor not in anchors_of(target.name)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    linked = {path.removeprefix("docs/") for path, _ in LINK.findall(prose_of("README.md"))}
    assert set(PAGES) - linked == {"README.md"}


@each_page
def test_no_code_is_outside_a_whole_fence(page):
    assert re.findall(r"^ *(?:```|~~~).*|\n\n {4}.*", prose_of(page), re.M) == []


def test_dev_has_the_commands_that_the_manual_names():
    usage = subprocess.check_output([ROOT / "dev", "help"], text=True)
    known = set(re.findall(r"(?:^  |, )([\w-]+)", usage, re.M)) | {"help"}
    suites = {path.stem for path in ROOT.glob("tests/bench/suites/*.py")}
    text = "".join(path.read_text("utf-8") for path in PAGES.values())
    assert set(re.findall(r"\./dev ([a-z][\w-]*)", text)) - known == set()
    assert set(re.findall(r"\./dev bench ([a-z]+)[ `\n]", text)) - suites == set()


def test_c_names_and_variables_are_in_the_sources():
    patterns = ["include/**/*.h", "src/**/*.[ch]", "*.cmake", "cmake/*", "src/**/CMakeLists.txt"]
    patterns += [
        "CMakeLists.txt",
        "dev",
        "scripts/*.sh",
        "tests/unit/*.c",
        "tests/manual/test_*.py",
    ]
    sources = "".join(path.read_text("utf-8") for each in patterns for path in ROOT.glob(each))
    name = re.compile(r"\b(?:stoker|STOKER)_\w+")
    given = {found for page in PAGES for found in name.findall(prose_of(page))}
    assert given - set(name.findall(sources)) == set()


def test_calls_in_running_text_name_parameters_that_their_steps_have():
    listing = subprocess.check_output([BUILD / "bin/stoker", "ops", "--json"])
    common = {"input", "output", "name", "p"}
    steps = {op["name"]: {each["name"] for each in op["parameters"]} for op in json.loads(listing)}
    wrong = []
    for page in PAGES:
        # A table's first column may be another library's code.
        text = re.sub(r"^\| DALI.*\n(\|.*\n)+", without_first_column, prose_of(page), flags=re.M)
        for step, arguments in re.findall(r"`(\w+)\(([^`()]*)", text):
            unknown = set(re.findall(r"(\w+)=", arguments)) - steps.get(step, set()) - common
            wrong += [f"{page}: {step}({name}=)" for name in unknown if step in steps]
    assert wrong == []


def without_first_column(table):
    return re.sub(r"^\|[^|]*", "", table[0], flags=re.M)
