"""stoker.torch.DataLoader in one process, and the ways of dealing and skipping that it rests on."""

import copy
import pickle

import numpy as np
import pytest
from support.package import needs, numbers, run_script, sk


def seen(loader):
    return [batch["number"].tolist() for batch in loader]


def reference(epoch, **options):
    loader = sk.Loader(numbers(10), 4, shuffle=True, **options)
    return [loader.batch(epoch, step)["number"].tolist() for step in range(3)]


def new_loader(**options):
    from stoker.torch import DataLoader

    return DataLoader(numbers(10), 4, shuffle=True, **options)


def test_importing_stoker_imports_no_framework():
    script = """
        from stoker import *
        print({"torch", "jax", "transformers", "accelerate"} & {*sys.modules, *globals()})
    """
    assert run_script(script) == "set()\n"


@pytest.mark.parametrize("is_stream", [False, True])
@pytest.mark.parametrize(("samples", "ranks"), [(25, 2), (25, 3), (28, 3), (2, 3), (24, 2)])
def test_consecutive_shares_join_in_order_with_the_filler_last(samples, ranks, is_stream):
    stream = sk.read_python(lambda: ({"number": number} for number in range(samples)))
    pipeline = stream if is_stream else numbers(samples)
    loaders = [sk.Loader(pipeline, 4, rank=rank, world_size=ranks) for rank in range(ranks)]
    for loader in loaders:
        next(iter(loader))  # What is computed ahead by then was dealt in the other way.
        loader._set_step(0, 0)
        loader._deal_consecutively(True)
    batches = [batch for step in zip(*loaders, strict=True) for batch in step]
    found, valid = (np.concatenate([b[name] for b in batches]) for name in ("number", "valid"))
    assert found[:samples].tolist() == list(range(samples))
    assert valid.tolist() == [row < samples for row in range(len(valid))]


@pytest.mark.parametrize("step", [0, 1, 2, 3, 2**62])
def test_an_epoch_can_start_at_any_step(step):
    loader = sk.Loader(numbers(10), 4, shuffle=True)
    loader._set_step(5, step)
    assert [seen(loader), seen(loader)] == [reference(5)[step:], reference(6)]


@needs("torch")
def test_it_is_a_dataloader_with_a_new_order_each_epoch():
    import torch

    loader = new_loader(num_workers=2, persistent_workers=True, prefetch_factor=4, seed=3)
    assert isinstance(loader, torch.utils.data.DataLoader)
    assert (len(loader), len(loader.dataset), len(loader.sampler)) == (3, 10, 10)
    iter(loader)
    assert [seen(loader), seen(loader)] == [reference(0, seed=3), reference(1, seed=3)]
    loader.sampler.set_epoch(7)
    assert seen(loader) == reference(7, seed=3)
    assert seen(new_loader(drop_last=True)) == reference(0)[:2]


@needs("torch")
def test_collate_fn_gets_samples():
    import torch

    loader = new_loader(collate_fn=torch.utils.data.default_collate)
    assert seen(loader) == reference(0)
    loader = new_loader(outputs=["number"])
    loader.collate_fn = lambda samples: [int(number) for (number,) in samples]
    assert list(loader) == reference(0)


@needs("torch")
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_goes_on_from_the_same_place(duplicate):
    loader = new_loader()
    assert seen(duplicate(loader)) == seen(loader) == reference(0)
    assert seen(duplicate(loader)) == reference(1)
    next(iter(loader))
    other = duplicate(loader)
    assert other.state_dict() == loader.state_dict()
    assert [seen(other), seen(other)] == [reference(1)[1:], reference(2)]


@needs("torch")
def test_a_state_is_that_of_a_plain_loader():
    plain, loader = sk.Loader(numbers(10), 4, shuffle=True, seed=9), new_loader()
    plain.set_epoch(2)
    next(iter(plain))
    loader.load_state_dict(plain.state_dict())
    assert (loader.epoch, seen(loader), loader.epoch) == (2, reference(2, seed=9)[1:], 3)
    plain.load_state_dict(loader.state_dict())
    assert seen(plain) == reference(3, seed=9)


@needs("torchdata")
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("done", [1, 3, 4])
def test_torchdata_resumes_it(done):
    from torchdata import nodes

    def start():
        return nodes.Loader(nodes.IterableWrapper(new_loader()))

    first, found = start(), []
    while len(found) < done:
        for batch in first:
            found.append(batch["number"].tolist())
            if len(found) == done:
                break
    second = start()
    second.load_state_dict(first.state_dict())
    while len(found) < 9:
        found += seen(second)
    assert found == reference(0) + reference(1) + reference(2)


@needs("torch")
def test_what_it_cannot_honour_is_refused():
    import torch
    from stoker.torch import DataLoader

    with pytest.raises(sk.InvalidError, match="no option sampler; use shuffle="):
        new_loader(sampler=torch.utils.data.WeightedRandomSampler([1, 2], 2))
    with pytest.raises(sk.InvalidError, match="no option generator; use seed="):
        new_loader(generator=torch.Generator())
    with pytest.raises(TypeError, match="shufle"):
        new_loader(shufle=True)
    with pytest.raises(sk.InvalidError, match="takes a Pipeline, not a list; see read_python"):
        DataLoader([1, 2])
    with pytest.raises(sk.InvalidError, match="group takes a process group"):
        len(new_loader(group=2))


@needs("jax")
def test_what_cannot_be_sharded_is_refused():
    import jax

    mesh = jax.sharding.Mesh(jax.devices(), ("data",))
    sharding = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("data"))
    options = {"framework": "jax", "sharding": sharding}
    ragged = sk.read_arrays(boxes=[np.ones(2), np.ones(3)], caption=["a", "b"])
    with pytest.raises(sk.InvalidError, match='rows of "boxes" differ in shape'):
        list(sk.Loader(ragged, 2, **options))
    assert list(sk.Loader(ragged, 2, outputs=["caption"], **options)) == [(["a", "b"],)]
    for wrong, message in [
        ({"framework": "numpy"}, 'needs framework="jax"'),
        ({"rank": 0, "world_size": 2}, "decides rank"),
        ({"on_error": "skip"}, "needs every row"),
        ({"sharding": mesh}, "takes a NamedSharding, not a Mesh"),
    ]:
        with pytest.raises(sk.InvalidError, match=message):
            sk.Loader(ragged, 2, **options | wrong)
