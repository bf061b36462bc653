"""One of two JAX processes with two devices each; test_ranks.py starts them."""

import os
import sys

import jax
import numpy as np
import pytest
import stoker as sk
from jax.sharding import Mesh, NamedSharding, PartitionSpec

SAMPLES = 25
PICTURES = np.arange(SAMPLES * 4, dtype=np.float32).reshape(SAMPLES, 4)
DATA = sk.read_arrays(image=PICTURES, label=np.arange(SAMPLES))

jax.config.update("jax_num_cpu_devices", 2)
# These would listen on the host's own address, and the checks need none.
jax.config.update("jax_cpu_collectives_implementation", None)
address = f"127.0.0.1:{sys.argv[1]}"
jax.distributed.initialize(address, 2, int(os.environ["RANK"]), coordinator_bind_address=address)
devices = np.array(jax.devices())


def assert_global(batch, expected, sharding):
    assert batch["image"].sharding.is_equivalent_to(sharding, 2)
    for name, whole in expected.items():
        assert batch[name].shape == whole.shape
        for shard in batch[name].addressable_shards:
            np.testing.assert_array_equal(shard.data, whole[shard.index])


for grid, spec, ranks in [
    (devices.reshape(4, 1), PartitionSpec("data"), 2),
    (devices.reshape(2, 2), PartitionSpec("data", "model"), 2),
    (devices.reshape(2, 2), PartitionSpec(("data", "model")), 2),
    (devices.reshape(2, 2).T, PartitionSpec("data"), 1),  # The model is split across processes.
    (devices.reshape(2, 2).T, PartitionSpec("data", "model"), 1),
    (devices.reshape(4, 1), PartitionSpec(), 1),
]:
    sharding = NamedSharding(Mesh(grid, ("data", "model")), spec)
    options = {"shuffle": True, "framework": "jax", "sharding": sharding}
    loader = sk.Loader(DATA, 8 // ranks, **options)
    assert (loader.world_size, len(loader)) == (ranks, 4)
    alone = sk.Loader(DATA, 8, shuffle=True, last="pad", rank=0, world_size=1)
    for _ in range(2):
        for batch, expected in zip(loader, alone, strict=True):
            assert_global(batch, expected, sharding)

    next(iter(loader))
    resumed = sk.Loader(DATA, 8 // ranks, **options)
    resumed.load_state_dict(loader.state_dict())
    for batch, expected in zip(resumed, list(alone)[1:], strict=True):
        assert_global(batch, expected, sharding)

with pytest.raises(sk.InvalidError, match="multiple of that, not 3"):
    rows = NamedSharding(Mesh(devices, ("data",)), PartitionSpec("data"))
    sk.Loader(DATA, 3, framework="jax", sharding=rows)

# Each process would pad to its own longest row.
ragged = sk.read_arrays(tokens=[np.ones(length) for length in (1, 2, 3, 4)], label=np.arange(4))
options = {"framework": "jax", "sharding": rows}
for padded in (ragged.pad(), ragged.pad(multiple=2), ragged.pad(size=4).map(abs, batch=True)):
    with pytest.raises(sk.InvalidError, match='"tokens" may differ between the processes.*size='):
        sk.Loader(padded, 2, **options)
for padded in (ragged.pad(size=4), ragged.pad(size=4).map(abs, batch=True, shape="same")):
    assert [batch["tokens"].shape for batch in sk.Loader(padded, 2, **options)] == [(4, 4)]
assert len(list(sk.Loader(ragged.pad(), 2, outputs=["label"], **options))) == 1

# Without a sharding, a batch goes wherever the arrays that it meets are.
batch = next(iter(sk.Loader(DATA, 2, framework="jax", rank="auto")))
assert not any(field.committed for field in batch.values())
second = jax.local_devices()[1]
assert (batch["image"] + jax.device_put(1, second)).devices() == {second}
jax.distributed.shutdown()
