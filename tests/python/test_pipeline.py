"""Building, printing, saving and applying pipelines."""

import ast
import copy
import inspect
import io
import json
import os
import pickle

import numpy as np
import pytest
from PIL import Image
from support.package import BUILD, assert_all_equal, numbers, rows, run_script, sk, write_photos


def test_batches_equal_the_commands(stoker, tmp_path):
    write_photos(tmp_path)
    steps = [
        {"op": "read_folder", "root": tmp_path},
        {"op": "decode_image"},
        {"op": "resize", "shorter": {"uniform": [16, 24]}},
        {"op": "random_crop", "size": [8, 12]},
        {"op": "flip", "p": 0.5},
        {"op": "normalize", "mean": [0.1, 0.2, 0.3], "dtype": "float16"},
    ]
    pipeline = (
        sk.read_folder(tmp_path)
        .decode_image()
        .resize(shorter={"uniform": (16, 24)})
        .random_crop((np.int64(8), 12))
        .flip(p=np.float32(0.5))
        .normalize(np.array([0.1, 0.2, 0.3]), dtype=np.float16)
    )
    expected = stoker.rows(steps, "image", "--shuffle", "--seed=7")
    assert_all_equal(rows(pipeline, "image", shuffle=True, seed=7), expected)


def test_a_step_leaves_its_pipeline_and_copies_its_arguments(tmp_path):
    pictures, size = write_photos(tmp_path), [4, 4]
    decoded = sk.read_folder(tmp_path).decode_image()
    cropped = decoded.center_crop(size)
    size[0] = 9
    assert_all_equal(rows(decoded, "image"), pictures)
    assert rows(pickle.loads(pickle.dumps(cropped)), "image")[0].shape == (4, 4, 3)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda p: p.resize(sise=3), 'did you mean "size"'),
        (lambda p: p.resize(size=(1, 2, 3)), "takes 2 values"),
        (lambda p: p.center_crop(), "size is required"),
        (lambda p: p.center_crop(2, size=2), "given twice"),
        (lambda p: p.flip("vertical", 0.5), "takes only axis without a name"),
        (lambda p: p.flip(p=2), "from 0 to 1"),
        (lambda p: p.flip(p=float("nan")), "finite"),
        (lambda p: p.flip(p=object()), "cannot be a"),
        (lambda p: p.flip(axis="up"), "horizontal"),
        (lambda p: p.flip(input="mask"), 'no field "mask"'),
        (lambda p: p.flip(name="a\0b"), "null"),
        (lambda p: p.then(sk.read_folder("other")), "must be the first step"),
    ],
)
def test_a_mistake_is_raised_on_its_line_without_touching_data(mistake, words):
    pipeline = sk.read_folder("there is no such folder").decode_image()
    with pytest.raises(sk.InvalidError, match=words):
        mistake(pipeline)


def test_an_unknown_operator_gets_a_suggestion():
    with pytest.raises(AttributeError, match=r"did you mean stoker\.Pipeline\.resize"):
        sk.Pipeline().resise(size=3)
    with pytest.raises(AttributeError, match=r"did you mean stoker\.read_folder"):
        sk.Pipeline().read_folder("photos")
    assert not hasattr(sk, "resize")


def test_every_operator_has_a_function_a_docstring_and_a_stub(stoker):
    tree = ast.parse((BUILD / "python" / "stoker" / "_operators.pyi").read_text())
    stubs = {node.name: node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    for operator in json.loads(stoker("ops", "--json").stdout):
        owner = sk if operator["kind"] == "reader" else sk.Pipeline()
        function, stub = getattr(owner, operator["name"]), stubs[operator["name"]]
        names = [parameter["name"] for parameter in operator["parameters"]]
        assert operator["name"] in dir(owner)
        assert [name.rstrip("_") for name in inspect.signature(function).parameters] == names
        in_stub = [each.arg for each in stub.args.args + stub.args.kwonlyargs if each.arg != "self"]
        assert [name.rstrip("_") for name in in_stub] == names
        for text in (function.__doc__, ast.get_docstring(stub)):
            assert "".join(operator["doc"].split()) in "".join(text.split())


def test_a_pipeline_prints_as_the_code_that_makes_it():
    text = "(stoker.read_folder(root='a')\n .decode_image()\n .flip(axis='vertical', p=0.5))"
    assert repr(sk.read_folder("a").decode_image().flip("vertical", p=0.5)) == text
    assert repr(eval(text, {"stoker": sk})) == text
    assert repr(sk.Pipeline()) == "stoker.Pipeline()"
    assert repr(numbers(3).map(np.clip, a_min=0, a_max=1)).endswith(".map(clip, a_min=0, a_max=1))")


def test_a_saved_pipeline_moves_with_its_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pictures = write_photos(tmp_path / "old" / "photos")
    sk.read_folder("old/photos").decode_image().save(tmp_path / "old" / "job.json")
    loaded = sk.load((tmp_path / "old").rename(tmp_path / "new") / "job.json").flip()
    for same in (loaded, copy.deepcopy(loaded), sk.from_json(loaded.to_json())):
        assert_all_equal(rows(same, "image"), [picture[:, ::-1] for picture in pictures])


def test_saving_keeps_a_link_a_files_permissions_and_a_pipe(tmp_path):
    file, link, pipe = tmp_path / "file", tmp_path / "link", tmp_path / "pipe"
    file.touch(0o600)
    link.symlink_to(file)
    sk.Pipeline().flip().save(link)
    assert link.is_symlink() and file.stat().st_mode & 0o777 == 0o600
    assert json.loads(file.read_text())["steps"][0]["op"] == "flip"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reading:
        sk.Pipeline().flip().save(pipe)
        assert pipe.is_fifo() and reading.read() == file.read_bytes()


def test_a_python_step_cannot_be_saved(tmp_path):
    with pytest.raises(sk.InvalidError, match="map"):
        sk.read_folder("photos").map(np.sort).save(tmp_path / "job.json")
    assert not list(tmp_path.iterdir())


def test_missing_things_raise_their_own_kinds(tmp_path):
    with pytest.raises(OSError, match="absent"):
        sk.load(tmp_path / "absent.json")
    with pytest.raises(sk.DataError, match="absent"):
        sk.Loader(sk.read_folder(tmp_path / "absent"))
    with pytest.raises(sk.UnavailableError, match="absent"):
        sk.load_module("absent")


def test_a_path_need_not_be_utf8(tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    write_photos(folder)
    assert sk.Loader(sk.read_folder(folder)).key(0) == str(folder / "cat" / "000.png")


def test_concat_takes_pipelines_with_python_readers():
    joined = sk.concat([numbers(3), sk.read_python([{"number": 7}])])
    assert rows(pickle.loads(pickle.dumps(joined)), "number") == [0, 1, 2, 7]


def test_apply_runs_on_any_strides_and_drops_the_batch_axis():
    picture = np.arange(6 * 8 * 3, dtype=np.uint8).reshape(6, 8, 3)[::-1, ::2]
    result = sk.Pipeline().flip().apply(image=picture, label=3, caption="ein Bär")
    np.testing.assert_array_equal(result.pop("image"), picture[:, ::-1])
    assert result == {"label": 3, "caption": "ein Bär"}


def test_apply_takes_the_place_of_the_reader_and_draws_as_a_loader_does(tmp_path):
    write_photos(tmp_path)
    pipeline = sk.recipe("imagenet-train", tmp_path)
    loader = sk.Loader(pipeline, 4, seed=5)
    sample = {"data": (tmp_path / "dog" / "006.png").read_bytes()}
    result = pipeline.apply(sample, seed=5, epoch=2, position=6)
    np.testing.assert_array_equal(result["image"], loader.batch(2, 1)["image"][2])


def test_apply_refuses_what_is_no_sample():
    with pytest.raises(sk.InvalidError, match='None for "image"'):
        sk.Pipeline().flip().apply(image=None)
    with pytest.raises(sk.SampleError, match="decode_image"):
        sk.Pipeline().decode_image().apply(data=b"<html></html>")


def test_a_preview_shows_the_pictures_before_normalisation(tmp_path):
    pictures = np.full((4, 16, 16, 3), (200, 30, 90), np.uint8)
    preview = sk.read_arrays(image=pictures).normalize(mean=0.5, std=0.2).preview(4, columns=4)
    preview.save(tmp_path / "sheet.png")
    sheet = Image.open(io.BytesIO(preview._repr_png_())).convert("RGB")
    assert (tmp_path / "sheet.png").read_bytes() == preview.png
    assert sheet.width > 2 * sheet.height
    assert (np.asarray(sheet) == (200, 30, 90)).all(axis=2).sum() >= 4 * 16 * 16
    assert sorted(preview.keys) == [f"sample {index}" for index in range(4)]


def test_a_stream_has_a_preview_too():
    preview = sk.read_python(iter(np.zeros((3, 4, 4), np.uint8))).preview()
    assert preview.keys == ["sample 0", "sample 1", "sample 2"]


def test_a_preview_can_leave_out_bad_samples(tmp_path):
    write_photos(tmp_path, 4)
    (tmp_path / "cat/001.png").write_text("<html></html>")
    pipeline = sk.read_folder(tmp_path).decode_image()
    with pytest.raises(sk.SampleError, match="cat/001.png"):
        pipeline.preview()
    keys = pipeline.preview(on_error="skip").keys
    assert sorted(os.path.basename(key) for key in keys) == ["000.png", "002.png", "003.png"]


def test_a_preview_of_no_good_sample_says_so(tmp_path):
    (tmp_path / "page.png").write_text("<html></html>")
    with pytest.raises(sk.FatalError, match="is good.*page.png"):
        sk.read_folder(tmp_path).decode_image().preview(on_error="skip")


def test_nothing_heavy_is_imported_until_it_is_used():
    script = """
        list(sk.Loader(sk.read_arrays(x=np.arange(3)).map(np.negative)))
        print(sorted({"numba", "torch", "jax", "PIL"} & set(sys.modules)))
        from stoker import *
        print(read_folder.__name__, Loader.__name__)
    """
    assert run_script(script) == "[]\nread_folder Loader\n"


def test_only_an_operators_leading_arguments_need_no_names():
    def positional(function):
        parameters = inspect.signature(function).parameters.values()
        return [each.name for each in parameters if each.kind == each.POSITIONAL_OR_KEYWORD]

    assert positional(sk.read_folder) == ["root"]
    assert positional(sk.Pipeline.decode_image) == ["mode"]
    assert positional(sk.Pipeline.crop) == ["top", "left", "height", "width"]
    assert positional(sk.Pipeline.normalize) == ["mean", "std"]
    assert positional(sk.Pipeline.mel_spectrogram) == []
    assert set(sk._descriptors._POSITIONAL) <= set(sk.operators())


def test_public_classes_go_by_their_public_names():
    classes = [value for name in sk.__all__ if isinstance(value := getattr(sk, name), type)]
    assert {each.__module__ for each in classes if issubclass(each, Exception)} == {"stoker"}
