"""Who may reach a server: addresses, keys and the list of allowed clients."""

import os
import stat
import subprocess
import sys

import pytest
from modules.module_support import without_modules
from scaling_support import STOKER, events, keys, large, needs_zmq, photos, servers
from support.package import ENVIRONMENT, sk

# A namespace in which 10.77.0.1 is this machine, and from which nothing else can be reached.
ISOLATED = ["unshare", "--net", "--map-root-user", "sh", "-ec"]
ISOLATED += [
    'PATH=$PATH:/usr/sbin:/sbin; ip link set lo up; ip addr add 10.77.0.1 dev lo; "$@"',
    "-",
]


def run_isolated(*command, **options):
    try:
        subprocess.run([*ISOLATED, "true"], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs unshare, ip and the right to make a network namespace")
    words = [*ISOLATED, *map(str, command)]
    return subprocess.run(
        words, capture_output=True, text=True, timeout=120, check=False, **options
    )


@pytest.fixture
def serve():
    with servers() as start:
        yield start


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """A server that allows alice and bob, its pipeline, and the folder of keys."""
    folder = tmp_path_factory.mktemp("keys")
    keys(folder, "server", "alice", "bob", "mallory")
    listed = ["# Trainers", *((folder / f"{n}.pub").read_text().strip() for n in ("alice", "bob"))]
    (folder / "allowed").write_bytes("\r\n".join([*listed[:2], "", listed[2] + " Bob's"]).encode())
    pipeline = large(folder / "photos", 4)
    with servers() as start:
        options = ["--secret-key", folder / "server.key", "--allowed-keys", folder / "allowed"]
        yield start(pipeline, *options).address, pipeline, folder


@needs_zmq
def test_keygen_keeps_the_secret_private_and_replaces_nothing(stoker, tmp_path):
    before = os.umask(0)
    try:
        stoker("keygen", tmp_path / "a")
    finally:
        os.umask(before)
    assert stat.S_IMODE((tmp_path / "a.key").stat().st_mode) == 0o600
    secret, public = ((tmp_path / name).read_text().split()[1] for name in ("a.key", "a.pub"))
    assert pytest.importorskip("zmq").curve_public(secret.encode()).decode() == public
    assert "File exists" in stoker("keygen", tmp_path / "a", code=1).stderr
    assert secret in (tmp_path / "a.key").read_text()
    (tmp_path / "b.pub").touch()
    stoker("keygen", tmp_path / "b", code=1)
    assert not (tmp_path / "b.key").exists()


@needs_zmq
@pytest.mark.parametrize("name", ["alice", "bob"])
def test_a_listed_client_is_served(guarded, name):
    address, pipeline, folder = guarded
    options = {"secret_key": folder / f"{name}.key", "server_key": folder / "server.pub"}
    assert events(sk.Loader(None, 3, remote=address, **options)) == events(sk.Loader(pipeline, 3))


@needs_zmq
@pytest.mark.parametrize(
    ("secret", "public", "message"),
    [
        ("mallory.key", "server.pub", "the server does not allow this client's key"),
        ("alice.key", "mallory.pub", "the handshake failed: the server has another key"),
        (None, None, "the handshake failed: the server needs keys"),
        ("alice.key", None, "a secret key and the server's public key go together"),
        ("alice.pub", "server.pub", 'alice.pub: line 1 is not "stoker-secret-key KEY"'),
        ("alice.key", "server.key", 'server.key: line 1 is not "stoker-public-key KEY"'),
        ("alice.key", "allowed", "allowed holds several keys"),
        ("nobody.key", "server.pub", "nobody.key: .*No such file"),
    ],
)
def test_a_wrong_key_is_refused(guarded, secret, public, message):
    address, _, folder = guarded
    options = {"secret_key": secret and folder / secret, "server_key": public and folder / public}
    with pytest.raises(sk.Error, match=message):
        sk.Loader(remote=address, **options)


@needs_zmq
def test_a_client_with_keys_does_not_talk_to_a_server_without(guarded, serve):
    _, pipeline, folder = guarded
    options = {"secret_key": folder / "alice.key", "server_key": folder / "server.pub"}
    with pytest.raises(sk.DataError, match="the handshake failed"):
        sk.Loader(remote=serve(pipeline).address, **options)


@needs_zmq
@pytest.mark.parametrize("text", ["", "# nobody\n", "stoker-public-key " + "#" * 40, "\0\xff"])
def test_a_list_without_a_sound_key_admits_nobody(guarded, stoker, tmp_path, text):
    (tmp_path / "list").write_text(text)
    options = ["--secret-key", guarded[2] / "server.key", "--allowed-keys", tmp_path / "list"]
    command = [STOKER, "serve", "read", guarded[2] / "photos", "--bind", "tcp://127.0.0.1:*"]
    result = subprocess.run([*command, *options], capture_output=True, timeout=60, check=False)
    assert result.returncode in (1, 2)
    assert str(tmp_path / "list").encode() in result.stderr


@pytest.mark.parametrize(
    ("address", "message"),
    [
        *(
            (f"tcp://{host}:7000", "is not local, so it needs a secret key")
            for host in ("*", "0.0.0.0", "[::]", "10.77.0.1", "lo", "127.0.0.1.test", "0x7f.1")
        ),
        *(
            (address, "an address is tcp://HOST:PORT or ipc://PATH")
            for address in (
                *("tcp://127.0.0.1:1;10.77.0.1:2", "udp://127.0.0.1:1", "127.0.0.1:1", "ipc://"),
                *("tcp://127.0.0.1", "tcp://127.0.0.1:", "tcp://:1", "tcp://127.0.0.1:65536"),
            )
        ),
    ],
)
def test_an_address_is_checked_before_anything_is_opened(address, message):
    with pytest.raises(sk.InvalidError, match=message):
        sk.read_zmq(address, fields={"x": "int64"})


@needs_zmq
def test_another_machines_address_needs_keys_at_both_ends(tmp_path):
    keys(tmp_path, "server", "client")
    photos(tmp_path / "photos", 4).save(tmp_path / "pipeline.json")
    script = """if True:
        import subprocess, sys, stoker as sk
        address = "tcp://10.77.0.1:7000"
        serve = [sys.argv[1], "serve", "pipeline.json", "-q", "--bind", address]
        for options in [], ["--secret-key", "server.key"], ["--allowed-keys", "client.pub"]:
            assert subprocess.run(serve + options, timeout=60).returncode == 2
        try:
            sk.Loader(remote=address)
        except sk.InvalidError as error:
            print(error)
        serve += ["--secret-key", "server.key", "--allowed-keys", "client.pub"]
        for command in serve, serve[:4]:
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
                try:
                    address = server.stdout.readline().strip()
                    keys = {"secret_key": "client.key", "server_key": "server.pub"}
                    loader = sk.Loader(remote=address, **(keys if command is serve else {}))
                    print(address, len(list(loader)))
                finally:
                    server.terminate()
    """
    result = run_isolated(sys.executable, "-c", script, STOKER, cwd=tmp_path, env=ENVIRONMENT)
    assert result.returncode == 0, result.stderr
    refusal, *served = result.stdout.splitlines()
    assert "is not local, so it needs a secret key and the server's public key" in refusal
    assert "is not local, so it needs a secret key and a list of allowed clients" in result.stderr
    assert served == ["tcp://10.77.0.1:7000 4", "tcp://127.0.0.1:7867 4"]


@needs_zmq
def test_a_server_takes_no_place_that_is_in_use(serve, stoker, tmp_path):
    pipeline = photos(tmp_path, 4)
    path = serve.ipc.removeprefix("ipc://")
    for address in (serve(pipeline).address, serve(pipeline, bind=serve.ipc).address):
        result = stoker("serve", "read", tmp_path, "--bind", address, code=1)
        assert "Address already in use" in result.stderr
        assert len(sk.Loader(remote=address)) == 4
    with open(f"{path}.txt", "w") as file:
        file.write("precious")
    result = stoker("serve", "read", tmp_path, "--bind", f"{serve.ipc}.txt", code=1)
    assert "File exists" in result.stderr
    assert os.path.getsize(f"{path}.txt") == len("precious")


@needs_zmq
def test_what_cannot_be_served_is_refused(serve, stoker, tmp_path):
    bind = ["--bind", "tcp://127.0.0.1:*"]
    stream = [{"op": "read_zmq", "address": serve.ipc, "fields": {"x": "int64"}}]
    assert "cannot serve a stream" in stoker("serve", stoker.pipeline(stream), *bind, code=2).stderr
    assert "no difference to serve" in stoker("serve", "x.json", *bind, "--seed", 1, code=2).stderr
    address = serve(large(tmp_path, 2), "--memory-megabytes", 2).address
    with pytest.raises(sk.InvalidError, match="limits allow a batch_size of 2, not 3"):
        sk.Loader(remote=address, batch_size=3)
    ragged = sk.read_folder(tmp_path).decode_image().resize(shorter=500)  # About 1.1 MB each.
    with pytest.raises(sk.InvalidError, match="limits allow a batch_size of 2, not 4096"):
        sk.Loader(remote=serve(ragged, "--memory-megabytes", 3).address, batch_size=4096)


def test_without_the_module_an_error_names_its_package(stoker, tmp_path):
    env, address = without_modules(tmp_path), f"ipc://{tmp_path}/socket"
    stream = stoker.pipeline([{"op": "read_zmq", "address": address, "fields": {"x": "int64"}}])
    for command in (
        ["keygen", tmp_path / "a"],
        ["serve", "read", tmp_path, "--bind", address],
        ["explain", "--remote", address],
        ["explain", stream],
    ):
        assert "the zmq module is not installed" in stoker(*command, code=1, env=env).stderr
