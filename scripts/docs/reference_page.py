"""Writes docs/operators.md and the pictures in it: reference_page.py STOKER."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import Any

from reference_examples import EXAMPLES, NO_PICTURE

ROOT = Path(__file__).resolve().parent.parent.parent
PAGE = ROOT / "docs" / "operators.md"
PICTURES = ROOT / "docs" / "pictures"

# Each has folders of src/operators, ending in a slash, and operators that are moved here or have no
# such folder.
GROUPS = {
    "Readers": "read/ concat mix read_clips",
    "Choosing samples": "sampling/ bucket_by_aspect",
    "Decoders": "decode/ video/ debayer decode_audio decode_fits decode_nifti decode_numpy "
    "load_file peek_image_shape",
    "Geometry": "geometry/",
    "Colour": "colour/ clahe",
    "Filters": "filter2d gaussian_blur laplacian median_blur morphology sharpen",
    "Noise and erasing": "erase gaussian_noise grid_mask jpeg random_erasing salt_and_pepper_noise "
    "shot_noise",
    "Policies and branches": "policy/ one_of views",
    "Mixing samples": "collage/ cutmix mixup",
    "Boxes": "boxes/",
    "Types and ranges": "values/ standardize",
    "Tensors": "tensor/",
    "Volumes": "volume/",
    "Audio": "audio/",
    "Fields": "fields/ sources/ cache",
    "Batches": "batch/",
}
OPENING = """# Operators

`./dev reference` generates this page from the operators' own descriptions, which `stoker ops NAME`
also prints.

{conventions}

Each picture has a step's input on the left and its result on the right, or two results of a random
step. Boxes, masks and keypoints are drawn where the step moves or uses them. An operator that names
a module needs [that module's package](packaging.md#toggles).
"""


def describe(program: Path, option: str) -> str:
    """What `stoker ops` prints with every module there. Listing reads only their manifests."""
    with tempfile.TemporaryDirectory() as folder:
        for manifest in ROOT.glob("src/modules/*/manifest.json"):
            shutil.copyfile(manifest, Path(folder, f"{manifest.parent.name}.json"))
            Path(folder, f"{manifest.parent.name}.so").touch()
        environment = os.environ | {"STOKER_MODULE_PATH": folder}
        return subprocess.check_output([program, "ops", option], env=environment, encoding="utf-8")


def group_of(operator: dict[str, Any]) -> str:
    name = operator["name"]
    families = ROOT.glob("src/operators/*/CMakeLists.txt")
    listed = {f"{path.parent.name}/": re.findall(r"\w+", path.read_text()) for path in families}
    folders = [folder for folder, names in listed.items() if name in names]
    for word in [name, *(["read/"] if operator["kind"] == "reader" else folders)]:
        for title, members in GROUPS.items():
            if word in members.split():
                return title
    sys.exit(f"{name} is in none of the GROUPS of scripts/docs/reference_page.py")


def illustration(operator: dict[str, Any]) -> str:
    name = operator["name"]
    if name not in EXAMPLES:
        if "image" in (operator.get("input"), operator.get("output")) and name not in NO_PICTURE:
            sys.exit(f"{name} has no picture; add it to scripts/docs/reference_examples.py")
        return ""
    caption = f"`{EXAMPLES[name].code}`"
    note = textwrap.fill(EXAMPLES[name].note, 100)
    return f"![Before and after {name}](pictures/{name}.jpg)\n\n{caption}\n{note}".strip() + "\n\n"


def anchor(title: str) -> str:
    return title.lower().replace(" ", "-")


def page(program: Path) -> str:
    opening, *rest = re.split(r"^## (\w+)\n\n", describe(program, "--markdown"), flags=re.M)
    texts = dict(zip(rest[::2], rest[1::2]))
    summaries = dict(re.findall(r"^\| \[`(\w+)`\]\S+ \| (.*) \|$", opening, re.M))
    groups: dict[str, list[dict[str, Any]]] = {title: [] for title in GROUPS}
    for operator in json.loads(describe(program, "--json")):
        groups[group_of(operator)].append(operator)

    index, sections = ["| group | operators |", "| --- | --- |"], []
    for title, operators in groups.items():
        links = {each["name"]: f"[`{each['name']}`](#{each['name']})" for each in operators}
        index.append(f"| [{title}](#{anchor(title)}) | {', '.join(links.values())} |")
        rows = "".join(f"| {link} | {summaries[name]} |\n" for name, link in links.items())
        sections.append(f"## {title}\n\n| operator | what it does |\n| --- | --- |\n{rows}")
        for operator in operators:
            summary, _, details = texts[operator["name"]].partition("\n\n")
            body = f"{summary}\n\n{illustration(operator)}{details}".strip()
            sections.append(f"### {operator['name']}\n\n{body}\n")
    conventions = opening.split("\n\n")[2]
    return "\n".join([OPENING.format(conventions=conventions), *index, "", *sections])


def main(program: Path) -> None:
    # Only the pictures need the Python package.
    from reference_pictures import picture

    text, pictures = page(program), {name: picture(each) for name, each in EXAMPLES.items()}
    shutil.rmtree(PICTURES, ignore_errors=True)
    PICTURES.mkdir()
    for name, data in pictures.items():
        (PICTURES / f"{name}.jpg").write_bytes(data)
    PAGE.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
