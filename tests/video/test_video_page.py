"""The examples of docs/video.md run."""

from footage import H264_GROUPS, encode, examples, ffmpeg, run_script


def test_the_examples_run(tmp_path):
    silent = encode(H264_GROUPS, tmp_path / "silent.mp4", count=50)
    outputs = []
    for label in ("run", "sit"):
        (tmp_path / "videos" / label).mkdir(parents=True)
        (tmp_path / "frames" / label / "a").mkdir(parents=True)
        outputs += ["-c:v copy", tmp_path / "videos" / label / "a.mp4"]
        outputs += ["-frames:v 9", tmp_path / "frames" / label / "a" / "%d.jpg"]
    ffmpeg("-f lavfi -i sine=d=2 -i", silent, *outputs)
    run_script("\n".join(examples("video.md")), cwd=tmp_path)
