"""Makes videos with the ffmpeg command, and says what their frames are without Stoker."""

import shutil
import subprocess

import numpy as np
import pytest
from support.package import BUILD, ROOT, rows, run_script, sk

__all__ = ["BUILD", "ROOT", "rows", "run_script", "sk"]

if not (BUILD / "lib" / "stoker-0" / "ffmpeg.so").exists():
    pytest.skip("built with USE_FFMPEG off", allow_module_level=True)
if not shutil.which("ffmpeg"):
    pytest.skip("needs the ffmpeg command", allow_module_level=True)

HEIGHT, WIDTH = 48, 80
WEIGHTS = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}
RAW = "-fps_mode passthrough -f rawvideo -pix_fmt"
H264 = "-c:v libx264 -preset veryfast -pix_fmt yuv420p"
H264_GROUPS = f"{H264} -x264-params keyint=12:scenecut=0:bframes=3:b-adapt=0"


def ffmpeg(*arguments, data=None):
    """Strings are split into words, and paths are not."""
    words = [word for each in arguments for word in (each.split() if type(each) is str else [each])]
    command = ["ffmpeg", "-nostdin", "-y", "-v", "error", *words]
    result = subprocess.run(command, input=data, capture_output=True, timeout=120, check=False)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout


def scene(count, height=HEIGHT, width=WIDTH):
    """Coloured waves that move, so that frames refer to each other and no two are alike."""
    t, y, x, c = np.ogrid[:count, :height, :width, :3]
    waves = np.sin((x + 2 * t) / (5 + c)) * np.cos((y - t) / (7 - c) + c)
    return (128 + 120 * waves).astype(np.uint8)


def encode(*outputs, count=40, pictures=None):
    """`outputs` are options and then a path, any number of times. Returns the last path."""
    pictures = scene(count) if pictures is None else pictures
    size = f"{pictures.shape[2]}x{pictures.shape[1]}"
    for path in outputs[1::2]:
        path.parent.mkdir(parents=True, exist_ok=True)
    source = f"-f rawvideo -pix_fmt rgb24 -s {size} -r 25 -i pipe:0"
    ffmpeg(source, *outputs, data=pictures.tobytes())
    return outputs[-1]


def straight(path, pixels="yuv420p", stream=0, **meaning):
    """Every frame of a straight decode."""
    options = f"-map 0:v:{stream} {RAW} {pixels} pipe:1"
    return to_rgb(ffmpeg("-i", path, options), pixels, **meaning)


def to_rgb(raw, pixels, size=(HEIGHT, WIDTH), matrix="bt601", full=False):
    """Planar frames to 0..1, by the standard's formula."""
    depth = 10 if "10" in pixels else 8
    values = np.frombuffer(raw, "<u2" if depth > 8 else np.uint8)
    (height, width), down, across = size, 1 + ("420" in pixels), 2 - ("444" in pixels)
    small = (-(-height // down), -(-width // across))
    frames = values.reshape(-1, height * width + 2 * small[0] * small[1]).astype(float)
    y = frames[:, : height * width].reshape(-1, height, width)
    chroma = frames[:, height * width :].reshape(-1, 2, *small) - 2 ** (depth - 1)
    chroma = chroma.repeat(down, 2).repeat(across, 3)[..., :height, :width]
    unit = 2 ** (depth - 8)
    y = y / (2**depth - 1) if full else (y - 16 * unit) / (219 * unit)
    cb, cr = chroma.swapaxes(0, 1) / (2**depth - 1 if full else 224 * unit)
    kr, kb = WEIGHTS[matrix]
    red, blue = y + 2 * (1 - kr) * cr, y + 2 * (1 - kb) * cb
    green = (y - kr * red - kb * blue) / (1 - kr - kb)
    return np.stack([red, green, blue], -1).clip(0, 1)


def assert_frames(found, expected):
    """As near as rounding allows."""
    assert found.shape == expected.shape
    assert np.abs(found - expected * np.iinfo(found.dtype).max).max() < 0.6


def decode(source, seed=0, **arguments):
    data = source if isinstance(source, bytes) else source.read_bytes()
    step = sk.Pipeline().decode_video(**arguments)
    return step.apply(data=np.frombuffer(data, np.uint8), seed=seed)


def clip(source, **arguments):
    return decode(source, **arguments)["video"]


def numbers(source, **arguments):
    return decode(source, timestamps=True, **arguments)["frame_numbers"].tolist()
