"""read_zmq takes samples from a sender that is written here, with pyzmq."""

import contextlib
import itertools
import json
import shutil
import tempfile
import time
from socket import create_server

import numpy as np
import pytest
from conftest import starts_threads_after_a_fork
from scaling_support import keys, needs_zmq
from support.package import run_script, sk

zmq = pytest.importorskip("zmq")
pytestmark = needs_zmq

END = [b'{"stoker": 1, "end": true}']
NUMBER = {"x": "int64"}


@pytest.fixture
def address():
    folder = tempfile.mkdtemp()
    yield f"ipc://{folder}/socket"
    shutil.rmtree(folder)


@pytest.fixture
def sender(address):
    """Sends messages. They wait in it until the reader listens."""
    context = zmq.Context()

    def send(*messages, **options):
        socket = context.socket(zmq.PUSH)
        for name, value in ({"sndtimeo": 30_000} | options).items():
            setattr(socket, name, value)
        socket.connect(address)
        for message in messages:
            socket.send_multipart(message)
        sockets.append(socket)
        return socket

    sockets = []
    yield send
    context.destroy(linger=0)


def raw(listed, *values, version=1):
    return [json.dumps({"stoker": version, "fields": listed}).encode(), *values]


def sample(**fields):
    listed, values = [], []
    for name, value in fields.items():
        array = np.asarray(value)
        dtype = "text" if isinstance(value, str) else array.dtype.name
        listed.append({"name": name, "dtype": dtype, "shape": array.shape})
        values.append(value.encode() if dtype == "text" else array.tobytes())
    return raw(listed, *values)


def numbers(loader):
    return [int(x) for batch in loader for x in batch["x"][batch["valid"]]]


def test_fields_of_every_kind_go_through_later_steps(address, sender):
    images = [np.random.default_rng(n).integers(0, 256, (n + 1, 4, 3), np.uint8) for n in range(3)]
    states = np.arange(6, dtype=np.float32).reshape(3, 2)
    notes = ["", "größe", "c"]
    sender(
        *(sample(extra=1, note=n, state=s, image=i) for n, s, i in zip(notes, states, images)), END
    )
    fields = {"image": "uint8 [?, ?, 3] HWC", "state": "float32[2]", "note": "text"}
    (batch,) = sk.Loader(sk.read_zmq(address, fields=fields).flip(p=1), 4)
    assert (batch["note"], batch["index"].tolist()) == (notes, [0, 1, 2])
    np.testing.assert_array_equal(batch["state"], states)
    for found, image in zip(batch["image"], images, strict=True):
        np.testing.assert_array_equal(found, image[:, ::-1])


def test_no_sample_is_lost_between_epochs(address, sender):
    sent = [sample(x=x) for x in range(12)]
    sender(*sent[:8], END, *sent[8:], END)
    loader = sk.Loader(sk.read_zmq(address, fields=NUMBER, samples=5), 2)
    assert [numbers(loader) for _ in range(3)] == [[0, 1, 2, 3, 4], [5, 6, 7], [8, 9, 10, 11]]


@pytest.mark.parametrize("scheme", ["ipc", "tcp"])
def test_nothing_is_lost_when_a_sender_exits_before_the_trainer_reads(address, scheme):
    if scheme == "tcp":
        with create_server(("127.0.0.1", 0)) as free:
            address = f"tcp://127.0.0.1:{free.getsockname()[1]}"
    loader = sk.Loader(sk.read_zmq(address, fields=NUMBER, timeout=10), 50)
    with zmq.Context() as context, context.socket(zmq.PUSH) as socket:
        socket.linger = 10_000
        socket.connect(address)
        for message in [*(sample(x=x) for x in range(200)), END]:
            socket.send_multipart(message)
    assert numbers(loader) == list(range(200))


@pytest.mark.parametrize("steps", [1, 2, 4])
def test_leaving_an_epoch_early_loses_no_sample(address, sender, steps):
    sender(*(sample(x=x) for x in range(8)), END, *(sample(x=x) for x in range(8, 12)), END)
    loader = sk.Loader(sk.read_zmq(address, fields=NUMBER, timeout=10), 2, prefetch=8)
    found = numbers(itertools.islice(loader, steps))
    time.sleep(0.1)  # The workers read ahead.
    while len(found) < 12:
        found += numbers(loader)
    assert found == list(range(12))


def test_the_sample_that_a_map_is_tried_on_is_delivered(address, sender):
    sender(*(sample(x=x) for x in range(4)), END)
    doubled = sk.read_zmq(address, fields=NUMBER, timeout=10).map(lambda x: 2 * x)
    assert numbers(sk.Loader(doubled)) == [0, 2, 4, 6]


def test_resuming_discards_no_sample(address, sender):
    loader = sk.Loader(sk.read_zmq(address, fields=NUMBER, samples=5, timeout=10))
    loader.load_state_dict(loader.state_dict() | {"position": 3})
    sender(*(sample(x=x) for x in range(7)))
    assert (numbers(loader), numbers(loader)) == ([0, 1], [2, 3, 4, 5, 6])


def test_it_is_not_shared_out_among_ranks(address):
    with pytest.raises(sk.InvalidError, match="source of its own, rank 0 and world_size 1"):
        sk.Loader(sk.read_zmq(address, fields=NUMBER), rank=0, world_size=2)


def test_several_senders_feed_one_reader(address, sender):
    for first in (0, 50):
        sender(*(sample(x=x) for x in range(first, first + 50)))
    loader = sk.Loader(sk.read_zmq(address, fields=NUMBER, samples=100), 8)
    assert sorted(numbers(loader)) == list(range(100))


def listing(dtype="int64", **more):
    return [{"name": "x", "dtype": dtype, **more}]


@pytest.mark.parametrize(
    ("declared", "message", "cause"),
    [
        ("int64", [b""], 'not a JSON object with "stoker": 1'),
        ("int64", [b"[" * 60_000], 'not a JSON object with "stoker": 1'),
        ("int64", raw(listing(), bytes(8), version=2), "the message has format 2, but Stoker"),
        ("int64", raw(listing()), "lists 1 fields, but 0 frames follow"),
        ("int64", raw(listing() * 99, *[bytes(8)] * 99), "more than 64 fields"),
        ("int64", raw([7], bytes(8)), 'has no field "x"'),
        ("int64", sample(x=np.int32(1)), "must be int64"),
        ("int64", sample(x=[1]), "must be int64"),
        ("int64", raw(listing(), bytes(7)), "has 7 bytes, but its shape needs 8"),
        ("int64 [2]", sample(x=[1, 2, 3]), r"must be int64 \[2\]"),
        ("int64 [?]", raw(listing(shape=[-1]), b""), "must be int64"),
        ("int64 [?, ?]", raw(listing(shape=[0, 2**62]), b""), "must be int64"),
        ("int64 [?]", raw(listing(shape=[2**30]), bytes(8)), "has 8 bytes, but"),
        ("text", raw(listing("text"), b"\xff"), "is not UTF-8"),
        ("bool", raw(listing("bool"), b"\2"), "neither 0 nor 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_message_costs_one_sample(address, sender, declared, message, cause):
    good = {"text": "a", "bool": True, "int64": 1, "int64 [?, ?]": [[1]]}.get(declared, [1, 2])
    sender(message, sample(x=good), END)
    batches = iter(sk.Loader(sk.read_zmq(address, fields={"x": declared}), 2))
    with pytest.raises(sk.SampleError, match=f"^read_zmq: message 0: .*{cause}"):
        next(batches)
    assert next(batches)["index"].tolist() == [1]


@pytest.mark.parametrize(
    "declared",
    [
        "x",
        "int64 [",
        "int64 [1 2]",
        "int64 [-1]",
        "int64 [?] HW",
        "text [3]",
        "int64 [1]]",
        "a" * 99,
    ]
    + ["int64 [1,1,1,1,1,1,1,1]", "int64 [99999999999999999999]"],
)
def test_a_wrong_description_is_refused_at_once(address, declared):
    with pytest.raises(sk.InvalidError, match="a field is described as"):
        sk.read_zmq(address, fields={"x": declared})


def await_event(socket, event, address):
    with socket.get_monitor_socket(event) as monitor:
        socket.connect(address)
        # A sender that is turned away before it has queued its message has nowhere to put it.
        with contextlib.suppress(zmq.Again):
            socket.send_multipart(sample(x=np.zeros(200_000, np.int64)), zmq.DONTWAIT)
        assert monitor.poll(60_000)
        socket.disable_monitor()


def test_the_sender_of_an_oversized_field_is_disconnected(address, sender):
    loader = sk.Loader(sk.read_zmq(address, fields={"x": "int64 [?]"}, max_megabytes=1))
    with zmq.Context() as context, context.socket(zmq.PUSH) as socket:
        socket.linger = 10_000
        socket.linger = 0
        await_event(socket, zmq.EVENT_DISCONNECTED, address)
    sender(sample(x=[5]), END)
    assert [batch["x"][0].tolist() for batch in loader] == [[5]]


def test_only_listed_senders_are_heard(address, sender, tmp_path):
    keys(tmp_path, "reader", "friend", "stranger")

    def curve(name):
        files = {"serverkey": "reader.pub", "publickey": f"{name}.pub", "secretkey": f"{name}.key"}
        return {
            f"curve_{n}": (tmp_path / file).read_bytes().split()[1] for n, file in files.items()
        }

    access = {"secret_key": tmp_path / "reader.key", "allowed_keys": tmp_path / "friend.pub"}
    loader = sk.Loader(sk.read_zmq(address, fields=NUMBER, **access))
    with zmq.Context() as context, context.socket(zmq.PUSH) as socket:
        socket.linger = 10_000
        for name, value in (curve("stranger") | {"linger": 0}).items():
            setattr(socket, name, value)
        await_event(socket, zmq.EVENT_HANDSHAKE_FAILED_AUTH, address)
    with contextlib.suppress(zmq.Again):
        sender(sample(x=13), sndtimeo=100)
    sender(sample(x=1), END, **curve("friend"))
    assert numbers(loader) == [1]


def test_silence_times_out(address):
    with pytest.raises(sk.DataError, match=f"nothing has come to {address} for 0.1 s"):
        next(iter(sk.Loader(sk.read_zmq(address, fields=NUMBER, timeout=0.1))))


def test_closing_ends_the_wait_and_frees_the_address(address, sender):
    pipeline = sk.read_zmq(address, fields=NUMBER)
    for x in range(2):
        with sk.Loader(pipeline) as loader:
            socket = sender(sample(x=x))
            assert next(iter(loader))["x"].tolist() == [x]
            socket.close()
            with pytest.raises(sk.DataError, match="Address already in use"):
                sk.Loader(pipeline)


@starts_threads_after_a_fork
def test_the_child_of_a_fork_gets_an_error_and_leaves_the_socket_alone(address, sender):
    sender(sample(x=4))
    script = """
        import warnings; warnings.simplefilter("ignore", DeprecationWarning)
        loader = sk.Loader(sk.read_zmq(sys.argv[1], fields={"x": "int64"}))
        if os.fork() == 0:
            try:
                next(iter(loader))
            except sk.ForkedError:
                loader.close()
                os._exit(0)
            os._exit(1)
        print(os.wait()[1], next(iter(loader))["x"])
    """
    assert run_script(script, address) == "0 [4]\n"
