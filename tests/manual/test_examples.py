"""Every fenced block of the manual, and every file in examples/, is run.

session.py says how each language is run, and needs.py what is skipped where. A command that exists
to meet a need names it in STOKER_MANUAL_NEEDS, and its examples then fail instead of skipping.
"""

import contextlib
import gzip
import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from cli.test_install import compiler_flags
from manual import data_sets
from manual.blocks import BLOCKS, PAGES, ROOT, blocks_of, without_dev
from manual.needs import CUDA_DOUBLE, NEEDS, has_gpu, missing_for
from PIL import Image
from support.package import BUILD, ENVIRONMENT

EXAMPLES_RUN_BY = {
    "CMakeLists.txt": "tests/cli/test_install.py",
    "accelerated.py": "tests/python/torch_ranks.py",
    "accelerated_torchvision.py": "tests/python/torch_ranks.py",
    "aspect_buckets.py": "tests/python/torch_ranks.py",
    "custom_step.py": "tests/manual/test_examples.py",
    "ddp.py": "tests/serving/check_launchers.py",
    "debian": "debian/tests/example-package",
    "fashion_mnist.py": "tests/manual/test_examples.py",
    "finetune.py": "tests/python/torch_ranks.py",
    "finetune_torchvision.py": "tests/python/torch_ranks.py",
    "load.c": "tests/cli/test_install.py",
    "mixture.py": "tests/manual/test_examples.py",
    "mpi.c": "tests/serving/check_launchers.py",
    "plugin.c": "tests/cli/test_install.py",
    "speech_ctc.py": "tests/manual/test_examples.py",
    "train_yolo.py": "tests/peers/test_peer_detection.py",
    "video_views.py": "tests/operators/video/test_video_views.py",
    "volume_patches.py": "tests/operators/tensors/test_nifti.py",
}


def skip_without(missing):
    for name in missing:
        assert name != os.getenv("STOKER_MANUAL_NEEDS"), f"{name} should be here"
    if missing:
        pytest.skip(f"needs {' and '.join(missing)}: run {NEEDS[missing[0]].command}")


def with_missing(blocks):
    """Shown output needs what the block before it needs."""
    missing = []
    for block in blocks:
        missing = missing if block.language == "text" else missing_for(block.code)
        yield block, missing


def runnable_parts(blocks):
    """Of a Python block that lacks something, as much as can do without."""
    for block, missing in with_missing(blocks):
        code = without_dev(block.code)
        for name in missing:
            code = code.replace(*NEEDS[name].instead)
        if not missing or block.language == "python":
            stop_at = [NEEDS[name].sign for name in missing]
            yield block._asdict() | {"code": code, "stop_at": stop_at}


def environment_in(folder):
    variables = {
        "PATH": f"{BUILD / 'bin'}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": f"{folder}/pkgconfig:{os.getenv('PKG_CONFIG_PATH', '')}",
        "EXAMPLE_FLAGS": " ".join(compiler_flags()),
        "STOKER_CACHE_DIR": f"{folder}/cache",
        "AWS_EC2_METADATA_DISABLED": "true",  # Keeps DALI's S3 client off the network.
    }
    if CUDA_DOUBLE.exists() and not has_gpu():
        libraries = f"{CUDA_DOUBLE.parent}:{BUILD / 'lib'}"
        variables |= {"LD_LIBRARY_PATH": libraries, "CUDA_VISIBLE_DEVICES": "0"}
    return ENVIRONMENT | variables


def run_in(folder, *command, **options):
    options |= {"env": environment_in(folder), "capture_output": True, "text": True}
    result = subprocess.run(command, cwd=folder, timeout=600, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def new_folder(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    with contextlib.chdir(data):
        data_sets.write_all()
    return lambda: shutil.copytree(data, tmp_path_factory.mktemp("page") / "work", symlinks=True)


@pytest.fixture(scope="module")
def failures_of(new_folder):
    """Runs a page once, and gives what went wrong in each block that ran, by its line."""

    @cache
    def run_page(page):
        folder, parts = new_folder(), list(runnable_parts(blocks_of(page)))
        command = [sys.executable, "-P", Path(__file__).with_name("session.py"), "report"]
        run_in(folder, *command, input=json.dumps(parts))
        return json.loads((folder / "report").read_text())

    return run_page


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: f"{block.page}:{block.line}")
def test_the_block_does_what_the_page_says(failures_of, block):
    missing = dict(with_missing(blocks_of(block.page)))[block]
    if failure := failures_of(block.page).get(str(block.line), None if missing else "not run"):
        pytest.fail(f"{block.page}:{block.line}\n{block.code}\n{failure}", pytrace=False)
    skip_without(missing)


@pytest.mark.parametrize(
    ("block", "failure"),
    [
        ("```rust\nfn main() {}\n```", "nothing runs a block of the language 'rust'"),
        ("```\nsome output\n```", "nothing runs a block of the language ''"),
        ("```python\nimport stoker\nbad = stoker.read_folder('absent')\n```", "absent"),
        ('```json\n{"op": "resise"}\n```', "resise"),
        ("```sh\nstoker launch\ntrue\n```", "status 2"),
        ("```sh\nstoker serve train.json --help\n```", "only at an ipc:// address"),
        ("```console\n$ echo 12\n1\n```", "the manual shows"),
        ("```sh\necho 1\n```\n```text\n2\n```", "the manual shows"),
    ],
)
def test_a_wrong_block_is_noticed(failures_of, tmp_path, monkeypatch, block, failure):
    page = tmp_path / "wrong.md"
    page.write_text(f"# Wrong\n\n{block}\n")
    monkeypatch.setitem(PAGES, str(page), page)
    assert failure in "".join(failures_of(str(page)).values())


def test_each_file_in_examples_has_a_test():
    names = {path.name for path in (ROOT / "examples").iterdir()} - {"__pycache__"}
    assert names == set(EXAMPLES_RUN_BY)
    for name, test in EXAMPLES_RUN_BY.items():
        assert "examples" in (ROOT / test).read_text(), f"{test} does not run {name}"


def run_example(folder, name, *arguments):
    skip_without(missing_for((ROOT / "examples" / name).read_text()))
    return run_in(folder, sys.executable, ROOT / "examples" / name, *arguments)


def test_the_custom_step_example_draws_its_preview(new_folder):
    folder = new_folder()
    assert "map:image:1" in run_example(folder, "custom_step.py", "photos")
    assert Image.open(folder / "preview.png").width > 224


def test_the_speech_example_lowers_its_loss(new_folder):
    lines = run_example(new_folder(), "speech_ctc.py", "data/train", "--epochs=15").splitlines()
    assert float(lines[-1].split()[-1]) < float(lines[0].split()[-1]) / 2


def test_the_mixture_example_shifts_its_shares(new_folder):
    assert run_example(new_folder(), "mixture.py", "photos", "train").splitlines() == [
        f"epoch {epoch}: {64 - count} from photos, {count} from train"
        for epoch, count in enumerate([16, 32, 48])
    ]


def test_the_training_example_learns_to_tell_dark_from_bright(tmp_path):
    labels = np.arange(1024, dtype=np.uint8) % 2
    for part in ("train", "t10k"):
        images = bytes(16) + np.repeat(labels * 255, 28 * 28).tobytes()
        (tmp_path / f"{part}-images-idx3-ubyte.gz").write_bytes(gzip.compress(images))
        (tmp_path / f"{part}-labels-idx1-ubyte.gz").write_bytes(
            gzip.compress(bytes(8) + bytes(labels))
        )
    assert run_example(tmp_path, "fashion_mnist.py", ".") == "test accuracy 100.00%\n"
