"""decode_video gives the frames and times that torchcodec gives."""

import subprocess

import numpy as np
import pytest

decoders = pytest.importorskip("torchcodec.decoders")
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
