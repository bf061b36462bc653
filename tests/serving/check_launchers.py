"""The examples under a real torchrun and mpirun. ./dev check-scaling runs this offline."""

import json
import os
import re
import runpy
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from support.package import BUILD, ENVIRONMENT, ROOT, sk

EXAMPLE = ROOT / "examples" / "ddp.py"
TRAIN, VAL = 101, 37  # Neither divides among the ranks.

# The example itself, with a note of what each step trains on. A rank kills itself when told to.
WATCHED = """
import json, os, runpy, signal, sys, torch.distributed as dist
main = runpy.run_path(sys.argv.pop(1))["main"]
train_step, steps = main.__globals__["train_step"], []

def watched_step(model, optimizer, batch, device):
    if str(len(steps)) == os.environ.get("DIE_AT"):
        dist.barrier()
        if dist.get_rank() == 1:
            os.kill(os.getpid(), signal.SIGKILL)
    train_step(model, optimizer, batch, device)
    steps.append(batch["index"][batch["valid"]].tolist())
    with open(f"trained-{dist.get_world_size()}-{dist.get_rank()}.json", "w") as file:
        json.dump(steps, file)

main.__globals__["train_step"] = watched_step
main()
"""


def write_tinted(folder, count):
    """Noise whose class shows faintly, so that a model gets some right and some wrong."""
    random = np.random.default_rng(count)
    for number in range(count):
        pixels = random.integers(0, 120, (40, 48, 3)) + random.integers(0, 80, 3)
        pixels[..., number % 3] += 40
        (folder / str(number % 3)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.astype(np.uint8)).save(folder / str(number % 3) / f"{number}.png")


def run(command, folder, **variables):
    options = {"capture_output": True, "text": True, "timeout": 600}
    return subprocess.run(command, cwd=folder, env=ENVIRONMENT | variables, check=False, **options)


def torchrun(folder, ranks, **variables):
    launch = ["-m", "torch.distributed.run", f"--nproc-per-node={ranks}", "--master-addr=127.0.0.1"]
    options = ["train", "val", "--epochs=1", "--batch-size=4", "--save-every=1"]
    command = [sys.executable, *launch, "watched.py", EXAMPLE, *options]
    result = run(command, folder, GLOO_SOCKET_IFNAME="lo", CUDA_VISIBLE_DEVICES="", **variables)
    notes = [folder / f"trained-{ranks}-{rank}.json" for rank in range(ranks)]
    assert all(note.exists() for note in notes), result.stderr
    return result, [json.loads(note.read_text()) for note in notes]


def single_process_score(folder):
    model = runpy.run_path(str(EXAMPLE))["make_model"](3)
    model.load_state_dict(torch.load(folder / "checkpoint.pt")["model"])
    val = sk.read_folder(folder / "val").decode_image().resize(shorter=36).center_crop(size=32)
    (batch,) = sk.Loader(val.normalize(), VAL, framework="torch")
    return int((model(batch["image"]).argmax(1) == batch["label"]).sum())


def test_a_job_killed_with_2_ranks_and_resumed_with_3_trains_on_each_sample_once(tmp_path):
    write_tinted(tmp_path / "train", TRAIN)
    write_tinted(tmp_path / "val", VAL)
    (tmp_path / "watched.py").write_text(WATCHED)
    killed, before = torchrun(tmp_path, 2, DIE_AT="5")
    assert killed.returncode != 0
    assert "SIGKILL" in killed.stderr
    assert list(map(len, before)) == [5, 5]

    resumed, after = torchrun(tmp_path, 3)
    assert resumed.returncode == 0, resumed.stderr
    assert list(map(len, after)) == [6, 6, 6]
    trained = [index for rank in before + after for step in rank for index in step]
    assert sorted(trained) == list(range(TRAIN))
    right = single_process_score(tmp_path)
    assert resumed.stdout.splitlines()[-1] == f"epoch 0: {right} of {VAL} right"
    assert VAL / 3 < right < VAL


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_mpi_example_sees_each_sample_once(tmp_path, ranks):
    write_tinted(tmp_path / "photos", VAL)
    paths = [f"-I{ROOT}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lstoker"]
    compiler = ["mpicc", "-Wall", "-Wextra", "-Werror", ROOT / "examples/mpi.c", *paths]
    subprocess.run(compiler, cwd=tmp_path, check=True)
    as_root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
    result = run(["mpirun", *as_root, "--oversubscribe", "-n", str(ranks), "./a.out"], tmp_path)
    assert result.returncode == 0, result.stderr
    mean = re.fullmatch(rf"{VAL} samples on {ranks} ranks, mean (\S+)\n", result.stdout)[1]
    (batch,) = sk.Loader(sk.recipe("imagenet-val", tmp_path / "photos"), VAL)
    assert float(mean) == pytest.approx(batch["image"].mean(dtype=np.float64), abs=1e-9)
