"""What holds for all containers: a true shuffle, cached indexes, shared and read-only data."""

import json
import os
import random
import shutil
import subprocess

import pytest
from support.writers import FORMATS, assert_survives, numbered, pairs, reader, refusal, write

each_format = pytest.mark.parametrize("kind", FORMATS)


def files_under(path):
    paths = sorted(path.rglob("*")) if path.is_dir() else [path]
    return {file: (file.stat().st_mtime_ns, file.read_bytes()) for file in paths if file.is_file()}


@each_format
@pytest.mark.parametrize("instructions", ["scalar", "best"])
def test_samples_come_back_as_written(stoker, tmp_path, kind, instructions):
    noise = random.Random(0)
    sizes = [0, 1, 31, 32, 33, 511, 512, 513, 4096, 12287, 12288, 40001, 140000]
    samples = [(noise.randbytes(size), label) for label, size in enumerate(sizes, -1)]
    step = write(kind, tmp_path / "data", samples)
    assert pairs(stoker, step, env={"STOKER_CPU": instructions}) == samples


@each_format
def test_records_stored_class_by_class_are_mixed_from_the_first_batch(stoker, tmp_path, kind):
    samples = [(b"%d" % number, number // 100) for number in range(2000)]
    step = write(kind, tmp_path / "data", samples)
    first = stoker.batches([step], "--shuffle", "--batch-size=100", "--steps=1")[0]
    assert len(set(first["label"])) >= 18


@each_format
def test_ranks_share_a_single_shard(stoker, tmp_path, kind):
    step = write(kind, tmp_path / "data", numbered(26))
    shares = [pairs(stoker, step, "--shuffle", f"--rank={rank}", "--world-size=2") for rank in "01"]
    assert [len(share) for share in shares] == [13, 13]
    assert sorted(shares[0] + shares[1]) == sorted(numbered(26))


@each_format
def test_processes_that_start_together_build_one_index_and_leave_the_data_alone(
    stoker, tmp_path, cache, kind
):
    (tmp_path / "data").mkdir()
    (tmp_path / "temporary").mkdir()
    pipeline = stoker.pipeline([write(kind, tmp_path / "data/set", numbered(500))])
    for path in [*(tmp_path / "data").rglob("*"), tmp_path / "data"]:
        path.chmod(0o555)
    before = files_under(tmp_path / "data")
    environment = os.environ | {"TMPDIR": str(tmp_path / "temporary")}
    command = [stoker.program, "check", pipeline]
    ranks = [
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment)
        for _ in range(6)
    ]
    messages = [rank.communicate()[1] for rank in ranks]
    assert all("checked 500 samples: 0 bad" in message for message in messages), messages
    assert sum("indexed 1 of 1" in message for message in messages) == 1
    assert files_under(tmp_path / "data") == before
    assert [file.suffix for file in files_under(cache)] == [".alias", ".index"]
    assert not list((tmp_path / "temporary").iterdir())


@each_format
def test_an_index_is_used_again_until_the_data_changes(stoker, tmp_path, kind):
    path = tmp_path / "data"
    step = write(kind, path, [(b"a" * 50, 1), (b"b" * 60, 2)])
    assert "indexed" in stoker("explain", stoker.pipeline([step])).stderr
    assert "indexed" not in stoker("explain", stoker.pipeline([step])).stderr
    # The same size and the same time of modification, as `cp -p` may leave.
    times = path.stat()
    write(kind, path, [(b"c" * 60, 3), (b"d" * 50, 4)])
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert pairs(stoker, step) == [(b"c" * 60, 3), (b"d" * 50, 4)]


@each_format
def test_data_is_read_without_a_cache(stoker, tmp_path, kind):
    step = write(kind, tmp_path / "data", numbered(5))
    (tmp_path / "file").touch()
    blocked = {"STOKER_CACHE_DIR": str(tmp_path / "file/cache")}
    assert "cache cannot be written" in refusal(stoker, step, code=0, env=blocked)
    assert pairs(stoker, step, env=blocked) == numbered(5)
    assert pairs(stoker, step, env={"STOKER_CACHE_DIR": ""}) == numbered(5)


@each_format
def test_a_state_follows_the_data_to_another_folder_but_not_to_other_data(stoker, tmp_path, kind):
    step = write(kind, tmp_path / "one", numbered(20))
    state, options = tmp_path / "state.json", ["--shuffle", "--batch-size=4"]
    whole = pairs(stoker, step, *options)
    pairs(stoker, step, *options, "--steps=2", "--save-state", state)
    shutil.move(tmp_path / "one", tmp_path / "two")
    assert pairs(stoker, reader(kind, tmp_path / "two"), *options, "--resume", state) == whole[8:]
    other = [(data.replace(b"sample", b"simple"), label) for data, label in numbered(20)]
    pipeline = stoker.pipeline([write(kind, tmp_path / "other", other)])
    refused = stoker("run", pipeline, "-o", tmp_path / "batches", "--resume", state, code=2)
    assert "data" in refused.stderr


@each_format
def test_sampling_by_class_finds_the_labels(stoker, tmp_path, kind):
    step = write(kind, tmp_path / "data", [(b"x" * 99, int(number < 4)) for number in range(40)])
    labels = stoker.rows([step, {"op": "balance"}], "label")
    assert labels.count(0) == labels.count(1) > 0


@each_format
def test_classes_name_stored_numbers(stoker, tmp_path, kind):
    step = write(kind, tmp_path / "data", numbered(3)) | {"classes": ["ant", "bee", "cat"]}
    explained = json.loads(stoker("explain", stoker.pipeline([step]), "--json").stdout)
    assert explained["classes"] == ["ant", "bee", "cat"]
    assert pairs(stoker, step) == numbered(3)


@each_format
def test_damage_anywhere_ends_in_an_answer_or_a_message(stoker, tmp_path, kind):
    path = tmp_path / "data"
    samples = numbered(30, size=300) + numbered(2, size=5000)
    pipeline = stoker.pipeline([write(kind, path, samples)])
    if kind == "leveldb":
        # Opening it again turns the log into a table.
        write(kind, path, samples[:3])
    originals = {file: data for file, (_, data) in files_under(path).items() if len(data) > 40}
    noise = random.Random(kind)
    for _ in range(int(os.environ.get("STOKER_DAMAGE_ROUNDS", "40"))):
        file = noise.choice(list(originals))
        data = bytearray(originals[file])
        if noise.random() < 0.25:
            del data[noise.randrange(len(data)) :]
        for _ in range(noise.choice([1, 3, 30]) if data else 0):
            # Headers start at the start of blocks and pages.
            near = noise.randrange(0, len(data), noise.choice([1, 512, 4096]))
            data[min(near + noise.randrange(160), len(data) - 1)] = noise.randrange(256)
        file.write_bytes(data)
        assert_survives(stoker, pipeline)
        file.write_bytes(originals[file])


@pytest.mark.parametrize(
    ("kind", "module"), [("webdataset", "archive"), ("lmdb", "lmdb"), ("leveldb", "leveldb")]
)
def test_a_missing_module_names_its_package(stoker, tmp_path, kind, module):
    for part in "bin/stoker", "lib/libstoker.so.0":
        (tmp_path / part).parent.mkdir()
        shutil.copy(stoker.build / part, tmp_path / part)
    stoker.program = tmp_path / "bin/stoker"
    alone = {"LD_LIBRARY_PATH": str(tmp_path / "lib"), "STOKER_MODULE_PATH": ""}
    assert f"the {module} module is not installed" in refusal(
        stoker, reader(kind, stoker.program), env=alone
    )
