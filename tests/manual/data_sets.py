"""Small data under the names that the manual's examples use."""

import json
import shutil
import subprocess
import wave
from pathlib import Path

import numpy as np
from conftest import BUILD, SANITIZERS
from manual.blocks import ROOT
from manual.needs import is_met
from PIL import Image
from support import utterances, writers
from support.detection import put, voc_object, voc_xml

HEIGHT, WIDTH = 48, 64
RANDOM = np.random.default_rng(0)


def place(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    return Path(name)


def picture(name):
    Image.fromarray(RANDOM.integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)).save(place(name))
    return Path(name).read_bytes()


def mask(name):
    Image.fromarray(RANDOM.integers(0, 3, (HEIGHT, WIDTH), np.uint8)).save(place(name))
    return Path(name).read_bytes()


def pipeline_file(name, *steps):
    Path(name).write_text(json.dumps({"stoker": 1, "steps": steps}))


def folders():
    for number in range(16):
        name = f"{'cat' if number < 8 else 'dog'}/{number:03}"
        picture(f"photos/{name}.jpg")
        picture(f"train/{name}.png")
    for copy, source in {"val": "train", "pets/val": "photos", "imagenet/train": "photos"}.items():
        shutil.copytree(source, copy)
    for name in ("2023/june/cat/1.jpg", "2023/dog/2.png", "extra/fox/3.jpg"):
        picture(name)
    whole = picture("downloads/cat/1.jpg")
    # Each row of blocks takes about 600 bytes, so this cuts the last of the three in half.
    Path("downloads/cat/2.jpg").write_bytes(whole[:-300])
    Path("downloads/cat/3.jpg").write_text("<!DOCTYPE html><html>Not found</html>")
    steps = [{"op": "decode_image"}, {"op": "random_resized_crop", "size": 32}]
    pipeline_file("train.json", {"op": "read_folder", "root": "photos"}, *steps)


def tables():
    for name in ("images/cat/1.jpg", "images/big dog/my photo.jpg", "images/1.jpg"):
        picture(name)
    mask("masks/1.png")
    Path("train.txt").write_text("cat/1.jpg 0\nbig dog/my photo.jpg 1\n")
    Path("train.csv").write_text("path,label\nimages/1.jpg,0\nimages/cat/1.jpg,1\n")
    Path("more.csv").write_text("images/1.jpg,fox\nimages/cat/1.jpg,cat\n")
    Path("curated.csv").write_text("path,caption\nimages/1.jpg,a fox\nimages/cat/1.jpg,a cat\n")
    picture("web/1.jpg")
    for shard in range(2):
        row = {"image": "1.jpg", "text": "a cat", "language": "en"}
        rows = [row | {"site": f"site{n}.org", "meta": {"width": 20 * n}} for n in range(50)]
        Path(f"web/part-{shard}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    Path("pairs.csv").write_text("image_path,mask_path,weight\nimages/1.jpg,masks/1.png,0.5\n")


def annotations():
    thing = {
        "category_id": 1,
        "bbox": [10, 10, 40, 30],
        "segmentation": [[10, 10, 50, 10, 50, 40, 10, 40]],
        "keypoints": [20, 20, 2, 30, 20, 2],
    }
    document = {
        "images": [{"id": number, "file_name": f"{number}.jpg"} for number in range(4)],
        "annotations": [thing | {"image_id": number} for number in range(4)],
        "categories": [{"id": 1, "name": "face", "keypoints": ["left_eye", "right_eye"]}],
    }
    for kind in ("instances", "person_keypoints"):
        place(f"coco/annotations/{kind}_train2017.json").write_text(json.dumps(document))
    for number in range(4):
        picture(f"coco/train2017/{number}.jpg")
        picture(f"voc/JPEGImages/{number}.jpg")
        mask(f"voc/SegmentationClass/{number}.png")
        person = voc_object("person", [10, 10, 50, 40])
        put(Path(f"voc/Annotations/{number}.xml"), voc_xml(person, height=HEIGHT, width=WIDTH))
        for split in ("train", "val"):
            picture(f"yolo/images/{split}/{number}.jpg")
            put(Path(f"yolo/labels/{split}/{number}.txt"), "0 0.4 0.1 0.8 0.5 0.6 0.7 0.2 0.3\n")
    put(Path("voc/ImageSets/Main/trainval.txt"), "0\n1\n2\n3\n")
    put(Path("yolo/data.yaml"), "train: images/train\nval: images/val\nnames: [ship]\n")
    shutil.copytree("yolo", "dota")
    reader = {"op": "read_coco", "annotations": "coco/annotations/instances_train2017.json"}
    pipeline_file("detection.json", reader)


def arrays():
    np.save(place("scans/0.npy"), np.zeros((4, 40, 48, 48), np.float32))
    np.save("x_train.npy", np.zeros((4, 32, 32, 3), np.uint8))
    np.save("y_train.npy", np.arange(4))


def volumes():
    if not is_met("USE_NIFTI"):
        return
    import nibabel

    names = [f"Task09_Spleen/{side}/{n}" for side in ("imagesTr", "labelsTr") for n in (1, 2)]
    names += [
        f"Dataset001_Brain/{end}" for end in ("imagesTr/a_0000", "imagesTr/a_0001", "labelsTr/a")
    ]
    for name in names:
        image = nibabel.Nifti1Image(
            RANDOM.integers(0, 3, (12, 12, 6), np.int16), np.diag([-2, 2, 5, 1])
        )
        nibabel.save(image, place(f"{name}.nii.gz"))


def speech():
    rows = []
    for number in range(4):
        with wave.open(str(place(f"speech/{number}.wav")), "wb") as file:
            file.setparams((1, 2, 8000, 0, "NONE", ""))
            file.writeframes(RANDOM.integers(-9000, 9000, 9000 + 999 * number, "<i2").tobytes())
        row = {"audio_filepath": f"speech/{number}.wav", "offset": 0.1, "duration": 1.0}
        rows.append(json.dumps(row | {"text": "hello there"}) + "\n")
    Path("speech.json").write_text("".join(rows))
    names = [f"speech/{number}.wav" for number in range(4)]
    tables = {"wav.scp": names, "text": ["hello there"] * 4, "utt2dur": ["1.1"] * 4}
    lines = {name: [f"u{n} {each}" for n, each in enumerate(rows)] for name, rows in tables.items()}
    utterances.write_kaldi(Path("data/train"), **lines)
    cuts = [utterances.cut(name, name, said=["hello there"]) for name in names]
    utterances.write_cuts(Path("cuts_train.jsonl.gz"), cuts)
    for name in ("musan/noise/0.wav", "rirs/small/0.wav"):
        shutil.copy(names[0], place(name))


def footage():
    for number in range(18):
        picture(f"frames/{'run' if number < 9 else 'sit'}/a/{number}.jpg")
    if is_met("ffmpeg"):
        sources = f"-v error -f lavfi -i testsrc=d=2:s={WIDTH}x{HEIGHT} -f lavfi -i sine=d=2"
        subprocess.run(["ffmpeg", *sources.split(), place("videos/run/a.mp4")], check=True)
        shutil.copy("videos/run/a.mp4", place("videos/sit/a.mp4"))


def containers():
    data, labels = Path("images/1.jpg").read_bytes(), Path("masks/1.png").read_bytes()
    parts = {"jpg": data, "cls": b"1", "seg.png": labels, "txt": b"a cat"}
    for number in range(4):
        members = [(f"{number}.{extension}", part) for extension, part in parts.items()]
        writers.write_tar(place(f"tars/train-{number:03}.tar"), members)
    if is_met("protobuf"):
        features = {"encoded": [data], "class/label": [1], "id": [7], "object/bbox/xmin": [0.5]}
        record = writers.example({f"image/{name}": value for name, value in features.items()})
        place("tfrecords/train-0").write_bytes(writers.tfrecord_frame(record) * 2)
    if is_met("USE_LMDB"):
        pack = [BUILD / "bin/stoker", "pack", "photos", "--output=train_lmdb", "--format=lmdb"]
        subprocess.run(pack, check=True)


def sources():
    """The checkout, the examples, and what lets pkg-config find the build."""
    Path("stoker").symlink_to(ROOT)
    for name in ("plugin.c", "load.c"):
        shutil.copy(ROOT / "examples" / name, name)
    shutil.copy(BUILD / "examples/example.so", "example.so")
    sanitize = f" -fsanitize={SANITIZERS}" if SANITIZERS else ""
    place("pkgconfig/stoker.pc").write_text(
        "Name: stoker\nDescription: The build\nVersion: 0\n"
        f"Cflags: -I{ROOT}/include\nLibs: -L{BUILD}/lib -Wl,-rpath,{BUILD}/lib -lstoker{sanitize}\n"
    )


def write_all():
    """Into the working directory."""
    for write in (
        folders,
        tables,
        annotations,
        arrays,
        volumes,
        speech,
        footage,
        containers,
        sources,
    ):
        write()
