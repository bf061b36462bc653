"""read_folder on folders as they are found in the wild. Each file holds its own name."""

import json
import os

import pytest


@pytest.fixture
def root(tmp_path):
    return tmp_path / "data"


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(os.fsencode(name))


def folder(root, **arguments):
    return [{"op": "read_folder", "root": root, **arguments}]


def samples(stoker, root, env=None, **arguments):
    return [
        (os.fsdecode(data.tobytes()), batch["label"][row] if "label" in batch else None)
        for batch in stoker.batches(folder(root, **arguments), env=env)
        for row, data in enumerate(batch["data"])
    ]


def classes(stoker, root, **arguments):
    result = stoker("explain", stoker.pipeline(folder(root, **arguments)), "--json")
    return json.loads(result.stdout)["classes"]


def messages(stoker, root, code=0, **arguments):
    return stoker("check", stoker.pipeline(folder(root, **arguments)), code=code).stderr


def test_litter_is_neither_a_sample_nor_a_class(stoker, root):
    make(root, "cat/a.jpg", "dog/b.jpg", ".DS_Store", "cat/._a.jpg", "cat/Thumbs.db")
    make(root, ".ipynb_checkpoints/c.jpg", "__MACOSX/cat/a.jpg", "@eaDir/a.jpg", "lost+found/1")
    make(root, "dog/desktop.ini", "dog/.ipynb_checkpoints/b.jpg", "dog/b.jpg:Zone.Identifier")
    assert samples(stoker, root) == [("cat/a.jpg", 0), ("dog/b.jpg", 1)]
    assert classes(stoker, root) == ["cat", "dog"]
    assert "warning" not in messages(stoker, root)


def test_an_empty_class_keeps_its_label(stoker, root):
    make(root, "ant/a.jpg", "cow/c.jpg")
    (root / "bee").mkdir()
    assert samples(stoker, root) == [("ant/a.jpg", 0), ("cow/c.jpg", 2)]


@pytest.mark.parametrize("locale", ["C", "C.UTF-8", "en_US.UTF-8"])
def test_order_is_by_bytes_in_any_locale(stoker, root, locale):
    names = ["a/x.jpg", "a/x/1.jpg", "a/x-1.jpg", "a/x0.jpg", "a-b/1.jpg", "a b/1.jpg", "Z/1.jpg"]
    names += ["猫/一.jpg", "éa/1.jpg", "кот/10.jpg", "кот/9.jpg", os.fsdecode(b"a/\xff.jpg")]
    make(root, *names)
    labels = sorted({name.split("/")[0] for name in names}, key=os.fsencode)
    expected = [(name, labels.index(name.split("/")[0])) for name in sorted(names, key=os.fsencode)]
    assert samples(stoker, root, env={"LC_ALL": locale}) == expected


def test_extensions_match_in_any_case_and_the_rest_is_reported(stoker, root):
    make(root, "a/1.JPG", "a/2.png", "a/3.nii.gz", "a/4.txt", "a/5.txt", "a/6.xml", "a/xjpg")
    wanted = ["jpg", ".PNG", "*.nii.gz"]
    found = samples(stoker, root, extensions=wanted)
    assert found == [("a/1.JPG", 0), ("a/2.png", 0), ("a/3.nii.gz", 0)]
    report = messages(stoker, root, extensions=wanted)
    assert "4 files with other extensions (none, .txt, .xml), such as a/4.txt" in report


def test_extensions_come_from_the_decoder(stoker, root):
    make(root, "a/1.JPG", "a/2.jfif", "a/3.png", "a/notes.txt")
    pipeline = stoker.pipeline([*folder(root), {"op": "decode_image"}])
    assert json.loads(stoker("explain", pipeline, "--json").stdout)["samples"] == 3


def test_links_are_followed_but_each_folder_is_read_once(stoker, root, tmp_path):
    make(root, "cat/real/1.jpg")
    make(tmp_path, "outside/dogs/2.jpg", "outside/3.jpg", "beside.jpg")
    (root / "cat/alias").symlink_to("real")
    (root / "cat/file.jpg").symlink_to(tmp_path / "outside/3.jpg")
    (root / "dog").symlink_to(tmp_path / "outside/dogs")
    for loop, target in [("again", "."), ("cat/up", ".."), ("cat/top", tmp_path), ("dog/up", "..")]:
        (root / loop).symlink_to(target)
    found = samples(stoker, root)
    assert found == [("outside/3.jpg", 0), ("cat/real/1.jpg", 0), ("outside/dogs/2.jpg", 1)]
    report = messages(stoker, root)
    assert "4 links that loop" in report
    assert "another name: cat/alias" in report


def test_a_broken_link_is_a_sample_that_fails_by_name(stoker, root):
    make(root, "cat/1.jpg")
    (root / "cat/2.jpg").symlink_to("nowhere")
    (root / "dog.txt").symlink_to("unmounted")
    result = stoker("check", stoker.pipeline(folder(root, extensions=["jpg"])), "--json", code=1)
    [bad] = json.loads(result.stdout)["bad"]
    assert bad["key"] == f"{root}/cat/2.jpg"
    assert "No such file" in bad["message"]
    assert "1 broken link: dog.txt" in result.stderr


def test_a_class_is_not_lost_with_its_storage(stoker, root):
    make(root, "dog/1.jpg")
    (root / "cat").symlink_to("unmounted")
    said = stoker("explain", stoker.pipeline(folder(root, extensions=["jpg"])), code=1).stderr
    assert f"{root}/cat: this link is broken" in said
    assert samples(stoker, root, extensions=["jpg"], classes=["dog"]) == [("dog/1.jpg", 0)]


def test_one_subfolder_does_not_replace_the_files_beside_it(stoker, root):
    make(root, "1.jpg", "2.jpg", "thumbnails/1.jpg")
    said = stoker("explain", stoker.pipeline(folder(root)), code=1).stderr
    assert "(2 of 3) lie beside the class folders" in said
    assert samples(stoker, root, classes=["thumbnails"]) == [("thumbnails/1.jpg", 0)]


def test_a_pipe_is_left_out(stoker, root):
    make(root, "cat/1.jpg")
    os.mkfifo(root / "cat/2.jpg")
    assert "1 pipe, socket or device: cat/2.jpg" in messages(stoker, root)


def test_without_class_folders_there_is_no_label(stoker, root):
    make(root, "b.jpg", "a.jpg", "annotations/a.xml")
    assert samples(stoker, root, extensions=["jpg"]) == [("a.jpg", None), ("b.jpg", None)]
    assert classes(stoker, root, extensions=["jpg"]) == []


def test_files_beside_class_folders_are_reported(stoker, root):
    make(root, "cat/1.jpg", "stray.jpg")
    assert samples(stoker, root) == [("cat/1.jpg", 0)]
    assert "1 file outside the class folders: stray.jpg" in messages(stoker, root)


def test_the_classes_of_training_fix_the_labels_of_validation(stoker, root):
    make(root / "train", "ant/1.jpg", "bee/1.jpg", "cow/1.jpg")
    make(root / "val", "bat/1.jpg", "cow/1.jpg")
    known = classes(stoker, root / "train")
    assert samples(stoker, root / "val", classes=known) == [("cow/1.jpg", 2)]
    assert samples(stoker, root / "val", classes=known[::-1]) == [("cow/1.jpg", 0)]
    assert classes(stoker, root / "val", classes=known) == ["ant", "bee", "cow"]
    assert "not among the given classes: bat" in messages(stoker, root / "val", classes=known)


def test_a_text_label_is_the_name_of_the_class(stoker, root):
    make(root, "big dog/1.jpg", "猫/deep/1.jpg")
    labels = stoker.rows(folder(root, label_type="text"), "label")
    assert [label.item() for label in labels] == ["big dog", "猫"]


def test_no_samples_is_an_error_that_says_why(stoker, root):
    assert f"{root}: No such file" in messages(stoker, root, code=1)
    root.mkdir()
    assert "no samples: the folder is empty" in messages(stoker, root, code=1)
    make(root, "a/1.dcm", "a/2.dcm")
    report = messages(stoker, root, code=1, extensions=["jpg"])
    assert "no samples: left out 2 files with other extensions (.dcm)" in report
    assert "not among the given classes" in messages(stoker, root, code=1, classes=["b"])
    assert "must be a folder" in messages(stoker, root / "a/1.dcm", code=1)
