"""What a first pipeline tends to leave unsaid: it has a default, or the error says what to add."""

import numpy as np
import pytest
from support.package import sk, write_photos

STEPS = sk.Pipeline()
SOUND = np.random.default_rng(0).normal(3, 2, (2, 50)).astype(np.float32)


def test_steps_on_tensors_take_the_sound_of_a_sample_that_has_nothing_else():
    found = STEPS.standardize(axes=-1).transpose().apply(audio=SOUND, label=1)["audio"]
    wanted = (SOUND - SOUND.mean(1, keepdims=True)) / SOUND.std(1, keepdims=True)
    np.testing.assert_allclose(found, wanted.T, atol=1e-4)


@pytest.mark.parametrize("picture", ["image", "video"])
def test_a_picture_comes_before_sound(picture):
    found = STEPS.transpose().apply({"audio": SOUND, picture: np.zeros((4, 6))})
    assert (found["audio"].shape, found[picture].shape) == ((2, 50), (6, 4))


def test_sound_does_not_stand_for_a_picture_that_is_yet_to_be_decoded():
    with pytest.raises(sk.InvalidError, match='no field "image"'):
        STEPS.transpose().apply(audio=SOUND, data=b"bytes")


def test_a_step_on_pictures_points_to_those_on_sound():
    with pytest.raises(sk.InvalidError, match="must be a picture.*such as standardize"):
        STEPS.normalize().apply(audio=SOUND, layout="FT")


@pytest.mark.parametrize(("step", "decoder"), [("flip", "image"), ("preemphasis", "audio")])
def test_a_missing_decoder_is_named(step, decoder):
    with pytest.raises(sk.InvalidError, match=f"such as decode_{decoder}, before this step"):
        getattr(sk.read_folder("anywhere"), step)()


def test_apply_passes_over_the_steps_that_choose_or_keep_samples(tmp_path):
    picture = write_photos(tmp_path)[0]
    data = min(path for path in tmp_path.rglob("*") if path.is_file()).read_bytes()
    chosen = sk.read_folder(tmp_path).split("validation", stratify=True).balance()
    steps = chosen.decode_image().cache().bucket_by_length(2, field="label").flip()
    np.testing.assert_array_equal(steps.apply(data=data)["image"], picture[:, ::-1])


def test_a_sampler_still_needs_a_reader_before_it(tmp_path):
    with pytest.raises(sk.InvalidError, match="must start with a reader"):
        sk.Loader(STEPS.subset(stop=1))
    with pytest.raises(sk.InvalidError, match="first"):
        STEPS.subset(stop=1).then(sk.read_folder(tmp_path))


def test_cocos_folder_is_not_taken_for_its_annotations(tmp_path):
    with pytest.raises(sk.DataError, match="this is a folder; give the JSON file as annotations"):
        sk.Loader(sk.read_coco(tmp_path, tmp_path / "instances.json"))


def test_views_take_the_sound_of_a_sample_that_has_nothing_else():
    found = STEPS.views([STEPS, STEPS.gain(20)], outputs=["plain", "loud"]).apply(audio=SOUND)
    np.testing.assert_allclose([found["plain"], found["loud"]], [SOUND, 10 * SOUND], rtol=1e-6)


@pytest.mark.parametrize("channels", [1, 2])
def test_a_waveform_with_time_first_is_refused(channels):
    frames = np.ones((1000, channels), np.float32)
    with pytest.raises(sk.InvalidError, match=f"1000 channels of {channels} samples; time comes"):
        STEPS.gain(20).apply(audio=frames)
    assert STEPS.transpose().gain(20).apply(audio=frames)["audio"].shape == (channels, 1000)
    assert STEPS.gain(20).apply(audio=frames, layout="CT")["audio"].shape == (1000, channels)


def test_a_lone_format_is_what_boxes_become():
    found = STEPS.convert_boxes("cxcywh").apply(boxes=np.float32([[2, 4, 10, 8]]))
    assert found["boxes"].tolist() == [[6, 6, 8, 4]]
    with pytest.raises(sk.InvalidError, match="only out_fmt without a name"):
        STEPS.convert_boxes("xywh", "xyxy")


@pytest.mark.parametrize("name", ["train.json", "train.jsonl"])
def test_a_recipe_does_not_take_json_for_a_list(tmp_path, name):
    (tmp_path / name).write_text('{"audio_filepath": "1.flac", "duration": 3.2}\n')
    with pytest.raises(sk.InvalidError, match="log-mel takes no JSON.*read_manifest"):
        sk.recipe("log-mel", tmp_path / name)


@pytest.mark.parametrize(
    ("recipe", "name", "wanted"),
    [
        ("imagenet-train", "cat.JPEG", "folder"),
        ("segmentation", "cat.png", "folder"),
        ("coco-detection", "cat.jpg", "COCO file"),
        ("whisper", "talk.flac", "folder"),
        ("kinetics-train", "jump.mp4", "folder"),
    ],
)
def test_a_recipe_does_not_take_one_sample_for_a_list(tmp_path, recipe, name, wanted):
    (tmp_path / name).write_bytes(bytes(64))
    with pytest.raises(sk.InvalidError, match=f"{name}: {recipe} takes .*{wanted}, not a single"):
        sk.recipe(recipe, tmp_path / name)


def test_a_folder_may_be_named_like_a_picture(tmp_path):
    write_photos(tmp_path / "photos.png", 4)
    batch = next(iter(sk.Loader(sk.recipe("imagenet-val", tmp_path / "photos.png"), 4)))
    assert batch["label"].tolist() == [0, 0, 1, 1]
