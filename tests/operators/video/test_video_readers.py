"""Videos from every kind of reader, long ones among them, and clips from folders of frames."""

import os
import shutil
import tarfile

import numpy as np
import pytest
from conftest import skip_the_rest_if_sanitized
from PIL import Image
from video_support import H264, H264_GROUPS, clip, encode, ffmpeg, rows, run_script, scene, sk

WANTED = [3, 90, 41]


@pytest.fixture(scope="module")
def noise(tmp_path_factory):
    """A folder of 100 frames of noise in two containers, too long for a reader to read whole."""
    folder = tmp_path_factory.mktemp("noise")
    pictures = np.random.default_rng(0).integers(0, 256, (100, 96, 128, 3), np.uint8)
    options = f"{H264_GROUPS} -qp 1"
    path = encode(options, folder / "a.mkv", options, folder / "b.mp4", pictures=pictures)
    assert path.stat().st_size > 2**20
    return folder


def tar_of(folder, path):
    with tarfile.open(path, "w") as shard:
        for file in sorted(folder.iterdir()):
            shard.add(file, f"{file.stem}.mp4")
    return path


def readers(folder, spare):
    (spare / "list.txt").write_text("a.mkv 0\nb.mp4 1\n")
    yield sk.read_folder(folder)
    yield sk.read_list(spare / "list.txt", root=folder)
    yield sk.read_manifest(spare / "list.csv", root=folder)
    yield sk.read_webdataset(tar_of(folder, spare / "shard.tar"), fields={"data": "mp4"})
    yield sk.concat([sk.read_glob(f"{folder}/a.*"), sk.read_glob(f"{folder}/b.*")])


def bytes_read():
    with open("/proc/self/io") as counts:
        return int(counts.readline().split()[1])


def test_every_reader_gives_the_same_clips_without_reading_files_whole(noise, tmp_path):
    (tmp_path / "list.csv").write_text("path,label\na.mkv,0\nb.mp4,1\n")
    expected = clip(noise / "b.mp4")[2:4]
    for reader in readers(noise, tmp_path):
        with sk.Loader(reader.decode_video(frames=2, start=2), 2, threads=1, prefetch=1) as loader:
            np.testing.assert_array_equal(loader.batch(0, 0)["video"], [expected] * 2)
            # The first time, the Matroska file had to be read through to count its frames.
            before = bytes_read()
            np.testing.assert_array_equal(loader.batch(1, 0)["video"], [expected] * 2)
            assert bytes_read() - before < (noise / "b.mp4").stat().st_size


@pytest.mark.parametrize("kind", ["tfrecord", "webdataset"])
def test_packed_videos_decode(stoker, noise, tmp_path, kind):
    stoker("pack", noise, "--format", kind, "--output", tmp_path / "packed")
    fields = {"data": "mkv;mp4" if kind == "webdataset" else "image/encoded"}
    reader = getattr(sk, f"read_{kind}")(tmp_path / "packed", fields=fields)
    expected = clip(noise / "b.mp4")[WANTED]
    np.testing.assert_array_equal(rows(reader.decode_video(frames=WANTED), "video"), [expected] * 2)


def test_another_step_that_reads_the_field_gets_the_bytes(noise):
    sizes = sk.read_glob(f"{noise}/b.*").map(len, input="data", output="size")
    batch = next(iter(sk.Loader(sizes.decode_video(frames=1), 1)))
    assert batch["size"][0] == (noise / "b.mp4").stat().st_size


def test_two_views_decode_one_long_file(noise):
    views = [sk.Pipeline().decode_video(frames=[n], timestamps=True) for n in (3, 5)]
    steps = sk.read_glob(f"{noise}/b.*").views(views, input="data", outputs=["one", "two"])
    with sk.Loader(steps, 1, threads=1, prefetch=1) as loader:
        before = bytes_read()
        batch = loader.batch(0, 0)
        assert bytes_read() - before < (noise / "b.mp4").stat().st_size
    np.testing.assert_array_equal(
        [batch["one"][0][0], batch["two"][0][0]], clip(noise / "b.mp4")[[3, 5]]
    )
    assert (batch["one_frame_numbers"].item(), batch["two_frame_numbers"].item()) == (3, 5)


@pytest.mark.parametrize("change", [os.remove, lambda path: os.truncate(path, 9999)])
def test_a_file_that_changes_after_its_reader_saw_it_is_not_skipped(noise, tmp_path, change):
    folder = shutil.copytree(noise, tmp_path / "videos")
    (tmp_path / "list.txt").write_text("videos/a.mkv 0\nvideos/b.mp4 1\n")

    def meddle(label):
        if label == 1:
            change(folder / "b.mp4")
        return label

    steps = sk.read_list(tmp_path / "list.txt").map(meddle, input="label").decode_video(frames=1)
    loader = sk.Loader(steps, 2, on_error="skip", threads=1, prefetch=1)
    with loader, pytest.raises(sk.DataError, match=r"b\.mp4: the file has changed"):
        next(iter(loader))


def test_a_file_that_shrinks_while_it_is_decoded_is_reported(noise, tmp_path):
    shutil.copy(noise / "b.mp4", tmp_path)
    data = (noise / "b.mp4").read_bytes()
    script = """
        import threading, time
        path = sys.argv[1] + "/b.mp4"
        data, causes = open(path, "rb").read(), set()
        loader = sk.Loader(sk.read_folder(sys.argv[1]).decode_video(), 1, threads=1)
        for attempt in range(200):
            open(path, "wb").write(data)
            cutter = threading.Timer(0.001 * (1 + attempt), os.truncate, (path, len(data) // 2))
            cutter.start()
            try:
                loader.batch(attempt, 0)
            except sk.Error as error:
                if "shrank" in str(error) or "has changed" in str(error):
                    break
            finally:
                cutter.join()
        else:
            sys.exit("the file never shrank in the middle of a clip")
        open(path, "wb").write(data)
        print(len(loader.batch(0, 0)["video"][0]))
        """
    assert run_script(script, tmp_path) == "100\n"
    assert (tmp_path / "b.mp4").read_bytes() == data


def test_a_long_video_is_not_held_in_memory(noise, tmp_path):
    for name, loops in (("short", 0), ("long", 40)):
        (tmp_path / name).mkdir()
        outputs = ["-c copy", tmp_path / name / "a.mp4", "-c copy", tmp_path / name / "b.mkv"]
        ffmpeg(f"-stream_loop {loops} -i", noise / "b.mp4", *outputs)
    assert (tmp_path / "long" / "a.mp4").stat().st_size > 50e6
    script = """
        for folder in sys.argv[1:]:
            steps = sk.read_folder(folder).decode_video(frames=4, sampling="even")
            assert len(list(sk.Loader(steps, 1, threads=1))) == 2
            print(next(row for row in open("/proc/self/status") if "VmHWM" in row).split()[1])
        """
    short, long = map(int, run_script(script, tmp_path / "short", tmp_path / "long").split())
    skip_the_rest_if_sanitized()
    assert long - short < 4000


def test_a_clip_that_is_resized_is_never_held_at_its_full_size(tmp_path):
    ffmpeg("-f lavfi -i color=s=640x480 -frames:v 100 -preset ultrafast", tmp_path / "a.mp4")
    script = """
        for frames in (2, 100):
            steps = sk.read_folder(sys.argv[1]).decode_video(frames=frames).resize(size=8)
            assert len(list(sk.Loader(steps, 1, threads=1))) == 1
            print(next(row for row in open("/proc/self/status") if "VmHWM" in row).split()[1])
        """
    few, many = map(int, run_script(script, tmp_path).split())
    skip_the_rest_if_sanitized()
    assert (many - few) * 1024 < 20 * 640 * 480 * 3


def test_no_descriptor_is_left_open(noise):
    before = len(os.listdir("/proc/self/fd"))
    clips = sk.read_folder(noise).decode_video(frames=1)
    assert len(rows(clips, "video")) == 2
    # The crop fails between the decoder's two calls.
    with sk.Loader(clips.random_crop(size=500), 2) as loader, pytest.raises(sk.SampleError):
        next(iter(loader))
    assert len(os.listdir("/proc/self/fd")) == before


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    encode(H264_GROUPS, folder / "run/a.mp4", f"{H264} -frames:v 3", folder / "sit/b.mkv")
    (folder / "sit/c.mp4").touch()
    return folder


def test_every_clip_of_a_video_is_a_sample(classes, tmp_path):
    (tmp_path / "list.txt").write_text("run/a.mp4 0\nsit/b.mkv 1\nsit/c.mp4 1\n")
    whole, short = clip(classes / "run/a.mp4"), clip(classes / "sit/b.mkv")
    expected = [whole[start : start + 7 : 2] for start in (0, 11, 22, 33)] + [short[[0, 2, 2, 2]]]
    for path in (None, tmp_path / "list.txt"):
        steps = sk.read_clips(root=classes, path=path, length=7, step=11)
        steps = steps.decode_video(frames=4, stride=2)
        with sk.Loader(steps, 6, on_error="skip") as loader:
            (batch,) = loader
            assert "c.mp4: the file is empty" in str(loader.errors[0])
            assert loader.key(3).endswith("run/a.mp4")
        np.testing.assert_array_equal(batch["video"], expected)
        assert batch["label"].tolist() == [0, 0, 0, 0, 1]
    assert rows(sk.read_clips(root=classes / "run", length=14), "clip_start") == [0, 14]


@pytest.mark.parametrize(
    ("choice", "places"),
    [
        ({}, range(10)),
        ({"frames": 4, "sampling": "even"}, [0, 3, 6, 9]),
        ({"frames": 2, "sampling": "center"}, [4, 5]),
        ({"frames": [-1, 0]}, [9, 0]),
        ({"frames": 4, "start": 7}, [7, 8, 9, 9]),
        ({"frames": 3, "stride": 6, "short": "loop"}, [0, 6, 2]),
        ({"offset": 0.08, "duration": 0.12}, [2, 3, 4]),
        ({"fps": 5}, [0, 5]),
    ],
)
def test_frames_are_chosen_within_the_readers_clip(classes, choice, places):
    whole = clip(classes / "run/a.mp4")
    steps = sk.read_clips(classes / "run", length=10, step=13)
    steps = steps.decode_video(**choice, timestamps=True)
    wanted = [[start + place for place in places] for start in (0, 13, 26)]
    assert [row.tolist() for row in rows(steps, "frame_numbers")] == wanted
    np.testing.assert_allclose(rows(steps, "timestamps"), np.divide(wanted, 25))
    np.testing.assert_array_equal(rows(steps, "video"), whole[wanted, ...])


def test_the_readers_clip_holds_through_concat_views_and_a_crop(classes):
    whole = clip(classes / "run/a.mp4")
    clips = sk.read_clips(classes / "run", length=20)
    last = sk.Pipeline().decode_video(frames=[-1]).crop(top=2, left=4, height=8, width=8)
    steps = sk.concat([clips, clips]).views([last], input="data", outputs=["last"])
    np.testing.assert_array_equal(rows(steps, "last"), whole[[19, 39, 19, 39], None, 2:10, 4:12])


@pytest.mark.parametrize(
    ("start", "length", "choice", "message"),
    [
        (40, 2, {}, "clip_start is 40, but the video has 40 frames"),
        (-1, 2, {}, "at least 1, not -1 and 2"),
        (0, 0, {}, "at least 1, not 0 and 0"),
        (5, 2, {"frames": [2]}, "needs 3 frames, but the reader's clip has 2"),
        (5, 2, {"offset": 1}, "offset is 1 s, but the reader's clip lasts 0.08 s"),
        (0.5, 2, {}, '"clip_start" names a clip.s frames, so it must be one int64'),
    ],
)
def test_a_clip_that_the_video_lacks_is_refused(classes, start, length, choice, message):
    steps = sk.Pipeline().decode_video(**choice)
    with pytest.raises(sk.Error, match=message):
        steps.apply(data=(classes / "run/a.mp4").read_bytes(), clip_start=start, clip_length=length)


def test_a_manifest_names_windows_of_a_video(classes, tmp_path):
    (tmp_path / "a.csv").write_text("path,begin,seconds\nrun/a.mp4,0.4,0.08\nrun/a.mp4,1.0,0.12\n")
    steps = sk.read_manifest(tmp_path / "a.csv", root=classes)
    steps = steps.decode_video(
        offset={"field": "begin"}, duration={"field": "seconds"}, timestamps=True
    )
    assert [row.tolist() for row in rows(steps, "frame_numbers")] == [[10, 11], [25, 26, 27]]


def write_frames(folder, pictures):
    folder.mkdir(parents=True)
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).save(folder / f"frame{number + 1}.png")
    (folder / "._frame1.png").write_text("litter")


def test_folders_of_frames_are_clips_in_the_order_of_their_numbers(tmp_path):
    pictures = scene(12)
    write_frames(tmp_path / "run/a", pictures)
    write_frames(tmp_path / "sit/day/b", pictures[::-1])
    (tmp_path / ".list").write_text("run/a 0\nsit/day/b 1\n")
    for reader in (
        sk.read_folder(tmp_path, frames=True),
        sk.read_list(tmp_path / ".list", frames=True),
    ):
        steps = reader.decode_video(fps=5, folder_fps=25, timestamps=True)
        (batch,) = sk.Loader(steps.crop(top=1, left=3, height=9, width=8), 2)
        expected = np.array([pictures, pictures[::-1]])[:, ::5, 1:10, 3:11]
        np.testing.assert_array_equal(batch["video"], expected)
        np.testing.assert_allclose(batch["timestamps"], [[0, 0.2, 0.4]] * 2)
        assert batch["label"].tolist() == [0, 1]
    for root in (tmp_path / "run", tmp_path / "run/a"):
        (batch,) = sk.Loader(sk.read_folder(root, frames=True).decode_video(), 2)
        assert "label" not in batch
        np.testing.assert_array_equal(batch["video"], [pictures])


def test_a_pipe_among_the_pictures_is_no_frame(tmp_path):
    write_frames(tmp_path / "a", scene(2))
    os.mkfifo(tmp_path / "a/9.png")
    (tmp_path / "a/10.png").symlink_to("9.png")
    (tmp_path / "list").write_text("a 0\n")
    script = """
        (batch,) = sk.Loader(sk.read_list(sys.argv[1], frames=True).decode_video(), 1)
        print(len(batch["video"][0]))
        """
    assert run_script(script, tmp_path / "list") == "2\n"


def test_a_bad_frame_costs_only_the_clips_that_have_it(tmp_path):
    write_frames(tmp_path / "a", [*scene(2), scene(1, 8, 8)[0]])
    (tmp_path / "a/frame4.png").touch()
    reader = sk.read_folder(tmp_path, frames=True)
    np.testing.assert_array_equal(rows(reader.decode_video(frames=2), "video"), [scene(2)])
    for frames, cause in (
        (3, "frame3.png: it is 8x8, but"),
        ([3], "frame4.png: the file is empty"),
    ):
        with pytest.raises(sk.SampleError, match=cause):
            rows(reader.decode_video(frames=frames), "video")


def test_what_is_remembered_of_a_long_file_finds_the_same_frames(noise, tmp_path):
    outputs = [("-c copy", tmp_path / f"a.{name}") for name in ("avi", "flv", "mkv", "ts")]
    ffmpeg("-i", noise / "b.mp4", *(part for output in outputs for part in output))
    expected = clip(noise / "b.mp4", frames=WANTED)
    with sk.Loader(sk.read_folder(tmp_path).decode_video(frames=WANTED), 4, threads=1) as loader:
        for epoch in range(2):
            np.testing.assert_array_equal(loader.batch(epoch, 0)["video"], [expected] * 4)
