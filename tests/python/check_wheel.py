"""Checks of an installed Stoker. `./dev check-wheel` names some, in the folder of their inputs."""

import functools
import http.server
import importlib.metadata
import json
import os
import re
import shlex
import ssl
import subprocess
import sys
import tarfile
import tempfile
import threading
import wave
from pathlib import Path

import numpy as np
import stoker as sk

PACKAGE, COMMAND = Path(sk.__file__).parent, Path(sys.prefix, "bin", "stoker")
SCRATCH = Path(tempfile.mkdtemp())
PHOTOS = sorted(Path("imagenet/train").glob("*/*.jpg"))


def refusal(kind, work):
    try:
        work()
    except kind as error:
        return str(error)
    raise AssertionError(f"there was no {kind.__name__}")


def recipe():
    assert PACKAGE.is_relative_to(sys.prefix), PACKAGE
    info = json.loads(subprocess.check_output([COMMAND, "info", "--json"]))
    assert info["version"] == sk.__version__
    assert info["module_folders"] == sk.info()["module_folders"] == [f"{PACKAGE}/lib/stoker-0"]
    subprocess.run([COMMAND, "check", "imagenet-train", "imagenet/train"], check=True)
    (batch,) = sk.Loader(sk.recipe("imagenet-train", "imagenet/train"), len(PHOTOS))
    assert batch["image"].shape == (len(PHOTOS), 3, 224, 224) and batch["image"].std() > 0.1
    assert set(batch["label"]) == {0, 1}


def readme():
    code = re.search(r"```python\n(.*?)```", Path("README.md").read_text(), re.S)[1]
    assert subprocess.check_output([sys.executable, "-W", "error", "-c", code], cwd=SCRATCH)


def containers():
    with tarfile.open(SCRATCH / "photos.tar.xz", "w:xz", preset=0) as shard:
        shard.add(PHOTOS[0], "0.jpg")
    (batch,) = sk.Loader(sk.read_webdataset(SCRATCH / "photos.tar.xz", unpack=True))
    assert bytes(batch["data"][0]) == PHOTOS[0].read_bytes()
    plain, *compressed = (
        [bytes(batch["data"][0]) for batch in sk.Loader(sk.read_parquet(f"columns/{name}.parquet"))]
        for name in ("new", "old", "zstd")
    )
    assert plain and compressed == [plain, plain]


def advice_on_extras():
    for module, extra in ("curl", "url"), ("ffmpeg", "media"), ("fftw", "fftw"):
        advice = refusal(sk.UnavailableError, functools.partial(sk.load_module, module))
        assert f"'stoker[{extra}]'" in advice, advice
    advice = refusal(sk.UnavailableError, lambda: sk.Pipeline().clahe())
    assert "the opencv module is not installed; no wheel has it" in advice, advice


def advice_on_toggles():
    advice = refusal(sk.UnavailableError, lambda: sk.load_module("ffmpeg"))
    assert "-C cmake.define.USE_FFMPEG=ON" in advice, advice


def whisper_features(samples):
    """From the definition: Slaney's mel scale, which is linear up to 1 kHz, or 15 mels."""
    padded = np.pad(np.pad(samples, (0, 480000 - len(samples))), 200, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, 400)[:480000:160]
    power = np.abs(np.fft.rfft(frames * np.hanning(401)[:400])) ** 2
    mels = np.linspace(0, 15 + 27 * np.log(8) / np.log(6.4), 82)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * 6.4 ** ((mels - 15) / 27))
    bands = [
        np.interp(np.arange(201) * 40, edges[n : n + 3], (0, 2 / (edges[n + 2] - edges[n]), 0))
        for n in range(80)
    ]
    logs = np.log10(np.maximum(bands @ power.T, 1e-10))
    return (np.maximum(logs, logs.max() - 8) + 4) / 4


def whisper():
    samples = np.random.default_rng(0).integers(-9000, 9000, 32000).astype("<i2")
    (SCRATCH / "speech").mkdir()
    with wave.open(str(SCRATCH / "speech/noise.wav"), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    subprocess.run([COMMAND, "check", "whisper", SCRATCH / "speech"], check=True)
    (batch,) = sk.Loader(sk.recipe("whisper", SCRATCH / "speech"))
    np.testing.assert_allclose(batch["audio"][0], whisper_features(samples / 32768), atol=1e-3)


def video():
    clip = sk.Pipeline().decode_video(frames=4).apply(data=Path("blue.mp4").read_bytes())["video"]
    assert clip.shape == (4, 48, 64, 3)
    assert abs(clip.astype(int) - (0x33, 0x66, 0x99)).max() <= 3


def licences():
    wanted = {"": "libjpeg-turbo", "-url": "openssl", "-media": "ffmpeg", "-fftw": "fftw"}
    for suffix, library in wanted.items():
        files = importlib.metadata.files(f"stoker{suffix}")
        assert any(f"licenses/{library}/" in str(file) for file in files), library
    for path in PACKAGE.parent.glob("stoker_media.libs/libavcodec*"):
        assert b"libavcodec license: LGPL version 2.1 or later" in path.read_bytes()
        return
    raise AssertionError("there is no libavcodec")


class Photo(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        whole = PHOTOS[0].read_bytes()
        first, last = re.findall(r"(\d+)-(\d*)", self.headers.get("Range", "0-"))[0]
        part = whole[int(first) : int(last or len(whole)) + 1]
        self.send_response(206)
        self.send_header(
            "Content-Range", f"bytes {first}-{int(first) + len(part) - 1}/{len(whole)}"
        )
        self.send_header("Content-Length", str(len(part)))
        self.send_header("ETag", '"1"')
        self.end_headers()
        self.wfile.write(part)

    def log_message(self, *_):
        pass


def fetch_photo():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("server.pem", "key.pem")
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Photo)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    (SCRATCH / "list.txt").write_text(f"https://127.0.0.1:{server.server_port}/photo.jpg 0\n")
    (batch,) = sk.Loader(sk.read_list(SCRATCH / "list.txt", any_host=True))
    return bytes(batch["data"][0])


def untrusted_server():
    assert "certificate" in (message := refusal(sk.Error, fetch_photo)), message


def trusted_server():
    """The system's bundle has the certificate, and no variable names that."""
    assert fetch_photo() == PHOTOS[0].read_bytes()


def plugin():
    described = PACKAGE / "lib/pkgconfig/stoker.pc"
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", described], text=True)
    command = ["cc", "-shared", "-fPIC", "plugin.c", "-o", SCRATCH / "example.so"]
    subprocess.run([*command, *shlex.split(flags)], check=True)
    os.environ["STOKER_MODULE_PATH"] = str(SCRATCH)
    assert sk.Pipeline().binarize().apply(image=b"\x00\xc8")["image"].tolist() == [0, 255]


for name in sys.argv[1:]:
    globals()[name]()
    print(f"passed: {name}")
