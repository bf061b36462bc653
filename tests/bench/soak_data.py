"""Good and bad data of every kind for the soak, and the pipelines that read it."""

import gzip
import os
import shutil
import struct
import subprocess
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import stoker as sk

ROOT = Path(__file__).parent.parent.parent
STOKER = Path(os.environ.get("STOKER_BUILD", ROOT / "build")) / "bin" / "stoker"
SOUND = ["-f", "lavfi", "-i", "sine=440:duration=2"]
FILM = ["-f", "lavfi", "-i", "testsrc2=size=160x120:duration=2", "-pix_fmt", "yuv420p"]
RECORDIO_MAGIC = 0xCED7230A
CUT_BYTES = 700


def write_media(folder: Path, source: list[str], extensions: list[str]) -> Path:
    """Each kind of file whole, cut in half, and empty."""
    folder.mkdir()
    for extension in extensions:
        whole = folder / f"whole.{extension}"
        subprocess.run(["ffmpeg", "-v", "error", *source, whole], check=True)
        (folder / f"cut.{extension}").write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
        (folder / f"empty.{extension}").touch()
    return folder


def write_archives(folder: Path, photos: list[Path]) -> None:
    """A zip, and a tar, a compressed tar and RecordIO that end within a sample."""
    with (
        tarfile.open(folder / "photos.tar", "w") as tar,
        zipfile.ZipFile(folder / "photos.zip", "w", zipfile.ZIP_DEFLATED) as zipped,
        open(folder / "photos.rec", "wb") as records,
    ):
        for number, path in enumerate(photos):
            tar.add(path, f"{number}.jpg")
            zipped.write(path, f"{number}.jpg")
            record = struct.pack("<IfQQ", 0, number % 2, number, 0) + path.read_bytes()
            records.write(struct.pack("<II", RECORDIO_MAGIC, len(record)))
            records.write(record + bytes(-len(record) % 4))
        tar_bytes, record_bytes = tar.offset, records.tell()
    os.truncate(folder / "photos.tar", tar_bytes - CUT_BYTES)
    os.truncate(folder / "photos.rec", record_bytes - CUT_BYTES)
    (folder / "photos.tar.gz").write_bytes(gzip.compress((folder / "photos.tar").read_bytes()))


def pack(photos: Path, kind: str) -> Path:
    output = photos.parent / kind
    subprocess.run([STOKER, "pack", photos, "-o", output, "--format", kind, "--quiet"], check=True)
    return output


def invert_unless_dark(image: np.ndarray) -> np.ndarray:
    if image.mean() < 100:
        raise ValueError("too dark")
    return 255 - image


def make_pipelines(folder: Path) -> dict[str, sk.Pipeline]:
    photos = folder / "photos"
    for kind in ("ok", "bad"):
        shutil.copytree(ROOT / "tests/data/awkward" / kind, photos / kind)
    write_archives(folder, sorted(photos.glob("*/*")))
    sounds = write_media(folder / "sounds", SOUND, ["wav", "flac", "mp3", "ogg", "opus", "m4a"])
    films = write_media(folder / "films", FILM, ["mp4", "mkv", "webm"])
    steps = sk.Pipeline()
    mixes = [steps.mixup(num_classes=2), steps.cutmix(num_classes=2)]
    # Results are small, so that a batch more or less in a pool can neither hide nor feign a leak.
    view = steps.random_resized_crop(size=64).color_jitter(brightness=0.8, hue=0.2)
    clips = sk.read_folder(films).decode_video(frames=4, stride=4, sampling="random", short="loop")

    def cropped(reader: sk.Pipeline) -> sk.Pipeline:
        return reader.decode_image().random_resized_crop(size=64).flip(p=0.5)

    return {
        "folder": cropped(sk.read_folder(photos)).rand_augment().normalize().one_of(mixes),
        "mosaic": sk.read_folder(photos).decode_image().mosaic(size=128).elastic().clahe(),
        "tar": sk.read_webdataset(folder / "photos.tar")
        .decode_image()
        .views([view], outputs=["a", "b"]),
        "stream": cropped(sk.read_webdataset(folder / "photos.tar.gz")),
        "zip": cropped(sk.read_webdataset(folder / "photos.zip")),
        "recordio": cropped(sk.read_recordio(folder / "photos.rec")),
        "tfrecord": cropped(sk.read_tfrecord(pack(photos, "tfrecord"))),
        "lmdb": cropped(sk.read_lmdb(pack(photos, "lmdb"))),
        "leveldb": cropped(sk.read_leveldb(pack(photos, "leveldb"))),
        "python": sk.read_folder(photos).decode_image().cache().map(invert_unless_dark),
        "audio": sk.recipe("log-mel", sounds),
        "video": clips.random_resized_crop(size=48).normalize(),
        "served": cropped(sk.read_folder(photos)).normalize(),
    }
