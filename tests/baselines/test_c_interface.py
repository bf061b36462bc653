"""Programs that were compiled or written against a release's headers keep working."""

import json
import shutil

import numpy as np
import pytest
from baselines import c_interface
from baselines.releases import each_release, lost_facts, read

needs_compiler = pytest.mark.skipif(not shutil.which(c_interface.COMPILER), reason="needs cc")
needs_abidiff = pytest.mark.skipif(not shutil.which("abidiff"), reason="needs abigail-tools")


@needs_compiler
@needs_abidiff
@each_release
@pytest.mark.parametrize("against", ["headers", "description"])
def test_the_abi_has_only_grown(release, against, tmp_path):
    """The release's headers can be described again with any tools, for any processor."""
    if against == "headers":
        old = c_interface.describe(release / "include", tmp_path)
    elif (tools := (release / "headers.tools").read_text().strip()) == c_interface.tools():
        old = (release / "headers.abi").read_text()
    else:
        pytest.skip(f"described with other tools: {tools}")
    report = c_interface.breaks(old, c_interface.describe(c_interface.INCLUDE, tmp_path), tmp_path)
    assert not report, report


@needs_compiler
@each_release
def test_macros_and_enumerators_keep_their_values(release, tmp_path):
    present, recorded = (
        c_interface.constants(c_interface.INCLUDE, tmp_path),
        read(release, "constants"),
    )
    assert {name: present.get(name, "gone") for name in recorded} == recorded


@each_release
def test_the_library_keeps_its_name_and_its_versioned_symbols(release):
    assert lost_facts(release, "linkage", c_interface.linkage()) == []


@needs_compiler
@each_release
def test_a_module_built_against_the_release_runs(release, stoker, tmp_path):
    c_interface.build_module(release, tmp_path / "plugin.so")
    records = np.arange(2 * 3073).astype(np.uint8).reshape(2, 3073)
    records.tofile(tmp_path / "cifar.bin")
    steps = [{"op": "read_cifar", "path": tmp_path / "cifar.bin"}, {"op": "binarize"}]
    (batch,) = stoker.batches(steps, env={"STOKER_MODULE_PATH": str(tmp_path)})
    assert batch["label"].tolist() == [0, 1]
    assert np.array_equal(batch["image"].reshape(2, -1), 255 * (records[:, 1:] >= 128))


@each_release
def test_its_manifest_lists_its_operators(release, stoker, tmp_path):
    (tmp_path / "plugin.so").touch()
    shutil.copy(release / "plugin.json", tmp_path)
    listed = stoker("ops", "--json", env={"STOKER_MODULE_PATH": str(tmp_path)}).stdout
    assert {"binarize", "read_cifar"} <= {operator["name"] for operator in json.loads(listed)}


HEADER = """
typedef enum stoker_mode { STOKER_ONE = 1, STOKER_TWO = 2 } stoker_mode;
typedef struct stoker_handle stoker_handle;
typedef struct stoker_plain { long top; } stoker_plain;
typedef struct stoker_inner { unsigned long size; int (*read)(const void *state); } stoker_inner;
typedef struct stoker_outer {
    unsigned long size;
    const stoker_inner *inner;
    int first, second;
    char last;
} stoker_outer;
int stoker_open(const stoker_outer *outer, stoker_handle **handle, stoker_mode mode);
void stoker_close(stoker_handle *handle);
"""
GROWTH = {
    "char last;": "char last; stoker_mode *more;",
    "state);": "state); void (*write)(stoker_plain *plain);",
    "= 2": "= 2, STOKER_THREE = 3",
    "void stoker_close": "int stoker_new(stoker_plain *plain); void stoker_close",
    "**handle": "**renamed",
}
BREAKS = {
    "a function goes": ("void stoker_close(stoker_handle *handle);", ""),
    "a parameter comes": ("stoker_mode mode", "stoker_mode mode, int more"),
    "a result changes": ("int stoker_open", "long stoker_open"),
    "a const goes": ("const stoker_outer *outer", "stoker_outer *outer"),
    "a value changes": ("STOKER_ONE = 1", "STOKER_ONE = 0"),
    "a value is renamed": ("STOKER_TWO", "STOKER_SECOND"),
    "fields swap": ("first, second", "second, first"),
    "a field is renamed": ("first,", "other,"),
    "a field changes its type": ("int first, second", "float first; int second"),
    "a field is inserted": ("int first", "long early; int first"),
    "a field takes the padding": ("char last;", "char last; char hidden;"),
    "a record without a size grows": ("long top;", "long top; long left;"),
    "a callback changes": ("(const void *state", "(int more, const void *state"),
}


def described(text, folder):
    (folder / "stoker").mkdir(exist_ok=True)
    (folder / "stoker/small.h").write_text(text)
    return c_interface.describe(folder, folder)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return described(HEADER, tmp_path_factory.mktemp("original"))


@needs_compiler
@needs_abidiff
@pytest.mark.parametrize("change", [None, *BREAKS])
def test_growth_passes_and_hides_no_break(original, tmp_path, change):
    text = HEADER
    for old, new in [*GROWTH.items(), *([BREAKS[change]] if change else [])]:
        assert old in text
        text = text.replace(old, new)
    report = c_interface.breaks(original, described(text, tmp_path), tmp_path)
    assert "the_stoker_" in report if change else not report, report
