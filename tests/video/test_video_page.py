"""The examples of docs/video.md run."""

import re

from footage import H264_GROUPS, ROOT, encode, ffmpeg, run_script


def test_the_examples_run(tmp_path):
    silent = encode(H264_GROUPS, tmp_path / "silent.mp4", count=50)
    outputs = []
    for label in ("run", "sit"):
        (tmp_path / "videos" / label).mkdir(parents=True)
        (tmp_path / "frames" / label / "a").mkdir(parents=True)
        outputs += ["-c:v copy", tmp_path / "videos" / label / "a.mp4"]
        outputs += ["-frames:v 9", tmp_path / "frames" / label / "a" / "%d.jpg"]
    ffmpeg("-f lavfi -i sine=d=2 -i", silent, *outputs)
    page = (ROOT / "docs" / "video.md").read_text()
    run_script("\n".join(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)), cwd=tmp_path)
