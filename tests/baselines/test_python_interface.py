"""Python programs that were written for a release keep working."""

import json
import shutil

import pytest
from baselines import python_interface
from baselines.breaks import unplanned
from baselines.releases import each_entry, each_release, is_built, lost_facts, read, skip_without
from support.package import sk

# Operators of the core that cannot be set up without a module.
LATE_NEEDS = {"decode_audio": "ffmpeg", "mel_spectrogram": "fftw"}


@each_release
def test_the_package_has_only_grown(release):
    operators, present = read(release, "operators"), python_interface.describe()
    findings = [
        f"{path}: {what}"
        for path, old in read(release, "python").items()
        if is_built(operators.get(path.rpartition(".")[2], {}).get("module"))
        for what in python_interface.breaks(old, present.get(path))
    ]
    assert unplanned(release, findings) == []


@each_release
def test_a_profile_keeps_its_keys(release):
    assert lost_facts(release, "profile", python_interface.report_keys()) == []


@each_entry("recipes")
def test_a_recipe_keeps_its_steps(release, entry):
    operators = read(release, "operators")
    for step in entry["steps"]:
        skip_without(operators[step["op"]].get("module") or LATE_NEEDS.get(step["op"]))
    assert python_interface.recipe_steps(entry["name"], release) == entry["steps"]


@each_release
def test_a_users_function_gets_the_same_draws(release):
    recorded = read(release, "python_draws")["rng"]
    assert python_interface.own_draws() == pytest.approx(recorded, rel=1e-12)


@each_release
def test_a_pipeline_file_loses_nothing_when_it_is_saved_again(release, tmp_path, monkeypatch):
    shutil.copy(release / "pipeline.json", tmp_path)
    monkeypatch.chdir(tmp_path)
    sk.load("pipeline.json").save("again.json")
    again = json.loads((tmp_path / "again.json").read_bytes())
    assert again["steps"] == read(release, "pipeline")["steps"]


def original(source, /, size, fill=0, *, name=None): ...


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (original, lambda data, size=1, fill=0, more=2, name=None, *, last=3: 0, None),
        (original, lambda source, /, size, fill=0: 0, "name is gone"),
        (original, lambda source, /, size, fill=1, *, name=None: 0, "fill had the default 0"),
        (original, lambda source, /, size, fill, *, name=None: 0, "fill had the default 0"),
        (original, lambda source, /, size, more=1, fill=0, *, name=None: 0, "fill has moved"),
        (original, lambda source, /, size, *, fill=0, name=None: 0, "fill became keyword_only"),
        (original, lambda source, size, /, fill=0, *, name=None: 0, "size became positional_only"),
        (original, lambda source, /, size, fill=0, *, name=None, more: 0, "more is new and"),
        (original, None, "it changed between"),
        (None, original, "it changed between"),
        (lambda **fields: 0, lambda **others: 0, None),
        (lambda **fields: 0, lambda seed=0, **fields: 0, "seed takes a keyword"),
        (type("Error", (OSError,), {}), type("Error", (Exception,), {}), "it is no OSError"),
    ],
)
def test_a_signature_may_grow_and_not_change(old, new, reason):
    before, after = (dict(python_interface.entries("it", each))["it"] for each in (old, new))
    found = python_interface.breaks(before, after)
    assert [what.startswith(reason) for what in found] == [True] if reason else found == []
