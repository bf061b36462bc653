"""The converters that take plain settings, and compare(), against Pillow and NumPy."""

import io
import json
import random

import numpy as np
import pytest
from conftest import needs_module
from PIL import Image, ImageEnhance, ImageOps
from support.package import run_script, sk, write_photos

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
PICTURE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (61, 90, 3), np.uint8))
STEPS = sk.Pipeline()
CLIP = {"image_processor_type": "CLIPImageProcessor", "size": 30, "crop_size": 30}


def normalised(picture, mean=MEAN, std=STD):
    return np.float32((np.asarray(picture) / 255 - mean) / std).transpose(2, 0, 1)


def assert_within_a_level(steps, expected, std=STD):
    found = steps.apply(image=np.asarray(PICTURE))["image"]
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert np.abs(found - expected).max() * 255 * min(std) < 1.01


def assert_same(found, expected):
    assert json.loads(found.to_json()) == json.loads(expected.to_json())
    assert eval(repr(found), {"stoker": sk}).to_json() == found.to_json()


def test_importing_stoker_loads_no_converter_and_converting_loads_no_framework():
    script = """
        print([name for name in sys.modules if "_from_" in name or name == "stoker._compare"])
        sk.from_timm({}), sk.from_transformers({"image_processor_type": "ViTImageProcessor"})
        print({"torch", "timm", "transformers", "PIL", "cv2"} & set(sys.modules))
        print("compare" in dir(sk), "from_torchvision" in sk.__all__)
    """
    assert run_script(script).splitlines() == ["[]", "set()", "True True"]


def test_timms_evaluation_crops_a_share_of_the_resized_picture():
    config = {"input_size": (3, 32, 32), "interpolation": "bicubic", "crop_pct": 0.8}
    expected = PICTURE.resize((59, 40), Image.BICUBIC).crop((14, 4, 46, 36))
    assert_within_a_level(sk.from_timm(config), normalised(expected))
    squashed = PICTURE.resize((40, 40), Image.BICUBIC).crop((4, 4, 36, 36))
    assert_within_a_level(sk.from_timm(config, crop_mode="squash"), normalised(squashed))
    fitted = ImageOps.expand(PICTURE.resize((32, 22), Image.BICUBIC), (0, 5), (124, 116, 104))
    assert_within_a_level(sk.from_timm(config, crop_mode="border", crop_pct=1), normalised(fitted))


def test_timms_training_keywords_become_steps():
    found = sk.from_timm(
        is_training=True,
        interpolation="random",
        auto_augment="rand-m7",
        re_prob=0.25,
        re_mode="pixel",
    )
    expected = (
        STEPS.random_resized_crop(size=[224, 224], filter="random")
        .flip(p=0.5)
        .timm_rand_augment(config="rand-m7", fill=[124, 116, 104])
        .normalize(mean=MEAN, std=STD)
        .random_erasing(scale=[0.02, 1 / 3], ratio=[0.3, 1 / 0.3], noise=True, p=0.25)
    )
    assert_same(found, expected)


@pytest.mark.parametrize(
    "keywords",
    [
        *({"auto_augment": policy} for policy in ("augmix-m5", "original")),
        *({name: True} for name in ("naflex", "separate", "hflips")),
        {"train_crop_mode": "rkrc"},
        {"interpolation": "hamming"},
    ],
)
def test_a_keyword_of_timm_that_cannot_be_followed_is_named(keywords):
    with pytest.raises(sk.InvalidError, match=rf"{next(iter(keywords))}.*\.map\(lambda image"):
        sk.from_timm(is_training=True, **keywords)


def test_a_policy_string_is_checked_when_it_is_converted():
    with pytest.raises(sk.InvalidError, match=r'section "t3a".*\.map\('):
        sk.from_timm(is_training=True, auto_augment="rand-m9-t3a")


def test_transformers_crops_round_down_where_torchvisions_round_to_even():
    steps = sk.from_transformers(CLIP | {"crop_size": 29, "image_mean": MEAN, "image_std": STD})
    expected = PICTURE.resize((44, 30), Image.BICUBIC).crop((7, 0, 36, 29))
    assert_within_a_level(steps, normalised(expected))


def test_a_rescale_factor_and_a_missing_normalisation_are_followed():
    config = {"image_processor_type": "ViTImageProcessorFast", "do_resize": False}
    pixels = np.asarray(PICTURE).transpose(2, 0, 1)
    for settings, expected in [
        ({"rescale_factor": 1 / 127.5}, (pixels / 127.5 - 0.5) / 0.5),
        ({"do_rescale": False}, (pixels - 0.5) / 0.5),
        ({"do_normalize": False}, pixels / 255),
        ({"do_normalize": False, "do_rescale": False}, pixels),
    ]:
        found = sk.from_transformers(config | settings).apply(image=np.asarray(PICTURE))["image"]
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_detr_gets_a_padded_batch_and_its_mask():
    config = {"feature_extractor_type": "DetrFeatureExtractor", "size": 20, "max_size": 30}
    pictures = [np.full(shape, 255, np.uint8) for shape in [(10, 12, 3), (100, 49, 3)]]
    steps = sk.read_arrays(image=pictures).then(sk.from_transformers(config))
    batch = sk.Loader(steps, 2).batch(0, 0)
    assert batch["image"].shape == (2, 3, 30, 24)
    assert batch["pixel_mask"].sum((1, 2)).tolist() == [20 * 24, 30 * 15]
    np.testing.assert_array_equal(batch["pixel_mask"], batch["image"][:, 0] != 0)


def test_detrs_boxes_lose_the_crowds_and_say_what_they_are_shares_of():
    config = {"image_processor_type": "DetrImageProcessor", "do_resize": False}
    with pytest.raises(sk.InvalidError, match="pad_size, or") as raised:
        sk.from_transformers(config, annotations=True)
    steps = sk.from_transformers(config | {"do_pad": False}, annotations=True)
    steps = eval(str(raised.value).rpartition(" write ")[2], {"steps": steps})
    pictures = [np.zeros(shape, np.uint8) for shape in [(10, 20, 3), (40, 10, 3)]]
    boxes, crowds = np.float32([[[0, 0, 10, 10], [0, 0, 5, 5]]] * 2), np.uint8([[0, 1], [1, 0]])
    samples = sk.read_arrays(image=pictures, boxes=boxes, box_crowds=crowds)
    batch = sk.Loader(samples.then(steps), 2).batch(0, 0)
    assert batch["image"].shape == (2, 3, 40, 20) and batch["pixel_mask"].sum() == 600
    expected = [[[0.25, 0.5, 0.5, 1]], [[0.25, 0.0625, 0.5, 0.125]]]
    np.testing.assert_array_equal(batch["boxes"], expected)


def test_a_models_folder_is_read_where_transformers_keeps_the_settings(tmp_path):
    (tmp_path / "preprocessor_config.json").write_text('{"size": 30}')
    (tmp_path / "config.json").write_text('{"model_type": "vit"}')
    expected = normalised(PICTURE.resize((30, 30), Image.BILINEAR), 0.5, 0.5)
    assert_within_a_level(sk.from_transformers(tmp_path), expected, [0.5])
    (tmp_path / "processor_config.json").write_text(json.dumps({"image_processor": CLIP}))
    assert_same(sk.from_transformers(tmp_path), sk.from_transformers(CLIP))


def test_segformers_reduced_labels_are_not_forgotten():
    config = {
        "image_processor_type": "SegformerImageProcessor",
        "size": 2,
        "do_reduce_labels": True,
    }
    with pytest.raises(sk.InvalidError, match="annotations=True"):
        sk.from_transformers(config)
    sample = {"image": np.zeros((2, 2, 3), np.uint8), "mask": np.uint8([[0, 1], [150, 255]])}
    mask = sk.from_transformers(config, annotations=True).apply(sample)["mask"]
    assert (mask.dtype, mask.tolist()) == (np.int64, [[255, 0], [149, 255]])


@needs_module("fftw")
@needs_module("ffmpeg")
def test_whispers_features_have_a_tone_in_its_band_at_any_sample_rate():
    config = {"feature_extractor_type": "WhisperFeatureExtractor", "chunk_length": 2}
    for rate in (16000, 44100):
        tone = np.float32(np.sin(2 * np.pi * 1000 * np.arange(rate) / rate))
        found = sk.from_transformers(config).apply(audio=tone, sample_rate=rate)["audio"]
        assert found.shape == (80, 200) and found[:, 50].argmax() == 26  # 15 of 45.2 mels.
        assert found.max() - found.min() == pytest.approx(2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_file_is_read_as_people_save_it(tmp_path, encoding):
    text = json.dumps(CLIP, indent=2).replace("\n", "\r\n")
    (tmp_path / "preprocessor_config.json").write_bytes(text.encode(encoding))
    assert_same(sk.from_transformers(tmp_path), sk.from_transformers(CLIP))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "config.json: Expecting value"),
        ("[]", "config.json: it is no JSON object"),
        ("{}", "no image_processor_type"),
        (json.dumps(CLIP | {"do_flip": True}), r"do_flip is not known.*\.map\("),
        (json.dumps(CLIP | {"resample": 5}), "resample=5"),
        (json.dumps(CLIP | {"size": "big"}), "'big' is no size"),
        ('{"image_processor_type": "DonutImageProcessor"}', r"Donut.* no equivalent.*\.map\("),
    ],
)
def test_a_config_that_cannot_be_followed_is_refused(tmp_path, text, message):
    (tmp_path / "config.json").write_text(text)
    with pytest.raises(sk.InvalidError, match=message):
        sk.from_transformers(tmp_path / "config.json")


def node(name, p=1.0, **settings):
    return {"__class_fullname__": name, "p": p, **settings}


def test_a_saved_transform_of_albumentations_converts():
    either = [node("InvertImg", 0.1), node("RandomGamma", 0.3, gamma_limit=[80, 120])]
    members = [
        node("Resize", height=8, width=6, interpolation=1),
        node("OneOf", 0.5, transforms=either),
        node("Normalize", mean=MEAN, std=STD, max_pixel_value=255),
        node("ToTensorV2"),
    ]
    boxes = {"format": "yolo", "label_fields": ["kinds"], "min_visibility": 0.3}
    boxes |= {"min_area": 0, "min_width": 0, "min_height": 0}
    found = sk.from_albumentations(
        {"transform": node("Compose", transforms=members, bbox_params=boxes)}
    )
    branches = [STEPS.invert(), STEPS.gamma(gamma={"uniform": [0.8, 1.2]})]
    expected = (
        STEPS.set_role(field="boxes", role="boxes", min_visibility=0.3)
        .set_role(field="kinds", role="box_data")
        .resize(size=[8, 6], antialias=False)
        .one_of(branches, weights=[0.1, 0.3], p=0.5)
        .normalize(mean=MEAN, std=STD)
        .convert_boxes(out_fmt="cxcywhn")
    )
    assert_same(found, expected)


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (node("RandomFog"), "no equivalent in Stoker"),
        (node("Equalize"), "Pillow's table"),
        (node("mine.HorizontalFlip"), "Python code"),
        (node("HorizontalFlip", new=1), "the setting new"),
        (node("Resize", height=8, width=6, interpolation=3), "interpolation=3"),
    ],
)
def test_a_step_of_albumentations_that_stoker_lacks_is_named_with_its_map(step, reason):
    saved = node("Compose", transforms=[node("NoOp"), node("OneOf", transforms=[step])])
    with pytest.raises(sk.InvalidError, match=reason) as raised:
        sk.from_albumentations(saved)
    place = "transform.transforms[1].transforms[0]"
    assert f"{step['__class_fullname__']} ({place}) has no equivalent" in str(raised.value)
    assert f'.map(lambda image: {place}(image=image)["image"])' in str(raised.value)


WARP = {"interpolation": 1, "border_mode": 0, "fill": 0, "fill_mask": 0}


def test_shift_scale_rotate_scales_each_axis_by_itself_and_truncates_shifts():
    limits = {"shift_limit_x": [0.108] * 2, "shift_limit_y": [-0.108] * 2, "rotate_limit": [0, 0]}
    steps = sk.from_albumentations(node("ShiftScaleRotate", scale_limit=[0, 1], **limits, **WARP))
    sample = {"image": np.zeros((100, 100, 3), np.uint8), "boxes": np.float32([[45, 45, 55, 55]])}
    boxes = np.vstack([steps.apply(sample, position=place)["boxes"] for place in range(20)])
    np.testing.assert_allclose((boxes[:, :2] + boxes[:, 2:]) / 2, [[60, 40]] * 20, atol=1e-4)
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    assert np.abs(widths - heights).max() > 3


def test_a_border_that_would_show_objects_without_their_boxes_is_refused():
    members = [node("Rotate", limit=[0, 9], **WARP | {"border_mode": 4})]
    boxes = {"format": "coco", "label_fields": None, "min_visibility": 0}
    boxes |= {"min_area": 0, "min_width": 0, "min_height": 0}
    assert "reflect" in repr(sk.from_albumentations(node("Compose", transforms=members)))
    with pytest.raises(sk.InvalidError, match=r"Rotate .* repeats boxes"):
        sk.from_albumentations(node("Compose", transforms=members, bbox_params=boxes))


def test_a_fill_for_masks_does_not_need_a_mask():
    steps = sk.from_albumentations(node("Rotate", limit=[45, 45], **WARP | {"fill_mask": 255}))
    image = np.ones((9, 9, 3), np.uint8)
    assert steps.apply(image=image)["image"][0, 0, 0] == 0
    assert steps.apply(image=image, mask=image[..., 0])["mask"][0, 0] == 255


@pytest.fixture
def photos(tmp_path):
    write_photos(tmp_path / "photos", 12)
    return tmp_path / "photos"


def test_compare_measures_fixed_steps_in_levels(photos):
    def original(picture):
        levels = np.asarray(picture, float)[:10, :10].copy()
        levels[0, 0, 1] += 30
        return normalised(levels)

    steps = STEPS.crop(top=0, left=0, height=10, width=10).normalize(MEAN, STD)
    found = sk.compare(steps, original, photos, count=5)
    assert (found.pictures, found.random, found.mismatch) == (5, False, None)
    assert (found.largest_difference, found.mean_difference) == pytest.approx((30, 0.1), abs=1e-3)
    assert "largest 30.00, mean 0.1000" in str(found) and found.speedup > 0
    first = np.asarray(Image.open(photos / "cat" / "000.png"))[:10, :10]
    sheet = np.asarray(Image.open(io.BytesIO(found.sheet.png)))
    np.testing.assert_array_equal(sheet[:10, 192:202], first)
    np.testing.assert_array_equal(sheet[1:10, :10], first[1:])
    assert len(found.sheet.keys) == 5 and found.sheet.keys[0].endswith("000.png")


def test_compare_names_a_picture_whose_shapes_differ(photos):
    found = sk.compare(STEPS.resize(size=8), lambda picture: picture.resize((9, 8)), photos)
    assert found.largest_difference is None
    assert "000.png: Stoker gives uint8 [8, 8, 3], the original uint8 [8, 9, 3]" in str(found)


def test_compare_tells_the_same_distribution_from_another(photos):
    def differing(steps):
        def original(picture):
            return ImageEnhance.Brightness(picture).enhance(random.uniform(0.6, 1))

        found = sk.compare(steps, original, photos, draws=20)
        assert found.random and found.largest_difference is None
        return {name for name, each in found.distributions.items() if each.differs}

    assert not differing(STEPS.color_jitter(brightness=(0.6, 1)))
    assert "brightness" in differing(STEPS.color_jitter(brightness=(0.8, 1)))
    assert "brightness" in differing(STEPS.brightness(0.8))
    assert "height" in differing(
        STEPS.color_jitter(brightness=(0.6, 1)).pad_image(padding=1, p=0.5)
    )
