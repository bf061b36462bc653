"""Pipelines that would give wrong training data without a word: each works, or is refused."""

import inspect
import io
import json
import re

import numpy as np
import pytest
from PIL import Image
from support.package import sk

STEPS = sk.Pipeline()
IMAGE = np.random.default_rng(0).integers(0, 256, (20, 40, 3), np.uint8)
MASK = (IMAGE[..., 0] > 127).astype(np.uint8) * 200
BOXES = np.float32([[2, 4, 10, 12], [30, 4, 38, 12]])
MIRRORED = [[30, 4, 38, 12], [2, 4, 10, 12]]
CENTRED = STEPS.normalize(mean=0.5, std=0.25)
GEOMETRIC = [
    ("flip", {}),
    ("resize", {"size": 33}),
    ("rotate", {"angle": 10, "filter": "bilinear"}),
    ("letterbox", {"size": 77}),
]


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "png")
    return np.frombuffer(file.getvalue(), np.uint8)


def refused(message):
    return pytest.raises(sk.InvalidError, match=message)


def two_of(**sample):
    return sk.read_python([sample, sample])


@pytest.mark.parametrize(("operator", "options"), [*GEOMETRIC, ("rand_augment", {})])
def test_converted_boxes_are_not_left_behind(operator, options):
    converted = STEPS.convert_boxes(out_fmt="cxcywh")
    with refused('"boxes" is cxcywh, but only xyxy moves'):
        getattr(converted, operator)(**options).apply(image=IMAGE, boxes=BOXES)


def test_converted_boxes_are_not_left_behind_by_a_view():
    with refused("only xyxy moves"):
        STEPS.convert_boxes(out_fmt="xywh").views([STEPS.flip()]).apply(image=IMAGE, boxes=BOXES)


def test_converted_boxes_can_be_converted_back_or_let_go():
    converted = STEPS.convert_boxes(out_fmt="xywh")
    assert converted.convert_boxes().flip().apply(image=IMAGE, boxes=BOXES)["boxes"].tolist() == (
        MIRRORED
    )
    found = converted.set_role("boxes", "none").flip().apply(image=IMAGE, boxes=BOXES)
    assert found["boxes"].tolist() == [[2, 4, 8, 8], [30, 4, 8, 8]]


def test_anchor_targets_are_not_left_behind():
    encoded = STEPS.resize(16).encode_boxes(grids=[2], scales=[0.2, 0.5])
    with refused("put encode_boxes after this step"):
        encoded.flip().apply(image=IMAGE, boxes=BOXES, box_labels=np.array([5, 6]))


def test_each_choice_of_one_of_starts_from_the_same_roles_and_must_leave_the_same():
    plain, mirrored = (each.convert_boxes(out_fmt="xywh") for each in (STEPS, STEPS.flip()))
    found = STEPS.one_of([plain, mirrored], [0, 1]).apply(image=IMAGE, boxes=BOXES)
    assert found["boxes"].tolist() == [[30, 4, 8, 8], [2, 4, 8, 8]]
    with refused('differ in the role or box format of "boxes"'):
        STEPS.one_of([STEPS.flip(), plain]).apply(image=IMAGE, boxes=BOXES)


def test_the_boxes_of_a_view_are_shares_of_that_view():
    steps = STEPS.views([STEPS.crop(0, 0, 16, 20)]).convert_boxes(
        input="view1_boxes", out_fmt="xyxyn"
    )
    found = steps.apply(image=IMAGE, boxes=BOXES)["view1_boxes"]
    np.testing.assert_allclose(found, [[0.1, 0.25, 0.5, 0.75]])


@pytest.mark.parametrize(("operator", "options"), GEOMETRIC)
def test_a_mask_as_the_input_is_not_interpolated(operator, options):
    found = getattr(STEPS, operator)(input="mask", **options).apply(mask=MASK)["mask"]
    assert np.unique(found).tolist() == [0, 200]


@pytest.mark.parametrize("operator", ["rand_augment", "trivial_augment", "auto_augment"])
def test_a_policy_refuses_a_mask(operator):
    with refused("values of a mask"):
        getattr(STEPS, operator)(input="mask").apply(mask=MASK)


def test_a_renamed_companion_keeps_its_role():
    steps = STEPS.rename("boxes", "bboxes").rename("box_labels", "labels").crop(0, 20, 20, 20)
    found = steps.apply(image=IMAGE, boxes=BOXES, box_labels=np.array([5, 6]))
    assert (found["bboxes"].tolist(), found["labels"].tolist()) == ([[10, 4, 18, 12]], [6])


def test_a_renamed_picture_keeps_its_companions():
    found = STEPS.rename("image", "rgb").flip(input="rgb").apply(image=IMAGE, boxes=BOXES)
    assert found["boxes"].tolist() == MIRRORED


def test_boxes_without_their_picture_are_refused():
    decoded = STEPS.decode_image(output="rgb")
    with refused('"boxes" moves with "image", which the sample does not have'):
        decoded.flip(input="rgb").apply(data=png(IMAGE), boxes=BOXES)
    bound = decoded.set_role("boxes", "boxes", picture="rgb").flip(input="rgb")
    assert bound.apply(data=png(IMAGE), boxes=BOXES)["boxes"].tolist() == MIRRORED


def test_a_mask_is_decoded_in_place():
    steps = STEPS.decode_image().decode_image(input="mask", mode="index")
    found = steps.apply(data=png(IMAGE), mask=png(MASK))
    np.testing.assert_array_equal(found["image"], IMAGE)
    np.testing.assert_array_equal(found["mask"][..., 0], MASK)


def test_a_second_decoder_replaces_the_first_ones_picture_only_if_told_to():
    sample = {"data": png(IMAGE), "depth": png(MASK)}
    with refused('has "image" already'):
        STEPS.decode_image().decode_image(input="depth").apply(sample)
    found = STEPS.decode_image().decode_image(input="depth", output="image").apply(sample)
    np.testing.assert_array_equal(found["image"][..., 0], MASK)


@pytest.mark.parametrize("operator", ["mixup", "cutmix"])
def test_mixing_refuses_a_picture_with_a_mask(operator):
    with refused('"mask" would no longer match'):
        sk.Loader(getattr(two_of(image=IMAGE, mask=MASK).resize(8), operator)(labels=[]), 2)


@pytest.mark.parametrize("operator", ["color_jitter", "rand_augment", "gaussian_noise", "invert"])
def test_changes_of_tone_come_before_normalize(operator):
    with refused("must come before normalize"):
        getattr(CENTRED.flip().random_erasing(), operator)().apply(image=IMAGE)
    assert getattr(STEPS.normalize(), operator)().apply(image=IMAGE)["image"].min() >= 0


def test_noise_that_does_not_clip_may_follow_normalize():
    assert CENTRED.gaussian_noise(clip=False).apply(image=IMAGE)["image"].min() < -1


def test_a_mean_in_levels_is_refused():
    with refused("divide mean and std by 255"):
        STEPS.normalize(mean=(123.7, 116.3, 103.5), std=58).apply(image=IMAGE)


def test_a_size_with_nothing_to_pad_is_refused():
    with refused("no field is ragged"):
        sk.Loader(two_of(image=IMAGE).resize(8).pad(size=16), 2)


def test_errors_say_what_to_write():
    with refused('no parameter "kernel"; it has .*filter'):
        STEPS.resize(8, kernel="bicubic")
    with refused('angle must be a number; a range is {"uniform"'):
        STEPS.rotate(angle=(-10, 10))
    with refused("put it after decode_audio"):
        sk.read_folder("speech").bucket_by_length(4)


def test_torchvisions_chance_of_erasing_is_not_taken_for_a_scale():
    with pytest.raises(sk.InvalidError, match="takes nothing without a name"):
        sk.Pipeline().random_erasing(0.25)


@pytest.mark.parametrize(
    ("operator", "theirs", "ours"),
    [
        ("decode_audio", "sr", "rate"),
        ("decode_audio", "sample_rate", "rate"),
        ("resample", "sample_rate", "rate"),
        ("resample", "orig_sr", "sr"),
        ("mel_spectrogram", "sample_rate", "sr"),
        ("mel_spectrogram", "rate", "sr"),
        ("resize", "interpolation", "filter"),
        ("rotate", "degrees", "angle"),
    ],
)
def test_another_librarys_word_leads_to_the_parameter(operator, theirs, ours):
    with refused(f'no parameter "{theirs}"; did you mean "{ours}"'):
        getattr(STEPS, operator)(**{theirs: 1})


@pytest.mark.parametrize(
    "later",
    [CENTRED, STEPS.flip().normalize(), STEPS.brightness(1.5), STEPS.cast("uint8", scale=True)],
)
def test_floats_up_to_255_are_not_taken_for_floats_up_to_1(later):
    with refused("an earlier cast changed the input's dtype but not its values"):
        STEPS.cast("float32").then(later).apply(image=IMAGE)


def test_a_cast_before_normalize_works_where_the_scales_agree():
    expected = (IMAGE.transpose(2, 0, 1) / 255 - 0.5) / 0.25
    for steps in (
        STEPS.cast("float32", scale=True).then(CENTRED),
        STEPS.cast("float32").normalize(mean=127.5, std=63.75),
    ):
        np.testing.assert_allclose(steps.apply(image=IMAGE)["image"], expected, atol=1e-5)
    with refused("divide mean and std by 255"):
        STEPS.cast("float32", scale=True).normalize(mean=127.5, std=63.75).apply(image=IMAGE)


def test_sr_is_not_taken_for_a_request_to_resample():
    sound = {"audio": np.zeros(8000, np.float32), "sample_rate": np.int64(8000)}
    second = STEPS.fix_length(duration=1, sr=16000)
    with pytest.raises(sk.SampleError, match="sr is 16000, but the sample rate is 8000"):
        STEPS.gain(0).then(second).apply(sound)
    assert second.apply(audio=sound["audio"])["audio"].shape == (16000,)
    assert STEPS.fix_length(duration=1, sr=8000).apply(sound)["audio"].shape == (8000,)


def test_buckets_that_are_not_made_for_the_loaders_steps_give_a_warning(recwarn):
    steps = sk.read_arrays(duration=np.arange(1, 65)).bucket_by_length(8)
    sk.Loader(steps, 8)
    sk.Loader(steps, 4, rank=0, world_size=2)
    assert not recwarn
    with pytest.warns(sk.StokerWarning, match="batches will mix lengths; give it 16"):
        sk.Loader(steps, 8, rank=0, world_size=2)


@pytest.mark.parametrize(
    ("number", "words"),
    [
        ("1", 'must be the number 1, without quotes, not "1"'),
        (0, "must be the number 1, not 0"),
        (1.5, "must be the number 1, not 1.5"),
        (2, "from a newer Stoker: it has format 2.*upgrade Stoker"),
    ],
)
def test_a_files_format_is_judged_before_its_contents(number, words):
    with refused(words):
        sk.from_json(json.dumps({"stoker": number, "graph": {}}))
    with refused(words):
        sk.Loader(two_of(image=IMAGE)).load_state_dict({"stoker_state": number})


@pytest.mark.parametrize("option", ["shuffle", "fuse", "seek_index", "pin_memory"])
def test_the_word_false_is_not_taken_for_true(option):
    with refused(f"{option} must be True or False, not 'false'"):
        sk.Loader(two_of(image=IMAGE), **{option: "false"})


@pytest.mark.parametrize(
    ("owner", "theirs", "ours"),
    [
        (sk, "DataLoader", "stoker.Loader"),
        (sk, "read_csv", "read_manifest"),
        (STEPS, "random_rotation", "rotate"),
        (STEPS, "ToTensor", "normalize"),
    ],
)
def test_another_librarys_transform_leads_to_the_operator(owner, theirs, ours):
    with pytest.raises(AttributeError, match=f"'{theirs}'; use .*{ours}"):
        getattr(owner, theirs)


def test_hints_name_only_what_exists_in_place_of_what_does_not():
    known = {*dir(sk), *dir(STEPS)}
    for theirs, ours in sk._hints._OPERATORS.items():
        assert not known & set(theirs.split())
        assert set(re.findall(r"(\w+)\(", ours)) <= known
    assert not set(sk._hints._LOADER_OPTIONS) & set(inspect.signature(sk.Loader).parameters)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda p: sk.Loader(p, num_workers=4), "no option num_workers; use threads="),
        (lambda p: sk.Loader(p, drop_last=True), 'use last="drop"'),
        (lambda p: sk.Loader(p, outputs=["images"]), '^outputs: there is no field "images"'),
        (lambda p: sk.Loader(p.map(np.negative), outputs=["x"]), "^outputs: there is no field"),
        (lambda p: sk.Loader(p).load_state_dict("state.json"), "the dict from state_dict"),
        (list, r"iterate over stoker.Loader\(pipeline\)"),
        (lambda p: p.subset(100), "takes nothing without a name; .* stop"),
        (lambda p: sk.load(None), "path must be a path, not NoneType"),
        (lambda p: sk.load("a\0"), "null character"),
        (lambda p: sk.from_json({}), "text must be a string, not dict"),
    ],
)
def test_a_wrong_call_says_what_to_write(mistake, words):
    with refused(words):
        mistake(sk.read_arrays(image=IMAGE[None]))


def test_map_takes_its_function_by_name_too():
    assert (
        STEPS.map(fn=lambda image: 255 - image).apply(image=IMAGE)["image"] == 255 - IMAGE
    ).all()


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "a.bin").write_bytes(b"abc")
    sk.read_glob(["~/*.bin"]).save("~/files.json")
    assert (tmp_path / "files.json").exists()
    assert next(iter(sk.Loader(sk.load("~/files.json"))))["data"][0].tobytes() == b"abc"
