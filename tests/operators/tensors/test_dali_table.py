"""Runs each pipeline of docs/dali-operators.md, and checks its batch by other means."""

import io
import re
from pathlib import Path

import dali_sources as data
import numpy as np
import pytest
from conftest import has_module
from dali_sources import BLOCKS, BOX, IMAGES, LABELS, MASK, POINTS, SOUND, TONE
from PIL import Image, ImageEnhance, ImageOps
from support.package import ROOT, sk
from tensor_support import UNLIKELY, one_batch

fft, ndimage, signal, stats = (
    pytest.importorskip(f"scipy.{name}") for name in ("fft", "ndimage", "signal", "stats")
)
PAGE = (ROOT / "docs/dali-operators.md").read_text()
TABLE = re.findall(r"^\| `([\w.]+)` \| (?:none|`(.+?)`) \|", PAGE, re.M)
MODULES = {
    "archive": "read_webdataset",
    "lmdb": "read_lmdb",
    "opencv": "debayer",
    "ffmpeg": "decode_audio|decode_video|resample",
    "fftw": "spectrogram|mfcc",
}


def near(found, expected, within=0):
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(np.asarray(found, float), expected, rtol=1e-6, atol=within)


def holds(condition):
    assert np.all(condition)


def has(expected, field="image", within=0):
    return lambda batch: near(batch[field], expected, within)


def first(expected, field="image", within=0):
    return lambda batch: near(batch[field][0], expected, within)


def typed(expected):
    def check(batch):
        assert batch["image"].dtype == expected.dtype
        near(batch["image"], expected)

    return check


def by_pillow(*changes, within=0):
    picture = Image.fromarray(IMAGES[0])
    for change in changes:
        picture = change(picture)
    return first(np.asarray(picture), within=within)


def enhanced(kind):
    return lambda picture: getattr(ImageEnhance, kind)(picture).enhance(1.5)


def turned_hue(picture):
    hue, *rest = picture.convert("HSV").split()
    return Image.merge("HSV", [hue.point(lambda level: (level + 51) % 256), *rest]).convert("RGB")


def as_jpeg(picture):
    return Image.open(io.BytesIO(data.encoded(lambda file: picture.save(file, "JPEG", quality=50))))


def shrunk(picture):
    return picture.resize((16, 12), Image.BILINEAR)


def taken_from(rows, columns, order=0):
    planes = IMAGES[0].transpose(2, 0, 1).astype(float)
    return np.dstack(
        [ndimage.map_coordinates(plane, [rows, columns], order=order) for plane in planes]
    )


def sampled(rows, columns):
    """Compares the pixels that come from inside the picture."""
    inside = (rows >= 0) & (rows <= 23) & (columns >= 0) & (columns <= 31)
    return lambda batch: near(batch["image"][0][inside], taken_from(rows, columns, 1)[inside], 1)


def corner(picture):
    return (int(picture[0, 0, 1]) - 70) // 5, (int(picture[0, 0, 0]) - 60) // 4


def is_stored(batch):
    assert [
        (bytes(one), label) for one, label in zip(batch["data"], batch["label"])
    ] == data.LABELLED


def is_resized_crop(batch):
    pictures = batch["image"].astype(int)
    near(pictures[..., 2], IMAGES[:, :8, :8, 2])
    holds(np.diff(pictures[..., 0], axis=2) > 0)
    holds(np.diff(pictures[..., 1], axis=1) > 0)
    assert len({corner(picture) for picture in pictures}) > 1


def shows_box(whole):
    def check(batch):
        for picture, boxes in zip(batch["image"], batch["boxes"]):
            (top, left), (height, width) = corner(picture), picture.shape[:2]
            moved = BOX - [left, top, left, top]
            assert (height, width) != (24, 32)
            near(boxes, [moved if whole else moved.clip(0, [width, height] * 2)], 1e-4)

    return check


def is_pasted(batch):
    near(batch["image"][:, 2:10, 3:12, :2], IMAGES[:, :8, :9, :2])
    near(batch["image"][:, 10:], IMAGES[:, 10:])
    holds((batch["image"][:, 2, 3, 2] != IMAGES[:, 0, 0, 2]).any())


def has_noise(deviation):
    return lambda batch: near(((batch["image"] - IMAGES.astype(float)) / deviation).std(), 1, 0.05)


def is_salted(batch):
    changed = (batch["image"] != IMAGES).any(-1)
    near(changed.mean(), 0.2, 0.03)
    assert set(batch["image"][changed].flat) == {0, 255}


def follows(distribution):
    return lambda batch: holds(stats.kstest(batch["x"].ravel(), distribution.cdf).pvalue > UNLIKELY)


def is_coin(batch):
    assert set(batch["x"].flat) == {0, 1}
    assert stats.binomtest(int(batch["x"].sum()), 2000, 0.3).pvalue > UNLIKELY


def is_permuted(batch):
    assert sorted(batch["order"]) == [0, 1, 2, 3] and (batch["order"] != range(4)).all()
    near(batch["image"], BLOCKS[batch["order"]])


Y, X = np.mgrid[:24, :32]
RADIUS = np.hypot(Y - 11.5, X - 15.5) / 16
FRAMES = np.lib.stride_tricks.sliding_window_view(SOUND.astype(float), 256)[::128]
POWERS = np.abs(np.fft.rfft(FRAMES * signal.get_window("hann", 256))).T ** 2
EDGES = 700 * ((1 + 4000 / 700) ** np.linspace(0, 1, 14) - 1)
MELS = [
    np.interp(np.linspace(0, 4000, 129), EDGES[i : i + 3], [0, 1, 0]) for i in range(12)
] @ POWERS
REAL = IMAGES[0].astype(float)
SHIFTED = np.pad(IMAGES[0, 2:, 3:], ((0, 2), (0, 3), (0, 0)))


def decibels(powers):
    levels = 10 * np.log10(np.maximum(powers, 1e-10))
    return np.maximum(levels, levels.max() - 80)


def painted(where):
    return first(np.where(where[..., None], 0, IMAGES[0]))


# For each way to make the data: DALI's names, and the check of their batch.
CHECKS = {
    data.photos: {
        "readers.File": is_stored,
        "GetProperty": lambda batch: holds(batch["key"] == [f"train/{n}" for n in data.NAMES]),
        "decoders.Image experimental.decoders.Image": has(IMAGES),
        "decoders.ImageCrop experimental.decoders.ImageCrop": has(IMAGES[:, 8:16, 12:20]),
        "decoders.ImageSlice experimental.decoders.ImageSlice": has(IMAGES[:, 2:10, 3:12]),
        "decoders.ImageRandomCrop experimental.decoders.ImageRandomCrop": is_resized_crop,
        "PeekImageShape experimental.PeekImageShape": first([24, 32, 3], "shape"),
    },
    data.container("webdataset", "train.tar"): {"readers.Webdataset": is_stored},
    data.container("tfrecord", "train.tfrecord"): {"readers.TFRecord": is_stored},
    data.container("recordio", "train.rec"): {"readers.MXNet": is_stored},
    data.container("lmdb", "caffe"): {"readers.Caffe": is_stored},
    data.caffe2: {"readers.Caffe2": is_stored},
    data.coco: {"readers.COCO": has([[BOX]] * 4, "boxes")},
    data.paths: {"io.file.Read": lambda batch: holds(list(map(bytes, batch["data"])) == data.PNGS)},
    data.arrays: {"readers.Numpy decoders.Numpy experimental.readers.Fits": has(BLOCKS, "data")},
    data.speech: {"readers.NemoAsr decoders.Audio": first(TONE, "audio", 2e-5)},
    data.videos: {
        "experimental.readers.Video": has([IMAGES[:2], IMAGES[2:]], "video"),
        "experimental.inputs.Video": first(IMAGES[2:], "video"),
        "experimental.decoders.Video": first(IMAGES, "video"),
    },
    data.objects: {
        "MultiPaste": is_pasted,
        "segmentation.SelectMasks": first([1 - MASK], "box_masks"),
    },
    data.pictures: {
        "PythonFunction": has(IMAGES[:, ::-1]),
        "DLTensorPythonFunction": has(IMAGES),
        "Crop": has(IMAGES[:, 8:16, 12:20]),
        "CropMirrorNormalize": first(
            (REAL[8:16, 19:11:-1] * 4 / 255 - 2).transpose(2, 0, 1), within=1e-5
        ),
        "Resize": by_pillow(shrunk, within=1),
        "ResizeCropMirror": by_pillow(
            shrunk, lambda p: p.crop((4, 2, 12, 10)), ImageOps.mirror, within=1
        ),
        "RandomResizedCrop": is_resized_crop,
        "RandomCropGenerator": lambda batch: (
            is_resized_crop(batch),
            near(batch["twin"], batch["image"]),
        ),
        "Flip": has(IMAGES[:, :, ::-1]),
        "BbFlip": first([[18, 1, 30, 11]], "boxes"),
        "CoordFlip": first([[28, 5], [12, 7]], "keypoints"),
        "Rotate": first(np.rot90(IMAGES[0])),
        "BBoxRotate": first([[1, 18, 11, 30]], "boxes", 1e-4),
        "WarpAffine transforms.Translation transforms.Combine": first(SHIFTED),
        "Sphere": sampled(11.5 + (Y - 11.5) * RADIUS, 15.5 + (X - 15.5) * RADIUS),
        "Water": sampled(Y, X + 3 * np.sin(Y * 2 * np.pi / 24)),
        "Paste": first(np.pad(IMAGES[0], ((12, 12), (16, 16), (0, 0)))),
        "BBoxPaste": first([BOX + [16, 12, 16, 12]], "boxes"),
        "RandomBBoxCrop": shows_box(whole=False),
        "ROIRandomCrop": shows_box(whole=True),
        "BoxEncoder": first([7, 0], "anchor_labels"),
        "segmentation.RandomMaskPixel": has(np.ones((4, 1, 1)), "mask"),
        "segmentation.RandomObjectBBox": has(IMAGES[:, 3:7, 5:12]),
        "transforms.Rotation": has(IMAGES[:, ::-1, ::-1]),
        "transforms.Scale": first(IMAGES[0][Y // 2, X // 2]),
        "transforms.Shear": first(taken_from(Y, X + Y)),
        "transforms.Crop": by_pillow(
            lambda p: p.crop((3, 2, 12, 10)).resize((18, 16), Image.BILINEAR), within=1
        ),
        "CoordTransform": first(POINTS[:, ::-1] * [2, 1] + [5, 6], "keypoints"),
        "Brightness": by_pillow(enhanced("Brightness"), within=1),
        "Contrast": by_pillow(enhanced("Contrast"), within=1),
        "BrightnessContrast": by_pillow(*map(enhanced, ["Contrast", "Brightness"]), within=2),
        "Saturation": by_pillow(enhanced("Color"), within=1),
        "Hue": by_pillow(turned_hue),
        "Hsv": by_pillow(turned_hue, *map(enhanced, ["Color", "Brightness"]), within=2),
        "ColorTwist": by_pillow(
            turned_hue, *map(enhanced, ["Color", "Contrast", "Brightness"]), within=3
        ),
        "ColorSpaceConversion": by_pillow(lambda picture: picture.convert("YCbCr")),
        "LookupTable": first(9 - 2 * MASK, "mask"),
        "experimental.Equalize": by_pillow(ImageOps.equalize),
        "experimental.Debayer": first(np.full((8, 8, 3), [200, 100, 50]), "raw"),
        "GaussianBlur": first(
            ndimage.gaussian_filter(REAL, (1, 1, 0), mode="mirror", truncate=2), within=0.6
        ),
        "Laplacian": first(
            np.dstack([ndimage.laplace(REAL[..., i], mode="mirror") for i in range(3)])
        ),
        "experimental.Filter": first(ndimage.correlate1d(REAL, [-1, 0, 1], 1, mode="mirror")),
        "JpegCompressionDistortion": by_pillow(as_jpeg),
        "Erase": painted((Y >= 2) & (Y < 10) & (X >= 3) & (X < 12)),
        "GridMask": painted((Y % 8 < 4) & (X % 8 < 4)),
        "noise.Gaussian": has_noise(0.04 * 255),
        "noise.Shot": has_noise(np.sqrt(IMAGES.astype(float))),
        "noise.SaltAndPepper": is_salted,
    },
    data.sounds: {
        "AudioResample": lambda batch: near(batch["audio"][0][400:600], TONE[800:1200:2], 1e-3),
        "PreemphasisFilter": first(SOUND - 0.97 * np.r_[SOUND[0], SOUND[:-1]], "audio", 1e-6),
        "NonsilentRegion": first([512, 1536], "span", 48),
        "Spectrogram": first(POWERS, "audio", 1e-3),
        "PowerSpectrum": first(np.abs(np.fft.rfft(SOUND))[:, None] ** 2, "audio", 0.05),
        "MelFilterBank": first(MELS, "audio", 2e-3),
        "MFCC": first(fft.dct(decibels(MELS), axis=0, norm="ortho")[:5], "audio", 0.01),
        "ToDecibels": first(decibels(SOUND), "audio", 1e-3),
    },
    data.tensors: {
        "ExternalSource": has(BLOCKS, "x"),
        "experimental.TensorResize": has(
            BLOCKS.reshape(4, 2, 2, 3, 2, 4, 2).mean((2, 4, 6)), within=1e-5
        ),
        "ElementExtract": has(BLOCKS[:, 2]),
        "SequenceRearrange": has(BLOCKS[:, [2, 0, 0]]),
        "Cast": typed(np.rint(BLOCKS).astype("int16")),
        "CastLike": typed(BLOCKS.astype("float64")),
        "Copy": has(BLOCKS, "twin"),
        "Slice": has(BLOCKS[:, :, 1:3]),
        "Transpose": has(BLOCKS.transpose(0, 3, 1, 2)),
        "Reshape": has(BLOCKS.reshape(4, 4, -1)),
        "Reinterpret": typed(BLOCKS.view("uint8")),
        "Squeeze": has(BLOCKS[:, 0, 0], "row"),
        "ExpandDims": has(BLOCKS[:, None]),
        "Cat": has(np.concatenate([BLOCKS, BLOCKS], 2)),
        "Stack": has(np.stack([BLOCKS, BLOCKS], 2)),
        "Pad": has([[0, 1, 2], [-1, -1, -1], [-1, -1, -1], [0, 1, -1]], "ragged"),
        "OneHot": has(np.eye(4)[LABELS], "label"),
        "Normalize": first(stats.zscore(BLOCKS[0].reshape(24, 8)).reshape(4, 6, 8), within=1e-5),
        "reductions.Sum": has(BLOCKS.sum(2), within=1e-4),
        "reductions.Min": has(BLOCKS.min(2)),
        "reductions.Max": has(BLOCKS.max(2)),
        "reductions.Mean": has(BLOCKS.mean(2), within=1e-5),
        "reductions.MeanSquare": has((BLOCKS**2).mean(2)),
        "reductions.RMS": has(np.sqrt((BLOCKS**2).mean(2))),
        "reductions.Variance": has(BLOCKS.var(2)),
        "reductions.StdDev": has(BLOCKS.std(2)),
        "PermuteBatch": has(BLOCKS[LABELS]),
        "BatchPermutation": is_permuted,
        "Zeros": first(np.zeros((2, 3)), "x"),
        "Ones": first(np.ones((2, 3)), "x"),
        "Full": first(np.full((2, 3), [7, 8, 9]), "x"),
        "ZerosLike": has(np.zeros_like(BLOCKS), "x"),
        "OnesLike": has(np.ones_like(BLOCKS), "x"),
        "FullLike": has(np.full_like(BLOCKS, 7), "x"),
        "random.Uniform": follows(stats.uniform(-1, 2)),
        "random.Normal": follows(stats.norm(3, 2)),
        "random.Beta": follows(stats.beta(2, 5)),
        "random.CoinFlip random.Choice": is_coin,
    },
}
CASES = {
    name: (prepare, check)
    for prepare, checks in CHECKS.items()
    for names, check in checks.items()
    for name in names.split()
}


def test_the_table_has_128_names_and_a_check_for_each_equivalent():
    equivalents = {name for name, code in TABLE if code}
    assert len(TABLE) == len(dict(TABLE)) == len(re.findall(r"^\| `", PAGE, re.M)) == 128
    assert equivalents == set(CASES)
    assert len(equivalents) == 126 and "Two have no equivalent" in PAGE
    assert all("PythonFunction" in name for name, code in TABLE if ".map(" in code)


@pytest.mark.parametrize(
    ("name", "code"), [pytest.param(*row, id=row[0]) for row in TABLE if row[1]]
)
def test_an_equivalent_does_the_job(name, code, tmp_path, monkeypatch):
    for module, steps in MODULES.items():
        if re.search(steps, code) and not has_module(module):
            pytest.skip(f"USE_{module.upper()} is off")
    monkeypatch.chdir(tmp_path)
    prepare, check = CASES[name]
    names = {"sk": sk, "np": np, "dataset": list(BLOCKS), "source": prepare()}
    if "video_bytes" in code:
        names["video_bytes"] = Path("videos/clip.mkv").read_bytes()
    check(one_batch(eval(f"source{code}" if code.startswith(".") else code, names), data.ROWS))
