"""stoker.ray on a real local cluster. ./dev check-scaling runs this without a network."""

import os
import re
import signal

import numpy as np
import pytest
import ray
from manual.blocks import BLOCKS
from manual.needs import NEEDS
from ray_cases import LoaderCases, on_ray
from scaling_support import events, photos, plain
from support.package import ENVIRONMENT, sk, write_photos


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with open("/proc/self/net/dev") as devices:
        assert [line.split(":")[0].strip() for line in devices if ":" in line] == ["lo"]
    assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"
    os.environ["PYTHONPATH"] = ENVIRONMENT["PYTHONPATH"]
    ray.init(address="local", num_cpus=3, include_dashboard=False, object_store_memory=200 << 20)
    yield
    ray.shutdown()


class TestLoader(LoaderCases):
    pass


def test_killing_a_worker_changes_no_byte(tmp_path):
    pipeline = photos(tmp_path)
    marked = pipeline.map(lambda label: os.getpid(), input="label", output="process")
    found, processes = [], []
    with on_ray.Loader(marked, 1, shuffle=True, actors=2) as loader:
        for step, batch in enumerate(loader):
            processes.append(int(batch.pop("process")[0]))
            found.append(batch)
            if step == 3:
                os.kill(processes[-1], signal.SIGKILL)
    assert plain(found) == events(sk.Loader(pipeline, 1, shuffle=True))
    assert len(set(processes)) == 3
    assert os.getpid() not in processes


def test_a_batch_that_kills_every_actor_is_an_error():
    source = sk.read_arrays(x=np.arange(2)).map(lambda x: os._exit(1) if x else x, input="x")
    with (
        on_ray.Loader(source, 2, actors=1, actor_options={"max_task_retries": 1}) as loader,
        pytest.raises(sk.FatalError, match="a Ray actor failed"),
    ):
        list(loader)


def test_the_data_source_has_each_good_sample_once(tmp_path):
    pipeline = photos(tmp_path, bad=(2, 4, 5, 6, 7))
    pipeline = pipeline.map(lambda label: "é" * int(label), input="label", output="word")
    local = sk.Loader(pipeline, 1, shuffle=True, seed=3, on_error="skip")
    local.set_epoch(2)
    expected = {int(batch["index"][0]): batch for batch in local if batch["valid"][0]}
    options = {"shuffle": True, "seed": 3, "epoch": 2, "batch_size": 4}
    rows = on_ray.read(pipeline, on_error="skip", **options).take_all()
    assert sorted(row["index"] for row in rows) == sorted(expected)
    for row in rows:
        batch = expected[row["index"]]
        assert (row["label"], row["word"]) == (batch["label"][0], batch["word"][0])
        for name in ("image", "crop"):
            assert plain(row[name]) == plain(batch[name][0])
    with pytest.raises(Exception, match="002.png"):
        on_ray.read(pipeline, batch_size=23).take_all()


def test_the_manuals_examples_run(tmp_path, monkeypatch, capsys):
    write_photos(tmp_path / "photos", 10)
    monkeypatch.chdir(tmp_path)
    exec("\n".join(block.code for block in BLOCKS if re.search(NEEDS["Ray"].sign, block.code)), {})
    printed = capsys.readouterr().out.splitlines()
    assert {"(8, 3, 224, 224)", "(2, 3, 224, 224)", "10"} <= set(printed)
