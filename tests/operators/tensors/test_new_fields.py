"""The steps that make a field: constants, draws, copies, shapes, keys and files."""

import io

import numpy as np
import pytest
from PIL import Image
from support.package import ROOT, assert_all_equal, rows, sk, write_photos
from tensor_support import DTYPES, STEPS, UNLIKELY, applied, assert_same, noise, one_batch

stats = pytest.importorskip("scipy.stats")
IMAGE = noise((2, 5, 3), "uint8")


def made(steps, position=0):
    return applied(steps, position=position, image=IMAGE)["x"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, np.float32(0)),
        ({"value": 7, "shape": (2, 3), "dtype": "int8"}, np.full((2, 3), 7, "int8")),
        ({"value": [1, 2.5]}, np.float32([1, 2.5])),
        ({"value": [[1, 2, 3], [4, 5, 6]]}, np.float32([[1, 2, 3], [4, 5, 6]])),
        ({"value": 1, "like": "image"}, np.ones_like(IMAGE)),
        ({"value": [1, 2, 3], "like": "image", "dtype": "int64"}, np.full(IMAGE.shape, [1, 2, 3])),
        ({"shape": (0, 4)}, np.zeros((0, 4), "float32")),
    ],
)
def test_constant_equals_numpys_full(options, expected):
    assert_same(made(STEPS.constant("x", **options)), expected)


@pytest.mark.parametrize(
    ("options", "distribution"),
    [
        ({"uniform": (-1, 3)}, lambda: stats.uniform(-1, 4)),
        ({"normal": (2, 0.5)}, lambda: stats.norm(2, 0.5)),
        ({"beta": (2, 5)}, lambda: stats.beta(2, 5)),
        ({"beta": (0.3, 0.6)}, lambda: stats.beta(0.3, 0.6)),
    ],
)
def test_continuous_draws_fit_their_distribution(options, distribution):
    drawn = made(STEPS.random_field("x", shape=20000, **options))
    assert drawn.dtype == "float32"
    assert stats.kstest(drawn, distribution().cdf).pvalue > UNLIKELY
    assert abs(np.corrcoef(drawn[1:], drawn[:-1])[0, 1]) < 0.03


@pytest.mark.parametrize(
    ("options", "chances"),
    [
        ({"uniform": (-1, 2), "dtype": "int8"}, dict.fromkeys(range(-1, 3), 0.25)),
        ({"choice": (5, 0.5)}, {0.5: 0.5, 5: 0.5}),
        ({"choice": (0, 1, 2, 3, 4), "weights": (0, 1, 0, 3, 0)}, {1: 0.25, 3: 0.75}),
        ({"bernoulli": 0.2}, {False: 0.8, True: 0.2}),
    ],
)
def test_discrete_draws_fit_their_distribution(options, chances):
    values, counts = np.unique(
        made(STEPS.random_field("x", shape=4000, **options)), False, False, True
    )
    assert values.tolist() == list(chances)
    assert stats.chisquare(counts, np.multiply(list(chances.values()), 4000)).pvalue > UNLIKELY


def test_a_draw_is_fixed_by_its_place_and_can_steer_later_steps():
    steps = STEPS.random_field("x", normal=(0, 1), like="image")
    assert_same(made(steps, 1), made(steps, 1))
    assert made(steps, 1).shape == IMAGE.shape and (made(steps, 1) != made(steps, 2)).all()
    source = sk.read_arrays(image=np.tile(IMAGE, (20, 1, 1, 1)))
    batch = one_batch(source.random_field("x", bernoulli=0.5).flip(p={"field": "x"}), 20)
    assert 0 < batch["x"].sum() < 20
    assert_same(batch["image"], [IMAGE[:, ::-1] if flip else IMAGE for flip in batch["x"]])


def test_copy_rename_and_shape_of():
    steps = STEPS.copy("image", "kept").flip().rename("note", "text").shape_of()
    found = applied(steps.shape_of(-2, output="width"), {"image": "HWC"}, image=IMAGE, note="é")
    assert sorted(found) == ["image", "kept", "shape", "text", "width"]
    assert_same(found["kept"], IMAGE)
    assert (found["text"], found["shape"].tolist(), found["width"]) == ("é", [2, 5, 3], 5)
    assert_same(applied(STEPS.rename("image", "image"), image=IMAGE)["image"], IMAGE)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (STEPS.constant("x", [1, 2], like="image"), "2 values do not fill the last axes"),
        (STEPS.constant("x", shape=2, like="image"), "shape or like"),
        (STEPS.constant("x", shape=(2**20, 2**20)), "over the limit"),
        (STEPS.random_field("x"), "give one of"),
        (STEPS.random_field("x", uniform=(0, 1), normal=(0, 1)), "give one of"),
        (STEPS.random_field("x", uniform=(0.2, 0.8), dtype="int8"), "no int8 lies"),
        (STEPS.random_field("x", normal=(0, -1)), "cannot be negative"),
        (STEPS.random_field("x", choice=(1, 2), weights=1), "one number for each"),
        (STEPS.random_field("x", choice=1, weights=0), "all 0"),
        (STEPS.sample_key(), "has no key"),
        (STEPS.load_file(input="image"), "must be text"),
        (STEPS.decode_numpy(input="image"), "must be a file's bytes"),
    ],
)
def test_mistakes_in_new_fields_are_named(steps, message):
    with pytest.raises(sk.InvalidError, match=message):
        made(steps)


def test_peek_gives_the_shape_that_decoding_would():
    files = sorted((ROOT / "tests/data/awkward/ok").iterdir())
    steps = STEPS.peek_image_shape().decode_image("unchanged")
    assert len(files) > 10
    for path in files:
        found = steps.apply(data=path.read_bytes())
        with Image.open(ROOT / "tests/data/awkward/expected" / f"{path.name}.png") as upright:
            assert found["shape"][:2].tolist() == [upright.height, upright.width]
        assert tuple(found["shape"]) == found["image"].shape
        with Image.open(path) as stored:
            shape = STEPS.peek_image_shape(orient=False).apply(data=path.read_bytes())["shape"]
            assert shape[:2].tolist() == [stored.height, stored.width]
    with pytest.raises(sk.SampleError, match="empty"):
        steps.apply(data=b"")


def test_the_key_leads_to_a_file_beside_the_samples(tmp_path):
    write_photos(tmp_path / "images/images", 4)
    for path in sorted((tmp_path / "images").rglob("*.png"))[:3]:
        note = tmp_path / "images/notes" / path.parent.name / f"{path.stem}.txt"
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(path.stem)
    source = sk.read_folder(tmp_path / "images/images").sample_key()
    steps = source.load_file(replace=["images", "notes", ".png", ".txt"], output="note")
    loader = sk.Loader(steps, 4, on_error="skip")
    batch = next(iter(loader))
    assert batch["key"] == [loader.key(index) for index in range(3)]
    assert [bytes(row) for row in batch["note"]] == [b"000", b"001", b"002"]
    assert "notes/dog/003.txt: cannot open the file" in str(loader.errors[0])


def test_load_file_under_a_root_and_with_bad_names(tmp_path):
    (tmp_path / "é b").write_bytes(b"abc")
    (tmp_path / "empty").touch()
    steps = STEPS.load_file(tmp_path, input="path")
    assert bytes(steps.apply(path="é b")["data"]) == b"abc"
    assert bytes(steps.apply(path=str(tmp_path / "empty"))["data"]) == b""
    for name, message in [("", "no file's"), ("a\0b", "no file's"), ("a" * 5000, "no file's")]:
        with pytest.raises(sk.SampleError, match=message):
            steps.apply(path=name)
    with pytest.raises(sk.SampleError, match="a folder, not a file"):
        steps.apply(path=".")
    with pytest.raises(sk.SampleError, match='has no "x" to replace'):
        STEPS.load_file(replace=["x", "y"]).apply(key="abc")


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize("dtype", DTYPES)
def test_decode_numpy_in_either_order_of_axes_and_bytes(dtype):
    array = noise((3, 4, 5), dtype)
    swapped = array.astype(array.dtype.newbyteorder(">"))
    for stored in (array, np.asfortranarray(array), swapped, array[0, 0, 0], array[:0]):
        assert_same(STEPS.decode_numpy().apply(data=npy(stored))["data"], stored.astype(dtype))


def test_decode_numpy_inside_views_learns_from_the_views_field():
    array = noise((2, 3))
    found = STEPS.views([STEPS.decode_numpy()] * 2, input="data").apply(data=npy(array))
    assert_all_equal([found["view1"], found["view2"]], [array, array])


@pytest.mark.filterwarnings("ignore:.*left out 1 file")
def test_decode_numpy_passes_over_bad_files_and_can_convert(tmp_path):
    good = noise((2, 3))
    files = [b"junk", npy(good), npy(good)[:-1], npy(good.astype(float)), npy(good[0]), npy(good.T)]
    for number, data in enumerate(files):
        (tmp_path / f"{number}.npy").write_bytes(data)
    (tmp_path / "other.txt").touch()
    loader = sk.Loader(sk.read_folder(tmp_path).decode_numpy(output="x"), 8, on_error="skip")
    assert_all_equal(rows(loader, "x"), [good, good.T])
    causes = ["not a .npy", "truncated", "float64 of rank 2", "float32 of rank 1"]
    assert len(loader.errors) == 4
    assert all(cause in str(error) for cause, error in zip(causes, loader.errors))
    dense = sk.read_folder(tmp_path).decode_numpy((2, 3), dtype="float32")
    assert_same(one_batch(dense, 8, on_error="skip")["data"], [good, good])
    with pytest.raises(sk.SampleError, match="not a .npy file"):
        one_batch(sk.read_arrays(data=[b"junk", b""]).decode_numpy(), 2)
