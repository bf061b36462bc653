"""A state is refused once labels have changed, also where only the records hold them."""

import numpy as np
import pytest
from conftest import needs_module
from support.package import sk

FORMATS = [
    "tfrecord",
    *(pytest.param(name, marks=needs_module(name)) for name in ("lmdb", "leveldb")),
]


def packed(folder, format, labels):
    # The label comes after more of the record than a probe reads.
    files = [bytes([number % 251]) * 9000 for number in range(len(labels))]
    sk.pack(sk.read_arrays(data=files, label=labels), folder, format=format)
    return getattr(sk, f"read_{format}")(folder)


def assert_refused(pipeline, state):
    with pytest.raises(sk.InvalidError, match="other labels"):
        sk.Loader(pipeline).load_state_dict(state)


@pytest.mark.parametrize("format", FORMATS)
def test_one_label_of_a_small_data_set(tmp_path, format):
    labels = np.arange(30) % 5 + 1
    state = sk.Loader(packed(tmp_path / "first", format, labels)).state_dict()
    sk.Loader(packed(tmp_path / "copy", format, labels)).load_state_dict(state)
    labels[17] = 9
    changed = packed(tmp_path / "changed", format, labels)
    assert_refused(changed, state)
    del state["labels"]  # As release 0.1 wrote it.
    sk.Loader(changed).load_state_dict(state)


def test_one_class_of_a_larger_one_whose_labels_have_a_period(tmp_path):
    labels = np.arange(1024) % 4 + 1
    state = sk.Loader(packed(tmp_path / "first", "tfrecord", labels)).state_dict()
    assert_refused(packed(tmp_path / "merged", "tfrecord", np.minimum(labels, 3)), state)


@needs_module("zmq")
def test_a_remote_loader_compares_them_too(tmp_path):
    labels = np.arange(8) + 1
    first = packed(tmp_path / "first", "tfrecord", labels)
    with sk.Server(first, "tcp://127.0.0.1:*") as server:
        state = sk.Loader(remote=server.address).state_dict()
    assert state == sk.Loader(first).state_dict()
    assert_refused(packed(tmp_path / "changed", "tfrecord", labels[::-1]), state)


@pytest.mark.parametrize(("label", "other"), [("cat", "dog"), (0.5, 0.25)])
def test_labels_in_records_that_are_not_integers(tmp_path, label, other):
    first = packed(tmp_path / "first", "tfrecord", [label] * 30)
    state = sk.Loader(first).state_dict()
    sk.Loader(first).load_state_dict(state)
    assert_refused(packed(tmp_path / "changed", "tfrecord", [label] * 29 + [other]), state)


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float32", "U"])
@pytest.mark.parametrize("name", ["label", "y"])
@pytest.mark.parametrize("joined", [False, True])
def test_one_label_of_a_large_array(dtype, name, joined):
    def reader(labels):
        arrays = sk.read_arrays(x=np.arange(5000), **{name: labels.astype(dtype)})
        return (
            sk.concat([arrays.split(part="train", validation_fraction=0.1)] * 2)
            if joined
            else arrays
        )

    labels = np.arange(5000) % 10
    state = sk.Loader(reader(labels)).state_dict()
    sk.Loader(reader(labels.copy())).load_state_dict(state)
    labels[3333] = 4
    assert_refused(reader(labels), state)


def test_one_label_of_a_npy_file(tmp_path):
    labels = np.linspace(0, 1, 5000)
    np.save(tmp_path / "x.npy", np.arange(5000))
    np.save(tmp_path / "y.npy", labels)
    reader = sk.read_numpy(tmp_path / "x.npy", rows=True, labels=tmp_path / "y.npy")
    state = sk.Loader(reader).state_dict()
    sk.Loader(reader).load_state_dict(state)
    labels[3333] = 4
    np.save(tmp_path / "y.npy", labels)
    assert_refused(reader, state)
