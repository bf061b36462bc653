"""Subsets, splits, weights, balance, given orders, block shuffles and concatenation."""

import json
import os
from collections import Counter

import numpy as np
import pytest
from PIL import Image

LABELS = [0] * 70 + [1] * 20 + [2] * 10


@pytest.fixture
def reader(tmp_path):
    (tmp_path / "a.bin").write_bytes(b"a")
    (tmp_path / "list.txt").write_text("".join(f"a.bin {label}\n" for label in LABELS))
    return {"op": "read_list", "path": tmp_path / "list.txt"}


def column(stoker, steps, field, *options):
    steps = [*steps, {"op": "select", "fields": ["label"]}]
    return [int(row) for row in stoker.rows(steps, field, "--batch-size", 5000, *options)]


def indices(stoker, steps, *options):
    return column(stoker, steps, "index", *options)


@pytest.mark.parametrize(
    "bounds", [{"stop": 7}, {"start": -9, "step": 4}, {"start": 3, "stop": 900}]
)
def test_a_range_is_a_python_slice(stoker, reader, bounds):
    chosen = slice(*(bounds.get(name) for name in ("start", "stop", "step")))
    assert indices(stoker, [reader, {"op": "subset", **bounds}]) == list(range(100))[chosen]


def test_subsets_nest_and_shuffle(stoker, reader):
    steps = [reader, {"op": "subset", "start": 50}, {"op": "subset", "indices": [9, 2, 2, 40, 0]}]
    assert indices(stoker, steps) == [59, 52, 52, 90, 50]
    assert sorted(indices(stoker, steps, "--shuffle")) == [50, 52, 52, 59, 90]


@pytest.mark.parametrize(
    "content",
    [
        b"4\n1\n7\n",
        b"\xef\xbb\xbf4, 1\r\n\r\n# note\r\n7",
        b"[4, 1.0, 7e0]",
        "4;1;7".encode("utf-16"),
    ],
)
def test_indices_come_from_a_file_as_people_save_it(stoker, reader, tmp_path, content):
    (tmp_path / "some.txt").write_bytes(content)
    assert indices(stoker, [reader, {"op": "subset", "path": tmp_path / "some.txt"}]) == [4, 1, 7]


@pytest.mark.parametrize("stratify", [False, True])
def test_a_split_has_every_sample_on_one_side_whatever_the_loaders_seed(stoker, reader, stratify):
    split = {"op": "split", "validation_fraction": 0.2, "stratify": stratify}
    train = indices(stoker, [reader, split | {"part": "train"}], "--seed", 1)
    held = indices(stoker, [reader, split | {"part": "validation"}], "--seed", 2)
    assert len(held) == 20
    assert sorted(train + held) == list(range(100))
    assert held != indices(stoker, [reader, split | {"part": "validation", "seed": 1}])
    assert not stratify or Counter(LABELS[index] for index in held) == {0: 14, 1: 4, 2: 2}


def test_weights_set_how_often_a_sample_comes(stoker, reader):
    steps = [reader, {"op": "subset", "stop": 4}]
    steps += [{"op": "weighted", "weights": [0, 1, 3, 0], "samples": 4000}]
    drawn = indices(stoker, steps)
    assert set(drawn) == {1, 2}
    assert 2880 < drawn.count(2) < 3120
    assert drawn != indices(stoker, steps, "--epoch", 1)


def test_class_weights_apply_to_each_sample_of_the_class(stoker, reader):
    steps = [reader, {"op": "weighted", "class_weights": [1, 0, 7], "samples": 4000}]
    counts = Counter(column(stoker, steps, "label"))
    assert counts[1] == 0
    assert 1870 < counts[0] < 2130


def test_balance_gives_classes_equal_shares_and_repeats_least(stoker, reader):
    steps = [reader, {"op": "balance", "samples": 90}]
    drawn = indices(stoker, steps)
    assert Counter(LABELS[index] for index in drawn) == {0: 30, 1: 30, 2: 30}
    repeats = {(LABELS[index], count) for index, count in Counter(drawn).items()}
    assert repeats == {(0, 1), (1, 1), (1, 2), (2, 3)}
    assert set(indices(stoker, steps, "--epochs", 30)) == set(range(100))


def test_a_given_order_holds_under_shuffle_and_can_change_by_epoch(stoker, reader):
    steps = [reader, {"op": "reorder", "indices": [5, 3, 8, 1, 0, 2], "samples": 3}]
    assert indices(stoker, steps, "--shuffle", "--epochs", 3) == [5, 3, 8, 1, 0, 2, 5, 3, 8]


def test_a_block_shuffle_has_every_sample_once_and_stays_local(stoker, reader):
    steps = [reader, {"op": "block_shuffle", "block_size": 8, "blocks": 3}]
    order = indices(stoker, steps, "--shuffle")
    assert sorted(order) == list(range(100))
    assert order != indices(stoker, steps, "--epoch", 1)
    for start in range(0, 100, 24):
        window = set(order[start : start + 24])
        assert sum((index - 1) % 100 not in window for index in window) <= 3
    assert np.mean(np.diff(order) == 1) < 0.2


def test_ranks_share_a_sampled_epoch(stoker, reader):
    steps = [reader, {"op": "balance"}]
    whole = indices(stoker, steps, "--shuffle")
    for rank in range(2):
        assert (
            indices(stoker, steps, "--shuffle", "--rank", rank, "--world-size", 2) == whole[rank::2]
        )


def test_a_state_from_the_other_side_of_a_split_is_refused(stoker, reader, tmp_path):
    sides = [
        {"op": "split", "validation_fraction": 0.5, "part": part}
        for part in ("train", "validation")
    ]
    stoker.batches([reader, sides[0]], "--save-state", tmp_path / "state.json")
    arguments = ["--output", tmp_path / "out", "--resume", tmp_path / "state.json"]
    assert (
        "other data"
        in stoker("run", stoker.pipeline([reader, sides[1]]), *arguments, code=2).stderr
    )


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([{"op": "subset", "indices": [100]}], "100 is not an index of one of the 100 samples"),
        ([{"op": "subset", "start": 100}], "leaves none of the 100 samples"),
        ([{"op": "weighted", "weights": [1]}], "1 weights for 100 samples"),
        ([{"op": "weighted", "class_weights": [1, 1]}], "no weight for label 2"),
        ([{"op": "weighted", "class_weights": [0, 0, 0]}], "every weight is 0"),
        ([{"op": "reorder", "indices": [1, 2, 3], "samples": 2}], "do not make whole epochs"),
        ([{"op": "block_shuffle"}, {"op": "subset", "stop": 1}], "before the step that fixes"),
        ([{"op": "balance"}, {"op": "balance"}], "before any sampling that changes"),
    ],
)
def test_impossible_sampling_is_refused(stoker, reader, steps, message):
    assert message in stoker("explain", stoker.pipeline([reader, *steps]), code=2).stderr


@pytest.fixture
def folders(tmp_path):
    """Two data sets that share one class. A picture's first pixel tells which it is."""
    names = ["one/cat/a", "one/dog/b", "two/ant/c", "two/dog/d", "two/dog/e"]
    for number, name in enumerate(names):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.array([[number, 99]], np.uint8)).save(tmp_path / f"{name}.png")
    (tmp_path / "one" / "cat" / "notes.txt").write_text("not a picture")
    return [{"op": "read_folder", "root": tmp_path / root} for root in ("one", "two")]


def test_concat_joins_samples_and_gives_each_class_one_label(stoker, folders):
    steps = [{"op": "concat", "pipelines": [[part] for part in folders]}, {"op": "decode_image"}]
    [batch] = stoker.batches(steps)
    assert [image[0, 0, 0] for image in batch["image"]] == [0, 1, 2, 3, 4]
    assert batch["label"].tolist() == [1, 2, 0, 2, 2]
    explained = json.loads(stoker("explain", stoker.pipeline(steps), "--json").stdout)
    assert explained["classes"] == ["ant", "cat", "dog"]
    balanced = column(stoker, [*steps, {"op": "balance", "samples": 6}], "label")
    assert sorted(balanced) == [0, 0, 1, 1, 2, 2]


def test_the_parts_of_concat_have_their_own_steps(stoker, folders):
    decode = {"op": "decode_image"}
    parts = [
        [folders[0], decode, {"op": "flip"}],
        [folders[1], {"op": "subset", "start": 2}, decode],
    ]
    rows = stoker.rows([{"op": "concat", "pipelines": parts}], "image")
    assert [row[0, :, 0].tolist() for row in rows] == [[99, 0], [99, 1], [4, 99]]


def test_steps_inside_and_after_concat_draw_independently(stoker, folders):
    flip = {"op": "flip", "p": 0.5}
    steps = [{"op": "concat", "pipelines": [[folders[0], {"op": "decode_image"}, flip]]}, flip]
    assert {row[0, 0, 0] == 99 for row in stoker.rows(steps, "image", "--epochs", 20)} == {
        True,
        False,
    }


def test_an_error_inside_concat_names_its_step_and_file_once(stoker, folders, tmp_path):
    (tmp_path / "two" / "ant" / "c.png").write_bytes(b"")
    parts = [[part, {"op": "decode_image"}] for part in folders]
    report = stoker("check", stoker.pipeline([{"op": "concat", "pipelines": parts}]), code=1).stdout
    assert f"decode_image: {tmp_path}/two/ant/c.png: " in report
    assert report.count("c.png") == 1


def test_concat_refuses_fields_that_differ_in_kind(stoker, folders):
    parts = [
        [folders[0], {"op": "decode_image"}],
        [folders[1], {"op": "decode_image", "dtype": "uint16"}],
    ]
    result = stoker("explain", stoker.pipeline([{"op": "concat", "pipelines": parts}]), code=2)
    assert 'the field "image" has another dtype' in result.stderr


@pytest.mark.parametrize("step", [{"op": "balance"}, {"op": "weighted", "weights": [0, 1] * 10}])
def test_check_finds_the_bad_files_that_an_epoch_does_not_draw(stoker, tmp_path, step):
    for number in range(20):
        path = tmp_path / "data" / ("common" if number else "rare") / f"{number:02}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    steps = [{"op": "read_folder", "root": tmp_path / "data"}, step, {"op": "decode_image"}]
    report = json.loads(stoker("check", stoker.pipeline(steps), "--json", code=1).stdout)
    assert [each["index"] for each in report["bad"]] == list(range(20))


def test_a_pipeline_file_takes_no_source(stoker, reader, tmp_path):
    told = stoker("check", stoker.pipeline([reader]), tmp_path, code=2).stderr
    assert "a pipeline file names its own data" in told


def test_check_takes_a_pipeline_file_in_a_folder_whose_name_is_not_utf8(stoker, tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    (folder / "data").mkdir(parents=True)
    (folder / "data" / "1.bin").write_bytes(b"1")
    steps = [{"op": "read_folder", "root": "data"}, {"op": "weighted", "weights": [1]}]
    (folder / "steps.json").write_text(json.dumps({"stoker": 1, "steps": steps}))
    told = stoker("check", folder / "steps.json").stderr
    assert "weighted step stays" in told and "checked 1 sample" in told
