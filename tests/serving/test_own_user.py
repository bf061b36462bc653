"""Without keys, a server and read_zmq let in only their own user."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import uuid

import pytest
from scaling_support import keys, needs_zmq
from support.package import numbers, sk

pytestmark = [needs_zmq, pytest.mark.skipif(os.geteuid() != 0, reason="needs root")]

# It changes user once Python has loaded, and prints whether ZeroMQ's greeting comes.
VISITOR = """
import encodings.idna, os, socket, sys
scheme, place = sys.argv[1].split("://")
os.setuid(int(sys.argv[2]))
if scheme == "ipc":
    line = socket.socket(socket.AF_UNIX)
    line.connect(place.replace("@", "\\0"))
else:
    host, port = place.rsplit(":", 1)
    line = socket.create_connection((host, int(port)))
line.settimeout(30)
print(line.recv(1) == b"\\xff")
"""
STRANGER = 54321


def is_let_in(address, user):
    if address.startswith("ipc:///"):
        os.chmod(address.removeprefix("ipc://"), 0o777)
    command = [sys.executable, "-c", VISITOR, address, str(user)]
    return subprocess.run(command, capture_output=True, check=True).stdout == b"True\n"


@pytest.fixture(params=["port", "path", "abstract name"])
def address(request):
    folder = tempfile.mkdtemp()
    os.chmod(folder, 0o755)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    yield {
        "port": f"tcp://127.0.0.1:{port}",
        "path": f"ipc://{folder}/socket",
        "abstract name": f"ipc://@{uuid.uuid4()}",
    }[request.param]
    shutil.rmtree(folder)


@pytest.mark.parametrize("keyed", [False, True])
@pytest.mark.parametrize("listener", ["server", "read_zmq"])
def test_another_user_gets_as_far_as_the_handshake_only_with_keys(
    address, tmp_path, listener, keyed
):
    keys(tmp_path, "a")
    options = (
        {"secret_key": tmp_path / "a.key", "allowed_keys": tmp_path / "a.pub"} if keyed else {}
    )
    if listener == "server":
        opened = sk.Server(numbers(4), address, **options)
    else:
        opened = sk.Loader(sk.read_zmq(address, fields={"x": "int64"}, **options))
    with opened:
        assert is_let_in(address, STRANGER) == keyed
        assert is_let_in(address, 0)
