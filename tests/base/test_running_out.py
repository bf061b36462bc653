"""A command that runs out of memory, threads or disk gives its usual result, or an error."""

import json
import os
import resource
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, SANITIZED, SANITIZERS, needs_module
from support.writers import write

TESTS = Path(__file__).parent.parent
SEEDS, PICTURES = TESTS / "fuzz/seeds", TESTS / "data/awkward/ok"
STARVE = BUILD / "tests/base/starve.so"
COLUMNS = TESTS / "data/columns"
PHOTOS = {"a/1.jpg": "jpeg_97x65.jpg", "a/2.png": "png_palette.png", "b/3.jpg": "exif_6_mm.jpg"}
RUN = "run job.json --output out --threads 1 --batch-size 8"
PACK = "pack ../photos --output out --threads 1 --format"


def glob(pattern, *steps):
    return [{"op": "read_glob", "patterns": str(pattern)}, *steps]


def ops(*names):
    return [{"op": name} for name in names]


def case(name, command, steps=(), module=None):
    return pytest.param(
        command, steps, module, id=name, marks=[needs_module(module)] if module else []
    )


@pytest.fixture
def work(tmp_path):
    """An empty folder to work in, beside the data."""
    for name, source in PHOTOS.items():
        (tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(PICTURES / source, tmp_path / "photos" / name)
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


def prepare(work, steps):
    """Writes job.json, and a database if that is what it reads."""
    if isinstance(steps, str):
        steps = [write(steps, work.parent / steps, [(b"data", 1), (b"more", 2)])]
    (work / "job.json").write_text(json.dumps({"stoker": 1, "steps": steps}, default=str))
    return os.environ | {"STOKER_CACHE_DIR": str(work / "cache"), "TMPDIR": str(work / "temp")}


def clear(work):
    for name in {path.name for path in work.iterdir()} - {"job.json", "stdout", "stderr"}:
        shutil.rmtree(work / name) if (work / name).is_dir() else (work / name).unlink()
    (work / "temp").mkdir()


def written(work):
    """What is under the output's name. LevelDB's own log has times in it."""
    paths = [*work.glob("out"), *work.glob("out/**/*")]
    return {path: path.read_bytes() for path in paths if path.is_file() and path.name != "LOG"}


def assert_plain(messages, where):
    assert all(line.startswith("stoker: ") for line in messages.splitlines()), where


PICTURE_STEPS = [{"op": "decode_image"}, {"op": "resize", "size": [9, 9]}]
AUDIO_STEPS = [{"op": "decode_audio", "rate": 8000}]
CLIP_STEPS = [{"op": "decode_video", "frames": 2}]
STARVED = [
    case(
        "run",
        f"{RUN} --save-state state",
        glob(PICTURES / "{jpeg_prog*,*.webp,*.gif,*.bmp,*ced.png}", *PICTURE_STEPS),
    ),
    case("check", "check imagenet-val ../photos --json --threads 2"),
    case("explain", "explain imagenet-val ../photos --json"),
    case("preview", "preview imagenet-val ../photos --output out --threads 1"),
    case("index", "index ../photos --threads 1"),
    case("info", "info --json"),
    case("pack-tfrecord", f"{PACK} tfrecord --shorter 9"),
    case("pack-webdataset", f"{PACK} webdataset", module="archive"),
    case("pack-parquet", f"{PACK} parquet"),
    case("pack-lmdb", f"{PACK} lmdb", module="lmdb"),
    case("pack-leveldb", f"{PACK} leveldb", module="leveldb"),
    case("tar", RUN, "webdataset", "archive"),
    case("zip", RUN, [{"op": "read_webdataset", "paths": SEEDS / "archive/zip"}], "archive"),
    case(
        "parquet", RUN, [{"op": "read_parquet", "paths": COLUMNS / "{old,zstd}.parquet"}], "parquet"
    ),
    # These two are for the parsers, which are in the core.
    *(
        pytest.param(
            RUN, [{"op": op, "paths": COLUMNS / name}], None, id=op, marks=needs_module("parquet")
        )
        for op, name in [("read_parquet", "old.parquet"), ("read_arrow", "saved")]
    ),
    case("lmdb", RUN, "lmdb", "lmdb"),
    case("leveldb", RUN, "leveldb", "leveldb"),
    case(
        "opencv",
        RUN,
        glob(PICTURES / "bmp_rgb.bmp", *PICTURE_STEPS, *ops("median_blur", "clahe")),
        "opencv",
    ),
    case("tiff", RUN, glob(PICTURES / "tiff_lzw.tif", *PICTURE_STEPS), "tiff"),
    case("audio", RUN, glob(SEEDS / "audio/{flac,mp3,vorbis,wav}", *AUDIO_STEPS), "ffmpeg"),
    case("video", RUN, glob(SEEDS / "video/h264_{mp4,ts}", *CLIP_STEPS), "ffmpeg"),
]


@pytest.mark.skipif(SANITIZED, reason="a sanitizer has an allocator of its own")
@pytest.mark.skipif(not STARVE.exists() and not SANITIZED, reason="needs the build's starve.so")
@pytest.mark.parametrize(("command", "steps", "module"), STARVED)
def test_any_allocation_or_thread_may_fail(stoker, work, command, steps, module):
    environment = prepare(work, steps)
    arguments = [stoker.program, *command.split()]
    clear(work)
    usual = subprocess.run(arguments, cwd=work, env=environment, capture_output=True, check=True)
    expected = usual.stdout, written(work)
    preloaded = [STARVE, *([BUILD / f"lib/stoker-0/{module}.so"] if module else [])]
    environment["LD_PRELOAD"] = ":".join(map(str, preloaded))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    faults, refusals = [], 0
    with subprocess.Popen(arguments, cwd=work, env=environment, **pipes) as runs:
        place = True
        while place:
            clear(work)
            runs.stdin.write(b".")
            status, *place = runs.stdout.readline().decode().split()
            messages = (work / "stderr").read_text()
            if status == "0":
                right = ((work / "stdout").read_bytes(), written(work)) == expected
            else:
                refusals += 1
                right = int(status) == 1 << 8 and messages.startswith("stoker: ")
            if not right:
                faults.append(f"{place} gave the status {status}: {messages}")
    assert not faults, "\n".join(faults)
    assert refusals


def run_with_room(arguments, work, environment, room):
    """No file can grow beyond `room` bytes."""
    clear(work)
    if "thread" in SANITIZERS:
        # As it starts it would write a file, beyond the limit, in TMPDIR or else here.
        environment = environment | {"TEST_TMPDIR": str(work / "absent")}
        environment.pop("TMPDIR", None)
    return subprocess.run(
        arguments,
        cwd=work,
        env=environment,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )


WRITERS = [
    case("run", RUN, glob(PICTURES / "jpeg_42?.jpg", {"op": "decode_image"})),
    case("state", "run read ../photos --output batches --save-state state"),
    case("preview", "preview imagenet-val ../photos --output out"),
    case("index", f"index {PICTURES}"),
    case("keygen", "keygen out", module="zmq"),
    case("pack-tfrecord", f"{PACK} tfrecord"),
    case("pack-webdataset", f"{PACK} webdataset", module="archive"),
    case("pack-lmdb", f"{PACK} lmdb", module="lmdb"),
    case("pack-leveldb", f"{PACK} leveldb", module="leveldb"),
    case("pack-parquet", f"{PACK} parquet"),
    case(
        "decoded",
        "explain job.json",
        [{"op": "read_parquet", "paths": COLUMNS / "zstd.parquet"}],
        "parquet",
    ),
    case(
        "unpack",
        "explain job.json",
        [{"op": "read_recordio", "paths": SEEDS / "recordio/gzip", "unpack": True}],
    ),
    case("leveldb", "explain job.json", "leveldb", "leveldb"),
]


def files_in(work):
    return {path for path in work.rglob("*") if path.is_file()} - {work / "job.json"}


@pytest.mark.parametrize(("command", "steps", "module"), WRITERS)
def test_a_full_disk_is_an_error_and_leaves_no_part_of_a_file(stoker, work, command, steps, module):
    arguments, environment = [stoker.program, *command.split()], prepare(work, steps)
    assert run_with_room(arguments, work, environment, resource.RLIM_INFINITY).returncode == 0
    sizes = {path: path.stat().st_size for path in files_in(work)}
    largest = max(sizes.values(), default=1)
    for room in sorted({0, largest // 2, largest - 1}):
        result = run_with_room(arguments, work, environment, room)
        assert result.returncode == 1 or "warning: the cache" in result.stderr, result.stderr
        assert_plain(result.stderr, result.stderr)
        # LMDB gives no cause for a write that is cut short.
        assert "File too large" in result.stderr or "lmdb" in command
        assert all(path.stat().st_size == sizes.get(path) for path in files_in(work))
        assert not written(work)


def test_a_cache_on_a_full_disk_costs_only_a_warning(stoker, work):
    arguments = [stoker.program, "check", "job.json"]
    result = run_with_room(arguments, work, prepare(work, "tfrecord"), 0)
    assert result.returncode == 0 and "File too large" in result.stderr
    assert not files_in(work)
