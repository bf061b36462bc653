"""Small data, in memory and in files, for the pipelines of docs/dali-operators.md."""

import io
import json
import shutil
import subprocess
import wave
from pathlib import Path

import numpy as np
import pytest
from fits_files import unit
from PIL import Image
from support import writers
from support.package import sk
from tensor_support import noise

ROWS, RATE = 4, 8000
_row, _y, _x = np.ogrid[:ROWS, :24, :32]
# Red and green tell a pixel's place, and blue its sample.
IMAGES = np.stack(np.broadcast_arrays(60 + 4 * _x, 70 + 5 * _y, 90 + 20 * _row), -1).astype("uint8")
BOX, POINTS = np.float32([2, 1, 14, 11]), np.float32([[4, 5], [20, 7]])
MASK = np.zeros((24, 32), "uint8")
MASK[3:7, 5:12] = 1
RAW = np.tile(np.uint8([[200, 100], [100, 50]]), (4, 4))
BLOCKS, LABELS = noise((ROWS, 4, 6, 8)) * 10, np.array([3, 0, 0, 2])
TONE = np.pad(np.sin(np.arange(1024) * 2 * np.pi / 16) / 2, 512).astype("float32")
SOUND = TONE + noise(2048) * np.float32(1e-5)


def encoded(save):
    save(file := io.BytesIO())
    return file.getvalue()


PNGS = [encoded(lambda file, one=one: Image.fromarray(one).save(file, "PNG")) for one in IMAGES]
LABELLED = [(data, number // 2) for number, data in enumerate(PNGS)]
NAMES = [f"{label}/{number}.png" for number, (_, label) in enumerate(LABELLED)]


def _each(**fields):
    return {name: np.stack([value] * ROWS) for name, value in fields.items()}


def pictures():
    moves = {
        "first": [[1, 0, -3], [0, 1, 0], [0, 0, 1]],
        "second": [[1, 0, 0], [0, 1, -2], [0, 0, 1]],
    }
    fields = _each(mask=MASK, boxes=BOX[None], box_labels=[7], keypoints=POINTS, raw=RAW, **moves)
    return sk.read_arrays(image=IMAGES, **fields)


def objects():
    fields = _each(boxes=[BOX, BOX + 1], box_masks=[MASK, 1 - MASK], chosen=[1])
    return sk.read_arrays(image=IMAGES, **fields, layout={"box_masks": ""})


def tensors():
    ragged = [np.arange(length) for length in LABELS]
    fields = {"label": LABELS, "row": BLOCKS[:, :1, 0], "ragged": ragged}
    return sk.read_arrays(image=BLOCKS, **fields, layout={"image": "DHW"})


def sounds():
    return sk.read_arrays(**_each(audio=SOUND, sample_rate=RATE), layout={"audio": "T"})


def photos():
    for name, data in zip(NAMES, PNGS):
        Path("train", name).parent.mkdir(parents=True, exist_ok=True)
        Path("train", name).write_bytes(data)
    return sk.read_folder("train")


def paths():
    photos()
    return sk.read_arrays(path=NAMES)


def coco():
    photos()
    images = [
        {"id": i, "file_name": name, "height": 24, "width": 32} for i, name in enumerate(NAMES)
    ]
    boxes = [
        {"id": i, "image_id": i, "category_id": 7, "bbox": [2, 1, 12, 10]} for i in range(ROWS)
    ]
    content = {"images": images, "annotations": boxes, "categories": [{"id": 7, "name": "thing"}]}
    Path("instances.json").write_text(json.dumps(content))


def container(kind, name):
    return lambda: writers.write(kind, Path(name), LABELLED)


def caffe2():
    entries = []
    for number, (data, label) in enumerate(LABELLED):
        parts = [{"data_type": 4, "string_data": [data]}, {"data_type": 2, "int32_data": [label]}]
        entries.append((b"%d" % number, writers.encode("TensorProtos", protos=parts)))
    writers.write_database("lmdb", Path("caffe2"), entries)


def arrays():
    for folder in ("arrays", "sky"):
        Path(folder).mkdir()
    for number, block in enumerate(BLOCKS):
        np.save(f"arrays/{number}.npy", block)
        Path(f"sky/{number}.fits").write_bytes(unit(block))
    return sk.read_folder("arrays")


def speech():
    with wave.open("tone.wav", "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(np.rint(TONE * 32768).astype("<i2").tobytes())
    line = {"audio_filepath": "tone.wav", "duration": len(TONE) / RATE, "text": "hum"}
    Path("speech.json").write_text(json.dumps(line) + "\n")
    return sk.read_glob("tone.wav")


def videos():
    if not shutil.which("ffmpeg"):
        pytest.skip("needs the ffmpeg command")
    Path("videos").mkdir()
    raw = "-v error -f rawvideo -pix_fmt rgb24 -s 32x24 -i - -c:v ffv1 videos/clip.mkv"
    subprocess.run(["ffmpeg", *raw.split()], input=IMAGES.tobytes(), check=True, timeout=120)
    return sk.read_folder("videos")
