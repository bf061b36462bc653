"""Pipelines and scripts that were written for a release keep working."""

import re
import subprocess
import sys

import pytest
from baselines import command_line, schemas
from baselines.breaks import BREAKS, unplanned
from baselines.releases import (
    RELEASES,
    ROOT,
    VERSION,
    copy_of,
    each_release,
    is_built,
    lost_facts,
    read,
)


def test_each_planned_break_has_its_upgrade_step():
    changelog = " ".join((ROOT / "CHANGELOG.md").read_text().split())
    phrases = [phrase for each in BREAKS.values() for phrase in each.values()]
    assert [phrase for phrase in phrases if phrase not in changelog] == []


def test_each_release_is_recorded_and_is_not_recorded_over():
    headings = re.findall(r"^## (\S+)( \(unreleased\))?", (ROOT / "CHANGELOG.md").read_text(), re.M)
    assert headings[0][0] == VERSION
    released = {version for version, unreleased in headings if not unreleased}
    assert released == {release.name for release in RELEASES}, "run ./dev baselines"
    if VERSION not in released:
        return
    command = [sys.executable, "-B", "-m", "baselines.record"]
    result = subprocess.run(
        command, cwd=ROOT / "tests", capture_output=True, text=True, check=False
    )
    assert result.returncode == 1
    assert "exists; raise the version" in result.stderr


@each_release
def test_the_operators_have_only_grown(release, stoker):
    present = schemas.describe(stoker)
    findings = [
        f"{name}: {what}"
        for name, old in read(release, "operators").items()
        if is_built(old.get("module"))
        for what in schemas.breaks(old, present.get(name))
    ]
    assert unplanned(release, findings) == []


SIZE = {"type": "int", "required": False, "per_sample": True, "default": 3, "minimum": 1}
SIZE |= {"maximum": 9, "min_count": 2, "max_count": 2, "choices": ["a", "b"]}
OPERATOR = {"kind": "general", "input": "image", "parameters": {"size": SIZE}}


def with_size(**changes):
    return {"parameters": {"size": SIZE | changes}}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"kind": "region", "parameters": {"size": SIZE, "more": SIZE}}, None),
        (with_size(minimum=0, maximum=10, max_count=3, choices=["c", "a", "b"]), None),
        ({"kind": "reader"}, "its kind"),
        ({"input": "data"}, "its input"),
        ({"output": "data"}, "its output"),
        ({"module": "opencv"}, "it needs"),
        ({"extensions": ["avif"]}, "its extensions"),
        ({"parameters": {"side": SIZE}}, "size is gone"),
        ({"parameters": {"size": SIZE, "more": SIZE | {"required": True}}}, "more is new"),
        *(
            (with_size(**{key: value}), f"size: {key} was")
            for key, value in {
                "type": "float",
                "default": 4,
                "required": True,
                "per_sample": False,
                "minimum": 2,
                "maximum": 8,
                "min_count": 1,
                "max_count": 1,
                "choices": ["a"],
            }.items()
        ),
    ],
)
def test_a_schema_may_grow_and_not_change(change, reason):
    found = schemas.breaks(OPERATOR, OPERATOR | change)
    assert [what.startswith(reason) for what in found] == [True] if reason else found == []


@each_release
def test_the_command_has_only_grown(release, stoker):
    facts = command_line.facts(stoker, copy_of(release, stoker))
    assert unplanned(release, lost_facts(release, "command", facts)) == []


HELP = """
  -b, --batch-size N      rows (default 64)
      --last partial|drop
                          the end (default partial)
      --device DEVICE     cpu (default) or cuda
      --shuffle           a new order (default for recipes)
"""


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        ("N      rows", "ROWS   how many", None),
        ("|drop", "|pad|drop", None),
        ("for recipes", "in training", None),
        ("-b,", "   ", "run -b is --batch-size"),
        ("64", "32", "run --batch-size defaults to 64"),
        ("|drop", "|pad", "run --last takes drop"),
        ("default partial", "default drop", "run --last defaults to partial"),
        ("cpu (default) or cuda", "cpu or cuda (default)", "run --device defaults to cpu"),
        ("--shuffle  ", "--shuffle N", "run --shuffle takes no value"),
        ("--shuffle", "--mix", "run --shuffle takes no value"),
    ],
)
def test_options_may_be_reworded_and_not_changed(old, new, lost):
    assert old in HELP
    before, after = (
        set(command_line.option_facts("run", t)) for t in (HELP, HELP.replace(old, new))
    )
    assert before - after == ({lost} if lost else set())
