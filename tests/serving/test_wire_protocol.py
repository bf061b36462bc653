"""The protocol as docs/protocol.md has it, spoken by a client and a server written here."""

import contextlib
import os
import struct
import threading

import numpy as np
import pytest
from conftest import skip_the_rest_if_sanitized
from scaling_support import events, large, needs_zmq, photos, servers
from support.package import sk

zmq = pytest.importorskip("zmq")
pytestmark = needs_zmq

REQUEST, REPLY = struct.Struct("<4sHHQQQQIIIIII"), struct.Struct("<4sHHQQQQQ")
DESCRIPTION, BATCH, KEY, LABELS = 1, 2, 3, 4
PIECE, WAIT, REFUSAL, SLOT = 1, 2, 3, 4
BOOL, UINT8, INT64, TEXT = 1, 2, 9, 14
PATIENCE_MS = 60_000


def request(**changes):
    usual = {"magic": b"STKR", "version": 1, "subject": BATCH, "number": 1, "offset": 0, "seed": 0}
    usual |= {"position": 0, "epoch": 0, "rows": 1, "rank": 0, "world_size": 1, "attempts": 0}
    return REQUEST.pack(*(usual | {"flags": 0} | changes).values())


def text(value):
    return struct.pack("<I", len(value)) + value


def document(head, data=b""):
    return struct.pack("<Q", 8 + len(head)) + head + data


def tensor(dtype, *shape, layout=b""):
    return bytes([dtype, len(shape)]) + text(layout) + struct.pack(f"<{len(shape)}Q", *shape)


def field(name, *tensors, ragged=False):
    return text(name) + bytes([ragged]) + b"".join(tensors)


def batch(*fields, data=b"", rows=1, errors=(), own=True):
    """With index and valid after the given fields, unless `own` is false."""
    if own:
        fields += (field(b"index", tensor(INT64, rows, layout=b"N")),)
        fields += (field(b"valid", tensor(BOOL, rows, layout=b"N")),)
        data += np.arange(rows).astype("<i8").tobytes() + bytes([1] * rows)
    counts = struct.pack("<I", len(errors)), *errors, struct.pack("<III", 0, rows, len(fields))
    return document(b"".join([*counts, *fields]), data)


def error(row):
    return struct.pack("<Iq", row, 0) + text(b"bad") + text(b"key")


@pytest.fixture
def context():
    made = zmq.Context()
    made.linger, made.rcvtimeo, made.sndtimeo = 0, PATIENCE_MS, PATIENCE_MS
    yield made
    made.destroy()


@pytest.fixture
def serve():
    with servers() as start:
        yield start


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    pipeline = photos(tmp_path_factory.mktemp("photos")).select(fields=["image"])
    with servers() as start:
        yield pipeline, start(pipeline).address


def connect(context, address):
    socket = context.socket(zmq.DEALER)
    socket.connect(address)
    return socket


def ask(socket, *frames):
    """The first reply that is not a wait."""
    while True:
        socket.send_multipart(frames)
        header, body = socket.recv_multipart()
        if REPLY.unpack(header)[2] != WAIT:
            return REPLY.unpack(header), body


def test_a_batch_and_a_key_are_laid_out_as_documented(shared, context):
    local = sk.Loader(shared[0], 2)
    images = next(iter(local))["image"]
    shapes = (tensor(UINT8, *image.shape, layout=b"HWC") for image in images)
    pixels = b"".join(image.tobytes() for image in images)
    expected = batch(field(b"image", *shapes, ragged=True), data=pixels, rows=2)
    with connect(context, shared[1]) as socket:
        header, body = ask(socket, request(rows=2, number=77))
        assert body == expected
        assert header[:4] + header[6:] == (b"STKR", 1, PIECE, 77, len(expected), 0)
        assert ask(socket, request(rows=2, offset=100))[1] == expected[100:]
        key = document(text(local.key(3).encode()))
        assert ask(socket, request(subject=KEY, position=3))[1] == key


@pytest.mark.parametrize(
    ("frames", "reason"),
    [
        ([b""], "it is not Stoker's"),
        ([b'{"op": "read_folder", "root": "/"}'], "it is not Stoker's"),
        ([request()[:-1]], "it ends too soon"),
        ([request() + b"/a/path"], "it is too long"),
        ([request(), b"more"], "several frames"),
        ([request(), *[b""] * 500], "several frames"),
        ([request(version=2) + b"new"], "speaks version 1 of the protocol, not 2"),
        ([request(subject=5)], "its subject is unknown"),
        ([request(flags=16)], "a flag is unknown"),
        ([request(flags=8)], "it ends too soon"),
        ([request(flags=8) + b"\xff" * 256], "a shift is too large"),
        ([request(rows=0)], "the rows are out of range"),
        ([request(rows=2**32 - 1)], "the rows are out of range"),
        ([request(rows=4097)], "a batch may have 4096 rows, not 4097"),
        ([request(world_size=0)], "the world size is out of range"),
        ([request(world_size=2**31)], "the world size is out of range"),
        ([request(rank=2**32 - 1, world_size=2)], "the world size is out of range"),
        ([request(position=23)], "there is no position 23"),
        ([request(position=2**63)], "the position is too large"),
        ([request(offset=2**64 - 1)], "the offset is too large"),
        ([request(subject=KEY, position=23)], "the index must be from 0 to 22"),
    ],
)
def test_a_malformed_request_is_refused_and_the_server_goes_on(shared, context, frames, reason):
    with connect(context, shared[1]) as socket:
        header, body = ask(socket, *frames)
        assert header[2] == REFUSAL
        assert reason in body.decode()
        assert ask(socket, request())[0][2] == PIECE


def test_the_largest_numbers_are_served(shared, context):
    most = {"seed": 2**64 - 1, "epoch": 2**32 - 1, "attempts": 2**32 - 1, "position": 22}
    with connect(context, shared[1]) as socket:
        header, body = ask(socket, request(rank=2**31 - 2, world_size=2**31 - 1, flags=3, **most))
    assert (header[2], body[-1]) == (PIECE, 0)  # One row of filler.


def test_an_oversized_message_ends_its_connection_unread(serve, context, tmp_path):
    server = serve(photos(tmp_path, 2))
    with context.socket(zmq.DEALER) as socket:
        with socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
            socket.connect(server.address)
            socket.send(request() + bytes(1024))
            assert monitor.poll(PATIENCE_MS)
            socket.disable_monitor()
        assert not socket.poll(0)
    assert len(list(sk.Loader(remote=server.address))) == 2
    assert server.stop()["refused_requests"] == 0


def test_clients_that_never_read_neither_stall_another_nor_grow_the_server(
    serve, context, tmp_path
):
    pipeline = large(tmp_path, 8)
    server = serve(pipeline, "--memory-megabytes", 16)
    expected = events(sk.Loader(pipeline, 4))
    deaf = [context.socket(zmq.DEALER) for _ in range(4)]
    for socket in deaf:
        socket.rcvhwm, socket.rcvbuf = 1, 4096
        socket.connect(server.address)
    # Each round has a new batch of 3 MB made, of which each deaf client asks for 20 MB.
    with connect(context, server.address) as live:
        for seed in range(100):
            total = ask(live, request(seed=seed, rows=4))[0][6]
            for socket in deaf * 20:
                socket.send(request(seed=seed, rows=4, offset=1000))
            ask(live, request(seed=seed, rows=4, offset=total - 1))
    assert events(sk.Loader(remote=server.address, batch_size=4)) == expected
    peak, counts = server.peak_megabytes(), server.stop()
    assert counts["computed_batches"] >= 100
    assert counts["peak_batch_bytes"] < 2.5 * 16e6
    skip_the_rest_if_sanitized()
    assert peak < 120


def description(samples=4, classes=1):
    numbers = struct.pack("<IIQQ9Q", 0, 64, samples, 4, *range(9))
    return document(numbers + text(b"plan") + struct.pack("<I", classes) + text(b"cat"))


def reply(asked, whole, kind=PIECE, body=None, size=1 << 20, **changes):
    number, offset = REQUEST.unpack(asked)[3:5]
    header = {"magic": b"STKR", "version": 1, "kind": kind, "number": number, "identity": 5}
    header |= {"tag": 6, "total": len(whole), "offset": offset} | changes
    return [REPLY.pack(*header.values()), whole[offset : offset + size] if body is None else body]


@contextlib.contextmanager
def stand_in(context, answer, described=None, mix=b""):
    """A server that has `answer` give the frames for each request for a batch."""
    socket, stopping = context.socket(zmq.ROUTER), threading.Event()
    port = socket.bind_to_random_port("tcp://127.0.0.1")
    documents = {DESCRIPTION: described or description(), LABELS: document(bytes(64) + mix)}

    def run():
        while not stopping.is_set():
            if socket.poll(10):
                peer, asked = socket.recv_multipart()
                subject = REQUEST.unpack(asked)[2]
                frames = answer(asked) if subject == BATCH else reply(asked, documents[subject])
                socket.send_multipart([peer, *frames])

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield f"tcp://127.0.0.1:{port}"
    finally:
        stopping.set()
        thread.join()


def first_batch(context, answer, described=None, **options):
    with (
        stand_in(context, answer, described) as address,
        sk.Loader(remote=address, batch_size=2, prefetch=1, **options) as loader,
    ):
        return loader.batch(0, 0)


WORDS = batch(field(b"word", tensor(TEXT, 0), tensor(TEXT, 3), ragged=True), data=b"abc", rows=2)


@pytest.mark.parametrize("size", [8, 13, 1000])
def test_the_client_reads_a_documented_batch_in_pieces_of_any_size(context, size):
    found = first_batch(context, lambda asked: reply(asked, WORDS, size=size))
    assert (found["word"], found["index"].tolist()) == (["", "abc"], [0, 1])


def test_the_client_counts_the_draws_of_a_documented_mix(context):
    def draws(weight, end):
        mix = struct.pack("<QIdQdQ", 7, 2, 1, 2, weight, end)
        with stand_in(context, None, mix=mix) as address, sk.Loader(remote=address) as loader:
            loader.set_epoch(2)
            return loader.state_dict()["mix"]["draws"]

    assert draws(3, 4) == "2 6"
    for flawed in [(-1, 4), (float("nan"), 4), (1, 2)]:
        with pytest.raises(sk.FatalError, match="out of range"):
            draws(*flawed)


def test_a_batch_that_changes_on_the_way_is_fetched_again(context):
    versions = iter([WORDS.replace(b"abc", b"old")])

    def answer(asked):
        whole = next(versions, WORDS)
        return reply(asked, whole, size=len(whole) - 19, tag=whole is WORDS)

    assert first_batch(context, answer)["word"] == ["", "abc"]


def test_a_server_that_is_busy_is_not_taken_for_gone(context):
    waits = iter(range(60))

    def answer(asked):
        busy = next(waits, None) is not None and not threading.Event().wait(0.025)
        return reply(asked, WORDS, WAIT, b"") if busy else reply(asked, WORDS)

    assert first_batch(context, answer, remote_timeout=1)["word"] == ["", "abc"]


@pytest.mark.parametrize("flaw", [None, "stamp", "cookie", "unsealed", "slot"])
def test_a_slot_is_used_only_if_it_is_the_servers_and_unchanged(context, flaw):
    import fcntl

    file = os.memfd_create("window", os.MFD_ALLOW_SEALING)
    os.ftruncate(file, 4096 + (4 << 20))
    os.pwrite(file, struct.pack("<QQ", 11, 22), 0)
    os.pwrite(file, b"xyz", 4096)
    fcntl.fcntl(file, fcntl.F_ADD_SEALS, 0 if flaw == "unsealed" else fcntl.F_SEAL_SHRINK)
    place = os.getpid(), file, 11 + (flaw == "cookie"), flaw == "slot", 3, 22 + (flaw == "stamp")
    head = WORDS.index(b"abc")

    def answer(asked):
        offset, flags = REQUEST.unpack(asked)[4], REQUEST.unpack(asked)[-1]
        if offset == head and flags & 4:
            return reply(asked, WORDS, SLOT, struct.pack("<IIQIIQ", *place))
        return reply(asked, WORDS, size=head)

    try:
        assert first_batch(context, answer)["word"] == ["", "abc" if flaw else "xyz"]
    finally:
        os.close(file)


@pytest.mark.parametrize(
    ("whole", "changes", "reason"),
    [
        (WORDS, {"version": 2}, "it speaks version 2 of the protocol, and this Stoker 1"),
        (WORDS, {"magic": b"HTTP"}, "it is not Stoker's"),
        (WORDS, {"kind": 9}, "its kind is unknown"),
        (WORDS, {"number": 99}, "it answers another request"),
        (WORDS, {"offset": 1, "size": 9}, "it answers another request"),
        (WORDS, {"identity": 6}, "other data or another pipeline"),
        (WORDS, {"total": 2**40}, "the document is too large"),
        (WORDS, {"total": 20}, "the piece lies outside its document"),
        (WORDS, {"size": 0}, "the piece is too small"),
        (WORDS, {"kind": SLOT, "body": bytes(32)}, "no slot was asked for"),
        (WORDS, {"kind": REFUSAL, "body": b"no\n"}, r"the server refused: no\\x0a"),
        (WORDS + b"x", {}, "more data than its tensors hold"),
        (WORDS[:-1], {}, "a tensor is larger than its data"),
        (struct.pack("<Q", 2**30), {"total": 2**31}, "its head has an impossible length"),
        (batch(rows=3), {}, "more than were asked for"),
        (batch(rows=0), {}, "it has no rows"),
        (batch(field(b"x", tensor(UINT8, 1, 2**32, 2**32))), {}, "a tensor is too large"),
        (batch(field(b"x", tensor(UINT8, 1, 0, 2**63))), {}, "a tensor is too large"),
        (batch(field(b"x", tensor(UINT8, 1, 2**32))), {}, "a tensor is larger than its data"),
        (batch(field(b"x", tensor(UINT8, 0))), {}, "another number of rows"),
        (batch(field(b"x", tensor(15, 1))), {}, "a dtype is unknown"),
        (batch(field(b"x", tensor(UINT8, *[1] * 9))), {}, "too many axes"),
        (batch(field(b"x", tensor(UINT8, 1, layout=b"N" * 99))), {}, "a layout has a wrong length"),
        (batch(field(b"\xff", tensor(UINT8, 1, 0))), {}, "not UTF-8"),
        (batch(field(b"index", tensor(UINT8, 1, 0))), {}, "a field comes twice"),
        (batch(*(field(n, tensor(BOOL, 1, 0)) for n in (b"a", b"b")), own=False), {}, "and valid"),
        (batch(errors=[error(2)]), {}, "an error's row is out of place"),
        (batch(errors=[error(1), error(1)]), {}, "an error's row is out of place"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_client_trusts_no_reply(context, whole, changes, reason):
    with pytest.raises(sk.FatalError, match=reason):
        first_batch(context, lambda asked: reply(asked, whole, **changes))


@pytest.mark.parametrize(
    ("described", "reason"),
    [
        (description(samples=0), "the samples are out of range"),
        (description(samples=2**63 - 1), "the samples are out of range"),
        (description(classes=2**20), "it ends too soon"),
        (description() + b"x", "it is too long"),
    ],
    ids=["empty", "endless", "classes", "data"],
)
def test_the_client_trusts_no_description(context, described, reason):
    with pytest.raises(sk.FatalError, match=reason):
        first_batch(context, None, described)
