"""stoker.Server and make_keys()."""

import threading

import numpy as np
import pytest
from scaling_support import needs_zmq
from support.package import needs, run_script, sk

pytestmark = needs_zmq
ANY_PORT = "tcp://127.0.0.1:*"


def doubled():
    return sk.read_arrays(number=2 * np.arange(5))


def numbers(address, **options):
    with sk.Loader(remote=address, batch_size=2, **options) as loader:
        return [batch["number"].tolist() for batch in loader]


def test_it_serves_arrays_within_its_limits_until_it_is_closed():
    with sk.Server(doubled(), ANY_PORT, max_batch_size=2, threads=2) as server:
        waiter = threading.Thread(target=server.wait, daemon=True)
        waiter.start()
        assert numbers(server.address) == [[0, 2], [4, 6], [8]]
        assert server.profile()["sent_batches"] >= 3
        with pytest.raises(sk.InvalidError):
            sk.Loader(remote=server.address, batch_size=3)
        assert waiter.is_alive()
    waiter.join(60)
    assert not waiter.is_alive()
    with pytest.raises(sk.InvalidError, match="the server is closed"):
        server.profile()
    server.close()


def test_keys_admit_only_the_listed_client(tmp_path):
    for name in ("server", "trainer", "other"):
        sk.make_keys(tmp_path / name)
    with pytest.raises(sk.Error, match="server"):
        sk.make_keys(tmp_path / "server")
    keys = {"secret_key": tmp_path / "server.key", "allowed_keys": tmp_path / "trainer.pub"}
    with sk.Server(doubled(), ANY_PORT, **keys) as server:
        known = {"server_key": tmp_path / "server.pub"}
        assert numbers(server.address, secret_key=tmp_path / "trainer.key", **known)[-1] == [8]
        with pytest.raises(sk.Error):
            numbers(server.address, secret_key=tmp_path / "other.key", remote_timeout=1, **known)


@needs("numba")
def test_it_serves_numba_steps():
    steps = sk.read_arrays(number=np.arange(2)[:, None]).map(
        lambda x: x + 7, jit="numba", shape="same"
    )
    with sk.Server(steps, ANY_PORT) as server:
        assert numbers(server.address) == [[[7], [8]]]


def test_what_may_change_is_refused():
    with pytest.raises(sk.InvalidError, match="plain Python"):
        sk.Server(doubled().map(lambda number: number), ANY_PORT)
    with pytest.raises(sk.InvalidError, match="stream"):
        sk.Server(sk.read_python(iter([1, 2])), ANY_PORT)


def test_a_program_can_end_while_it_serves():
    script = f"""
        server = sk.Server(sk.read_arrays(x=np.arange(1, 999)), {ANY_PORT!r})
        batches = iter(sk.Loader(remote=server.address))
        print(next(batches)["x"])
    """
    assert run_script(script) == "[1]\n"
