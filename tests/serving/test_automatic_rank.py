"""rank="auto" finds what each launcher says, and ranks on one host share its CPUs."""

import os
import pickle
import sys
import types

import pytest
from support.package import numbers, rows, sk, write_photos

TORCHRUN = {"RANK": "2", "WORLD_SIZE": "3"}
OPEN_MPI = {"OMPI_COMM_WORLD_RANK": "1", "OMPI_COMM_WORLD_SIZE": "4"}
SLURM = {"SLURM_PROCID": "4", "SLURM_STEP_NUM_TASKS": "6", "SLURM_NTASKS": "8"}


@pytest.fixture(autouse=True)
def launch(monkeypatch):
    """Sets variables, in an environment that has no launcher's."""
    for name in list(os.environ):
        if name.startswith(("OMPI_", "PMI_", "MPI_", "SLURM_")) or name.endswith(tuple(TORCHRUN)):
            monkeypatch.delenv(name)
    return lambda variables: [monkeypatch.setenv(*pair) for pair in variables.items()]


@pytest.mark.parametrize(
    ("variables", "rank", "world_size"),
    [
        ({}, 0, 1),
        (TORCHRUN, 2, 3),
        (OPEN_MPI, 1, 4),
        ({"PMI_RANK": "0", "PMI_SIZE": "2"}, 0, 2),
        (SLURM, 4, 6),
        (SLURM | TORCHRUN, 2, 3),
        (SLURM | OPEN_MPI, 1, 4),
        ({"SLURM_PROCID": "0", "SLURM_NTASKS": "8"}, 0, 1),  # A batch script, without srun.
        ({"WORLD_SIZE": "1"}, 0, 1),
    ],
)
def test_the_innermost_launcher_decides(launch, variables, rank, world_size):
    launch(variables)
    loader = sk.Loader(numbers(12), rank="auto")
    assert (loader.rank, loader.world_size) == (rank, world_size)
    assert rows(loader, "number") == list(range(rank, 12, world_size))


@pytest.mark.parametrize(
    ("rank", "world_size"), [("", "2"), ("2", "2"), ("-1", "2"), ("0", "0"), ("0", "2x")]
)
def test_variables_that_make_no_sense_are_an_error(launch, rank, world_size):
    launch({"RANK": rank, "WORLD_SIZE": world_size})
    with pytest.raises(
        sk.InvalidError, match=f'WORLD_SIZE is "{world_size}", and RANK is "{rank}"'
    ):
        sk.Loader(numbers(4), rank="auto")


def test_it_takes_no_world_size():
    with pytest.raises(sk.InvalidError, match="finds world_size too"):
        sk.Loader(numbers(4), rank="auto", world_size=2)


def test_a_copy_finds_its_own_rank(launch):
    pickled = pickle.dumps(sk.Loader(numbers(6), rank="auto"))
    launch(TORCHRUN)
    assert rows(pickle.loads(pickled), "number") == [2, 5]


@pytest.mark.parametrize("running", [True, False])
def test_torch_distributed_comes_first_once_it_runs(launch, monkeypatch, running):
    threads = sk.info()["default_threads"]
    launch(TORCHRUN)
    answers = {"is_available": True, "is_initialized": running, "get_rank": 1, "get_world_size": 2}
    group = types.SimpleNamespace(**{name: (lambda v=v: v) for name, v in answers.items()})
    monkeypatch.setitem(sys.modules, "torch.distributed", group)
    torch = types.SimpleNamespace(cuda=types.SimpleNamespace(device_count=lambda: 0))
    monkeypatch.setitem(sys.modules, "torch", torch)
    loader = sk.Loader(numbers(6), rank="auto")
    assert (loader.rank, loader.world_size) == ((1, 2) if running else (2, 3))
    assert loader.profile()["threads"] == (max(1, threads // 2) if running else threads)


def test_ranks_on_one_host_share_its_cpus(launch):
    threads = sk.info()["default_threads"]
    launch(TORCHRUN | {"LOCAL_WORLD_SIZE": "2"})
    assert sk.Loader(numbers(6), rank="auto").profile()["threads"] == max(1, threads // 2)


def test_the_command_takes_auto(stoker, tmp_path):
    write_photos(tmp_path, 6)
    steps = [{"op": "read_folder", "root": tmp_path, "extensions": "png"}]
    assert stoker.rows(steps, "index", "--rank", "auto", env=TORCHRUN) == [2, 5]
    assert stoker.rows(steps, "index", "--rank=auto") == list(range(6))


def torch_group(monkeypatch, rank, world_size):
    answers = {
        "is_available": 1,
        "is_initialized": 1,
        "get_rank": rank,
        "get_world_size": world_size,
    }
    group = types.SimpleNamespace(**{name: (lambda v=v: v) for name, v in answers.items()})
    monkeypatch.setitem(sys.modules, "torch.distributed", group)
    torch = types.SimpleNamespace(cuda=types.SimpleNamespace(device_count=lambda: 0))
    monkeypatch.setitem(sys.modules, "torch", torch)


def jax_group(monkeypatch, rank, world_size):
    runtime = types.SimpleNamespace(global_state=types.SimpleNamespace(client=object()))
    monkeypatch.setitem(sys.modules, "jax._src.distributed", runtime)
    jax = types.SimpleNamespace(process_index=lambda: rank, process_count=lambda: world_size)
    monkeypatch.setitem(sys.modules, "jax", jax)


def torchrun(monkeypatch, rank, world_size):
    monkeypatch.setenv("RANK", str(rank))
    monkeypatch.setenv("WORLD_SIZE", str(world_size))


@pytest.mark.parametrize("join", [torchrun, torch_group, jax_group])
def test_one_of_several_ranks_must_say_what_it_reads(monkeypatch, join):
    join(monkeypatch, 0, 1)
    assert rows(sk.Loader(numbers(4)), "number") == [0, 1, 2, 3]
    join(monkeypatch, 1, 2)
    with pytest.raises(sk.InvalidError, match=r'one of 2 ranks.*"auto".*rank 0 and world_size 1'):
        sk.Loader(numbers(4))
    assert rows(sk.Loader(numbers(4), rank="auto"), "number") == [1, 3]
    assert rows(sk.Loader(numbers(4), rank=0, world_size=1), "number") == [0, 1, 2, 3]


def test_dataloader_workers_need_a_share_each(monkeypatch):
    class Batches:
        pass

    worker = types.SimpleNamespace(dataset=Batches(), id=1, num_workers=2)
    data = types.SimpleNamespace(IterableDataset=Batches, get_worker_info=lambda: worker)
    monkeypatch.setitem(sys.modules, "torch.utils.data", data)
    for share in {}, {"rank": 0, "world_size": 1}, {"rank": 0, "world_size": 2}:
        with pytest.raises(sk.InvalidError, match="2 workers would give the same samples"):
            list(sk.Loader(numbers(8), **share))
    assert rows(sk.Loader(numbers(8), rank=3, world_size=4), "number") == [3, 7]
    worker.id, worker.num_workers = 0, 1
    assert rows(sk.Loader(numbers(2)), "number") == [0, 1]
    worker.dataset, worker.num_workers = [], 2  # Its items are shared out by their index.
    assert rows(sk.Loader(numbers(2)), "number") == [0, 1]
