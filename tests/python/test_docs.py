"""The examples of the Python pages run, in order, in a folder with `train` and `val` photos."""

import runpy
import sys

import pytest
from PIL import Image
from support import ROOT, examples, needs, run_script, write_photos

PAGES = ["python.md", "custom-steps.md", "from-torchvision.md", "from-dali.md", "tensors.md"]
SIGNS = {"numba": 'jit="numba"', "torchvision": "torch", "nvidia.dali": "nvidia.dali"}


def needed_by(example):
    return next((package for package, sign in SIGNS.items() if sign in example), None)


def runs():
    """Each page by itself, and again with the examples that need each optional package."""
    for page in PAGES:
        for package in dict.fromkeys(map(needed_by, examples(page))):
            yield pytest.param(page, package, marks=[needs(package)] if package else [])


@pytest.mark.parametrize(("page", "package"), list(runs()))
def test_a_pages_examples_run(tmp_path, page, package):
    for name in ("train", "val"):
        write_photos(tmp_path / name, 16)
    chosen = [example for example in examples(page) if needed_by(example) in (None, package)]
    script = "\n".join(
        ["import warnings; warnings.simplefilter('ignore', DeprecationWarning)", *chosen]
    )
    # Keeps DALI's S3 client off the network.
    run_script(script, cwd=tmp_path, env={"AWS_EC2_METADATA_DISABLED": "true"})


@needs("numba")
def test_the_custom_step_example_draws_its_preview(tmp_path, monkeypatch, capsys):
    write_photos(tmp_path / "photos")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["custom_step.py", "photos"])
    runpy.run_path(str(ROOT / "examples" / "custom_step.py"), run_name="__main__")
    assert "map:image:1" in capsys.readouterr().out
    assert Image.open("preview.png").width > 224
