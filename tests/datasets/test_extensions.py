"""A folder gives every file that the following decoder reads, and `extensions` chooses fewer."""

import subprocess

import numpy as np
import pytest
from conftest import needs_module
from support.package import sk

PICTURE, SOUND = "testsrc2=s=720x576:r=25:d=0.12", "sine=d=0.2:r=48000"


@needs_module("ffmpeg")
@pytest.mark.parametrize(
    ("decoder", "signal", "extensions"),
    [
        ("decode_video", PICTURE, "dv apng mjpeg gif h264 m2v vob nut asf"),
        ("decode_audio", SOUND, "ts eac3 m4b mpg nut"),
    ],
)
def test_a_folder_gives_the_rarer_kinds_of_media(tmp_path, decoder, signal, extensions):
    names = [tmp_path / f"a.{extension}" for extension in extensions.split()]
    subprocess.check_call(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", signal, *names])
    assert len(list(sk.Loader(getattr(sk.read_folder(tmp_path), decoder)(), 1))) == len(names)


@needs_module("archive")
@pytest.mark.filterwarnings("ignore:.*another extension")
@pytest.mark.parametrize("rows", [False, True])
def test_a_state_of_npy_files_resumes_beside_an_npz(tmp_path, rows):
    for number in range(3):
        np.save(tmp_path / f"{number}.npy", np.full((1, 2), number))
    earlier = sk.Loader(sk.read_numpy(tmp_path, rows=rows), 1)
    next(iter(earlier))
    state = earlier.state_dict()
    np.savez(tmp_path / "3.npz", np.full((1, 2), 3))
    with pytest.raises(sk.InvalidError, match=r'extensions=.*"npy" \(3\), "npz" \(1\)'):
        sk.Loader(sk.read_numpy(tmp_path, rows=rows), 1).load_state_dict(state)
    resumed = sk.Loader(sk.read_numpy(tmp_path, rows=rows, extensions="npy"), 1)
    resumed.load_state_dict(state)
    assert [batch["index"].item() for batch in resumed] == [1, 2]
