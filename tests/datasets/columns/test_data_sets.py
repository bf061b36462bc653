"""Data sets as the datasets package and pyarrow write them: media, labels, shuffling and damage."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import needs_module
from PIL import Image
from support.columns import COLUMNS, reader_of
from support.package import bytes_read, rows, sk

pytestmark = needs_module("parquet")
CLASSES = ["tench", "crème brûlée", "owl"]
GREYS = [10 * number for number in range(12)]
LABELS = [number % 3 for number in range(12)]
LAYOUTS = ["new.parquet", "old.parquet", "zstd.parquet", "empty-groups.parquet", "saved"]


def read(*names, **options):
    return reader_of(names[0])([COLUMNS / name for name in names], **options)


def greys(steps, **options):
    return [int(image.max()) for image in rows(steps.decode_image(), "image", **options)]


def classes(steps):
    return list(sk.Loader(steps, 1).classes)


def decoded_bytes(cache):
    return sum(path.stat().st_size for path in cache.glob("unpacked/*"))


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_picture_the_label_and_the_classes_are_found(name):
    assert greys(read(name)) == GREYS
    assert rows(read(name), "label") == LABELS
    assert classes(read(name)) == CLASSES


@pytest.mark.parametrize("name", ["old.parquet", "saved"])
def test_a_recipe_and_the_command_recognise_the_source(stoker, name):
    assert rows(sk.recipe("imagenet-val", COLUMNS / name), "label") == LABELS
    assert "checked 12 samples: 0 bad" in stoker("check", "imagenet-val", COLUMNS / name).stderr


@needs_module("curl")
@pytest.mark.parametrize("name", ["new.parquet", "old.parquet", "zstd.parquet", "saved/*.arrow"])
def test_a_url_gives_what_the_local_file_gives(server, name):
    server.add_folder(COLUMNS)
    steps = reader_of(name)(f"s3://bucket/{name}")
    assert greys(steps, shuffle=True) == greys(read(name), shuffle=True)
    assert (rows(steps, "label"), classes(steps)) == (LABELS, CLASSES)


@needs_module("curl")
def test_a_path_stays_a_name_on_a_web_server(server):
    table = (COLUMNS / "paths.parquet").read_bytes().replace(b"beside/", b"b%41d?e")
    server.objects = {"t.parquet": table, "b%41d?e1.png": b"named"}
    steps = sk.read_parquet(f"{server.url}/web/t.parquet", rows=[1])
    assert [bytes(data) for data in rows(steps, "data")] == [b"named"]


def test_decoded_values_stay_within_the_bound(cache, monkeypatch):
    assert greys(read("zstd.parquet")) == GREYS
    needed = decoded_bytes(cache)
    shutil.rmtree(cache / "unpacked")
    monkeypatch.setenv("STOKER_DISK_CACHE_BYTES", str(needed - 1))
    with pytest.raises(sk.DataError, match="zstd.parquet: .*unpacked past its bound"):
        sk.Loader(read("zstd.parquet"), 1)
    assert decoded_bytes(cache) == 0
    for bound in [needed, 0]:
        monkeypatch.setenv("STOKER_DISK_CACHE_BYTES", str(bound))
        assert greys(read("zstd.parquet")) == GREYS
        shutil.rmtree(cache / "unpacked")


def test_the_command_clears_decoded_values_once_no_loader_reads_them(stoker, cache):
    def shown(*words):
        return json.loads(stoker("cache", *words, "--json").stdout)

    with sk.Loader(read("zstd.parquet"), 1):
        needed = decoded_bytes(cache)
        indexes = [*cache.glob("indexes/*"), *cache.glob("aliases/*")]
        assert shown()["index_bytes"] == sum(path.stat().st_size for path in indexes) > 0
        assert "a loader may be reading it" in stoker("cache", "clear").stderr
        assert shown()["unpacked_bytes"] == decoded_bytes(cache) == needed > 0
    with sk.Loader(read("new.parquet"), 1):
        assert shown("clear")["unpacked_bytes"] == decoded_bytes(cache) == 0
    assert greys(read("zstd.parquet")) == GREYS


@pytest.mark.parametrize("version", ["V4", "V5"])
def test_columns_after_a_union_have_their_own_values(version):
    steps = read(f"union-{version}.arrow", fields={"a": "a", "b": "b"}, fill={"b": "-1"})
    assert (rows(steps, "a"), rows(steps, "b")) == ([10, 20], [30, -1])


def test_a_folder_of_several_splits_is_refused(tmp_path):
    for split in ["train", "test"]:
        shutil.copy(COLUMNS / "new.parquet", tmp_path / f"{split}-00000-of-00001.parquet")
    with pytest.raises(sk.InvalidError, match=r"splits test and train; .* \*train\*.parquet"):
        sk.Loader(sk.read_parquet(tmp_path), 1)
    assert greys(sk.read_parquet(tmp_path / "*train*.parquet")) == GREYS
    assert greys(sk.read_parquet(tmp_path / "*.parquet")) == GREYS * 2


def test_the_results_of_map_beside_a_saved_data_set_add_no_samples(tmp_path):
    saved = shutil.copytree(COLUMNS / "saved", tmp_path / "saved")
    shutil.copy(min(saved.glob("*.arrow")), saved / "cache-0123456789abcdef.arrow")
    assert greys(sk.read_arrow(saved)) == GREYS


def test_plain_binary_is_a_picture_and_text_labels_are_classes():
    steps = read("binary.parquet")
    assert greys(steps) == GREYS
    assert [classes(steps)[label] for label in rows(steps, "label")] == CLASSES * 4


def test_a_picture_with_only_a_path_is_read_from_beside_the_file_or_from_root(tmp_path):
    for folder, grey in [("beside", 77), ("root/beside", 99)]:
        (tmp_path / folder).mkdir(parents=True)
        Image.new("L", (3, 3), grey).save(tmp_path / folder / "1.png")
    path = shutil.copy(COLUMNS / "paths.parquet", tmp_path)
    assert greys(sk.read_parquet(path, rows=[0, 1])) == [0, 77]
    assert greys(sk.read_parquet(path, rows=[1], root=tmp_path / "root")) == [99]


@pytest.mark.parametrize(
    ("row", "message"),
    [(1, "beside/1.png: .*No such file"), (2, "2.png is not on the host of"), (3, "it is null")],
)
def test_a_picture_that_is_nowhere_is_a_bad_sample(row, message):
    with pytest.raises(sk.SampleError, match=f"paths.parquet:{row}.*{message}"):
        greys(read("paths.parquet", rows=[row]))


@needs_module("ffmpeg")
def test_the_decoder_chooses_among_media():
    assert greys(read("media.parquet")) == GREYS[:3]
    sounds = rows(read("media.parquet").decode_audio(), "audio")
    assert [sound.max() for sound in sounds] == [0, 1 / 32, 2 / 32]
    with pytest.raises(sk.InvalidError, match="give fields.*cover, speech"):
        sk.Loader(read("media.parquet"), 1)


def test_boxes_move_with_their_picture_and_have_classes():
    fields = {"data": "cover", "boxes": "objects.bbox", "box_labels": "objects.category"}
    steps = read("media.parquet", fields=fields).decode_image().flip(p=1)
    assert [each.tolist() for each in rows(steps, "boxes")] == [
        [[6, 0, 8, 3]] * i for i in range(3)
    ]
    assert classes(steps) == CLASSES


def test_the_label_of_a_test_split_stays_minus_one():
    assert rows(read("test-split.parquet"), "label") == [-1] * 12
    assert rows(read("test-split.parquet", classes=CLASSES[::-1]), "label") == [-1] * 12
    assert classes(read("test-split.parquet")) == CLASSES


def test_given_classes_renumber_the_labels_by_name():
    assert rows(read("new.parquet", classes=CLASSES[::-1]), "label") == [2, 1, 0] * 4
    assert rows(read("new.parquet", label_type="text"), "label") == CLASSES * 4
    with pytest.raises(sk.SampleError, match='"owl" is not one of the classes'):
        rows(read("new.parquet", classes=CLASSES[:2]), "label")


def test_empty_files_and_columns_in_another_order_change_nothing():
    steps = read("empty.parquet", "new.parquet", "empty.parquet", "reordered.parquet")
    with pytest.warns(sk.StokerWarning, match="empty.parquet has no samples"):
        assert (greys(steps), rows(steps, "label")) == (GREYS * 2, LABELS * 2)
    with pytest.raises(sk.DataError, match="empty.parquet has no rows"):
        sk.Loader(read("empty.parquet"), 1)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("other-classes", "its class names are not those"), ("unlabelled", "the first file has it")],
)
def test_a_later_file_that_disagrees_is_refused(name, cause):
    with pytest.raises(sk.DataError, match=f'{name}.parquet: column "species": {cause}'):
        sk.Loader(read("new.parquet", f"{name}.parquet"), 1)


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_is_truly_shuffled_and_only_zstd_needs_room_in_the_cache(cache, name):
    order = rows(sk.read_arrays(grey=np.array(GREYS)), "grey", shuffle=True, seed=3)
    assert greys(read(name), shuffle=True, seed=3) == order != GREYS
    assert (decoded_bytes(cache) > 0) == (name == "zstd.parquet")


@pytest.mark.parametrize("name", ["views-plain.arrow", "views-lz4.arrow"])
def test_views_may_point_into_their_buffers_in_any_order(name):
    expected = [f"a caption with the number {row * 37 % 100}" for row in range(100)]
    assert rows(read(name), "caption") == expected


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="needs /proc/self/io")
def test_reversed_views_do_not_read_their_buffer_again_and_again(cache):
    rows(read("views-plain.arrow"), "caption")  # Loads the module.
    before = bytes_read()
    found = rows(read("views-reversed.arrow"), "caption")
    assert found == [f"a caption, {number:04}" for number in range(800)][::-1]
    assert bytes_read() - before < 20 * (COLUMNS / "views-reversed.arrow").stat().st_size


def test_row_groups_that_fall_short_of_the_footers_count_are_refused(tmp_path):
    data = (COLUMNS / "wide.parquet").read_bytes()
    count, groups = b"\x16\x02", b"\x19\x1c"  # Thrift's field 3 is 1, and a list of one follows.
    assert data.count(count + groups) == 1
    (tmp_path / "short.parquet").write_bytes(data.replace(count + groups, b"\x16\x04" + groups))
    with pytest.raises(sk.DataError, match="short.parquet: .*its footer is damaged"):
        sk.Loader(sk.read_parquet(tmp_path / "short.parquet"), 1)


def test_values_come_one_by_one_from_a_long_snappy_page(cache):
    loader = sk.Loader(read("long-snappy.parquet"), 40, shuffle=True)
    (batch,) = loader
    for number, value in zip(batch["index"], batch["data"]):
        parts = (b"%d,%d;" % (number, i // 300) for i in range(3000 + number))
        assert bytes(value) == b"".join(parts)
    assert decoded_bytes(cache) == 0


def test_a_state_does_not_depend_on_compression_or_on_the_cache(cache, monkeypatch):
    def state(name):
        return sk.Loader(read(name), 4, shuffle=True).state_dict()

    expected = state("new.parquet")
    assert state("old.parquet") == state("zstd.parquet") == expected
    shutil.rmtree(cache / "unpacked")
    assert greys(read("zstd.parquet")) == GREYS
    monkeypatch.setenv("STOKER_CACHE_DIR", "")
    assert (state("zstd.parquet"), greys(read("zstd.parquet"))) == (expected, GREYS)
    assert state("test-split.parquet") != expected


@pytest.mark.parametrize("name", ["new.parquet", "types-stream.arrow", "types-lz4-file.arrow"])
def test_a_file_that_is_cut_off_is_refused(tmp_path, name):
    whole = (COLUMNS / name).read_bytes()
    for size in [9, len(whole) // 2, len(whole) - 12, len(whole) - 1]:
        (tmp_path / name).write_bytes(whole[:size])
        with pytest.raises(sk.DataError, match=f"{name}: .*the file is truncated"):
            sk.Loader(reader_of(name)(tmp_path / name, fields={"data": "img;caption"}), 1)


def test_a_wrong_checksum_fails_only_its_own_column(tmp_path):
    path = tmp_path / "changed.parquet"
    path.write_bytes((COLUMNS / "types-plain.parquet").read_bytes().replace(b"owl", b"elk", 1))
    message = r'changed.parquet: column "caption": row group 0: the page at byte \d+: its checksum'
    with pytest.raises(sk.DataError, match=message):
        sk.Loader(sk.read_parquet(path, fields=["caption"]), 1)
    assert len(rows(sk.read_parquet(path, fields=["double"]), "double")) == 40


@pytest.mark.parametrize(
    ("name", "column", "cause", "other"),
    [
        ("encrypted-column.parquet", "secret", "it is encrypted", "open"),
        ("brotli.parquet", "img.path", "compressed with Brotli", "img"),
        ("types-snappy.parquet", "price", "the type decimal", "double"),
        ("types-stream.arrow", "price", "the type decimal", "double"),
    ],
)
def test_a_column_that_cannot_be_read_is_named_and_harms_no_other(name, column, cause, other):
    with pytest.raises(sk.Error, match=f'{name}: column "{column}": .*{cause}'):
        sk.Loader(read(name, fields={"value": column}), 1)
    assert rows(read(name, fields={"value": other}), "value")


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (read("encrypted.parquet"), "encrypted.parquet: it is encrypted"),
        (read("new.parquet", fields=["image"]), 'no column "image".*are img, img.path, species'),
        (read("ragged.parquet").decode_image(), "no column holds files to decode"),
        (sk.read_arrow(COLUMNS / "new.parquet"), "not an Arrow file but a Parquet file"),
        (sk.read_parquet(COLUMNS / "types-stream.arrow"), "but an Arrow file; use read_arrow"),
        (sk.read_tfrecord(COLUMNS / "new.parquet"), "but a Parquet file; use read_parquet"),
    ],
)
def test_an_error_says_what_to_do(steps, message):
    with pytest.raises(sk.Error, match=message):
        sk.Loader(steps, 1)
