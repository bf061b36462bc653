"""`stoker pack --format parquet`. tests/peers/column_packages.py has pyarrow read its files."""

import numpy as np
from conftest import needs_module
from support.package import assert_all_equal, rows, sk, write_photos

pytestmark = needs_module("parquet")


def test_a_folder_keeps_its_files_labels_and_classes(stoker, tmp_path, cache):
    write_photos(tmp_path / "photos")
    output = tmp_path / "packed"
    for options in [[], ["--force", "--shard-samples", 4]]:
        stoker("pack", tmp_path / "photos", "--output", output, "--format", "parquet", *options)
    assert sorted(path.name for path in output.iterdir()) == [
        f"shard-00000{number}.parquet" for number in range(3)
    ]
    steps = sk.read_parquet(output)
    files = [path.read_bytes() for path in sorted(tmp_path.glob("photos/*/*"))]
    assert [bytes(data) for data in rows(steps, "data")] == files
    assert rows(steps, "label") == [0] * 5 + [1] * 5
    assert list(sk.Loader(steps, 1).classes) == ["cat", "dog"]
    assert not (cache / "unpacked").exists()


def test_numbers_text_and_arrays_keep_their_values_and_shapes(tmp_path):
    random = np.random.default_rng(0)
    arrays = {
        "flag": random.random(11) < 0.5,
        "small": random.integers(-100, 100, 11, np.int8),
        "large": random.integers(2**63, 2**64, 11, np.uint64),
        "vector": random.random((11, 40_000)),
        "corners": [random.random((count % 3, 4), np.float32) for count in range(11)],
        "caption": ["é" * count for count in range(11)],
    }
    sk.pack(sk.read_arrays(**arrays), tmp_path / "packed", format="parquet")
    for name, expected in arrays.items():
        assert_all_equal(rows(sk.read_parquet(tmp_path / "packed"), name), expected)
