"""read_coco. pycocotools made the masks in data/coco: `./dev compare-coco --write-fixtures`."""

import copy
import gzip
import json
import random
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

DATA = Path(__file__).parent.parent / "data"
SQUARE = [1, 1, 4, 1, 4, 3, 1, 3]
DOCUMENT = {
    "info": {"note": 'with "quotes", \\ and ]}', "nested": [[{"images": []}]]},
    "images": [
        {"id": 7, "file_name": "a.png", "height": 4, "width": 6},
        {"id": 3, "file_name": "empty.png", "height": 4, "width": 6},
        {"id": 2**53 + 1, "file_name": "sub/猫😀.png", "height": 4, "width": 6},
    ],
    "annotations": [
        {"image_id": 7, "category_id": 5, "bbox": [1, 1, 3, 2], "segmentation": [SQUARE]},
        {"image_id": 2**53 + 1, "category_id": 5, "bbox": [0.1, 0.2, 0.3, 1e-1], "iscrowd": 0},
        {
            "image_id": 7,
            "category_id": 2,
            "bbox": [0, 2, 2, 2],
            "iscrowd": 1,
            "segmentation": {"counts": [2, 3, 19], "size": [4, 6]},
        },
    ],
    "categories": [{"id": 5, "name": "dog"}, {"id": 2, "name": "cat"}],
}


def drawn(*rows):
    return [[int(letter == "#") for letter in row] for row in rows]


BLANK = drawn(*["......"] * 4)
SQUARE_MASK = drawn("......", ".###..", ".###..", "......")
EXPECTED = {
    "image_id": [7, 3, 2**53 + 1],
    "boxes": [[[1, 1, 4, 3], [0, 2, 2, 4]], [], np.float32([[0.1, 0.2, 0.4, 0.3]]).tolist()],
    "box_labels": [[5, 2], [], [5]],
    "box_crowds": [[False, True], [], [False]],
    "box_masks": [[SQUARE_MASK, drawn(".#....", "......", "#.....", "#.....")], [], [BLANK]],
}


class Coco:
    def __init__(self, stoker, root):
        self.stoker = stoker
        self.root = root
        self.document = copy.deepcopy(DOCUMENT)
        self.objects = self.document["annotations"]
        (root / "sub").mkdir()
        for image in DOCUMENT["images"]:
            Image.new("RGB", (6, 4)).save(root / image["file_name"])

    def steps(self, text=None, **arguments):
        path = self.root / "instances.json"
        text = json.dumps(self.document) if text is None else text
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return [{"op": "read_coco", "annotations": path, "masks": True, **arguments}]

    def batch(self, text=None, **arguments):
        return self.stoker.batches(self.steps(text, **arguments), env={"LC_ALL": "C"})[0]

    def fields(self, text=None, **arguments):
        batch = self.batch(text, **arguments)
        return {name: [row.tolist() for row in batch[name]] for name in EXPECTED}

    def run(self, command, text=None, code=0, **arguments):
        pipeline = self.stoker.pipeline(self.steps(text, **arguments))
        return self.stoker(command, pipeline, "--json", code=code)

    def bad(self, **arguments):
        report = json.loads(self.run("check", code=1, **arguments).stdout)
        assert report["complete"]
        return {each["index"]: each["message"] for each in report["bad"]}


@pytest.fixture
def coco(stoker, tmp_path):
    return Coco(stoker, tmp_path)


def test_masks_equal_those_of_pycocotools(coco):
    (coco.root / "blank").touch()
    masks = coco.batch((DATA / "coco/shapes.json").read_text())["box_masks"]
    expected = list(np.load(DATA / "coco/masks.npz").values())
    assert len(masks) == len(expected) == 12
    for ours, theirs in zip(masks, expected):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def test_an_image_without_objects_has_empty_fields_of_the_right_shapes(coco):
    coco.objects[0]["keypoints"] = [1, 2, 2] * 17
    batch = coco.batch(keypoints=True)
    assert {name: (row[1].dtype.name, row[1].shape) for name, row in batch.items()} == {
        "data": ("uint8", ((coco.root / "empty.png").stat().st_size,)),
        "boxes": ("float32", (0, 4)),
        "box_labels": ("int64", (0,)),
        "box_crowds": ("bool", (0,)),
        "box_masks": ("uint8", (0, 4, 6)),
        "keypoints": ("float32", (0, 17, 3)),
        "image_id": ("int64", ()),
        "index": ("int64", ()),
        "valid": ("bool", ()),
    }


PLAIN = json.dumps(DOCUMENT)
PRETTY = json.dumps(DOCUMENT, indent=2, ensure_ascii=False)
SAVED_AS = {
    "plain": PLAIN,
    "annotations first": json.dumps(DOCUMENT, sort_keys=True),
    "CRLF and a mark": "\ufeff" + PRETTY.replace("\n", "\r\n"),
    "UTF-16": PRETTY.encode("utf-16"),
    "gzip": gzip.compress(PLAIN.encode()),
    "comments and commas": "// by hand\n" + PRETTY.replace("\n  ]", ", /* end */\n  ]"),
    "ids as strings": PLAIN.replace('"image_id": 7', '"image_id": "7"').replace(": 5,", ': "5",'),
    "ids as floats": PLAIN.replace('"id": 7', '"id": 7.0').replace(": 4,", ": 4.0,"),
    "crowds as bools": PLAIN.replace('crowd": 1', 'crowd": true').replace('d": 0', 'd": false'),
    "backslashes": PLAIN.replace("sub/", "sub\\\\"),
    "a flat polygon": PLAIN.replace(str([SQUARE]), str(SQUARE)),
    "pairs": PLAIN.replace(str(SQUARE), "[[1, 1], [4, 1], [4, 3], [1, 3]]"),
    "no sizes": PLAIN.replace(', "height": 4, "width": 6', ""),
    "addresses": PLAIN.replace('"file_name": "sub', '"coco_url": "http://example.org/sub'),
    "across chunks": " " * (65536 - PLAIN.index("\\u732b") - 8) + PLAIN,
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS.keys())
def test_files_as_tools_write_them(coco, text):
    assert coco.fields(text) == EXPECTED


@pytest.mark.parametrize("empty", [[], [[]], {}, None, "", [[1, 1, 4, 3]]], ids=str)
def test_an_empty_segmentation_is_a_blank_mask(coco, empty):
    coco.objects[0]["segmentation"] = empty
    assert coco.fields()["box_masks"][0][0] == BLANK


def test_a_polygon_far_larger_than_its_image(coco):
    coco.objects[0]["segmentation"] = [[-1e8, -1e8, 1e8, -1e8, 1e8, 2, -1e8, 2]]
    assert coco.fields()["box_masks"][0][0] == drawn("######", "######", "......", "......")


def test_ids_that_are_names_are_text(coco):
    fields = coco.fields(PLAIN.replace('id": 7', 'id": "frame_7"'))
    assert fields == EXPECTED | {"image_id": ["frame_7", "3", str(2**53 + 1)]}


def test_keypoints_are_padded_as_invisible(coco):
    coco.objects[0]["keypoints"] = [1.5, 2, 2, 3, 4, 1]
    coco.objects[1]["keypoints"] = [5, 6, 2]
    assert [row.tolist() for row in coco.batch(keypoints=True)["keypoints"]] == [
        [[[1.5, 2, 2], [3, 4, 1]], [[0, 0, 0], [0, 0, 0]]],
        [],
        [[[5, 6, 2], [0, 0, 0]]],
    ]


def test_crowds_and_empty_images_can_be_left_out(coco):
    coco.objects[1]["iscrowd"] = 1
    assert coco.fields(skip_empty=True)["image_id"] == [7, 2**53 + 1]
    fields = coco.fields(crowds=False, skip_empty=True)
    assert (fields["box_labels"], fields["box_masks"]) == ([[5]], [[SQUARE_MASK]])


def test_classes_go_by_label(coco):
    assert json.loads(coco.run("explain").stdout)["classes"] == ["", "", "cat", "", "", "dog"]
    assert json.loads(coco.run("explain", renumber=True).stdout)["classes"] == ["cat", "dog"]
    assert coco.fields(renumber=True)["box_labels"] == [[1, 0], [], [1]]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"bbox": [1, 2, 3]}, 'object 2 has no "bbox"'),
        ({"bbox": [1, 2, None, float("nan")]}, 'object 2 has no "bbox"'),
        ({"keypoints": [1, 2]}, "not triples"),
        ({"segmentation": {"size": [6, 4], "counts": [24]}}, "mask is 6x4, but its image is 4x6"),
        ({"segmentation": {"size": [4, 6], "counts": [20, 5]}}, "beyond its size"),
        ({"segmentation": {"size": [4, 6], "counts": [20]}}, "4 pixels early"),
        ({"segmentation": {"size": [4, 6], "counts": "not runs!"}}, "neither polygons nor"),
        ({"segmentation": [[0, 0, 1e300, 0, 1, 1]]}, "neither polygons nor"),
    ],
)
def test_a_damaged_object_costs_its_image(coco, change, cause):
    coco.objects[0]["keypoints"] = [1, 1, 2]
    coco.objects[2] |= change
    bad = coco.bad(keypoints=True)
    assert list(bad) == [0]
    assert "a.png" in bad[0] and cause in bad[0]


def test_a_picture_of_another_size_is_a_bad_sample(coco):
    Image.new("RGB", (12, 8)).save(coco.root / "a.png")
    assert "the picture is 8x12, but its annotations are for 4x6" in coco.bad()[0]
    assert coco.fields(check_size=False) == EXPECTED


def test_annotations_refer_to_the_upright_picture(coco):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (4, 6)).save(coco.root / "a.png", "JPEG", exif=exif)
    assert coco.fields() == EXPECTED
    assert "EXIF" in coco.bad(orient=False)[0]


def test_doubtful_files_are_warned_of(coco):
    coco.objects[0]["image_id"] = 99
    coco.objects[1]["bbox"] = [3, 3, -1, 1]
    warnings = coco.run("explain", root=coco.root / "sub").stderr
    assert "left out 1 annotation whose image" in warnings
    assert "1 box has a negative width" in warnings
    assert "none of the first files exists" in warnings


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the file is empty"),
        ("{}", '"images" is missing'),
        (json.dumps(DOCUMENT["annotations"]), "this is a list"),
        (PLAIN + "\n" + PLAIN, "line 2: more follows"),
        (PLAIN[:-40], "the file is truncated"),
        ('{\n"images": [\n{"id": 1 "file_name"', "line 3: this is not valid JSON"),
        (PLAIN.replace('"id": 3', '"id": "7"'), "two images have the id 7"),
        (PLAIN.replace('"image_id": ', '"image_id": 1'), 'no annotation\'s "image_id"'),
        (PLAIN.replace('"category_id"', '"caption"'), "captions"),
        (PLAIN.replace('y_id": 2', 'y_id": "cat"'), 'annotation 3: the category_id "cat"'),
        (PLAIN.replace("bbox", "box"), 'no annotation has a "bbox"'),
        ('{"info": ' + "[" * 1000, "nested"),
    ],
    ids=lambda value: value[:20],
)
def test_errors_name_the_file_and_the_cause(coco, text, cause):
    message = coco.run("explain", text, code=1).stderr
    assert "instances.json" in message and cause in message


def test_cut_and_damaged_files_are_errors_or_samples(coco):
    coco.objects[0]["keypoints"] = [1, 1, 2]
    coco.objects[1]["segmentation"] = {"size": [4, 6], "counts": "23c0"}
    text = json.dumps(coco.document).encode()
    rng = random.Random(0)
    for length in range(1, len(text), 23):
        assert "truncated" in coco.run("explain", text[:length], code=1).stderr
    for _ in range(60):
        damaged = bytearray(text)
        damaged[rng.randrange(len(text))] = rng.choice(b'[]{}",-e9\\\xff')
        pipeline = coco.stoker.pipeline(coco.steps(bytes(damaged), keypoints=True))
        command = [coco.stoker.program, "check", pipeline]
        assert subprocess.run(command, capture_output=True, check=False).returncode in (0, 1)


def test_a_state_follows_the_data_but_not_other_annotations(coco, stoker, tmp_path_factory):
    def run(steps, *options, code=0):
        output = tmp_path_factory.mktemp("output")
        stoker("run", stoker.pipeline(steps), "-o", output, "--steps", 1, *options, code=code)

    state = stoker.folder / "state.json"
    run(coco.steps(), "--save-state", state)
    moved = shutil.copytree(coco.root, stoker.folder / "moved")
    run([{"op": "read_coco", "annotations": moved / "instances.json"}], "--resume", state)
    coco.objects[0]["bbox"][0] += 1
    run(coco.steps(), "--resume", state, code=2)


def test_sampling_by_class_goes_by_an_images_rarest_category(coco):
    coco.document["images"] = [{"id": i, "file_name": "a.png"} for i in range(200)]
    pairs = [*((i, 5) for i in range(200)), *((i, 2) for i in range(5))]
    coco.objects[:] = [{"image_id": i, "category_id": c, "bbox": [0, 0, 1, 1]} for i, c in pairs]
    steps = [*coco.steps(masks=False), {"op": "balance"}]
    ids = np.array(coco.stoker.rows(steps, "image_id", "--batch-size", 200))
    assert 0.35 < np.mean(ids < 5) < 0.65
