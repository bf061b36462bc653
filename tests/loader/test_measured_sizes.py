"""Finding the size of each sample when a loader opens, and keeping it."""

import json
import os
import threading
import time
import wave

import numpy as np
import pytest
from conftest import needs_module
from PIL import Image
from support.package import sk

needs_ffmpeg = needs_module("ffmpeg")


def write_sound(path, samples):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(2 * samples))


def batches(steps, field):
    loader = sk.Loader(steps, 1000, shuffle=True)
    return [(batch["index"].tolist(), [row.shape for row in batch[field]]) for batch in loader]


@pytest.fixture(autouse=True)
def _folder(tmp_path):
    (tmp_path / "data" / "all").mkdir(parents=True)


@pytest.fixture
def photos(tmp_path):
    for number, shape in enumerate(np.random.default_rng(0).integers(8, 40, (200, 2)).tolist()):
        Image.new("RGB", tuple(shape)).save(tmp_path / "data" / "all" / f"{number:03}.bmp")
    return sk.read_folder(tmp_path / "data").decode_image().batch_by_size(field="image", limit=4000)


def test_pictures_padded_on_both_axes_stay_within_the_limit(photos):
    found = batches(photos, "image")
    padded = [len(shapes) * np.max(shapes, axis=0)[:2].prod() for _, shapes in found]
    used = sum(height * width for _, shapes in found for height, width, _ in shapes)
    assert max(padded) <= 4000 and used / sum(padded) > 0.7


def test_sizes_are_kept_until_a_file_changes(photos, tmp_path, cache):
    first, path = batches(photos, "image"), tmp_path / "data" / "all" / "100.bmp"
    [kept] = cache.rglob("*.sizes")
    # With its length and time as they were, only opening this file would show the damage.
    before, data = path.stat(), path.read_bytes()
    path.write_bytes(bytes(len(data)))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    written = kept.stat().st_ino
    assert len(sk.Loader(photos, 1000)) == len(first) and kept.stat().st_ino == written
    Image.new("RGB", (70, 70)).save(path)
    with pytest.raises(sk.InvalidError, match=r"100\.bmp alone has a size of 4900 pixels"):
        sk.Loader(photos, 1000)


def test_after_a_file_is_mended_a_state_says_how_to_go_on(photos, tmp_path):
    path = tmp_path / "data" / "all" / "100.bmp"
    whole = path.read_bytes()
    path.write_bytes(b"damaged")
    with pytest.warns(sk.StokerWarning):
        loader = sk.Loader(photos, 1000, on_error="skip")
    next(iter(loader))
    within = loader.state_dict()
    list(loader)
    path.write_bytes(whole)
    mended = sk.Loader(photos, 1000)
    mended.load_state_dict(loader.state_dict())
    with pytest.raises(sk.InvalidError, match='mended, set the state\'s "position" to 0'):
        mended.load_state_dict(within)
    mended.load_state_dict(within | {"position": 0})
    assert sorted(index for batch in mended for index in batch["index"]) == list(range(200))


@pytest.mark.parametrize(
    "batched",
    [
        lambda steps: steps.batch_by_size(field="image", limit=9999),
        lambda steps: steps.bucket_by_aspect(sizes=[(8, 8), (8, 16)]),
    ],
)
def test_a_size_that_is_drawn_cannot_be_planned_for(batched):
    pictures = sk.read_arrays(image=[np.zeros((8, 8 + n, 3), np.uint8) for n in range(4)])
    random = np.random.default_rng(0)

    def cut(image):
        return image[: random.integers(1, 8)]

    for steps in (pictures.random_zoom_out(p=0.1), pictures.map(cut, input="image")):
        with pytest.raises(sk.InvalidError, match="another size each time"):
            sk.Loader(batched(steps), 4)
    assert sum(len(batch["index"]) for batch in sk.Loader(batched(pictures.flip(p=0.5)), 4)) == 4


def test_a_python_step_is_measured_on_one_thread():
    threads = set()

    def watch(value):
        threads.add(threading.get_ident())
        time.sleep(1e-4)
        return value

    steps = sk.read_arrays(duration=np.ones(300)).map(watch, input="duration")
    sk.Loader(steps.batch_by_size(limit=9), 9, threads=1)
    assert len(threads) == 1


def test_a_damaged_cache_changes_nothing(photos, cache):
    first = batches(photos, "image")
    [kept] = cache.rglob("*.sizes")
    whole = kept.read_bytes()
    for place in range(0, len(whole), len(whole) // 7):
        for damaged in (whole[:place], whole[:place] + b"\x7f" * 8 + whole[place + 8 :]):
            kept.write_bytes(damaged)
            assert batches(photos, "image") == first


@needs_ffmpeg
@pytest.mark.parametrize("rate", [8000, 11025])
def test_headers_give_the_seconds_that_decoding_gives(tmp_path, rate):
    for number in range(70):
        write_sound(tmp_path / "data" / "all" / f"{number:02}.wav", 400 + 37 * number)
    # A header as a program leaves it that writes to a pipe.
    path = tmp_path / "data" / "all" / "03.wav"
    path.write_bytes(path.read_bytes()[:40] + b"\xff" * 4 + path.read_bytes()[44:])
    sounds = sk.read_folder(tmp_path / "data").decode_audio(rate=rate)
    seconds = np.array([len(batch["audio"][0]) / rate for batch in sk.Loader(sounds, 1)])
    table = sk.read_arrays(duration=seconds).batch_by_size(limit=1)
    expected = [indices for indices, _ in batches(table, "index")]
    assert [indices for indices, _ in batches(sounds.batch_by_size(limit=1), "audio")] == expected


@needs_ffmpeg
def test_a_manifest_that_chooses_other_windows_is_measured_again(tmp_path):
    write_sound(tmp_path / "long.wav", 8000)
    for duration, rows in [(0.1, 10), (0.5, 2)]:
        line = json.dumps({"audio_filepath": "long.wav", "offset": 0.25, "duration": duration})
        (tmp_path / "cuts.jsonl").write_text(f"{line}\n" * 100)
        steps = sk.read_manifest(tmp_path / "cuts.jsonl").decode_audio()
        assert len(sk.Loader(steps.batch_by_size(field="audio", limit=8000), 99)) == 100 // rows


@needs_ffmpeg
@needs_module("fftw")
def test_the_advice_on_a_size_that_a_crop_does_not_change_works(tmp_path):
    for name in "abc":
        write_sound(tmp_path / f"{name}.wav", 40_000)
    sounds = sk.read_glob(f"{tmp_path}/*.wav").decode_audio(rate=16000)
    cropped = sounds.fix_length(duration=1).kaldi_fbank()
    with pytest.raises(sk.InvalidError, match='size of 5 seconds.*no crop changes.*field="audio"'):
        sk.Loader(cropped.batch_by_size(3), 8)
    frames = 1 + (16000 - 400) // 160
    loader = sk.Loader(cropped.batch_by_size(2 * frames, field="audio"), 8)
    assert sorted(len(batch["index"]) for batch in loader) == [1, 2]
