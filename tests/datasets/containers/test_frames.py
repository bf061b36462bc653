"""A record's list of pictures is a clip, and a SequenceExample gives its feature lists."""

import numpy as np
import pytest
from conftest import needs_module
from support.package import sk
from support.pictures import encode as picture_file
from support.pictures import noise
from support.writers import encode, example, tfrecord_frame, write_database

FRAMES = noise(5, 6, 8, 3)
FILES = [picture_file(frame, "PNG") for frame in FRAMES]


def records(folder, *messages, **parameters):
    (folder / "a.tfrecord").write_bytes(b"".join(map(tfrecord_frame, messages)))
    return sk.read_tfrecord(folder / "a.tfrecord", **parameters)


def rows(pipeline, field="video"):
    with sk.Loader(pipeline, batch_size=1) as loader:
        return [batch[field][0] for batch in loader]


@needs_module("ffmpeg")
def test_a_feature_of_pictures_is_a_clip_of_any_length(tmp_path):
    messages = [example({"frames": FILES[:count]}) for count in (5, 2, 1)]
    clips = rows(records(tmp_path, *messages, fields={"data": "frames"}).decode_video())
    for clip, count in zip(clips, (5, 2, 1), strict=True):
        np.testing.assert_array_equal(clip, FRAMES[:count])


def test_only_the_chosen_frames_are_decoded_and_a_bad_one_is_named(tmp_path):
    clips = records(
        tmp_path, example({"f": [*FILES[:3], FILES[3][:60], FILES[4]]}), fields={"clip": "f"}
    )
    (clip,) = rows(clips.decode_video(input="clip", output="video", frames=3, stride=2))
    np.testing.assert_array_equal(clip, FRAMES[::2])
    with pytest.raises(sk.SampleError, match=r"frame 3: .*truncated"):
        rows(clips.decode_video(input="clip", output="video"))


def test_a_sequence_example_gives_all_of_its_steps(tmp_path):
    lists = {
        "image/encoded": [{"bytes_list": {"value": [file]}} for file in FILES],
        "scores": [{"float_list": {"value": [step, 0.5]}} for step in range(5)],
    }
    message = encode(
        "SequenceExample",
        context={"feature": [{"key": "class", "value": {"int64_list": {"value": [7]}}}]},
        feature_lists={
            "feature_list": [{"key": k, "value": {"feature": v}} for k, v in lists.items()]
        },
    )
    fields = {"data": "image/encoded", "label": "class", "scores": "scores"}
    clips = records(tmp_path, message, fields=fields)
    np.testing.assert_array_equal(rows(clips.decode_video()), [FRAMES])
    assert rows(clips, "label") == [7]
    assert rows(clips, "scores")[0].tolist() == [x for step in range(5) for x in (step, 0.5)]
    with pytest.raises(sk.SampleError, match="list of frames, not one image; use decode_video"):
        rows(clips.decode_image(), "image")


@needs_module("lmdb")
def test_a_caffe2_tensor_of_strings_gives_them_all(tmp_path):
    tensors = [{"data_type": 4, "string_data": FILES}, {"data_type": 2, "int32_data": [3]}]
    path = write_database("lmdb", tmp_path / "db", [(b"a", encode("TensorProtos", protos=tensors))])
    np.testing.assert_array_equal(rows(sk.read_lmdb(path).decode_video()), [FRAMES])
