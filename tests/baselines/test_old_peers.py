"""A release's clients, servers, senders and keys work with this version's."""

import json
import shutil
import sys
import tempfile

import pytest
from baselines import vectors
from baselines.releases import copy_of, each_release, is_built, read
from baselines.vector_cases import FOLDER, op

zmq = pytest.importorskip("zmq")
conversation = pytest.importorskip("baselines.conversation")
pytestmark = [
    pytest.mark.skipif(not is_built("zmq"), reason="USE_ZMQ is off"),
    pytest.mark.skipif(sys.byteorder != "little", reason="the tensors are little-endian"),
]

DESCRIPTION, PLAN_AT = 1, 104


def exchanges(release):
    return {
        bytes.fromhex(request): [bytes.fromhex(frame) for frame in reply]
        for request, reply in read(release, "wire")["exchanges"].items()
    }


def meaning(request, header, body):
    """Leaves out the server's own hashes, and the plan, which is for people."""
    if request[6] == DESCRIPTION:
        after_plan = PLAN_AT + 4 + int.from_bytes(body[PLAN_AT : PLAN_AT + 4], "little")
        return header[:16], body[8:PLAN_AT], body[after_plan:]
    return header[:16], header[32:], body


@each_release
def test_the_server_answers_an_old_client(release, stoker):
    steps = read(release, "wire")["steps"]
    with (
        conversation.serving(stoker, copy_of(release, stoker), steps) as address,
        conversation.socket_of(zmq.DEALER) as socket,
    ):
        socket.connect(address)
        for request, reply in exchanges(release).items():
            assert meaning(request, *conversation.ask(socket, request)) == meaning(request, *reply)


@each_release
def test_the_client_loads_from_an_old_server(release, stoker):
    recorded, replies = read(release, "wire"), exchanges(release)

    def answer(request):
        if reply := replies.get(conversation.numbered(request)):
            return conversation.numbered(reply[0], request[8:16]), reply[1]
        # The client may look ahead into an epoch that was not recorded.
        return b"STKR\1\0\3\0" + request[8:16] + bytes(32), f"unknown: {request.hex()}".encode()

    with conversation.answering(answer) as address:
        found = vectors.batches(stoker, "--remote", address, *recorded["options"].split())
    assert conversation.listed(found) == recorded["batches"]


@each_release
def test_an_old_senders_sample_arrives(release, stoker):
    sample = read(release, "wire")["sample"]
    with (
        tempfile.TemporaryDirectory() as folder,
        conversation.socket_of(zmq.PUSH) as socket,
    ):
        socket.connect(f"ipc://{folder}/socket")
        socket.send_multipart(
            [json.dumps(sample["header"]).encode(), *map(bytes.fromhex, sample["frames"])]
        )
        socket.send_json(sample["end"])
        step = op("read_zmq", address=f"ipc://{folder}/socket", fields=sample["fields"])
        (found,) = conversation.listed(stoker.batches([step]))
    assert {name: found[name] for name in sample["content"]} == sample["content"]


@pytest.fixture
def keys(release, tmp_path):
    shutil.copy(release / "sample.key", tmp_path)
    (tmp_path / "sample.key").chmod(0o600)
    return tmp_path / "sample.key", release / "sample.pub"


@each_release
def test_old_keys_open_a_connection(release, stoker, keys):
    server = "--secret-key", keys[0], "--allowed-keys", keys[1]
    with conversation.serving(stoker, copy_of(release, stoker), [FOLDER], *server) as address:
        client = "--secret-key", keys[0], "--server-key", keys[1]
        report = json.loads(stoker("explain", "--json", "--remote", address, *client).stdout)
    assert report["classes"] == ["ant", "bee", "cat"]


@each_release
def test_a_key_of_a_later_format_is_refused(release, stoker, keys):
    keys[0].write_text(keys[0].read_text().replace("stoker-secret-key", "stoker-secret-key-9"))
    server = "--bind", "tcp://127.0.0.1:*", "--secret-key", keys[0], "--allowed-keys", keys[1]
    result = stoker("serve", "read", release / FOLDER["root"], *server, code=2)
    assert "sample.key: line 1 has format 9" in result.stderr
