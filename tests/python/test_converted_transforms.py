"""Converted transforms against their originals. `./dev check-frameworks` installs those."""

import importlib.util
import json
import random
import re

import numpy as np
import pytest
from PIL import Image
from support import transforms as cases
from support.package import sk


def needs(package):
    missing = not importlib.util.find_spec(package)
    return pytest.mark.skipif(missing, reason=f"needs {package}: run ./dev check-frameworks")


pytestmark = [needs("torch"), pytest.mark.filterwarnings("ignore")]


def scene(height, width):
    """Gradients, edges and grain, short of black and white."""
    rng = np.random.default_rng(height)
    coarse = Image.fromarray(rng.integers(30, 220, (3, 4, 3), np.uint8)).resize((width, height))
    blocks = Image.fromarray(rng.integers(30, 220, (9, 7, 3), np.uint8)).resize((width, height), 0)
    return np.uint8(
        np.asarray(Image.blend(coarse, blocks, 0.3)) + rng.integers(0, 12, (height, width, 3))
    )


SMALL = [scene(45, 62), scene(71, 40)]
LARGE = [scene(333, 500), scene(401, 150)]


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    (folder / "scenes").mkdir()
    for number in range(4):
        Image.fromarray(scene(48 + number, 64 - number)).save(folder / "scenes" / f"{number}.png")
    return folder


@pytest.fixture(autouse=True)
def _seeded():
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(0), np.random.seed(0), random.seed(0)


def on_pillow(transform):
    return lambda pixels: transform(Image.fromarray(pixels))


def assert_agrees(name, steps, original, pictures=SMALL, most=1, mean=0.1):
    """In levels, which the steps' last normalisation gives the size of."""
    assert eval(repr(steps), {"stoker": sk}).to_json() == steps.to_json(), name
    stds = [
        step.get("std", 1)
        for step in json.loads(steps.to_json())["steps"]
        if step["op"] == "normalize"
    ]
    level = 255 * np.min(stds[-1]) if stds else 1
    for pixels in pictures:
        expected, found = np.asarray(original(pixels)), steps.apply(image=pixels)["image"]
        assert (found.shape, found.dtype) == (np.atleast_3d(expected).shape, expected.dtype), name
        gap = np.abs(np.float32(found) - np.atleast_3d(expected)) * (
            level if found.dtype != np.uint8 else 1
        )
        assert gap.max() < most + 0.01 and gap.mean() < mean, (name, gap.max(), gap.mean())


def assert_alike(name, steps, transform, photos, draws=60):
    assert eval(repr(steps), {"stoker": sk}).to_json() == steps.to_json(), name
    found = sk.compare(steps, transform, photos, draws=draws)
    differing = [each for each in found.distributions.values() if each.differs]
    assert found.random and not found.mismatch and not differing, f"{name}\n{found}"


def test_the_evaluation_of_all_of_torchvisions_classification_weights_agrees():
    transforms = cases.classification_weights()
    assert len(transforms) > 15
    for name, transform in transforms.items():
        assert_agrees(name, sk.from_torchvision(transform), on_pillow(transform), LARGE)


def both_versions():
    from torchvision import transforms
    from torchvision.transforms import v2

    return transforms, v2


def test_each_step_of_torchvision_agrees_when_its_draws_are_fixed():
    import torch

    for t in both_versions():
        bicubic, floats = t.InterpolationMode.BICUBIC, t.ConvertImageDtype(torch.float32)
        for steps in [
            [t.Resize(30, max_size=40), t.CenterCrop((19, 33))],
            [t.Resize((20, 50), bicubic, antialias=False), t.ToTensor()],
            [t.ToTensor(), t.Resize(20, antialias=False), t.Normalize(cases.MEAN, cases.STD)],
            [t.PILToTensor(), floats, t.Resize((20, 90), bicubic, antialias=False)],
            [t.Pad((1, 2, 3, 4), fill=(5, 6, 7)), t.Pad((2, 1), padding_mode="reflect")],
            [t.CenterCrop(20), t.RandomCrop((26, 24), (1, 2, 3, 4), fill=9), t.PILToTensor()],
            [t.RandomHorizontalFlip(1), t.RandomVerticalFlip(1), t.RandomInvert(1)],
            [t.RandomRotation((20, 20), expand=True, fill=50)],
            [t.RandomAffine((10, 10), scale=(1.2, 1.2), shear=(5, 5, 9, 9), center=(11, 17))],
            [t.RandomPosterize(3, 1), t.RandomSolarize(99, 1), t.RandomAdjustSharpness(2, 1)],
            [t.RandomAutocontrast(1), t.RandomEqualize(1), t.ColorJitter(hue=(0.1, 0.1))],
            [t.GaussianBlur((3, 9), 2), t.RandomGrayscale(1)],
            [t.Grayscale(), t.RandomGrayscale(1)],
            [t.RandomApply([t.Grayscale(3), t.RandomInvert(1)], 1), t.Grayscale()],
            [t.ToTensor(), t.RandomChoice([t.RandomInvert(1)] * 2), t.ToPILImage()],
        ]:
            transform = t.Compose(steps)
            mean = 1 if isinstance(steps[-1], t.ToPILImage) else 0.1  # It truncates.
            assert_agrees(
                transform, sk.from_torchvision(transform), on_pillow(transform), mean=mean
            )


@pytest.mark.parametrize("size", [(224, 224), (37, 500), (333, 90), (400, 777), (5, 3)])
@pytest.mark.parametrize("mode", ["BILINEAR", "BICUBIC"])
@pytest.mark.parametrize("antialias", [True, False])
def test_resizing_of_v2s_bytes_is_exact(size, mode, antialias):
    import torch

    _, v2 = both_versions()
    in_floats = mode == "BILINEAR" and "AVX" not in torch.backends.cpu.get_cpu_capability()
    noise = np.random.default_rng(0).integers(0, 256, (333, 500, 3), np.uint8)
    pictures = [*LARGE, noise, noise // 128 * 255]
    resized = [v2.ToImage(), v2.Resize(size, v2.InterpolationMode[mode], antialias=antialias)]
    for steps in (resized, [*resized, v2.CenterCrop(3)]):
        transform = v2.Compose(steps)
        converted = sk.from_torchvision(transform)
        assert_agrees(size, converted, on_pillow(transform), pictures, most=int(in_floats))


def test_v2_takes_pillows_constants_means_in_levels_and_half_floats():
    import torch

    _, v2 = both_versions()
    in_levels = v2.Normalize((124, 116, 104), (58, 57, 59))
    for steps in [
        [v2.Resize(30, Image.BICUBIC), v2.RandomRotation((20, 20), Image.NEAREST)],
        [v2.ToImage(), v2.ToDtype(torch.float32), in_levels],
        [v2.ToTensor(), v2.ToDtype(torch.float32), in_levels],
        [v2.RandomErasing(p=0), v2.ToTensor()],
        [v2.ToImage(), v2.ToDtype(torch.float16, True), v2.Normalize(cases.MEAN, cases.STD)],
    ]:
        transform = v2.Compose(steps)
        assert_agrees(transform, sk.from_torchvision(transform), on_pillow(transform))
    with pytest.raises(sk.InvalidError, match="NEAREST_EXACT converts"):
        sk.from_torchvision([v2.ToImage(), v2.Resize(30, Image.NEAREST)])


def test_random_steps_of_torchvision_have_its_distributions(photos):
    t, v2 = both_versions()
    for transform in [
        t.RandomAffine(15, (0.3, 0.1), (0.8, 1.2), 10),
        t.RandomOrder([t.RandomSolarize(128), t.ColorJitter(0.5), t.RandomPerspective()]),
        t.RandomChoice([t.RandomInvert(), t.RandomCrop(30, 4), t.GaussianBlur(5)], [3, 1, 1]),
        v2.RandomPhotometricDistort(),
        v2.Compose([v2.RandomZoomOut(fill=99, side_range=(1, 2)), v2.JPEG((5, 50))]),
        v2.RandomShortestSize([20, 30, 49], 55),
        v2.RandomResize(20, 23),
        v2.ScaleJitter((30, 60), (0.5, 1.5)),
    ]:
        assert_alike(transform, sk.from_torchvision(transform), transform, photos)


def test_the_training_of_torchvisions_classification_reference_converts(photos):
    t, v2 = both_versions()
    for module, policy in (
        (t, None),
        (t, "AutoAugment"),
        (v2, "RandAugment"),
        (v2, "TrivialAugmentWide"),
    ):
        transform = cases.reference_training(module, policy, erase=0.1)
        steps = sk.from_torchvision(transform)
        assert repr(steps).count("normalize") == 1
        assert_alike(transform, steps, transform, photos, draws=25)


def test_warps_of_tensors_differ_only_at_their_edge():
    _, v2 = both_versions()
    bilinear = {"interpolation": v2.InterpolationMode.BILINEAR}
    for step in [
        v2.RandomRotation((20, 20), center=(25, 20), **bilinear),
        v2.RandomAffine((10, 10), scale=(1.2, 1.2), shear=(5, 5, 9, 9), **bilinear),
    ]:
        transform = v2.Compose([v2.ToImage(), step, v2.CenterCrop(20)])
        assert_agrees(step, sk.from_torchvision(transform), on_pillow(transform))


def test_v2_pads_a_mask_with_each_steps_fill():
    from torchvision.tv_tensors import Mask

    _, v2 = both_versions()
    others = v2.RandomApply([v2.Pad(1, fill={"others": 7})], p=1)
    transform = v2.Compose(
        [v2.Pad(2, fill=255), others, v2.Pad(1), v2.Pad(1, fill={Mask: 9, "others": 3})]
    )
    steps, mask = sk.from_torchvision(transform), SMALL[0][..., 0].copy()
    _, expected = transform(Image.fromarray(SMALL[0]), Mask(mask))
    np.testing.assert_array_equal(steps.apply(image=SMALL[0], mask=mask)["mask"], expected)
    assert_agrees(transform, steps, on_pillow(transform))

    sometimes = sk.from_torchvision([v2.RandomApply([v2.Pad(1, fill=255)]), v2.Pad(1)])
    masks = [sometimes.apply(image=SMALL[0], mask=mask * 0, position=i)["mask"] for i in range(9)]
    assert {(each[0, 0], each[1, 1]) for each in masks} == {(0, 0), (0, 255)}


def test_random_grayscale_keeps_the_number_of_channels():
    for t in both_versions():
        transform = t.RandomGrayscale(1)
        steps = sk.from_torchvision(transform)
        for pixels in SMALL[0], SMALL[0][..., :1]:
            expected = np.atleast_3d(on_pillow(transform)(pixels.squeeze()))
            np.testing.assert_array_equal(steps.apply(image=pixels)["image"], expected)


def test_the_training_of_torchvisions_detection_and_segmentation_references_converts():
    import torch
    from torchvision.tv_tensors import Image as Picture
    from torchvision.tv_tensors import Mask

    _, v2 = both_versions()
    last = [v2.RandomHorizontalFlip(), v2.ToImage(), v2.ToDtype(torch.float, scale=True)]
    last += [v2.ConvertBoundingBoxFormat("XYXY"), v2.SanitizeBoundingBoxes(), v2.ToPureTensor()]
    zoom = v2.RandomZoomOut(fill={Picture: (123, 117, 104), "others": 0})
    pixels = np.zeros((40, 60, 3), np.uint8)
    pixels[10:30, 15:35] = 200
    for first in [
        [v2.RandomPhotometricDistort(), zoom, v2.RandomIoUCrop()],
        [v2.RandomShortestSize((48, 64, 80), 133)],
        [v2.ScaleJitter((100, 100), (0.5, 2))],
    ]:
        steps = sk.from_torchvision(v2.Compose(first + last))
        for position in range(5):
            found = steps.apply(
                image=pixels, boxes=np.float32([[15, 10, 35, 30]]), position=position
            )
            rows, columns = np.nonzero(found["image"][0] > found["image"].max() / 2)
            around = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
            np.testing.assert_allclose(found["boxes"], [around], atol=1)

    crop = v2.RandomCrop(64, pad_if_needed=True, fill={Mask: 255, "others": 0})
    types = v2.ToDtype({torch.Tensor: torch.float32, Mask: torch.int64, "others": None}, scale=True)
    segmentation = [
        v2.RandomResize(20, 40),
        crop,
        v2.PILToTensor(),
        types,
        v2.Normalize([0.5], [0.5]),
    ]
    found = sk.from_torchvision(segmentation).apply(image=pixels * 0 + 255, mask=pixels[..., 0] * 0)
    assert found["mask"].dtype == np.int64 and 0 < found["mask"].mean() < 255
    np.testing.assert_allclose(found["image"][0], np.where(found["mask"] == 255, -1, 1), atol=1e-6)


def test_a_lacking_step_a_subclass_and_a_lambda_are_named_with_a_map_that_works():
    import PIL
    import torch

    t, v2 = both_versions()

    class Upside(t.CenterCrop):
        def forward(self, picture):
            return t.functional.vflip(super().forward(picture))

    for place, step, named in [
        (1, Upside(20), "Upside .* subclass of CenterCrop"),
        (1, lambda picture: picture.rotate(180), "<lambda>"),
        (2, t.Lambda(lambda tensor: tensor.flip(0)), "Lambda"),
        (2, t.LinearTransformation(torch.eye(1728) * 2, torch.zeros(1728)), "LinearTransformation"),
    ]:
        members = [t.CenterCrop(24), t.ToTensor(), t.Normalize(cases.MEAN, cases.STD)]
        transform = t.Compose([*members[:place], step, *members[place:]])
        with pytest.raises(sk.InvalidError, match=named) as raised:
            sk.from_torchvision(transform)
        source = "tensor" if 'source="tensor"' in str(raised.value) else None
        names = {"numpy": np, "PIL": PIL, "torch": torch, "transform": transform}
        names["before"] = sk.from_torchvision(members[:place])
        names["after"] = sk.from_torchvision(members[place:], source=source)
        steps = eval(re.search(r"before\.map.*", str(raised.value))[0], names)
        expected = transform(Image.fromarray(SMALL[0]))
        np.testing.assert_allclose(steps.apply(image=SMALL[0])["image"], expected, atol=1e-5)

    for transform, message in [
        (v2.RandomApply([v2.AugMix()]), r"AugMix \(transform.transforms\[0\]\)"),
        (t.Resize(8, t.InterpolationMode.BOX), "interpolation='box'"),
        (v2.Resize(8, antialias=False), 'say source="tensor"'),
        ([t.PILToTensor(), t.RandomErasing(value="random")], "noise is for floats"),
        (t.RandomRotation(9, expand=True, center=(1, 2)), "expand and center"),
        ([t.ToTensor(), t.Resize(8, t.InterpolationMode.NEAREST)], "NEAREST_EXACT"),
    ]:
        with pytest.raises(sk.InvalidError, match=message):
            sk.from_torchvision(transform)


@needs("timm")
def test_timms_evaluation_agrees_from_a_config_and_from_its_transform():
    from timm.data import create_transform

    configs = [cases.timm_config(model) for model in cases.TIMM_MODELS]
    configs += [
        {"input_size": (3, 96, 160), "crop_pct": 0.9},
        {"input_size": 99, "crop_mode": "border", "crop_pct": 0.9, "crop_border_pixels": 3},
        {"input_size": 64, "is_training": True, "no_aug": True, "use_prefetcher": True},
    ]
    for config in configs:
        transform = create_transform(**config)
        for given in (config, transform):
            assert_agrees(config, sk.from_timm(given), on_pillow(transform), LARGE)


@needs("timm")
def test_timms_training_recipes_have_its_distributions(photos):
    from timm.data import create_transform

    others = [
        {"auto_augment": "rand-m15-mmax20-mstd101-n3-p0.8", "interpolation": "random"},
        {
            "grayscale_prob": 0.3,
            "gaussian_blur_prob": 0.5,
            "vflip": 0.5,
            "re_prob": 1,
            "re_count": 3,
        },
    ]
    for recipe in [*cases.TIMM_RECIPES.values(), *others]:
        config = {"input_size": 32, "is_training": True, **recipe}
        transform = create_transform(**config)
        for given in (config, transform):
            assert_alike(config, sk.from_timm(given), transform, photos, draws=100)


@needs("transformers")
@pytest.mark.parametrize("backend", ["Pil", ""])
def test_image_processors_agree_as_objects_files_and_bare_names(backend, tmp_path):
    import transformers

    others = {
        kind: getattr(transformers, f"{kind}ImageProcessor{backend}")()
        for kind in ("DeiT", "Bit", "ConditionalDetr", "DeformableDetr")
    }
    for name, processor in (cases.image_processors(backend) | others).items():

        def original(pixels, processor=processor):
            return processor(Image.fromarray(pixels))["pixel_values"][0]

        steps = sk.from_transformers(processor)
        assert_agrees(name, steps, original, LARGE)
        if not backend:
            processor.save_pretrained(tmp_path)
            assert sk.from_transformers(tmp_path).to_json() == steps.to_json()
            bare = sk.from_transformers({"image_processor_type": type(processor).__name__})
            assert bare.to_json() == sk.from_transformers(type(processor)()).to_json()
    padding = type(others["Bit"])(size={"shortest_edge": 20}, crop_size={"height": 33, "width": 33})
    assert_agrees("padding", sk.from_transformers(padding), lambda p: original(p, padding))


@needs("transformers")
def test_detrs_sizes_masks_and_boxes_are_those_of_transformers():
    from transformers import DetrImageProcessor

    processor = DetrImageProcessor(size={"shortest_edge": 40, "longest_edge": 67})
    shapes = np.random.default_rng(0).integers(10, 150, (300, 2))
    pictures = [np.zeros((*shape, 3), np.uint8) for shape in shapes]
    steps = sk.read_arrays(image=pictures).then(sk.from_transformers(processor))
    expected = processor(pictures, return_tensors="np")
    batch = sk.Loader(steps, 300).batch(0, 0)
    np.testing.assert_array_equal(batch["pixel_mask"], expected["pixel_mask"])
    np.testing.assert_allclose(batch["image"], expected["pixel_values"], atol=1e-5)

    processor.pad_size = {"height": 70, "width": 80}
    objects = {
        "image_id": 0,
        "annotations": [{"bbox": [5, 6, 20, 10], "category_id": 1, "area": 1}],
    }
    expected = processor(SMALL[0], annotations=objects, pad_size=processor.pad_size)["labels"][0]
    steps = sk.from_transformers(processor, annotations=True)
    found = steps.apply(image=SMALL[0], boxes=np.float32([[5, 6, 25, 16]]))
    np.testing.assert_allclose(found["boxes"], expected["boxes"], atol=1e-5)


@needs("transformers")
def test_whispers_features_agree_and_a_subclass_is_refused():
    from transformers import WhisperFeatureExtractor

    sound = np.float32(np.random.default_rng(0).normal(0, 0.1, 20000))
    for bands in (80, 128):
        extractor = WhisperFeatureExtractor(feature_size=bands, chunk_length=3)
        found = sk.from_transformers(extractor).apply(audio=sound, sample_rate=16000)["audio"]
        expected = extractor(sound, sampling_rate=16000)["input_features"][0]
        np.testing.assert_allclose(found, expected, atol=1e-3)
    with pytest.raises(sk.InvalidError, match=r"class of your own.*\.map\("):
        sk.from_transformers(type("WhisperFeatureExtractor", (WhisperFeatureExtractor,), {})())


@needs("albumentations")
def test_each_step_of_albumentations_agrees_when_its_draws_are_fixed():
    import albumentations as a

    for steps in [
        cases.albumentations_transforms()["evaluation"].transforms,
        [a.Resize(20, 90), a.ToFloat(), a.Normalize(max_pixel_value=1)],
        [a.LongestMaxSize(33), a.PadIfNeeded(40, 41, fill=7), a.ToTensorV2()],
        [a.SmallestMaxSize(max_size_hw=(30, 50), interpolation=2)],
        [a.PadIfNeeded(None, None, 16, 9, "bottom_left", border_mode=4), a.Transpose(p=1)],
        [a.CenterCrop(50, 37, pad_if_needed=True), a.VerticalFlip(p=1), a.InvertImg(p=1)],
        [a.RandomBrightnessContrast((0.1, 0.1), (0.3, 0.3), p=1), a.Posterize(5, p=1)],
        [a.RandomGamma((70, 70), p=1)],
        [a.GaussianBlur((5, 5), (2, 2), p=1)],
        [a.GaussianBlur(0, (2, 2), p=1)],
        [a.Solarize(p=1), a.ToGray(p=1)],
        [a.CLAHE((3, 3), (2, 4), p=1)],
        [a.ImageCompression(quality_range=(30, 30), p=1)],
        [a.Affine(translate_percent=(0.108, 0.108), p=1)],
    ]:
        transform = a.Compose(steps)
        converted = sk.from_albumentations(transform)
        assert sk.from_albumentations(a.to_dict(transform)).to_json() == converted.to_json()
        assert_agrees(transform, converted, lambda p, t=transform: t(image=p)["image"], mean=0.7)
    shifts = {"x": (5, 5), "y": (-3, -3)}
    for step in [
        a.Rotate((20, 20), border_mode=1),
        a.Affine({"x": (1.3, 1.3), "y": (0.8, 0.8)}, None, shifts, (20, 20), border_mode=1),
        a.ShiftScaleRotate((0.25, 0.25), (0.2, 0.2), (20, 20), border_mode=1),
    ]:
        transform = a.Compose([a.CenterCrop(40, 40), a.OneOf([step], p=1)])
        steps = sk.from_albumentations(transform)
        assert_agrees(step, steps, lambda p, t=transform: t(image=p)["image"], most=3, mean=0.6)


@needs("albumentations")
def test_random_steps_of_albumentations_have_its_distributions(photos):
    import albumentations as a

    for steps in [
        [a.RandomResizedCrop((32, 32)), a.HorizontalFlip(), a.RandomBrightnessContrast()],
        [a.OneOf([a.InvertImg(p=0.9), a.GaussianBlur((3, 6), p=0.3)], p=0.8), a.RandomRotate90()],
        [a.Sequential([a.RandomCrop(20, 30), a.GaussNoise((0.02, 0.1))]), a.ColorJitter(hue=0)],
        [a.Affine(translate_px=(-1, 1), p=1)],
        [a.ShiftScaleRotate(0.1, 0.5, 0, border_mode=1, p=1)],
        [a.OneOrOther(a.InvertImg(), a.SmallestMaxSize([20, 30]), p=0.2)],
    ]:
        transform = a.Compose(steps, seed=0)
        assert_alike(transform, sk.from_albumentations(transform), transform, photos)


@needs("albumentations")
def test_albumentations_keeps_the_same_boxes_and_its_own_code_is_refused():
    import albumentations as a

    corners = np.random.default_rng(0).uniform(0, 25, (40, 2))
    boxes = np.float32(
        np.hstack([corners, corners + np.random.default_rng(1).uniform(2, 19, (40, 2))])
    )
    limits = a.BboxParams("pascal_voc", ["kinds"], min_area=20, min_visibility=0.4)
    transform = a.Compose([a.CenterCrop(30, 30), a.Resize(60, 45), a.HorizontalFlip(p=1)], limits)
    expected = transform(image=SMALL[0], bboxes=boxes, kinds=np.arange(40))
    found = sk.from_albumentations(transform).apply(
        image=SMALL[0], boxes=boxes, kinds=np.arange(40)
    )
    assert 5 < len(found["kinds"]) < 35 and found["kinds"].tolist() == list(expected["kinds"])
    np.testing.assert_allclose(found["boxes"], expected["bboxes"], atol=1e-3)
    for step in a.Lambda(), type("HorizontalFlip", (a.HorizontalFlip,), {})(), a.RandomFog():
        with pytest.raises(sk.InvalidError, match=rf"{type(step).__name__} \(.*\.map\(lambda"):
            sk.from_albumentations(a.Compose([step]))


@needs("albumentations")
def test_albumentations_never_runs_a_step_without_a_chance():
    import albumentations as a

    with pytest.raises(sk.InvalidError, match="GaussianBlur.*follows Normalize"):
        sk.from_albumentations(a.Compose([a.Normalize(), a.GaussianBlur()]))
    never = a.OneOrOther(a.InvertImg(p=0), a.NoOp(), p=1)
    assert_agrees(never, sk.from_albumentations(never), lambda image: never(image=image)["image"])
