"""Finds the recorded releases, and reads and writes their files."""

import json
import re
import shutil
from pathlib import Path

import pytest
from conftest import has_module

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
RELEASES = sorted(HERE.glob("[0-9]*.*.*"))
VERSION = ".".join(
    re.findall(r"#define STOKER_VERSION_\w+ (\d+)", (ROOT / "include/stoker/stoker.h").read_text())
)

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


def read(release, name):
    return json.loads((release / f"{name}.json").read_text(encoding="utf-8"))


def write(release, name, entries):
    """One entry a line, so that a change shows as one."""
    lines = [
        f"{json.dumps(key)}: {json.dumps(value, separators=(',', ':'), allow_nan=False)}"
        for key, value in entries.items()
    ]
    (release / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_facts(release, name, facts):
    (release / f"{name}.txt").write_text("".join(f"{fact}\n" for fact in sorted(set(facts))))


def lost_facts(release, name, facts):
    return sorted(set((release / f"{name}.txt").read_text().splitlines()) - set(facts))


def each_entry(name):
    """Runs a test for each entry of a file in each release."""
    return pytest.mark.parametrize(
        ("release", "entry"),
        [
            pytest.param(release, entry, id=f"{release.name}-{key}")
            for release in RELEASES
            for key, entry in read(release, name).items()
        ],
    )


def copy_of(release, stoker):
    """One for all tests, so that none writes into the record."""
    copy = stoker.folder.parent.resolve() / f"release-{release.name}"
    return copy if copy.exists() else shutil.copytree(release, copy)


def is_built(module):
    """None stands for the core."""
    return not module or has_module(module)


def skip_without(module):
    if not is_built(module):
        pytest.skip(f"USE_{module.upper()} is off")
