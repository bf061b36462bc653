"""The generated pages and their pictures are what ./dev reference makes of today's sources."""

import importlib
import io
import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD, has_module
from PIL import Image

sys.path.insert(0, str(Path(__file__).parent.parent.parent / "scripts/docs"))
import command_reference
import python_reference
import reference_page as reference

PROGRAM = BUILD / "bin/stoker"
STALE = "run ./dev reference"


@pytest.fixture(scope="module")
def operators():
    return {each["name"]: each for each in json.loads(reference.describe(PROGRAM, "--json"))}


def test_the_page_is_current():
    is_current = reference.PAGE.read_text(encoding="utf-8") == reference.page(PROGRAM)
    assert is_current, STALE


def test_the_commands_page_is_current():
    is_current = command_reference.PAGE.read_text("utf-8") == command_reference.page(PROGRAM)
    assert is_current, STALE


def test_the_python_page_is_current():
    is_current = python_reference.PAGE.read_text("utf-8") == python_reference.page()
    assert is_current, STALE


def test_the_python_page_has_every_public_name(operators):
    sk = importlib.import_module("support.package").sk
    names = {*sk.__all__, *(f"Loader.{name}" for name in vars(sk.Loader) if name[0] != "_")}
    headings = re.findall(r"^#+ (\S+)$", python_reference.PAGE.read_text("utf-8"), re.M)
    assert names - set(headings) - set(operators) == set()


def test_every_operator_has_a_section_whatever_the_toggles(operators):
    sections = re.findall(r"^### (\w+)$", reference.PAGE.read_text(encoding="utf-8"), re.M)
    assert sorted(sections) == sorted(operators)
    assert operators["clahe"]["module"] == "opencv"


def test_every_image_operator_has_a_small_picture_and_none_is_left_over(operators):
    linked = re.findall(r"\(pictures/(\w+)\.jpg\)", reference.PAGE.read_text(encoding="utf-8"))
    sizes = {path.stem: path.stat().st_size for path in reference.PICTURES.iterdir()}
    on_images = {
        name for name, op in operators.items() if "image" in (op.get("input"), op.get("output"))
    }
    assert on_images - set(linked) == {"decode_nifti", "pixel_mask", "resample_spacing", "shape_of"}
    assert sorted(linked) == sorted(sizes) == sorted(reference.EXAMPLES)
    assert max(sizes.values()) <= 15_000


@pytest.mark.parametrize("name", reference.EXAMPLES)
def test_a_picture_shows_what_its_operator_does_today(operators, name):
    importlib.import_module("support.package")
    module = operators[name].get("module")
    if module and not has_module(module):
        pytest.skip(f"USE_{module.upper()} is off")
    pictures = importlib.import_module("reference_pictures")
    kept = np.asarray(Image.open(reference.PICTURES / f"{name}.jpg")).astype(int)
    pixels = pictures.compose(reference.EXAMPLES[name])
    assert pixels.shape == kept.shape, STALE
    # Another JPEG library may need another quality to stay under the size.
    fresh = (Image.open(io.BytesIO(pictures.encode(pixels, each))) for each in pictures.QUALITIES)
    assert any(abs(kept - np.asarray(each)).mean() < 0.25 for each in fresh), STALE
