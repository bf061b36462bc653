"""Splits the wheels that pip built into a core and its extras, each with its libraries."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
MODULE_FOLDER = "stoker/lib/stoker-0"
CORE_MODULES = ("annotations", "archive", "lmdb", "nifti", "parquet", "tiff")
CORE_LIMIT_BYTES = 6_000_000
# No index may serve a version with such a label, so an extra never fetches a stranger's package.
LOCAL_LABEL = "+bundled"
STATIC_LIBRARIES = {"annotations": "expat", "curl": "expat"}
BUILT_LICENCES = {
    "curl": "curl",
    "expat": "MIT",
    "ffmpeg": "LGPL-2.1-or-later",
    "libarchive": "BSD-2-Clause",
    "libsoxr": "LGPL-2.1-or-later",
    "nifticlib": "public domain",
    "tiff": "libtiff",
}


@dataclass(frozen=True)
class Extra:
    name: str
    module: str
    summary: str
    licence: str


# As in src/pipeline/known_modules.c.
EXTRAS = (
    Extra("url", "curl", "URLs for Stoker, through libcurl", "MIT AND curl AND Apache-2.0"),
    Extra(
        "media",
        "ffmpeg",
        "Audio and video for Stoker, through FFmpeg",
        "MIT AND LGPL-2.1-or-later AND BSD-2-Clause AND bzip2-1.0.6",
    ),
    Extra("fftw", "fftw", "Spectrograms for Stoker, through FFTW", "GPL-2.0-or-later"),
)


@dataclass(frozen=True, order=True)
class Library:
    name: str
    version: str
    licence: str
    origin: str
    texts: Path


def built_library(record: Path) -> Library:
    version = (record / "version").read_text().strip()
    licence = BUILT_LICENCES[record.name]
    return Library(record.name, version, licence, "Debian's source", record / "licences")


def libraries_by_file(conda: Path, built: Path) -> dict[str, Library]:
    owners: dict[str, Library] = {}
    for path in conda.glob("conda-meta/*.json"):
        package = json.loads(path.read_text())
        texts = Path(package["extracted_package_dir"], "info", "licenses")
        licence = package.get("license", "")
        library = Library(package["name"], package["version"], licence, "conda-forge", texts)
        owners |= {Path(file).name: library for file in package["files"] if file.startswith("lib/")}
    for record in built.glob("records/*"):
        files = (record / "files").read_text().splitlines()
        owners |= dict.fromkeys((Path(file).name for file in files), built_library(record))
    return owners


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def only(folder: Path, pattern: str) -> Path:
    (path,) = folder.glob(pattern)
    return path


class Splitter:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.owners = libraries_by_file(options.conda, options.built)
        # Or auditwheel would copy this machine's libraries of the same names.
        os.environ["LD_LIBRARY_PATH"] = f"{options.built}/lib:{options.conda}/lib"

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def unpack(self, wheel: Path) -> Path:
        folder = self.new_folder()
        run("wheel", "unpack", "--dest", folder, wheel)
        return only(folder, "*")

    def split(self, wheel: Path, with_extras: bool) -> None:
        core = self.unpack(wheel)
        for path in [*core.rglob("*.so*"), core / "stoker/bin/stoker"]:
            folders = run("patchelf", "--print-rpath", path).strip().split(":")
            relative = ":".join(folder for folder in folders if folder.startswith("$ORIGIN"))
            run("patchelf", *(["--set-rpath", relative] if relative else ["--remove-rpath"]), path)
        version = core.name.partition("-")[2]
        fields = ""
        for extra in EXTRAS:
            tree = self.take_extra(core, extra, version + LOCAL_LABEL)
            if with_extras:
                self.finish(tree)
            fields += f"Provides-Extra: {extra.name}\nRequires-Dist: stoker-{extra.name}=="
            fields += f'{version}{LOCAL_LABEL}; extra == "{extra.name}"\n'
        metadata = only(core, "*.dist-info/METADATA")
        metadata.write_text(
            metadata.read_text().replace("Provides-Extra:", fields + "Provides-Extra:", 1)
        )
        made = self.finish(core)
        if made.stat().st_size >= CORE_LIMIT_BYTES:
            sys.exit(f"{made.name} is not under {CORE_LIMIT_BYTES:,} bytes")

    def take_extra(self, core: Path, extra: Extra, version: str) -> Path:
        """Moves its module into a wheel of its own, which needs no particular Python."""
        tree = self.new_folder()
        (tree / MODULE_FOLDER).mkdir(parents=True)
        for suffix in ".so", ".json":
            shutil.move(core / MODULE_FOLDER / (extra.module + suffix), tree / MODULE_FOLDER)
        info = tree / f"stoker_{extra.name}-{version}.dist-info"
        (info / "licenses").mkdir(parents=True)
        shutil.copy(ROOT / "LICENSE", info / "licenses")
        (info / "METADATA").write_text(
            f"Metadata-Version: 2.4\nName: stoker-{extra.name}\nVersion: {version}\n"
            f"Summary: {extra.summary}\nLicense-Expression: {extra.licence}\n"
        )
        (info / "WHEEL").write_text(
            "Wheel-Version: 1.0\nGenerator: stoker\nRoot-Is-Purelib: false\n"
            f"Tag: py3-none-linux_{os.uname().machine}\n"
        )
        return tree

    def finish(self, tree: Path) -> Path:
        """auditwheel copies the libraries in, and refuses any that needs a newer system."""
        plain, repaired = self.new_folder(), self.new_folder()
        run("wheel", "pack", "--dest-dir", plain, tree)
        choices = ["--plat", self.options.platform, "--only-plat", "--exclude", "libstoker.so.0"]
        run("auditwheel", "repair", *choices, "--wheel-dir", repaired, only(plain, "*"))
        tree = self.unpack(only(repaired, "*"))
        self.add_licences(tree)
        run("wheel", "pack", "--dest-dir", self.options.output, tree)
        made: Path = self.options.output / only(repaired, "*").name
        print(f"{made.stat().st_size / 1e6:5.1f} MB  {made.name}")
        return made

    def add_licences(self, tree: Path) -> None:
        names = (re.sub(r"-[0-9a-f]{8}\.", ".", file.name) for file in tree.glob("*.libs/*"))
        libraries = {self.owners[name] for name in names}
        for module, name in STATIC_LIBRARIES.items():
            if (tree / MODULE_FOLDER / f"{module}.so").exists():
                libraries.add(built_library(self.options.built / "records" / name))
        folder = only(tree, "*.dist-info") / "licenses"
        lines = ["This wheel carries these libraries. Each one's folder here has its licence.\n"]
        for library in sorted(libraries):
            if not any(library.texts.glob("*")):
                sys.exit(f"the licence of {library.name} is not in {library.texts}")
            shutil.copytree(library.texts, folder / library.name)
            lines.append(
                f"{library.name} {library.version}: {library.licence}; from {library.origin}"
            )
        (folder / "LIBRARIES").write_text("\n".join(lines) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("toggles", help="print the CMake options that turn on the wheels' modules")
    split = commands.add_parser("split")
    split.add_argument("--platform", required=True, help="the manylinux tag")
    split.add_argument("--conda", required=True, type=Path, help="conda-forge's libraries")
    split.add_argument("--built", required=True, type=Path, help="the prefix of wheel-libraries")
    split.add_argument("--output", required=True, type=Path)
    split.add_argument("wheels", nargs="+", type=Path, help="one for each kind of Python")
    options = parser.parse_args()
    if options.command == "toggles":
        modules = (*CORE_MODULES, *(extra.module for extra in EXTRAS))
        print(";".join(f"-DUSE_{module.upper()}=ON" for module in modules))
        return
    options.output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        splitter = Splitter(options, Path(scratch))
        for number, wheel in enumerate(options.wheels):
            splitter.split(wheel, with_extras=number == 0)


if __name__ == "__main__":
    main()
