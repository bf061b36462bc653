"""What `stoker run` leaves on disk: when it ends, when it fails, and when it is stopped."""

import contextlib
import json
import os
import resource
import signal
import subprocess
import time

import numpy as np
import pytest
from PIL import Image

SAMPLES = 10
PATIENCE_SECONDS = 60


@pytest.fixture
def pictures(tmp_path):
    """Picture n is n + 1 pixels wide."""
    (tmp_path / "pictures").mkdir()
    random = np.random.default_rng(0)
    arrays = [random.integers(0, 256, (3, n + 1, 3), np.uint8) for n in range(SAMPLES)]
    for number, array in enumerate(arrays):
        Image.fromarray(array).save(tmp_path / "pictures" / f"{number}.png")
    return arrays


@pytest.fixture
def steps(tmp_path, pictures):
    return [{"op": "read_folder", "root": tmp_path / "pictures"}, {"op": "decode_image"}]


@pytest.fixture
def output(tmp_path):
    return tmp_path / "new" / "batches"


@pytest.fixture
def run(stoker, steps, output):
    pipeline = stoker.pipeline(steps)
    return lambda *options, code=0: stoker("run", pipeline, "-o", output, *options, code=code)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def indices(folder):
    return [np.load(folder / name / "index.npy").tolist() for name in names(folder)]


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextlib.contextmanager
def started(*command):
    def heed_interrupts():  # The tests may be a shell's background job, which ignores them.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    with subprocess.Popen(command, preexec_fn=heed_interrupts) as process:  # noqa: PLW1509
        try:
            yield process
        finally:
            process.kill()


def test_dense_fields_are_files_and_ragged_fields_are_folders(run, output, pictures):
    assert run("--batch-size", 4).stdout == ""
    assert names(output) == ["000000", "000001", "000002"]
    assert indices(output) == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9]]
    last = output / "000002"
    assert np.load(last / "valid.npy").dtype == bool
    assert names(last / "image") == ["000000.npy", "000001.npy"]
    np.testing.assert_array_equal(np.load(last / "image" / "000001.npy"), pictures[9])


@pytest.mark.parametrize("dtype", ["int16", "int32", "int64", "float16", "float32", "float64"])
def test_numpy_reads_each_dtype(stoker, steps, pictures, dtype):
    image = stoker.rows([*steps, {"op": "cast", "dtype": dtype}], "image")[5]
    assert image.dtype == dtype
    np.testing.assert_array_equal(image, pictures[5])


def test_bfloat16_is_written_as_its_bits(stoker, steps, pictures):
    bits = stoker.rows([*steps, {"op": "cast", "dtype": "bfloat16"}], "image")[5]
    assert bits.dtype == np.uint16
    np.testing.assert_array_equal((bits.astype(np.uint32) << 16).view(np.float32), pictures[5])


def test_text_is_written_as_a_numpy_string(stoker, tmp_path, pictures):
    labels = ["cat", "é", "猫🐈"]
    path = tmp_path / "list.txt"
    path.write_text("".join(f"pictures/0.png\t{label}\n" for label in labels), encoding="utf-8")
    rows = stoker.rows([{"op": "read_list", "path": path, "label_type": "text"}], "label")
    assert [(row.shape, row.item()) for row in rows] == [((), label) for label in labels]


def test_a_field_cannot_be_written_outside_its_batch(stoker, steps, output):
    steps[1]["output"] = "../../escaped"
    stoker("run", stoker.pipeline(steps), "-o", output, code=2)
    assert list(output.parent.parent.rglob("escaped*")) == []


@pytest.mark.parametrize(
    ("options", "batches"),
    [("--epochs 2", 6), ("--steps 2", 2), ("--steps 9", 3), ("--epochs 3 --steps 7", 7)],
)
def test_the_first_limit_reached_ends_the_run(run, output, options, batches):
    run("--batch-size", 4, *options.split())
    assert len(names(output)) == batches


def test_epoch_chooses_where_to_start(stoker, steps):
    both = stoker.rows(steps, "index", "--shuffle", "--epochs", 2)
    assert both[:SAMPLES] != both[SAMPLES:]
    assert stoker.rows(steps, "index", "--shuffle", "--epoch", 1) == both[SAMPLES:]


@pytest.mark.parametrize(
    ("recipe", "options", "in_order"),
    [
        ("imagenet-train", [], False),
        ("imagenet-train", ["--no-shuffle"], True),
        ("imagenet-val", [], True),
        ("imagenet-val", ["--shuffle"], False),
    ],
)
def test_a_training_recipe_shuffles(stoker, steps, output, recipe, options, in_order):
    stoker("run", recipe, steps[0]["root"], "-o", output, *options)
    assert (indices(output) == [list(range(SAMPLES))]) == in_order


def test_batches_are_replaced_only_by_force(run, output):
    run("--batch-size", 4)
    (output / "notes.txt").write_text("mine")
    assert "--force" in run(code=1).stderr
    assert names(output) == ["000000", "000001", "000002", "notes.txt"]
    run("--force")
    assert names(output) == ["000000", "notes.txt"]


def test_force_spares_a_numbered_folder_that_is_no_batch(run, output):
    run("--batch-size", 5)
    (output / "000001" / "holiday.jpg").write_text("mine")
    assert "holiday.jpg" in run("--force", code=1).stderr
    assert len(indices(output)) == 2


@pytest.mark.parametrize(("stop_after", "epochs_left"), [(2, 2), (3, 1), (4, 1)])
def test_a_resumed_run_completes_the_folder(
    stoker, steps, run, output, tmp_path, stop_after, epochs_left
):
    options, state = ["--shuffle", "--batch-size", 4], tmp_path / "state.json"
    unbroken = [batch["index"].tolist() for batch in stoker.batches(steps, *options, "--epochs=2")]
    run(*options, "--epochs", 2, "--steps", stop_after, "--save-state", state)
    run(*options, "--epochs", epochs_left, "--resume", state, "--save-state", state)
    assert indices(output) == unbroken


def test_a_wrong_state_removes_nothing(run, output, tmp_path):
    run()
    (tmp_path / "state.json").write_text("{}")
    run("--resume", tmp_path / "state.json", "--force", code=2)
    run("--resume", tmp_path / "absent.json", "--force", code=1)
    assert names(output) == ["000000"]


def test_a_run_stopped_by_a_bad_file_resumes_at_its_batch(run, output, tmp_path):
    (tmp_path / "pictures" / "5.png").write_bytes(b"")
    state = tmp_path / "state.json"
    assert "5.png" in run("-b4", "--save-state", state, code=1).stderr
    assert indices(output) == [[0, 1, 2, 3]]
    assert run("-b4", "--resume", state, "--on-error", "skip").stderr.count("5.png") == 1
    assert indices(output) == [[0, 1, 2, 3], [4, 6, 7], [8, 9]]


def test_a_batch_that_does_not_fit_leaves_nothing(stoker, steps, output):
    result = subprocess.run(
        [stoker.program, "run", "imagenet-val", steps[0]["root"], "-o", output],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 1
    assert "image.npy: File too large" in result.stderr
    assert names(output) == []


@pytest.fixture
def stalling(stoker, tmp_path, pictures, slow_storage):
    """A pipeline whose fifth file is a FIFO that nothing writes to, and that FIFO."""
    fifo = tmp_path / "pictures" / "4.png"
    fifo.rename(tmp_path / "4.png")
    os.mkfifo(fifo)
    (tmp_path / "list.txt").write_text("".join(f"pictures/{n}.png 0\n" for n in range(SAMPLES)))
    return stoker.pipeline([{"op": "read_list", "path": tmp_path / "list.txt"}]), fifo


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_a_stalled_run_and_leaves_its_state(
    stoker, stalling, output, tmp_path, number
):
    (pipeline, fifo), state = stalling, tmp_path / "state.json"
    command = ["run", pipeline, "-o", output, "-b2"]
    with started(stoker.program, *command, "--save-state", state) as process:
        wait_for((output / "000001").exists)
        process.send_signal(number)
        assert process.wait(PATIENCE_SECONDS) == -number
    assert indices(output) == [[0, 1], [2, 3]]

    (tmp_path / "4.png").rename(fifo)
    stoker(*command, "--resume", state)
    assert indices(output) == [[0, 1], [2, 3], [4, 5], [6, 7], [8, 9]]


@pytest.mark.parametrize("command", ["bench", "check", "preview --output=/dev/null"])
def test_ctrl_c_ends_any_command_whose_read_is_stalled(stoker, stalling, tmp_path, command):
    pipeline, fifo = stalling
    # Every worker must stall: one that ran out of samples would end before it was seen.
    (tmp_path / "list.txt").write_text(f"{fifo} 0\n" * SAMPLES)
    with started(stoker.program, *command.split(), pipeline, "--threads=2") as process:
        wait_for(lambda: len(os.listdir(f"/proc/{process.pid}/task")) > 1)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_SECONDS) == -signal.SIGINT


def test_a_batch_whose_state_cannot_be_saved_is_not_written_twice(
    stoker, stalling, output, tmp_path
):
    (pipeline, fifo), state = stalling, tmp_path / "states" / "state.json"
    state.parent.mkdir()
    arguments = ["run", pipeline, "-o", output, "-b4", "--on-error=skip", "--save-state", state]
    with started(stoker.program, *arguments) as process:
        wait_for(lambda: state.exists() and json.loads(state.read_text())["position"] == 4)
        state.parent.rename(tmp_path / "away")
        fifo.open("w").close()
        (tmp_path / "4.png").rename(fifo)
        assert process.wait(PATIENCE_SECONDS) == 1
    (tmp_path / "away").rename(state.parent)
    state.chmod(0o600)
    stoker(*arguments, "--resume", state)
    assert indices(output) == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9]]
    assert state.stat().st_mode & 0o777 == 0o600
