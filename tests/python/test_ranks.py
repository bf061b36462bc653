"""The frameworks on several real processes. `./dev check-frameworks` installs them."""

import difflib
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from support.package import ENVIRONMENT, ROOT, needs, write_photos

CHECKS = [
    "plain_ddp",
    "data_parallel_group",
    "accelerate_epochs_and_metrics",
    "accelerate_skips_without_computing",
    "accelerate_with_torchdata",
    "trainer_trains_and_resumes",
    "trainer_evaluates_exactly",
    "fabric",
    "lightning_fits_and_resumes",
    "lightning_resumes_a_stream",
    "lightning_overfits_and_predicts",
    "batches_by_size",
]


def run_ranks(script, count, folder, *arguments):
    settings = {
        "WORLD_SIZE": count,
        "LOCAL_WORLD_SIZE": count,
        # The ranks meet through a file. Frameworks only want to find these set.
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": 0,
        "GLOO_SOCKET_IFNAME": "lo",
        "ACCELERATE_USE_CPU": "true",
        "HF_HUB_OFFLINE": 1,
        "OMP_NUM_THREADS": 1,
        "JAX_PLATFORMS": "cpu",
    }
    command = [sys.executable, Path(__file__).with_name(script), *map(str, arguments)]
    logs, ranks = [folder / f"rank-{rank}.log" for rank in range(count)], []
    try:
        for rank, path in enumerate(logs):
            own = {k: str(v) for k, v in (settings | {"RANK": rank, "LOCAL_RANK": rank}).items()}
            with path.open("w") as log:
                output = {"stdout": log, "stderr": log}
                ranks.append(subprocess.Popen(command, env=ENVIRONMENT | own, cwd=folder, **output))
        statuses = [rank.wait(timeout=900) for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    assert statuses == [0] * count, "\n".join(path.read_text()[-3000:] for path in logs)


@needs("accelerate")
@needs("lightning")
@needs("torchdata")
@needs("transformers")
@pytest.mark.parametrize("count", [2, 3])
def test_torchs_frameworks_give_every_sample_once_and_resume(tmp_path, count):
    checks = CHECKS + ["examples"] * (count == 2)
    write_photos(tmp_path / "photos", 11)
    run_ranks("torch_ranks.py", count, tmp_path, tmp_path, *checks)
    assert all((tmp_path / f"{name}.{count - 1}").exists() for name in checks)


@needs("jax")
def test_jax_gets_the_batches_of_one_process_as_global_arrays(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    run_ranks("jax_ranks.py", 2, tmp_path, port)


@pytest.mark.parametrize("name", ["finetune", "accelerated"])
def test_an_example_is_a_few_lines_from_its_twin(name):
    twin, ours = (ROOT / f"examples/{name}{end}.py" for end in ("_torchvision", ""))
    changes = difflib.ndiff(twin.read_text().splitlines(), ours.read_text().splitlines())
    assert 0 < sum(line.startswith("+") for line in changes) <= 8
