"""Clips go to a device as YUV and come out as the CPU's, against the driver's double."""

import shutil
import subprocess

import numpy as np
import pytest
from conftest import has_module
from PIL import Image
from support.package import sk

# isort: split
import cuda_cases as cases
from cuda_double import double_driver, needs_double

pytestmark = [
    needs_double,
    pytest.mark.skipif(not has_module("ffmpeg"), reason="USE_FFMPEG is off"),
    pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the ffmpeg command"),
]
driver = pytest.fixture(double_driver, name="driver")


def encode(path, options="", size="96x64"):
    path.parent.mkdir(exist_ok=True)
    source = f"-v error -f lavfi -i testsrc2=s={size} -frames:v 8 -preset ultrafast {options}"
    subprocess.run(["ffmpeg", *source.split(), path], check=True)
    return path


def sent_for(pipeline, batch_size=1):
    with (
        sk.Loader(pipeline, batch_size, device="cuda:0") as device,
        sk.Loader(pipeline, batch_size) as cpu,
    ):
        found = device.batch(0, 0)["video"].numpy()
        np.testing.assert_array_equal(found, cpu.batch(0, 0)["video"])
        return device.profile()["device"]


def test_only_the_crops_yuv_crosses_the_bus_and_frames_share_their_launches(driver, tmp_path):
    encode(tmp_path / "a.mp4", size="640x360")
    pipeline = sk.read_folder(tmp_path).decode_video(frames=8).center_crop(size=300)
    profile = sent_for(pipeline.resize(size=(100, 100)).normalize())
    assert 1.5 < profile["copy_bytes"] / (8 * 300 * 300) < 1.55
    assert profile["kernels"] == 2


def test_turned_stretched_and_hdr_videos_share_a_batch(driver, tmp_path):
    turn = "-bsf:v h264_metadata=display_orientation=insert:rotate=90"
    kinds = {
        "plain": "-colorspace bt709",
        "full": "-pix_fmt yuvj420p",
        "turned": turn,
        "stretched": "-vf setsar=4/3",
        "hdr": "-pix_fmt yuv420p10le -color_trc smpte2084",
    }
    for name, options in kinds.items():
        encode(tmp_path / f"{name}.mp4", options)
    clips = sk.read_folder(tmp_path).decode_video(frames=3, stride=2, sampling="random")
    cases.assert_same_epochs(cases.cropped(clips).normalize(), 5)


def write_frames(folder):
    folder.mkdir()
    for number, frame in enumerate(np.random.default_rng(0).integers(0, 256, (3, 30, 40, 3), "u1")):
        Image.fromarray(frame).save(folder / f"{number}.png")


def test_a_folder_of_frames_goes_up_as_rgb(driver, tmp_path):
    write_frames(tmp_path / "clip")
    clips = sk.read_folder(tmp_path, frames=True).decode_video(frames=4)
    assert sent_for(cases.cropped(clips))["kernels"] == 1


def test_kinetics_train_leaves_only_reading_and_decoding_to_the_cpu(driver, tmp_path):
    encode(tmp_path / "run/a.mp4")
    recipe = sk.recipe("kinetics-train", tmp_path)
    assert "On the CPU: read_folder, decode_video\n" in sk.Loader(recipe, device="cuda").explain()
    assert sent_for(recipe)["kernels"] == 2


def test_a_bad_frame_costs_one_sample_with_the_cpus_message(driver, tmp_path):
    for name in ("bad", "good"):
        write_frames(tmp_path / name)
    (tmp_path / "bad/2.png").write_bytes(b"<html>")
    pipeline = cases.cropped(sk.read_folder(tmp_path, frames=True).decode_video(frames=3))
    assert cases.assert_same_epochs(pipeline, 2, 1, on_error="skip") == cases.CROP
    for device in ("cpu", "cuda:0"):
        with (
            sk.Loader(pipeline, 2, device=device, on_error="raise") as loader,
            pytest.raises(sk.SampleError, match=r"^decode_video: .*bad.*2\.png"),
        ):
            loader.batch(0, 0)


def test_a_wrong_conversion_gives_an_error_that_names_the_decoder(driver):
    with sk.Loader(cases.cropped(cases.videos(frames=2)), 4, device="cuda:0") as loader:
        assert "from YUV frames that the CPU decodes" in loader.explain()
        driver.library.double_spoil(b"stoker_convert_frames")
        try:
            with pytest.raises(sk.FatalError, match=r"^decode_video: cuda:0 does not give the CPU"):
                loader.batch(0, 0)
        finally:
            driver.library.double_spoil(None)
