"""Describes the public headers with libabigail, and says what of an older description they break.

What is described is a probe, compiled from the headers alone. So handles are opaque, types that
only a module uses are covered, and the library may be stripped or sanitized.
"""

import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

from baselines.releases import ROOT, write, write_facts
from conftest import BUILD

INCLUDE = ROOT / "include"
LIBRARY = BUILD / "lib/libstoker.so"
COMPILER = os.environ.get("CC", "cc")
ABIDW = ["--no-corpus-path", "--no-comp-dir-path", "--no-show-locs", "--no-elf-needed"]
# Without --harmless, a renamed field or a lost `const` would pass, though sources stop compiling.
ABIDIFF = ["--no-default-suppression", "--harmless", "--no-added-syms", "--ignore-soname"]


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def compile_with_headers(include, folder, text, *options):
    headers = sorted((include / "stoker").glob("*.h"))
    (folder / "probe.c").write_text(
        "".join(f"#include <stoker/{h.name}>\n" for h in headers) + text
    )
    return output_of(COMPILER, "-std=c11", "-I", include, "probe.c", *options, cwd=folder)


def names(pattern, text):
    return sorted(set(re.findall(pattern, text)))


def describe(include, folder):
    """The probe has a variable that points to each function and each type."""
    text = compile_with_headers(include, folder, "", "-E", "-P")
    source = "".join(f"__typeof__({name}) *the_{name};\n" for name in names(r"\bstoker_\w+", text))
    compile_with_headers(include, folder, source, "-g", "-shared", "-fPIC", "-nostdlib", "-o", "p")
    # A newer libabigail hashes each type, and so would remember what without_growth() takes out.
    return re.sub(r" hash='[^']*'", "", output_of("abidw", *ABIDW, "p", cwd=folder))


def without_growth(old, new):
    """Takes from `new` what may be added, so that abidiff needs no suppression. One for appended
    fields would also hide every other change to their record."""
    old, new = ElementTree.fromstring(old), ElementTree.fromstring(new)
    enums = {enum.get("name"): enum for enum in old.iter("enum-decl")}
    for enum in new.iter("enum-decl"):
        if enum.get("name") in enums:
            known = {value.get("name") for value in enums[enum.get("name")].iter("enumerator")}
            for value in enum.findall("enumerator"):
                if value.get("name") not in known:
                    enum.remove(value)
    sizes = {
        record.get("name"): int(record.get("size-in-bits"))
        for record in old.iter("class-decl")
        if record.find("data-member[1]/var-decl[@name='size']") is not None
    }
    for record in new.iter("class-decl"):
        size = sizes.get(record.get("name"))
        # A field in the old padding stays, and fails: `size` cannot tell whether it was set.
        for field in record.findall("data-member") if size else []:
            if int(field.get("layout-offset-in-bits")) >= size:
                record.remove(field)
                record.set("size-in-bits", str(size))
    return ElementTree.tostring(new, encoding="unicode")


def breaks(old, new, folder):
    """abidiff's report, or nothing."""
    (folder / "old.abi").write_text(old)
    (folder / "new.abi").write_text(without_growth(old, new))
    command = ["abidiff", *ABIDIFF, "old.abi", "new.abi"]
    result = subprocess.run(command, capture_output=True, text=True, check=False, cwd=folder)
    return (
        f"status {result.returncode}\n{result.stdout}{result.stderr}" if result.returncode else ""
    )


def constants(include, folder):
    """The value of each enumerator and macro, or None for a macro that is no number."""
    text = compile_with_headers(include, folder, "", "-E", "-P")
    defined = compile_with_headers(include, folder, "", "-E", "-dM")
    macros = dict(re.findall(r"#define (STOKER_\w+)(.*)", defined))
    numbers = names(r"\bSTOKER_\w+", text)
    numbers += [name for name, body in macros.items() if re.fullmatch(r" [\w ()<+*-]+", body)]
    numbers = [name for name in numbers if "__attribute__" not in macros.get(name, "")]
    lines = "".join(f'printf("%lld\\n", (long long)({name}));\n' for name in numbers)
    source = f"#include <stdio.h>\nint main(void) {{\n{lines}}}\n"
    compile_with_headers(include, folder, source, "-o", "constants")
    values = dict.fromkeys(macros) | dict(
        zip(numbers, map(int, output_of(folder / "constants").split()))
    )
    changing = r"STOKER_VERSION_\w+"
    return {name: None if re.match(changing, name) else values[name] for name in sorted(values)}


def linkage():
    """What a linked program asks the dynamic loader for: the library's name and symbols."""
    soname = re.findall(r"SONAME.*\[(.*)\]", output_of("readelf", "-d", LIBRARY))
    exported = output_of("nm", "-D", "--defined-only", LIBRARY)
    symbols = re.findall(r" [TD] (stoker_\w+)@+(\w+)", exported)
    return soname + sorted(f"{name}@{node}" for name, node in symbols if node != "STOKER_PRIVATE")


def tools():
    """Descriptions from other tools, or for another processor, cannot be compared."""
    compiler = [output_of(COMPILER, option) for option in ("-dumpmachine", "-dumpversion")]
    return " ".join("".join([*compiler, output_of("abidw", "--version")]).split())


def build_module(release, target):
    """The release's example, against the release's headers."""
    source = ["-I", release / "include", release / "plugin.c"]
    output_of(COMPILER, "-shared", "-fPIC", *source, "-o", target)


def record(release, stoker):
    shutil.copytree(INCLUDE, release / "include")
    (release / "headers.abi").write_text(describe(INCLUDE, stoker.folder))
    (release / "headers.tools").write_text(tools() + "\n")
    write(release, "constants", constants(INCLUDE, stoker.folder))
    write_facts(release, "linkage", linkage())
    shutil.copy(ROOT / "examples/plugin.c", release)
    build_module(release, stoker.folder / "plugin.so")
    manifest = stoker("ops", "--json", "--module", stoker.folder / "plugin.so").stdout
    (release / "plugin.json").write_text(manifest)
