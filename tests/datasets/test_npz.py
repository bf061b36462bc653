"""read_numpy and decode_numpy give the arrays of .npz files, as numpy.load does."""

import numpy as np
import pytest
from conftest import needs_module
from support.package import sk

pytestmark = needs_module("archive")
either_way = pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
X = np.random.default_rng(0).random((30, 40, 50), np.float32)


def column(pipeline, field="data"):
    with sk.Loader(pipeline, batch_size=1) as loader:
        return np.array([batch[field][0] for batch in loader])


@either_way
def test_a_folder_of_single_arrays(tmp_path, save):
    save(tmp_path / "a.npz", X[0])
    save(tmp_path / "b.npz", any_name=np.asfortranarray(X[1]).astype(">f4"))
    np.save(tmp_path / "c.npy", X[2])
    np.testing.assert_array_equal(column(sk.read_numpy(tmp_path)), X[:3])
    np.testing.assert_array_equal(column(sk.read_folder(tmp_path).decode_numpy()), X[:3])
    cropped = sk.read_numpy(tmp_path, crop=[5, 6], crop_start=[7, 8])
    np.testing.assert_array_equal(column(cropped), X[:3, 7:12, 8:14])


@either_way
def test_rows_and_labels_by_name(tmp_path, save):
    path = tmp_path / "all.npz"
    save(path, y=np.arange(30) % 7, x=X, boxes=X[:, 0, :4])
    rows = sk.read_numpy(path, rows=True, array="x", labels=path, labels_array="y")
    np.testing.assert_array_equal(column(rows), X)
    np.testing.assert_array_equal(column(rows, "label"), np.arange(30) % 7)
    rows = sk.read_numpy(path, rows=True, array="x", labels=path, labels_array="boxes")
    np.testing.assert_array_equal(column(rows, "label"), X[:, 0, :4])
    np.testing.assert_array_equal(column(sk.read_glob(str(path)).decode_numpy(array="x")), [X])


def test_no_array_is_picked_for_the_user(tmp_path):
    np.savez(tmp_path / "a.npz", image=X, mask=X > 0.5)
    with pytest.raises(sk.Error, match="several arrays; set array to one of image, mask"):
        column(sk.read_numpy(tmp_path))
    with pytest.raises(sk.Error, match='no array "label"; it has image, mask'):
        column(sk.read_numpy(tmp_path, array="label"))


@either_way
def test_damage_costs_one_sample(tmp_path, save):
    for name in "ab":
        save(tmp_path / f"{name}.npz", X)
    data = bytearray((tmp_path / "b.npz").read_bytes())
    data[len(data) // 2] ^= 1
    (tmp_path / "b.npz").write_bytes(data)
    with pytest.raises(sk.SampleError, match=r"b\.npz: the \.npz file is truncated or damaged"):
        column(sk.read_numpy(tmp_path))
