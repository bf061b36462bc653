"""The manual, the man page and shell completion say what the headers and the command do."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from cli.test_install import output_of
from conftest import BUILD

ROOT = Path(__file__).parent.parent.parent
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
needs_lowdown = pytest.mark.skipif(not shutil.which("lowdown"), reason="needs lowdown")


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    output_of(sys.executable, "-B", ROOT / "scripts/docs/manual.py", "lowdown", folder)
    return {path.name: path.read_text(errors="replace") for path in folder.iterdir()}


@needs_lowdown
def test_every_link_in_the_manual_leads_somewhere(pages):
    broken = []
    for name, text in pages.items():
        for path, anchor in re.findall(r'href="([^":#]*)(?:#([^"]*))?"', text):
            target = pages.get(path or name)
            if path.startswith("../"):
                found = (ROOT / "docs" / path).exists()
            else:
                found = target and (not anchor or f'id="{anchor}"' in target)
            if not found:
                broken.append(f"{name}: {path}#{anchor}")
    assert broken == []


@needs_lowdown
def test_each_page_is_in_the_navigation_and_fetches_nothing(pages):
    for name, text in pages.items():
        if name.endswith(".html"):
            assert f'aria-current="page" href="{name}"' in text or name == "contents.html"
            assert set(re.findall(r'(?: src|<link [^>]*href)="([^"]*)"', text)) <= set(pages)


@needs_lowdown
def test_the_search_has_every_page_and_leads_to_its_sections(pages):
    sections = json.loads(pages["sections.js"].partition("=")[2].rstrip(";\n"))
    places = [section[0].split("#") for section in sections]
    assert {name for name, _ in places} == {name for name in pages if name.endswith(".html")}
    assert all(f'id="{anchor}"' in pages[name] for name, anchor in places)
    texts = {address: text for address, _, _, text in sections}
    assert "Pillow's" in texts["operators.html#decode_image"]
    assert "MAJOR" in texts["stoker-h.html#stoker_version"]


@needs_lowdown
def test_the_c_reference_has_every_public_function(pages):
    exported = output_of("nm", "-D", "--defined-only", BUILD / "lib/libstoker.so")
    anchors = re.findall(r'id="(\w+)"', pages["stoker-h.html"] + pages["operator-h.html"])
    assert set(re.findall(r" T (?!stoker_private_)(\w+)", exported)) - set(anchors) == set()
    assert re.search(r'<p>"MAJOR.*</p><pre>.*>stoker_version</a>\(void\);', pages["stoker-h.html"])


@needs_lowdown
def test_the_man_page_has_every_command_and_option(stoker, tmp_path):
    output_of(
        sys.executable, "-B", ROOT / "scripts/docs/man_page.py", "lowdown", "1", tmp_path / "man"
    )
    page = (tmp_path / "man").read_text().replace("\\-", "-")
    for command in re.findall(r"^  (\w+)  ", stoker("--help").stdout, re.M):
        assert re.search(rf"^\.SH\s{command.upper()}$", page, re.M)
        for option in re.findall(r"^  [-\w, ]{4}(--[\w-]+)", stoker(command, "-h").stdout, re.M):
            assert option in page, f"docs/command-line.md lacks {command} {option}"


@pytest.mark.skipif(not BASH_COMPLETION.exists(), reason="needs bash-completion")
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("pre", ["preview"]),
        ("run --no-sh", ["--no-shuffle"]),
        ("run --last p", ["pad", "partial"]),
        ("run -o im", ["images"]),
        ("run --resume im", ["images", "img.json"]),
        ("run -b ", []),
        (
            "bench im",
            ["imagenet-randaugment", "imagenet-train", "imagenet-val", "images", "img.json"],
        ),
        ("bench imagenet-val im", ["images", "img.json"]),
        ("ops random_resized", ["random_resized_crop"]),
        ("info ", []),
    ],
)
def test_bash_completes(stoker, tmp_path, monkeypatch, line, expected):
    (tmp_path / "images").mkdir()
    (tmp_path / "img.json").touch()
    monkeypatch.chdir(tmp_path)
    script = """
        source "$1"; source "$2"; COMP_LINE=$3; COMP_POINT=${#3}
        read -ra COMP_WORDS <<<"$3"; [[ $3 == *" " ]] && COMP_WORDS+=("")
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _stoker; echo "${COMPREPLY[@]}"
    """
    arguments = [BASH_COMPLETION, ROOT / "src/cli/completion.bash", f"{stoker.program} {line}"]
    assert sorted(set(output_of("bash", "-c", script, "-", *arguments).split())) == expected


@pytest.mark.skipif(not shutil.which("zsh"), reason="needs zsh")
def test_zsh_is_told_each_option_and_what_follows_it(stoker):
    script = '_arguments() { print -rl -- $@ }; words=($2 run ""); CURRENT=3; () { . $1 } $1'
    arguments = [ROOT / "src/cli/completion.zsh", stoker.program]
    told = output_of("zsh", "-fc", script, "-", *arguments)
    assert re.search(r"^--last=\[an epoch.*\]:choice:\(partial drop pad\)$", told, re.M)
    assert re.search(r"^-o\+\[.*\]:folder:_files -/$", told, re.M)
    assert re.search(r"^--force\[[^:]*\]$", told, re.M)
    assert "imagenet-train" in told
