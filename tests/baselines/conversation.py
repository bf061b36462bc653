"""Records what a client and a server say to each other, and plays either side again."""

import contextlib
import subprocess
import threading

import zmq
from baselines import vectors
from baselines.releases import write
from baselines.vector_cases import BROKEN, op

PATIENCE_MS = 60_000
WAIT = b"\2\0"
# Bad rows, filler, and a dense, a ragged and a text field.
STEPS = [*BROKEN, op("sample_key"), op("select", fields=["key", "label"])]
OPTIONS = "--shuffle --seed 3 --epoch 1 -b 3 --rank 1 --world-size 2 --on-error replace -j 1"
SAMPLE = {
    "fields": {"image": "uint8 [?, 3] HW", "reward": "float32", "note": "text"},
    "header": {
        "stoker": 1,
        "fields": [
            {"name": "image", "dtype": "uint8", "shape": [2, 3]},
            {"name": "reward", "dtype": "float32", "shape": []},
            {"name": "note", "dtype": "text"},
        ],
    },
    "frames": ["010203040506", "0000c03f", "c3a9"],
    "end": {"stoker": 1, "end": True},
    "content": {"image": [[[1, 2, 3], [4, 5, 6]]], "reward": [1.5], "note": ["é"]},
}


@contextlib.contextmanager
def socket_of(kind):
    with zmq.Context() as context, context.socket(kind) as socket:
        socket.linger, socket.rcvtimeo, socket.sndtimeo = 0, PATIENCE_MS, PATIENCE_MS
        yield socket


@contextlib.contextmanager
def serving(stoker, release, steps, *options):
    """Gives the address of a `stoker serve`."""
    command = [stoker.program, "serve", "--quiet", "--bind", "tcp://127.0.0.1:*", *options]
    with (
        vectors.pipeline_file(release, steps) as name,
        subprocess.Popen(
            [*command, name], stdout=subprocess.PIPE, text=True, cwd=release
        ) as server,
    ):
        try:
            address = server.stdout.readline().strip()
            assert address, "the server did not start"
            yield address
        finally:
            server.terminate()


@contextlib.contextmanager
def answering(answer):
    """Gives the address of a server whose reply to a request is answer(request)."""
    stopping = threading.Event()

    def run():
        while not stopping.is_set():
            if socket.poll(10):
                peer, request = socket.recv_multipart()
                socket.send_multipart([peer, *answer(request)])

    with socket_of(zmq.ROUTER) as socket:
        port = socket.bind_to_random_port("tcp://127.0.0.1")
        thread = threading.Thread(target=run)
        thread.start()
        try:
            yield f"tcp://127.0.0.1:{port}"
        finally:
            stopping.set()
            thread.join()


def ask(socket, request):
    while True:
        socket.send(request)
        header, body = socket.recv_multipart()
        if header[6:8] != WAIT:
            return header, body


def numbered(message, number=bytes(8)):
    return message[:8] + number + message[16:]


def listed(found):
    return [{name: [row.tolist() for row in rows] for name, rows in each.items()} for each in found]


def record(release, stoker):
    exchanges = {}

    def relay(request):
        header, body = ask(socket, request)
        exchanges[numbered(request).hex()] = [numbered(header).hex(), body.hex()]
        return header, body

    with serving(stoker, release, STEPS) as server, socket_of(zmq.DEALER) as socket:
        socket.connect(server)
        with answering(relay) as address:
            vectors.batches(stoker, "--remote", address, *OPTIONS.split())
        description = bytes.fromhex(min(exchanges))
        relay(description[:6] + b"\3" + description[7:])  # The key of sample 0.
    local = listed(vectors.run(stoker, release, STEPS, OPTIONS))
    entries = {"steps": STEPS, "options": OPTIONS, "exchanges": exchanges, "batches": local}
    write(release, "wire", entries | {"sample": SAMPLE})
    stoker("keygen", release / "sample")
