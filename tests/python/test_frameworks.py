"""Batches for torch, JAX and Lightning. `./dev check-frameworks` installs those and runs this."""

import gc
import sys
import types

import numpy as np
import pytest
from support.package import needs, numbers, rows, sk

DATA = np.arange(24).reshape(2, 3, 4)


def lent_tensor():
    loader = sk.Loader(sk.read_arrays(x=DATA), 2)
    return next(iter(loader))["x"].base


def test_dlpack_lends_the_same_memory_in_the_capsule_that_is_asked_for():
    tensor = lent_tensor()
    assert '"dltensor"' in repr(tensor.__dlpack__())
    assert '"dltensor"' in repr(tensor.__dlpack__(max_version=(0, 8)))
    assert '"dltensor_versioned"' in repr(tensor.__dlpack__(max_version=(1, 1)))
    borrowed = np.from_dlpack(tensor)
    assert np.shares_memory(borrowed, np.frombuffer(tensor, np.uint8))
    del tensor
    gc.collect()
    np.testing.assert_array_equal(borrowed, DATA)


@needs("torch")
@pytest.mark.parametrize(
    "dtype", ["bool", "uint8", "uint16", "int64", "float16", "bfloat16", "float32", "float64"]
)
def test_torch_gets_writable_tensors_of_every_dtype(dtype):
    import torch

    pipeline = sk.read_arrays(image=DATA).cast(getattr(torch, dtype))
    (batch,) = sk.Loader(pipeline, 2, framework="torch")
    assert torch.equal(batch["image"], torch.tensor(DATA).to(getattr(torch, dtype)))
    assert (batch["index"].dtype, batch["valid"].dtype) == (torch.int64, torch.bool)
    batch["image"].zero_()
    assert not batch["image"].double().any()


def test_a_torch_whose_dlpack_lacks_bool_and_uint16_still_gets_batches(monkeypatch):
    """As torch 1.13, which Debian 12 has. Every batch has the bool field `valid`."""

    def from_dlpack(tensor):
        if tensor.dtype in ("bool", "uint16"):
            raise RuntimeError("Unsupported code")
        return np.from_dlpack(tensor)

    old = types.ModuleType("torch")
    vars(old).update(__version__="1.13", from_dlpack=from_dlpack, from_numpy=np.asarray)
    monkeypatch.setitem(sys.modules, "torch", old)
    (batch,) = sk.Loader(sk.read_arrays(x=DATA), 3, last="pad", framework="torch")
    assert (batch["valid"].dtype, batch["valid"].tolist()) == (bool, [True, True, False])
    np.testing.assert_array_equal(batch["x"][:2], DATA)
    with pytest.raises(sk.UnavailableError, match='"x" is uint16, which torch 1.13 does not have'):
        list(sk.Loader(sk.read_arrays(x=DATA.astype("uint16")), 2, framework="torch"))


@needs("torch")
@needs("jax")
def test_neither_framework_copies():
    import jax
    import torch

    tensor = next(iter(sk.Loader(sk.read_arrays(x=DATA.astype("float32")), 2)))["x"].base
    address = np.frombuffer(tensor, np.uint8).ctypes.data
    assert torch.from_dlpack(tensor).data_ptr() == address
    assert jax.dlpack.from_dlpack(tensor).unsafe_buffer_pointer() == address
    assert sk._frameworks.to_jax("x", tensor).unsafe_buffer_pointer() == address


@pytest.mark.parametrize("name", [pytest.param(n, marks=needs(n)) for n in ("torch", "jax")])
def test_ragged_empty_and_text_fields(name):
    boxes = [np.ones((2, 4), np.float32), np.zeros((0, 4), np.float32)]
    (batch,) = sk.Loader(sk.read_arrays(boxes=boxes, caption=["a", "b"]), 2, framework=name)
    assert [tuple(row.shape) for row in batch["boxes"]] == [(2, 4), (0, 4)]
    assert type(batch["boxes"][0]).__module__.startswith(name)
    assert batch["caption"] == ["a", "b"]


@needs("torch")
def test_torchs_data_sets_are_read():
    import torch

    class Counting(torch.utils.data.IterableDataset):
        def __len__(self):
            return 3

        def __iter__(self):
            return iter(torch.arange(3))

    pairs = torch.utils.data.TensorDataset(torch.tensor(DATA), torch.tensor([7, 8]))
    np.testing.assert_array_equal(rows(sk.read_python(pairs), "image"), DATA)
    assert rows(sk.read_python(Counting()), "data") == [0, 1, 2]


@needs("jax")
def test_jax_never_gets_a_wrapped_integer():
    import jax

    pipeline = sk.read_arrays(label=np.array([-5, 2**40]))
    batches = iter(sk.Loader(pipeline, framework="jax"))
    small = next(batches)
    assert isinstance(small["label"], jax.Array)
    assert (small["label"].tolist(), small["valid"].tolist()) == ([-5], [True])
    with pytest.raises(sk.InvalidError, match='"label" holds 1099511627776.*jax_enable_x64'):
        next(batches)
    jax.config.update("jax_enable_x64", True)
    try:
        assert rows(pipeline, "label", framework="jax") == [-5, 2**40]
    finally:
        jax.config.update("jax_enable_x64", False)


@needs("ml_dtypes")
def test_numpy_gets_bfloat16_through_ml_dtypes():
    pipeline = sk.read_arrays(image=DATA).cast("bfloat16").map(np.negative)
    found = np.array(rows(pipeline, "image"))
    assert found.dtype.name == "bfloat16"
    np.testing.assert_array_equal(found.astype(int), -DATA)


@needs("lightning")
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("first_steps", [3, 4, 9])
def test_lightning_trains_and_resumes_on_each_epochs_own_order(tmp_path, first_steps):
    import lightning
    import torch

    seen = []

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.zeros(()))

        def training_step(self, batch):
            seen.append(batch["number"].tolist())
            return self.weight * batch["number"].sum()

        def validation_step(self, batch):
            self.log("rows", float(len(batch["number"])))

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    def new_loader():
        return sk.Loader(numbers(10), 4, shuffle=True, framework="torch")

    def fit(steps, checkpoint=None):
        saver = lightning.pytorch.callbacks.ModelCheckpoint(tmp_path, every_n_train_steps=1)
        quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
        trainer = lightning.Trainer(max_steps=steps, accelerator="cpu", callbacks=saver, **quiet)
        trainer.fit(Model(), new_loader(), new_loader(), ckpt_path=checkpoint)
        return saver.best_model_path

    fit(12, fit(first_steps))
    reference = new_loader()
    places = [(epoch, step) for epoch in range(4) for step in range(3)]
    assert seen == [reference.batch(*place)["number"].tolist() for place in places]
