"""Frames, clips and crops of videos are those of torchcodec, transformers and torchvision."""

import subprocess

import numpy as np
import pytest

decoders = pytest.importorskip("torchcodec.decoders")
samplers = pytest.importorskip("torchcodec.samplers")
transformers = pytest.importorskip("transformers")
functional = pytest.importorskip("torchvision.transforms.v2.functional")
torch = pytest.importorskip("torch")
sk = pytest.importorskip("stoker")


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("matrix", ["smpte170m", "bt709"])
def test_frames_and_times_equal_torchcodecs(tmp_path, name, matrix):
    options = "-f lavfi -i testsrc2=s=160x96:r=30:d=3 -c:v libx264 -g 20 -pix_fmt yuv420p"
    command = ["ffmpeg", "-v", "error", *options.split(), "-colorspace", matrix, tmp_path / name]
    subprocess.run(command, check=True)
    wanted = [71, 0, 19, 20, 21, 89, 44]
    expected = decoders.VideoDecoder(tmp_path / name, dimension_order="NHWC").get_frames_at(wanted)
    steps = sk.read_folder(tmp_path).decode_video(frames=wanted, timestamps=True)
    (batch,) = sk.Loader(steps, 1)
    # libswscale's vector code is up to 3 levels from the formula.
    assert np.abs(batch["video"][0].astype(int) - expected.data.numpy()).max() <= 3
    np.testing.assert_allclose(batch["timestamps"][0], expected.pts_seconds.numpy(), atol=1e-6)


@pytest.fixture(
    scope="module", params=[("25", 251), ("30000/1001", 300), ("24", 97), ("60", 1003), ("30", 33)]
)
def video(request, tmp_path_factory):
    rate, count = request.param
    path = tmp_path_factory.mktemp("video") / "a.mp4"
    options = f"-f lavfi -i testsrc2=s=112x64:r={rate} -frames:v {count} -g 20 -pix_fmt yuv420p"
    subprocess.run(["ffmpeg", "-v", "error", *options.split(), path], check=True)
    return path


def decoded(video, then=None, **arguments):
    steps = sk.read_folder(video.parent).decode_video(timestamps=True, **arguments)
    (batch,) = sk.Loader(steps.then(then) if then else steps, 1)
    return {name: rows[0] for name, rows in batch.items()}


def assert_same_frames(found, expected):
    assert (
        np.abs(
            found["video"].astype(int) - expected.data.numpy().reshape(found["video"].shape)
        ).max()
        <= 3
    )
    np.testing.assert_allclose(found["timestamps"].ravel(), expected.pts_seconds.ravel(), atol=1e-6)


@pytest.mark.parametrize("clips", [1, 2, 5, 10])
def test_clips_are_torchcodecs_at_regular_indices(video, clips):
    expected = samplers.clips_at_regular_indices(
        decoders.VideoDecoder(video, dimension_order="NHWC"),
        num_clips=clips,
        num_frames_per_clip=8,
        num_indices_between_frames=4,
    )
    found = decoded(video, clips=clips, frames=8, stride=4)
    assert found["video"].shape == expected.data.shape
    assert_same_frames(found, expected)


@pytest.mark.parametrize("most", [6, 1000])
def test_frames_at_a_rate_are_torchcodecs_at_regular_timestamps(video, most):
    decoder = decoders.VideoDecoder(video, dimension_order="NHWC")
    seconds = decoder.metadata.end_stream_seconds
    # Stoker takes a frame that starts up to 1 ms after a moment, as containers round their times.
    expected = samplers.clips_at_regular_timestamps(
        decoder,
        seconds_between_clip_starts=max(0.5, seconds / most),
        sampling_range_start=0.001,
        sampling_range_end=seconds - 0.001,
    )
    assert_same_frames(decoded(video, fps=2, max_frames=most), expected)


def sampled_by(name, video, asked, **settings):
    known = decoders.VideoDecoder(video).metadata
    metadata = transformers.video_utils.VideoMetadata(known.num_frames, known.average_fps)
    processor = getattr(transformers, name)(**settings)
    return np.asarray(processor.sample_frames(metadata, **asked)), known.num_frames


QWEN = {"fps": 2, "min_frames": 4}


@pytest.mark.parametrize(
    ("name", "asked", "settings", "arguments"),
    [
        ("BaseVideoProcessor", {"num_frames": 8}, {}, {"frames": 8}),
        ("BaseVideoProcessor", {"fps": 2}, {}, {"fps": 2}),
        ("Qwen2VLVideoProcessor", {"fps": 2}, {}, QWEN | {"max_frames": 768, "frame_multiple": 2}),
        (
            "Qwen2VLVideoProcessor",
            {"fps": 2},
            {"max_frames": 15},
            QWEN | {"max_frames": 15, "frame_multiple": 2},
        ),
    ],
)
def test_uniform_frames_are_those_of_transformers(video, name, asked, settings, arguments):
    expected, total = sampled_by(name, video, asked, **settings)
    found = decoded(video, sampling="uniform", **arguments)["frame_numbers"]
    # Floating point may add a frame past the end, or fall just short of a whole number.
    expected = expected[expected < total]
    assert len(found) == len(expected)
    is_whole = np.arange(len(found)) * total % len(found) == 0
    assert ((found == expected) | (is_whole & (found == expected + 1))).all()


@pytest.mark.parametrize("most", [7, 768])
def test_even_frames_are_qwen3_vls_or_one_earlier(video, most):
    expected, _ = sampled_by("Qwen3VLVideoProcessor", video, {"fps": 2}, max_frames=most)
    found = decoded(video, sampling="even", max_frames=most, **QWEN)["frame_numbers"]
    assert len(found) == len(expected) and set(expected - found) <= {0, 1}


@pytest.mark.parametrize("side", [40, 45])
def test_three_crops_are_within_a_level_of_torchvisions(video, side):
    choice = {"clips": 2, "frames": 4}
    clips = torch.from_numpy(decoded(video, **choice)["video"]).movedim(-1, 2)
    left, right, _, _, middle = functional.five_crop(functional.resize(clips, [side]), [side])
    expected = torch.stack([left, middle, right], 1).flatten(0, 1).movedim(2, -1).numpy()
    found = decoded(video, sk.Pipeline().resize(shorter=side).three_crop(size=side), **choice)
    assert np.abs(found["video"].astype(int) - expected).max() <= 1
