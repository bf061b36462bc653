"""What is over a limit of docs/limits.md is refused in far less memory than it asks for."""

import io
import json
import os
import struct
import subprocess
import tarfile
import wave
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from conftest import SANITIZED, needs_module
from operators.tensors.fits_files import unit
from PIL import Image
from support.writers import tfrecord_frame

MIB, GIB = 2**20, 2**30
CAP_BYTES = GIB
PICTURES = Path(__file__).parent.parent / "data" / "variants"
DECODE = {"op": "decode_image"}

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitizer cannot start under a memory cap")


@pytest.fixture
def capped(stoker, tmp_path):
    """Runs the command in tmp_path under RLIMIT_AS, and gives its status and its output."""

    def run(*arguments):
        result = subprocess.run(
            ["sh", "-c", f'ulimit -v {CAP_BYTES // 1024} && exec "$@"', "sh", stoker.program]
            + [*map(str, arguments)],
            cwd=tmp_path,
            # The C library otherwise reserves 64 MiB of addresses for each thread.
            env=os.environ | {"MALLOC_ARENA_MAX": "1"},
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        return result.returncode, result.stdout + result.stderr

    return run


@pytest.fixture
def check(capped, tmp_path):
    def run(*steps, code=1):
        (tmp_path / "job.json").write_text(json.dumps({"stoker": 1, "steps": steps}))
        status, said = capped("check", "job.json", "--threads", 1)
        assert status == code, said
        return said

    return run


@pytest.fixture
def bad_sample(check, tmp_path):
    """The message for a file that is one bad sample, in a run that goes on to its end."""

    def run(data, *steps, size=None):
        sparse(tmp_path / "sample.bin", data, size or len(data))
        said = check({"op": "read_glob", "patterns": "sample.bin"}, *steps)
        assert "sample.bin" in said and "checked 1 sample: 1 bad" in said
        return said

    return run


def sparse(path, start, size, end=b""):
    with open(path, "wb") as file:
        file.write(start)
        file.truncate(size - len(end))
        file.seek(0, os.SEEK_END)
        file.write(end)


def saved(kind, mode="RGB", side=16, **options):
    file = io.BytesIO()
    Image.new(mode, (side, side)).save(file, kind, **options)
    return file.getvalue()


def patched(data, offset, layout, *values):
    changed = bytearray(data)
    struct.pack_into(layout, changed, offset, *values)
    return bytes(changed)


def claiming(kind, side):
    """A tiny picture whose header gives another size."""
    if kind == "PPM":
        return b"P6 %d %d 255 " % (side, side) + bytes(99)
    data = saved(kind)
    if kind == "JPEG":
        return patched(data, data.index(b"\xff\xc0") + 5, ">HH", side, side)
    if kind == "PNG":
        data = patched(data, 16, ">II", side, side)
        return patched(data, 29, ">I", zlib.crc32(data[12:29]))
    if kind == "TIFF":
        for tag in 256, 257, 278:
            entry = data.index(struct.pack("<H", tag), 10)
            data = patched(data, entry + 2, "<HII", 4, 1, side)
        return data
    return patched(data, *{"BMP": (18, "<II"), "GIF": (6, "<HH")}[kind], side, side)


BOUNDED = ["JPEG", "PNG", "BMP", "PPM", pytest.param("TIFF", marks=needs_module("tiff"))]


def test_the_cap_holds_and_running_into_it_is_an_error(check):
    said = check(*number_field(), {"op": "one_hot", "input": "n", "num_classes": 2**29})
    assert "out of memory" in said


@pytest.mark.parametrize("kind", [*BOUNDED, "GIF"])
def test_pixels_of_a_picture(bad_sample, kind):
    assert "32769x32769, and max_pixels is 1073741824" in bad_sample(claiming(kind, 32769), DECODE)


@pytest.mark.parametrize("kind", BOUNDED)
def test_pixels_that_the_file_cannot_hold(bad_sample, kind):
    assert "truncated" in bad_sample(claiming(kind, 32768), DECODE)


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        ("PNG", "1", {"compress_level": 9}),
        ("PNG", "L", {"compress_level": 9}),
        ("JPEG", "L", {"progressive": True}),
        pytest.param("TIFF", "1", {"compression": "packbits"}, marks=needs_module("tiff")),
        pytest.param("TIFF", "1", {"compression": "tiff_lzw"}, marks=needs_module("tiff")),
    ],
)
def test_a_large_blank_picture_is_not_taken_for_a_false_header(
    check, tmp_path, kind, mode, options
):
    (tmp_path / "blank").write_bytes(saved(kind, mode, 4200, **options))
    check({"op": "read_glob", "patterns": "blank"}, DECODE | {"mode": "gray"}, code=0)


def test_scans_of_a_jpeg(bad_sample):
    data = saved("JPEG", progressive=True)
    # Its one code ends 16384 blocks, so that it can be repeated without being corrupt.
    table = bytes.fromhex("ffc4 0014 10 01") + bytes(15) + b"\xe0"
    scan = bytes.fromhex("ffda 0008 01 0100 013f00 0001")
    data = data[:-2] + table + scan * 1000 + data[-2:]
    assert "more than 1000 scans" in bad_sample(data, DECODE)


def test_pixels_of_an_enlarged_picture(bad_sample):
    said = bad_sample(saved("PNG"), DECODE, {"op": "resize", "shorter": 2**14 + 1})
    assert "268435456" in said


@needs_module("ffmpeg")
def test_pixels_of_a_clip(bad_sample):
    step = {"op": "decode_video", "frames": 4097}
    assert "max_pixels is 1073741824" in bad_sample(saved("GIF", side=512), step)


def silence(seconds, rate, channels, says_length):
    """The header of a WAV file of bytes, and the file's size."""
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((channels, 1, rate, 0, "NONE", ""))
    size = seconds * rate * channels
    return patched(file.getvalue(), 40, "<I", size if says_length else 2**32 - 1), 44 + size


@needs_module("ffmpeg")
@pytest.mark.parametrize("says_length", [True, False])
@pytest.mark.parametrize(
    ("seconds", "channels", "message"),
    [(10801, 1, "max_duration, which is 10800 s"), (5600, 2, "limit of 536870912 values")],
)
def test_length_of_audio(bad_sample, seconds, channels, message, says_length):
    head, size = silence(seconds, 48000, channels, says_length)
    assert message in bad_sample(head, {"op": "decode_audio", "mono": False}, size=size)


@needs_module("ffmpeg")
@pytest.mark.parametrize(("seconds", "window"), [(400, {}), (10801, {"duration": 400})])
def test_long_audio_within_the_limits_is_decoded(check, tmp_path, seconds, window):
    sparse(tmp_path / "long.wav", *silence(seconds, 48000, 1, says_length=False))
    step = {"op": "decode_audio", "max_duration": 400, **window}
    check({"op": "read_glob", "patterns": "long.wav"}, step, code=0)


def test_bytes_of_a_file(bad_sample):
    assert "at most 16 GiB" in bad_sample(b"", size=16 * GIB + 1)


def test_an_array_that_the_file_cannot_hold(bad_sample):
    head = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        head, {"descr": "<f4", "fortran_order": False, "shape": (2**16, 2**15)}
    )
    assert "truncated" in bad_sample(
        head.getvalue(), {"op": "decode_numpy", "dtype": "float32", "shape": [-1, -1]}
    )
    fits = unit(np.zeros((2, 2), np.float32), NAXIS1=2**16, NAXIS2=2**15)
    assert "truncated" in bad_sample(
        fits, {"op": "decode_fits", "dtype": "float32", "shape": [-1, -1]}
    )


def tar_head(size):
    member = tarfile.TarInfo("large.jpg")
    member.size = size
    return member.tobuf(tarfile.GNU_FORMAT)


def tfrecord_head(size):
    class Claim(bytes):
        def __len__(self):
            return size

    return tfrecord_frame(Claim())[:12]


CONTAINERS = [
    pytest.param({"op": "read_tfrecord"}, tfrecord_head, 4, id="tfrecord"),
    pytest.param(
        {"op": "read_webdataset"}, tar_head, 1024, id="tar", marks=needs_module("archive")
    ),
]


@pytest.mark.parametrize(("reader", "head", "tail"), CONTAINERS)
def test_bytes_of_a_record(check, tmp_path, reader, head, tail):
    size = 16 * GIB + 512
    sparse(tmp_path / "shard", head(size), len(head(size)) + size + tail)
    said = check(reader | {"paths": "shard", "fields": {"data": "jpg"}})
    assert "shard" in said and "at most 16 GiB" in said


def zstd_frame(start, zeros):
    """A block as it is, then blocks that repeat a zero, as RFC 8878 lays them out."""

    def block(kind, size, content, last=False):
        return (size << 3 | kind << 1 | last).to_bytes(3, "little") + content

    runs = block(1, 2**17, b"\0") * (zeros // 2**17) + block(1, zeros % 2**17, b"\0", last=True)
    return b"\x28\xb5\x2f\xfd\x00\x38" + block(0, len(start), start) + runs


@needs_module("archive")
@pytest.mark.parametrize(("reader", "head", "tail"), CONTAINERS)
def test_bytes_of_a_record_in_a_stream(check, tmp_path, reader, head, tail):
    size = 2 * GIB + 512
    (tmp_path / "shard").write_bytes(zstd_frame(head(size), size + tail))
    said = check(reader | {"paths": "shard", "fields": {"data": "jpg"}})
    assert "shard" in said and "over 2 GiB" in said


@needs_module("archive")
@pytest.mark.parametrize(
    ("size", "message"), [(2 * GIB + 1, "over 2 GiB"), (2 * GIB, "the file cannot hold")]
)
def test_bytes_of_a_zip_member(check, tmp_path, size, message):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("large.jpg", bytes(1000))
    data = patched(file.getvalue(), 22, "<I", size)
    (tmp_path / "shard.zip").write_bytes(patched(data, data.index(b"PK\1\2") + 24, "<I", size))
    assert message in check({"op": "read_webdataset", "paths": "shard.zip"})


def test_masks_of_a_coco_image(check, tmp_path):
    (tmp_path / "a.gif").write_bytes(claiming("GIF", 2**15))
    thing = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}
    coco = {
        "images": [{"id": 1, "file_name": "a.gif", "width": 2**15, "height": 2**15}],
        "categories": [{"id": 1, "name": "thing"}],
        "annotations": [thing | {"segmentation": [[0, 0, 9, 0, 9, 9]]}] * 5,
    }
    (tmp_path / "coco.json").write_text(json.dumps(coco))
    assert "over 4 GiB" in check({"op": "read_coco", "annotations": "coco.json", "masks": True})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"file": "a", "more": ' + "[" * 10**6, "nested over 200 deep"),
        (json.dumps({f"c{n}": n for n in range(1025)}), "over 1024 columns"),
    ],
    ids=["nesting", "columns"],
)
def test_shape_of_a_manifest(check, tmp_path, text, message):
    (tmp_path / "table.jsonl").write_text(text)
    assert message in check({"op": "read_manifest", "path": "table.jsonl"})


@pytest.mark.parametrize(
    ("step", "start", "limit"),
    [
        ({"op": "read_list", "path": "long"}, b"a.jpg\n", 64),
        ({"op": "read_coco", "annotations": "long"}, b'{"info": "', 256),
    ],
    ids=["line", "string"],
)
def test_length_of_text(check, tmp_path, step, start, limit):
    with open(tmp_path / "long", "wb") as file:
        file.writelines([start, *[b"a" * MIB] * (limit + 1)])
    said = check(step)
    (tmp_path / "long").unlink()
    assert f"longer than {limit} MiB" in said


def test_paths_from_braces(check):
    said = check({"op": "read_glob", "patterns": "{0..99999}{0..99999}"}, code=2)
    assert "more than 10000000 paths" in said


def test_size_and_nesting_of_a_pipeline_file(capped, tmp_path):
    sparse(tmp_path / "long.json", b" " * 65 * MIB, 2 * GIB)
    status, said = capped("explain", "long.json")
    assert status == 1 and "limit of 67108864 bytes" in said
    (tmp_path / "deep.json").write_text("[" * 10**6)
    status, said = capped("explain", "deep.json")
    assert status == 2 and "depth" in said


@needs_module("zmq")
def test_size_of_a_message(check, tmp_path):
    zmq = pytest.importorskip("zmq")
    address = f"ipc://{tmp_path}/in"
    header = json.dumps({"stoker": 1, "fields": [{"name": "x", "dtype": "uint8", "shape": [1]}]})
    reader = {"op": "read_zmq", "address": address, "fields": {"x": "uint8 [?]"}, "timeout": 60}
    with ThreadPoolExecutor() as pool, zmq.Context() as context:
        said = pool.submit(check, reader | {"samples": 3})
        context.linger = 0
        with context.socket(zmq.PUSH) as greedy:
            with greedy.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
                greedy.connect(address)
                greedy.send(np.zeros(CAP_BYTES, np.uint8), copy=False)
                assert monitor.poll(60_000)
                greedy.disable_monitor()
            greedy.disconnect(address)
        with context.socket(zmq.PUSH) as sender:
            sender.connect(address)
            for size, frames in (2**16, 1), (2**16 + 1, 1), (0, 65):
                sender.send_multipart([header.ljust(size).encode(), *[b"1"] * frames])
            assert "more than 64 fields" in said.result() and "3 samples: 2 bad" in said.result()


def number_field():
    return [
        {"op": "read_glob", "patterns": "job.json"},
        {"op": "constant", "output": "n", "value": 1, "dtype": "int64"},
    ]


def nested(depth, count=1):
    inner = nested(depth - 1, count) if depth > 1 else {"op": "flip"}
    return {"op": "one_of", "pipelines": [inner] * count}


def compute(expression):
    return {"op": "compute", "expression": expression, "output": "m"}


def copies(count):
    return [{"op": "copy", "input": "n", "output": f"n{number}"} for number in range(count)]


PIPELINES = {
    "at most 1000 steps": [DECODE, *[{"op": "flip"}] * 998],
    "at most 10000 steps": [DECODE, nested(2, 101)],
    "at most 32 deep": [DECODE, nested(33)],
    "1048576": [DECODE, {"op": "center_crop", "size": [1, 2**20 + 1]}],
    "limit of 2^30 values": [{"op": "constant", "output": "m", "shape": [2**15, 2**15 + 1]}],
    "at most 32 companions": [
        DECODE,
        *({"op": "copy", "input": "image", "output": f"m{n}"} for n in range(33)),
        *({"op": "set_role", "field": f"m{n}", "role": "mask"} for n in range(33)),
        {"op": "flip"},
    ],
    "to 7": [{"op": "reshape", "input": "n", "shape": [1] * 8}],
    "nested over 64 deep": [compute("(" * 10**5 + "n" + ")" * 10**5)],
    "too long": [compute("+".join("n" * 200))],
    "16 fields at most": [*copies(17), compute("+".join(f"n{n}" for n in range(17)))],
}


@pytest.mark.parametrize("message", PIPELINES)
def test_size_of_a_pipeline(check, message):
    assert message in check(*number_field(), *PIPELINES[message], code=2)


@pytest.mark.parametrize(("option", "most"), [("--batch-size", 2**24), ("--threads", 4096)])
def test_size_of_a_loader(capped, option, most):
    status, said = capped("explain", "read", PICTURES, option, most + 1)
    assert status == 2 and str(most) in said
