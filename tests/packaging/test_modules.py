"""Modules are loaded only when used or named, and one that is missing names its package."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from cli.test_install import compiler_flags, output_of
from conftest import BUILD, has_module

HERE = Path(__file__).parent
INCLUDE = f"-I{HERE.parent.parent}/include"
INVALID, IO, UNAVAILABLE = 5, 6, 8
MODULE = """
#include <stddef.h>
#include <stdio.h>
#include <stoker/operator.h>
static stoker_status start(stoker_error **error) { (void)error; START; return STOKER_OK; }
const stoker_module *stoker_module_entry(void)
{
    static const stoker_module module = {.size = SIZE, .abi = ABI, .start = start};
    return &module;
}
"""


def link(compiler, source, output, *flags):
    library = [f"-L{BUILD}/lib", "-lstoker"]
    output_of(compiler, source, "-o", output, INCLUDE, *compiler_flags(), *flags, *library)
    return output


def make_module(path, start='puts("started")', size="sizeof module", abi="STOKER_MODULE_ABI"):
    path.parent.mkdir(exist_ok=True)
    source = path.with_suffix(".c")
    source.write_text(MODULE.replace("START", start).replace("SIZE", size).replace("ABI", abi))
    return link("cc", source, path, "-shared", "-fPIC")


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return link("cc", HERE / "load_host.c", tmp_path_factory.mktemp("host") / "host")


@pytest.fixture
def load(host, tmp_path):
    """Runs a copy of the library, whose only modules are those that a test puts in tmp_path."""
    shutil.copy(BUILD / "lib/libstoker.so.0", tmp_path)

    def run(*names, path=tmp_path):
        text = output_of(host, *names, LD_LIBRARY_PATH=tmp_path, STOKER_MODULE_PATH=path)
        lines, _, library = text.partition("{")
        modules = json.loads("{" + library)["modules"]
        return lines.splitlines(), [module["name"] for module in modules if module["loaded"]]

    return run


def test_a_module_is_loaded_and_started_only_when_named(load, tmp_path):
    make_module(tmp_path / "one.so")
    make_module(tmp_path / "one_more.so")
    assert load() == ([], [])
    assert load("one", "one") == (["started", "0 ok"] * 2, ["one"])


def test_listing_operators_starts_no_module(stoker, tmp_path):
    module = make_module(tmp_path / "one.so")
    assert "started" not in stoker("ops", env={"STOKER_MODULE_PATH": str(tmp_path)}).stdout
    assert stoker("ops", "--json", "--module", module).stdout == "[]\n"


def test_an_earlier_folder_hides_a_later_one(load, tmp_path):
    make_module(tmp_path / "early" / "one.so", start='puts("early")')
    make_module(tmp_path / "stoker-0" / "one.so", start='puts("installed")')
    assert load("one")[0][0] == "installed"
    assert load("one", path=tmp_path / "early")[0][0] == "early"


def test_the_working_directory_supplies_no_module(load, tmp_path, monkeypatch):
    module = make_module(tmp_path / "one.so")
    monkeypatch.chdir(tmp_path)
    lines, loaded = load("one", "./one", module, "", path=".::../" + tmp_path.name)
    assert [int(line.split()[0]) for line in lines] == [UNAVAILABLE, INVALID, INVALID, INVALID]
    assert loaded == []


def test_a_missing_module_names_its_packages(load):
    cache = (BUILD / "CMakeCache.txt").read_text()
    advice = (
        "apt install libstoker0-glog" if "PACKAGING:STRING=debian" in cache else "-DUSE_GLOG=ON"
    )
    known, unknown = load("glog", "gl")[0]
    assert known.startswith(f"{UNAVAILABLE} the glog module is not installed; ") and advice in known
    assert unknown == (
        f'{UNAVAILABLE} no module "gl"; `stoker info` lists the modules and their folders'
    )


def test_a_module_that_fails_is_named_with_the_cause(load, tmp_path):
    (tmp_path / "text.so").write_text("not a library")
    make_module(tmp_path / "future.so", abi="99")
    make_module(tmp_path / "sad.so", start='return stoker_fail(error, STOKER_IO, "no tape")')
    text, future, sad = load("text", "future", "sad")[0]
    assert text.startswith(f"{UNAVAILABLE} module {tmp_path}/text.so does not load: ")
    assert future.startswith(f"{UNAVAILABLE} module {tmp_path}/future.so: it was built for another")
    assert sad == f"{IO} module {tmp_path}/sad.so: no tape"


def test_a_module_whose_record_ends_before_start_still_loads(load, tmp_path):
    make_module(tmp_path / "old.so", size="offsetof(stoker_module, start)")
    assert load("old") == (["0 ok"], ["old"])


@pytest.fixture(scope="module")
def glog_host(tmp_path_factory):
    if not has_module("glog"):
        pytest.skip("USE_GLOG is off")
    program = tmp_path_factory.mktemp("glog") / "host"
    flags = output_of("pkg-config", "--cflags", "--libs", "libglog").split()
    return link("c++", HERE / "glog_host.cc", program, *flags)


@pytest.mark.parametrize("arguments", [[], ["uninitialised"]])
def test_glog_gets_each_message_once_at_its_level(glog_host, arguments):
    environment = os.environ | {"LD_LIBRARY_PATH": str(BUILD / "lib")}
    result = subprocess.run(
        [glog_host, *arguments], capture_output=True, text=True, env=environment, check=True
    )
    lines = re.findall(r"^(.).* stoker:0\] (.*)", result.stderr, re.M)
    assert lines == [("I", "a note"), ("W", "a warning")]


def test_the_core_links_no_library_of_a_module():
    dynamic = output_of("readelf", "--dynamic", BUILD / "lib/libstoker.so")
    needed = set(re.findall(r"NEEDED.*\[lib(\w+)", dynamic))
    system = {"c", "m", "dl", "pthread", "atomic", "asan", "tsan", "ubsan"}
    own = {"deflate", "jansson", "jpeg", "png16", "webp", "webpdemux", "z"}
    assert {"jpeg"} <= needed - system <= own
