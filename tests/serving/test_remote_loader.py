"""A remote loader is a whole loader, and gives what a local one does."""

import pickle
import shutil
import signal

import numpy as np
import pytest
from conftest import starts_threads_after_a_fork
from scaling_support import (
    OPTIONS,
    assert_same_epochs,
    described,
    events,
    large,
    needs_zmq,
    photos,
    plain,
    servers,
)
from support.package import finish, run_script, sk, start_script

pytestmark = needs_zmq


@pytest.fixture
def serve():
    with servers() as start:
        yield start


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A pipeline with three bad files, and the address of its server."""
    pipeline = photos(tmp_path_factory.mktemp("photos"), bad=(2, 3, 17))
    with servers() as start:
        yield pipeline, start(pipeline).address


@pytest.mark.parametrize("options", OPTIONS)
def test_batches_errors_and_states_are_a_local_loaders(shared, options):
    pipeline, address = shared
    local = sk.Loader(pipeline, **options)
    assert_same_epochs(sk.Loader(remote=address, **options), local)
    assert local.errors or options.get("rank")


def test_keys_classes_and_any_batch(shared):
    pipeline, address = shared
    options = {"batch_size": 4, "shuffle": True, "on_error": "skip"}
    local, remote = sk.Loader(pipeline, **options), sk.Loader(remote=address, **options)
    assert [remote.key(index) for index in range(23)] == [local.key(index) for index in range(23)]
    assert (remote.classes, len(remote.dataset), remote.pipeline) == (["cat", "dog"], 23, None)
    assert plain(remote.batch(7, 5)) == plain(local.batch(7, 5))
    assert remote.explain() == f"Served by {address}\n{local.explain()}"
    with pytest.raises(sk.InvalidError, match="the index must be from 0 to 22"):
        remote.key(23)
    with pytest.raises(sk.InvalidError, match="a remote loader cannot find or replay"):
        remote.replay(0)
    with pytest.raises(sk.InvalidError, match='outputs names "picture", but a batch has'):
        next(iter(sk.Loader(remote=address, outputs=["picture"])))


def test_a_local_state_resumes_remotely_at_another_batch_and_world_size(shared, tmp_path):
    pipeline, address = shared
    first = sk.Loader(pipeline, 5, shuffle=True, seed=9, on_error="skip")
    next(iter(first))
    options = {"batch_size": 2, "rank": 2, "world_size": 3}
    local, remote = sk.Loader(pipeline, **options), sk.Loader(remote=address, **options)
    for loader in (local, remote):
        loader.load_state_dict(first.state_dict())
    assert_same_epochs(remote, local)
    with pytest.raises(sk.InvalidError, match="it is from other data"):
        remote.load_state_dict(sk.Loader(photos(tmp_path, 22)).state_dict())


def test_a_served_mix_resumes_under_other_weights_as_a_local_one_does(serve, tmp_path):
    parts = [photos(tmp_path, 7)] * 2
    even = sk.mix(parts, [1, 1])
    before = sk.Loader(sk.mix(parts, [9, 1]), 5, shuffle=True)
    next(iter(before))
    options = {"batch_size": 2, "rank": 1, "world_size": 2}
    local, remote = sk.Loader(even, **options), sk.Loader(remote=serve(even).address, **options)
    # The server then keeps batches of the same steps that have no shifts.
    remote.load_state_dict(sk.Loader(even, shuffle=True).state_dict())
    list(remote), list(remote)
    for loader in (local, remote):
        loader.load_state_dict(before.state_dict())
    for _ in range(2):
        assert events(remote) == events(local)
        assert remote.state_dict() == local.state_dict()
    before.load_state_dict(remote.state_dict())


def test_a_pickled_loader_goes_on_from_its_place(shared):
    options = {"batch_size": 4, "shuffle": True, "on_error": "skip"}
    remote = sk.Loader(remote=shared[1], **options)
    next(iter(remote))
    assert events(pickle.loads(pickle.dumps(remote))) == events(sk.Loader(shared[0], **options))[1:]


def test_text_empty_and_sampled_fields(serve, tmp_path):
    for number, name in enumerate(["größe", "猫", "a b"]):
        (tmp_path / name).mkdir()
        np.save(tmp_path / name / "array.npy", np.arange(number * 2, dtype=np.int16))
    for reader in (sk.read_glob(f"{tmp_path}/*/*", label_type="text"), sk.read_numpy(tmp_path)):
        pipeline = reader.subset(indices=[2, 0])
        remote = sk.Loader(remote=serve(pipeline, bind=serve.ipc + str(id(reader))).address)
        assert_same_epochs(remote, sk.Loader(pipeline))
    whole = sk.read_numpy(tmp_path)
    batch = next(iter(sk.Loader(remote=serve(whole).address, batch_size=3)))
    assert sorted(map(len, batch["data"])) == [0, 2, 4]


@pytest.mark.parametrize(("megabytes", "through_memory"), [(500, True), (7, False)])
def test_large_batches_arrive_whole_and_are_the_callers(serve, tmp_path, megabytes, through_memory):
    pipeline = large(tmp_path)
    server = serve(pipeline, "--memory-megabytes", megabytes)
    expected = events(sk.Loader(pipeline, 8))
    for _ in range(2):
        batches = list(sk.Loader(remote=server.address, batch_size=8))
        assert plain(batches) == expected
        assert batches[0]["image"].ctypes.data % 64 == 0
        batches[0]["image"][:] = 0
    assert (server.stop()["shared_bytes"] > 0) == through_memory


def test_too_many_bad_samples_are_fatal_as_they_are_locally(serve, tmp_path):
    pipeline = photos(tmp_path, 6, bad=range(6))
    address = serve(pipeline).address
    for options in ({"max_consecutive_errors": 2}, {}):
        failures = []
        for source in ({"pipeline": pipeline}, {"remote": address}):
            with pytest.raises(sk.FatalError) as caught:
                list(sk.Loader(batch_size=4, on_error="skip", **source, **options))
            failures.append(described(caught.value))
        assert failures[0] == failures[1]


def test_four_trainers_share_one_computation(serve, tmp_path):
    server = serve(photos(tmp_path, 20))
    options = {"remote": server.address, "batch_size": 4, "shuffle": True, "prefetch": 1}
    trainers = [sk.Loader(**options) for _ in range(4)]
    for batches in zip(*trainers):
        assert plain(batches[1:]) == 3 * [plain(batches[0])]
    counts = server.stop()
    assert counts["sent_batches"] >= 20
    assert counts["computed_batches"] in (5, 6)  # With the next epoch's first.


@pytest.mark.parametrize("transport", ["tcp", "ipc"])
def test_it_carries_on_when_the_server_restarts_with_its_data_elsewhere(serve, tmp_path, transport):
    pipeline = photos(tmp_path / "here")
    server = serve(pipeline, **({"bind": serve.ipc} if transport == "ipc" else {}))
    batches = iter(sk.Loader(remote=server.address, batch_size=2, shuffle=True))
    found = [next(batches), next(batches)]
    server.kill()
    serve(photos(tmp_path / "there"), bind=server.address)
    assert plain([*found, *batches]) == events(sk.Loader(pipeline, 2, shuffle=True))


@pytest.mark.parametrize("change", ["step", "argument", "names", "contents"])
def test_a_server_that_comes_back_different_is_refused(serve, tmp_path, change):
    pipeline = photos(tmp_path)
    server = serve(pipeline)
    remote = sk.Loader(remote=server.address, batch_size=2)
    server.kill()
    if change == "step":
        pipeline = pipeline.flip(input="crop")
    elif change == "argument":
        pipeline = sk.from_json(pipeline.to_json().replace("0.5", "0.25"))
    elif change == "names":
        (tmp_path / "cat/004.png").rename(tmp_path / "cat/004a.png")
    else:
        shutil.copy(tmp_path / "cat/001.png", tmp_path / "cat/000.png")
    serve(pipeline, bind=server.address)
    for use in (lambda: next(iter(remote)), lambda: remote.key(0)):
        with pytest.raises(sk.FatalError, match="now has other data or another pipeline"):
            use()


def test_a_server_that_is_gone_times_out_and_nothing_is_lost(serve, tmp_path):
    pipeline = photos(tmp_path)
    server = serve(pipeline)
    remote = sk.Loader(remote=server.address, batch_size=2, remote_timeout=1)
    server.kill()
    batches = iter(remote)
    with pytest.raises(sk.DataError, match=f"^{server.address}: no answer for 1 s; is `stoker se"):
        next(batches)
    with pytest.raises(sk.DataError, match="no answer for 0.1 s"):
        sk.Loader(remote=server.address, remote_timeout=0.1)
    serve(pipeline, bind=server.address)
    assert plain(list(batches)) == events(sk.Loader(pipeline, 2))


@pytest.mark.parametrize("call", ["sk.Loader(remote=address)", "next(iter(it))", "it.key(0)"])
def test_ctrl_c_ends_any_wait(serve, tmp_path, call):
    server = serve(photos(tmp_path))
    script = f"""
        import pathlib, signal, time
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        address = sys.argv[1]
        it = sk.Loader(remote=address, remote_timeout=None)
        os.kill({server.process.pid}, signal.SIGSTOP)
        # The server's other threads go on answering until one of them has taken the signal.
        threads = pathlib.Path("/proc/{server.process.pid}/task")
        while any("State:\\tT" not in each.read_text() for each in threads.glob("*/status")):
            time.sleep(0.01)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            {call}
        except KeyboardInterrupt:
            it.close()
            print("interrupted")
    """
    try:
        assert finish(start_script(script, server.address)) == "interrupted\n"
    finally:
        server.process.send_signal(signal.SIGCONT)


@starts_threads_after_a_fork
def test_a_loader_survives_a_fork_until_it_is_used(shared):
    script = """
        def in_child(work):
            if os.fork() == 0:
                try:
                    print(work())
                except sk.ForkedError:
                    print("forked")
                loader.close()
                os._exit(0)
            assert os.wait()[1] == 0
        import warnings; warnings.simplefilter("ignore", DeprecationWarning)
        loader = sk.Loader(remote=sys.argv[1], batch_size=2)
        first = lambda: next(iter(loader))["index"].tolist()
        key = loader.key(0)
        in_child(lambda: (loader.key(0) == key, first()))
        print(first())
        in_child(first)
        print(loader.key(0) == key)
    """
    assert run_script(script, shared[1]) == "(True, [0, 1])\n[0, 1]\nforked\nTrue\n"


def test_the_command_reads_from_a_server(shared, stoker, tmp_path):
    pipeline, address = shared
    pipeline.save(tmp_path / "pipeline.json")
    outputs = []
    for name, source in enumerate([[tmp_path / "pipeline.json"], ["--remote", address]]):
        folder = tmp_path / str(name)
        stoker("run", *source, "-o", folder, "-b", 6, "--shuffle", "--on-error", "replace")
        files = {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.npy")}
        outputs.append((files, stoker("check", *source, code=1).stdout))
    assert outputs[0] == outputs[1]
    assert len(outputs[0][1].splitlines()) == 3
    assert "takes the place of" in stoker("explain", "x.json", "--remote", address, code=2).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": 4097}, "limits allow a batch_size of 4096, not 4097"),
        ({"pipeline": sk.read_folder("photos")}, "a remote loader takes no pipeline"),
        ({"remote_timeout": 0}, "timeout takes seconds above 0"),
        ({"remote_timeout": float("nan")}, "timeout takes seconds above 0"),
        ({"remote": ""}, "remote takes an address"),
        ({"batch_size": 24, "last": "drop"}, "an epoch has no steps"),
    ],
)
def test_wrong_options_are_refused(shared, options, message):
    with pytest.raises(sk.InvalidError, match=message):
        sk.Loader(**{"remote": shared[1]} | options)
