"""Order, ranks, last batches, error policies and resuming."""

import json
import math
import shutil

import numpy as np
import pytest
from PIL import Image


def data_set(folder, count, bad=(), seed=0):
    folder.mkdir(exist_ok=True)
    random = np.random.default_rng(seed)
    for index in range(count):
        path = folder / f"{index:03}.png"
        Image.fromarray(random.integers(0, 256, (9, 9, 3), dtype=np.uint8)).save(path)
        if index in bad:
            path.write_bytes(b"")
    return [
        {"op": "read_folder", "root": folder},
        {"op": "decode_image"},
        {"op": "random_resized_crop", "size": 4},
    ]


def real_rows(batches):
    return [
        (int(index), image.tobytes())
        for batch in batches
        for index, image, valid in zip(batch["index"], batch["image"], batch["valid"], strict=True)
        if valid
    ]


def on_ranks(stoker, steps, ranks, *options):
    return [
        stoker.batches(steps, "--shuffle", "--rank", rank, "--world-size", ranks, *options)
        for rank in range(ranks)
    ]


@pytest.mark.parametrize("last", ["partial", "pad", "drop"])
@pytest.mark.parametrize(("count", "ranks", "size"), [(26, 4, 6), (1, 2, 3), (3, 4, 1), (24, 2, 4)])
def test_ranks_share_one_order_and_take_equal_steps(stoker, tmp_path, last, count, ranks, size):
    steps = data_set(tmp_path, count)
    options = ["--batch-size", size, "--last", last]
    full, rest = divmod(count, size * ranks)
    if last == "drop" and not full:
        options += ["--rank", 0, "--world-size", ranks]
        assert "no steps" in stoker("explain", stoker.pipeline(steps), *options, code=2).stderr
        return
    tail = {"partial": [math.ceil(rest / ranks)], "pad": [size], "drop": []}[last] if rest else []
    whole = real_rows(stoker.batches(steps, "--shuffle"))
    assert sorted(index for index, _ in whole) == list(range(count))
    for rank, batches in enumerate(on_ranks(stoker, steps, ranks, *options)):
        assert [len(batch["index"]) for batch in batches] == [size] * full + tail
        assert real_rows(batches) == whole[rank : count - rest * (last == "drop") : ranks]
        assert all(0 <= index < count for batch in batches for index in batch["index"])


def test_seed_and_epoch_change_the_order_and_nothing_else_does(stoker, tmp_path):
    steps = data_set(tmp_path, 30)

    def run(*options):
        return real_rows(stoker.batches(steps, "--shuffle", *options))

    first = run("--threads", 1)
    assert run("--threads", 5, "--batch-size", 7, "--prefetch", 1) == first
    assert run("--epochs", 2) == first + run("--epoch", 1)
    orders = [[index for index, _ in rows] for rows in (first, run("--seed", 1), run("--epoch", 1))]
    assert len({tuple(order) for order in orders}) == 3


def test_skip_removes_bad_rows_and_leaves_one_filler(stoker, tmp_path):
    clean = real_rows(stoker.batches(data_set(tmp_path / "clean", 9)))
    bad = {0, 3, 4, 5}
    steps = data_set(tmp_path / "mixed", 9, bad)
    batches = stoker.batches(steps, "--batch-size", 3, "--on-error", "skip")
    assert [batch["valid"].tolist() for batch in batches] == [[True] * 2, [False], [True] * 3]
    assert batches[1]["index"][0] not in bad
    assert real_rows(batches) == [row for row in clean if row[0] not in bad]


def test_replace_puts_the_same_filler_at_a_position_for_any_batch_size(stoker, tmp_path):
    bad = set(range(2, 12))
    steps = data_set(tmp_path, 16, bad)
    runs = [stoker.batches(steps, "--batch-size", n, "--on-error", "replace") for n in (16, 3)]
    for field in ("index", "image", "valid"):
        assert np.array_equal(runs[0][0][field], np.concatenate([b[field] for b in runs[1]]))
    assert runs[0][0]["valid"].tolist() == [index not in bad for index in range(16)]
    assert not bad & set(runs[0][0]["index"])


def test_padding_passes_over_a_bad_sample_and_reports_it_once(stoker, tmp_path):
    pipeline = stoker.pipeline(data_set(tmp_path / "data", 5, {0}))
    options = [
        "--batch-size",
        4,
        "--last",
        "pad",
        "--on-error",
        "skip",
        "--output",
        tmp_path / "out",
    ]
    assert stoker("run", pipeline, *options).stderr.count("000.png") == 1
    assert np.load(tmp_path / "out" / "000001" / "valid.npy").tolist() == [True] + [False] * 3


@pytest.mark.parametrize("policy", ["skip", "replace"])
def test_a_data_set_with_nothing_good_is_fatal(stoker, tmp_path, policy):
    pipeline = stoker.pipeline(data_set(tmp_path / "data", 4, range(4)))
    result = stoker("run", pipeline, "--on-error", policy, "--output", tmp_path / "out", code=1)
    assert "none of 4 samples tried is good" in result.stderr


@pytest.mark.parametrize("taken", [1, 3, 4, 5])
def test_resuming_twice_gives_the_unbroken_run(stoker, tmp_path, taken):
    steps = data_set(tmp_path / "data", 14)
    options = ["--shuffle", "--batch-size", 4]
    first, second = tmp_path / "first.json", tmp_path / "second.json"
    long = [*options, "--epochs", 9]
    unbroken = stoker.batches(steps, *long, "--steps", taken + 8)
    pieces = stoker.batches(steps, *long, "--steps", taken, "--save-state", first)
    pieces += stoker.batches(steps, *long, "--steps", 2, "--resume", first, "--save-state", second)
    pieces += stoker.batches(steps, *long, "--steps", 6, "--resume", second, "--threads", 3)
    assert real_rows(pieces) == real_rows(unbroken)
    assert first.stat().st_size < 1000


def test_a_state_is_equal_on_all_ranks_and_resumes_on_another_number(stoker, tmp_path):
    steps = data_set(tmp_path / "data", 29)
    seen, states = [], []
    for rank in range(2):
        states.append(tmp_path / f"state-{rank}.json")
        options = ["--rank", rank, "--world-size", 2, "--save-state", states[rank]]
        seen += stoker.batches(steps, "--shuffle", "--batch-size", 3, "--steps", 2, *options)
    assert states[0].read_text() == states[1].read_text()
    for batches in on_ranks(stoker, steps, 3, "--batch-size", 2, "--resume", states[0]):
        assert len(batches) == 3
        seen += batches
    assert sorted(real_rows(seen)) == sorted(real_rows(stoker.batches(steps, "--shuffle")))


def test_a_state_follows_its_data_and_no_other(stoker, tmp_path):
    state = tmp_path / "state.json"
    stoker.batches(
        data_set(tmp_path / "a", 12, {11}), "--batch-size", 4, "--steps", 1, "--save-state", state
    )

    def resume(steps, code):
        options = ["--resume", state, "--output", tmp_path / "out"]
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        return stoker("run", stoker.pipeline(steps), *options, code=code).stderr

    resume(data_set(tmp_path / "moved-and-mended", 12), 0)
    assert "with 12 samples and not 13" in resume(data_set(tmp_path / "longer", 13), 2)
    assert "other contents" in resume(data_set(tmp_path / "namesakes", 12, seed=1), 2)
    renamed = data_set(tmp_path / "renamed", 12)
    (tmp_path / "renamed" / "005.png").rename(tmp_path / "renamed" / "005b.png")
    assert "other names" in resume(renamed, 2)
    state.write_text(json.dumps(json.loads(state.read_text()) | {"position": 13}))
    assert "damaged" in resume(data_set(tmp_path / "a", 12), 2)


def test_under_a_launcher_only_a_command_that_hands_samples_on_needs_a_rank(stoker, tmp_path):
    pipeline = stoker.pipeline(data_set(tmp_path / "data", 2))
    launcher = {"RANK": "1", "WORLD_SIZE": "4"}
    refusal = stoker("run", pipeline, "-o", tmp_path / "out", env=launcher, code=2).stderr
    assert "one of 4 ranks" in refusal
    stoker("run", pipeline, "-o", tmp_path / "out", "--world-size", 1, env=launcher)
    assert not stoker("explain", pipeline, env=launcher).stderr


@pytest.mark.parametrize("place", [1, 2])
def test_a_cache_changes_no_byte(stoker, tmp_path, place):
    steps = data_set(tmp_path, 20, {4})
    options = ["--shuffle", "--epochs", 3, "--batch-size", 6, "--on-error", "skip"]
    cached = [*steps[:place], {"op": "cache"}, *steps[place:]]
    assert real_rows(stoker.batches(cached, *options)) == real_rows(stoker.batches(steps, *options))


@pytest.mark.parametrize(
    "step",
    [
        {"op": "random_crop", "size": 2},
        {"op": "flip", "p": 0.5},
        {"op": "resize", "shorter": {"choice": [2, 3]}},
    ],
)
def test_a_cache_refuses_to_follow_a_random_step(stoker, tmp_path, step):
    steps = [*data_set(tmp_path, 1)[:2], step]
    for random in (steps, [{"op": "concat", "pipelines": [steps]}]):
        result = stoker("explain", stoker.pipeline([*random, {"op": "cache"}]), code=2)
        assert f"cannot follow {step['op']}, which is random" in result.stderr
