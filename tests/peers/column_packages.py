"""Compares Stoker with pyarrow and the datasets package. `./dev compare-parquet` runs this.

STOKER_PARQUET_FILES may name a folder of more files, such as those of the parquet-testing project.
"""

import io
import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import skip_the_rest_if_sanitized
from data.make_columns import CLASSES, expected_of, read, write_types
from PIL import Image
from support.columns import COLUMNS, check_column
from support.package import rows, run_script, sk, write_photos

import datasets

MORE = os.getenv("STOKER_PARQUET_FILES")


def check_file(path, table):
    for name, column in expected_of(table).items():
        check_column(path, name, **column)


def test_every_type_encoding_and_codec(tmp_path):
    for path in write_types(tmp_path, 700):
        check_file(path, read(path))


@pytest.mark.parametrize("path", sorted(Path(MORE).glob("*.parquet")) if MORE else [], ids=str)
def test_files_of_other_writers(path):
    try:
        table = pq.read_table(path, page_checksum_verification=True)
    except OSError:
        with pytest.raises(sk.DataError):
            sk.Loader(sk.read_parquet(path), 1)
    else:
        check_file(path, table)


@pytest.mark.parametrize("compression", ["none", "snappy"])
def test_one_huge_page_is_indexed_and_shuffled_in_little_memory(tmp_path, cache, compression):
    values = [np.random.default_rng(i).bytes(300_000) for i in range(1000)]
    whole = {"data_page_size": 1 << 30, "dictionary_pagesize_limit": 1 << 30}
    pq.write_table(pa.table({"data": values}), tmp_path / "a.pq", compression=compression, **whole)
    script = """
        for batch in sk.Loader(sk.read_parquet(sys.argv[1]), 4, shuffle=True, threads=2):
            for number, value in zip(batch["index"], batch["data"]):
                assert bytes(value) == np.random.default_rng(number).bytes(300_000)
        print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """
    kilobytes = int(run_script(script, tmp_path / "a.pq"))
    assert not (cache / "unpacked").exists()
    skip_the_rest_if_sanitized()
    assert kilobytes < 120_000


def joined(saved):
    return datasets.concatenate_datasets([saved.select(range(7, 11)), saved.select(range(2))])


def side_by_side(saved):
    labels = saved.select_columns("species").select(range(6, 12))
    return datasets.concatenate_datasets([saved.select_columns("img").take(6), labels], axis=1)


IN_PLACE = {
    "whole": lambda saved: saved,
    "slice": lambda saved: saved.select(range(3, 11)).skip(1),
    "select": lambda saved: saved.select([9, 1, 1, 4]),
    "filter and shuffle": lambda saved: saved.filter(lambda row: row["species"]).shuffle(seed=1),
    "split": lambda saved: saved.train_test_split(0.5, seed=0)["test"],
    "joined": lambda saved: joined(saved).shuffle(seed=2),
    "renamed": lambda saved: saved.rename_column("img", "photo").rename_column("species", "img"),
    "cast": lambda saved: saved.cast_column("img", datasets.Image(mode="L")),
    "map": lambda saved: saved.map(lambda row: {"species": 2 - row["species"]}),
}
COPIED = {
    "in memory": lambda saved: saved.map(lambda row: row, keep_in_memory=True).shuffle(seed=3),
    "side by side": side_by_side,
}


@pytest.fixture
def saved(tmp_path):
    datasets.load_from_disk(COLUMNS / "saved").save_to_disk(tmp_path / "saved", num_shards=2)
    return datasets.load_from_disk(tmp_path / "saved")


@pytest.mark.parametrize("name", IN_PLACE | COPIED)
def test_a_dataset_gives_its_own_rows(saved, tmp_path, name):
    dataset = (IN_PLACE | COPIED)[name](saved)
    picture, label = dataset.column_names
    steps = sk.read_huggingface(dataset)
    assert (str(tmp_path) in repr(steps)) == (name in IN_PLACE)
    images = rows(steps.decode_image(mode="gray"), "image")
    assert [image.max() for image in images] == [np.max(row[picture]) for row in dataset]
    assert rows(steps, "label") == list(dataset[label])
    assert list(sk.Loader(steps, 1).classes) == CLASSES


def test_a_removed_column_stays_removed(saved):
    unlabelled = saved.remove_columns("species")
    assert "label" not in next(iter(sk.Loader(sk.read_huggingface(unlabelled), 2)))
    with pytest.raises(sk.InvalidError, match='no column "species"; its columns are img'):
        sk.read_huggingface(unlabelled, fields=["species"])


def test_what_is_no_plain_dataset_is_refused(saved):
    for given, message in [
        (saved.with_transform(lambda batch: batch), "cannot apply the data set's transform"),
        (datasets.DatasetDict(train=saved), "choose one of the splits train"),
        (saved.to_iterable_dataset(), "use read_parquet"),
    ]:
        with pytest.raises(sk.InvalidError, match=message):
            sk.read_huggingface(given)


def test_datasets_reads_packed_pictures(tmp_path):
    pictures = write_photos(tmp_path / "photos")
    folder = tmp_path / "packed"
    sk.pack(sk.read_folder(tmp_path / "photos"), folder, format="parquet", shard_samples=4)
    dataset = datasets.load_dataset(str(folder), split="train", cache_dir=tmp_path / "own")
    assert dataset.features["label"].names == ["cat", "dog"]
    assert list(dataset["label"]) == [0] * 5 + [1] * 5
    for row, picture in zip(dataset, pictures, strict=True):
        np.testing.assert_array_equal(row["image"], picture)
    assert rows(sk.read_huggingface(dataset), "label") == list(dataset["label"])
    first = pq.read_table(folder, page_checksum_verification=True)["image"][0].as_py()
    np.testing.assert_array_equal(Image.open(io.BytesIO(first["bytes"])), pictures[0])


def test_pyarrow_and_datasets_read_packed_arrays(tmp_path):
    random = np.random.default_rng(0)
    dtypes = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
    arrays = {name: random.integers(0, 2**63, 50).astype(name) for name in dtypes}
    arrays |= {f"float{bits}": random.random(50).astype(f"float{bits}") for bits in (16, 32, 64)}
    arrays["grid"] = [random.random((i % 3, 2, i % 5)) for i in range(50)]
    arrays["long"] = random.random((50, 45_000))
    arrays["caption"] = ["é" * i for i in range(50)]
    sk.pack(sk.read_arrays(**arrays), tmp_path / "packed", format="parquet")
    table = pq.read_table(tmp_path / "packed", page_checksum_verification=True)
    dataset = datasets.load_dataset(str(tmp_path / "packed"), split="train", cache_dir=tmp_path)
    for name, values in arrays.items():
        assert table[name].to_pylist() == [np.asarray(each).tolist() for each in values], name
        assert dataset.data[name].equals(table[name]), name
