"""pack() and write_seek_index(). The command's tests cover the formats themselves."""

import tarfile

import numpy as np
import pytest
from conftest import has_module
from PIL import Image
from support.package import assert_all_equal, rows, run_script, sk, write_photos

needs_tar = pytest.mark.skipif(not has_module("archive"), reason="USE_ARCHIVE is off")


@needs_tar
def test_shards_hold_the_files_as_they_are(tmp_path):
    write_photos(tmp_path / "photos")
    assert sk.pack(sk.read_folder(tmp_path / "photos"), tmp_path / "out", shard_samples=4) == 10
    stored = []
    for path in sorted(tmp_path.glob("out/*.tar")):
        with tarfile.open(path) as shard:
            pictures = [member for member in shard if member.name.endswith(".png")]
            stored.append([shard.extractfile(member).read() for member in pictures])
    assert list(map(len, stored)) == [4, 4, 2]
    assert sum(stored, []) == [path.read_bytes() for path in sorted(tmp_path.glob("photos/*/*"))]


def test_python_steps_are_packed_and_replace_nothing_unasked(tmp_path):
    pictures = np.random.default_rng(0).integers(0, 256, (5, 8, 9, 3), np.uint8)
    steps = sk.read_arrays(image=pictures, label=np.arange(5)).map(lambda image: 255 - image)
    options = {"format": "tfrecord", "lossless": True}
    sk.pack(steps, tmp_path / "out", shuffle=True, **options)
    with pytest.raises(sk.Error, match="out already holds.*overwrite=True"):
        sk.pack(steps, tmp_path / "out", **options)
    sk.pack(steps, tmp_path / "out", overwrite=True, **options)
    packed = sk.read_tfrecord(tmp_path / "out" / "*.tfrecord").decode_image()
    assert_all_equal(rows(packed, "image"), 255 - pictures)


def test_a_bad_sample_leaves_no_folder_or_is_left_out(tmp_path, recwarn):
    write_photos(tmp_path / "photos")
    (tmp_path / "photos/cat/001.png").write_bytes(b"no picture")
    steps = sk.read_folder(tmp_path / "photos").decode_image()
    with pytest.raises(sk.SampleError, match="001.png"):
        sk.pack(steps, tmp_path / "out", format="tfrecord")
    assert [path.name for path in tmp_path.iterdir()] == ["photos"]
    assert sk.pack(steps, tmp_path / "out", format="tfrecord", on_error="skip") == 9
    assert "001.png" in str(recwarn.pop(sk.StokerWarning).message)


def test_ctrl_c_leaves_no_folder(tmp_path):
    script = """
        import itertools, signal
        def items():
            for number in itertools.count():
                if number == 200:
                    os.kill(os.getpid(), signal.SIGINT)
                yield b"x", number
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            sk.pack(sk.read_python(items), "out", format="tfrecord")
        except KeyboardInterrupt:
            print(os.listdir())
    """
    assert run_script(script, cwd=tmp_path) == "[]\n"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"format": "zip"}, "'tfrecord'"),
        ({"quality": 0}, "1 to 100"),
        ({"overwrite": "no"}, "True"),
    ],
)
def test_wrong_options_are_refused(tmp_path, options, words):
    with pytest.raises(sk.InvalidError, match=words):
        sk.pack(sk.read_folder(tmp_path), tmp_path / "out", **options)


def test_a_written_seek_index_is_where_its_report_says(tmp_path, cache):
    (tmp_path / "a").mkdir()
    noise = np.random.default_rng(0).integers(0, 256, (3, 150, 210, 3), dtype=np.uint8)
    for number, picture in enumerate(noise):
        Image.fromarray(picture).save(tmp_path / "a" / f"{number}.jpg")
    (report,) = sk.write_seek_index(sk.read_folder(tmp_path), threads=1)
    assert (report["samples"], report["jpegs"]) == (3, 3)
    assert report["path"] in map(str, cache.rglob("*"))
    with pytest.raises(sk.InvalidError, match="takes a Pipeline, not a str"):
        sk.write_seek_index(str(tmp_path))
