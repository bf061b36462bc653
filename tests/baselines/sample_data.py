"""Writes the small data sets that a release's vectors and stored samples are made from."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image
from support.detection import put, voc_object, voc_xml
from support.utterances import cut, write_cuts, write_kaldi
from support.writers import image_record

COLUMNS = Path(__file__).parent.parent / "data/columns"
HEIGHT, WIDTH = 16, 20
PHOTOS = [f"{kind}/{n}.png" for n, kind in enumerate(["ant"] * 4 + ["bee"] * 3 + ["cat"] * 2)]
CLASSES = ["ant", "bee", "cat"]
LABELS = [CLASSES.index(name.partition("/")[0]) for name in PHOTOS]


def save(pixels, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels.astype(np.uint8)).save(path, **options)


def write_photos(folder, random):
    """Each has three objects, which COCO annotations and a mask both show."""
    images, objects = [], []
    for number, name in enumerate(PHOTOS):
        save(random.randint(20, 230, (HEIGHT, WIDTH, 3)), folder / "photos" / name)
        images.append({"id": number, "file_name": name, "height": HEIGHT, "width": WIDTH})
        mask = np.zeros((HEIGHT, WIDTH))
        for kind in (1, 2, 1):
            x, y, width, height = random.randint([0, 0, 3, 3], [12, 8, 8, 8]).tolist()
            mask[y : y + height, x : x + width] = kind
            outline = [x, y, x + width, y, x + width, y + height, x, y + height]
            place = {"bbox": [x, y, width, height], "segmentation": [outline]}
            objects.append({"id": len(objects), "image_id": number, "category_id": kind} | place)
        save(mask, folder / "masks" / name)
    kinds = [{"id": 1, "name": "leaf"}, {"id": 2, "name": "stone"}]
    coco = {"images": images, "annotations": objects, "categories": kinds}
    (folder / "coco.json").write_text(json.dumps(coco) + "\n")


def write_detection(folder):
    """Each picture has its object in a file for YOLO, and in one for Pascal VOC."""
    for number in range(9):
        save(np.full((HEIGHT, WIDTH, 3), 20 * number), folder / f"detection/{number}.png")
        put(folder / f"detection/{number}.txt", f"{number % 2} 0.5 0.5 0.{number + 1} 0.25\n")
        thing = voc_object(["leaf", "stone"][number % 2], [1, 2, 3 + number, 9])
        put(folder / f"detection/{number}.xml", voc_xml(thing, height=HEIGHT, width=WIDTH))
    put(folder / "detection/data.yaml", "train: .\nnames: [leaf, stone]\n")


def write_tables(folder):
    rows = list(zip(PHOTOS, LABELS))
    (folder / "list.txt").write_text("".join(f"photos/{name} {label}\n" for name, label in rows))
    lines = [f"photos/{name},{label},{n * 7 % 9}.5\n" for n, (name, label) in enumerate(rows)]
    (folder / "manifest.csv").write_text("".join(["image,label,duration\n", *lines]))
    records = [image_record(name.encode(), label) for name, label in rows]
    (folder / "names.rec").write_bytes(b"".join(records))
    (folder / "broken.txt").write_text(
        "".join(f"photos/{name if n % 3 else 'gone.png'} 0\n" for n, name in enumerate(PHOTOS))
    )


def write_utterances(folder):
    """A reader does not look into its files, so pictures serve."""
    names = [f"photos/{name}" for name in PHOTOS]
    write_kaldi(folder / "kaldi", **{"wav.scp": [f"u{n} {name}" for n, name in enumerate(names)]})
    write_cuts(folder / "cuts.jsonl", [cut(f"u{n}", name, n / 4) for n, name in enumerate(names)])


def write_arrays(folder, random):
    np.save(folder / "numbers.npy", np.arange(300, dtype="<u2"))
    np.save(folder / "sounds.npy", random.uniform(-1, 1, (2, 240)).astype("<f4"))
    np.save(folder / "volumes.npy", random.randint(0, 256, (2, 6, 7, 8)).astype(np.uint8))
    np.save(
        folder / "volume_masks.npy", random.choice(3, (2, 6, 7, 8), p=[0.8, 0.1, 0.1]).astype("u1")
    )


def write_videos(folder):
    for number in range(12):
        save(np.full((16, 16, 3), 20 * number), folder / f"frames/walk/one/{number}.png")
    (folder / "videos/walk").mkdir(parents=True)
    source = ["-i", folder / "frames/walk/one/%d.png"]
    coding = ["-c:v", "mpeg4", "-bitexact", folder / "videos/walk/one.mp4"]
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *source, *coding], check=True)


def write(folder):
    random = np.random.RandomState(0)
    write_photos(folder, random)
    write_tables(folder)
    write_utterances(folder)
    write_detection(folder)
    write_arrays(folder, random)
    write_videos(folder)
    shutil.copy(COLUMNS / "new.parquet", folder / "rows.parquet")
    shutil.copytree(COLUMNS / "saved", folder / "saved")
    # Large enough for an entry in a seek index.
    save(random.randint(0, 256, (96, 128, 3)), folder / "jpegs/noise/noise.jpg", quality=85)
