"""read_kaldi, read_lhotse and the asr-train recipe."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.io.wavfile
from conftest import needs_module
from support.package import sk
from support.utterances import cut, write_cuts, write_kaldi

pytestmark = needs_module("ffmpeg")
RATE = 16000
SAMPLES = np.random.default_rng(0).integers(-9000, 9000, (3 * RATE, 2), np.int16)
LEFT, RIGHT = BOTH = np.float32(SAMPLES.T / 32768)


@pytest.fixture(autouse=True)
def recordings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scipy.io.wavfile.write("two.wav", RATE, SAMPLES)
    scipy.io.wavfile.write("my right.wav", RATE, SAMPLES[:, 1])


def kaldi(scp=("a two.wav", "b my right.wav"), **tables):
    return sk.read_kaldi(write_kaldi(Path("data/train"), **{"wav.scp": scp}, **tables))


def lhotse(*cuts, **options):
    return sk.read_lhotse(write_cuts(Path("cuts.jsonl.gz"), cuts), **options)


def load(reader, **options):
    return next(iter(sk.Loader(reader.decode_audio(**options), 16)))


def assert_sounds(batch, *expected):
    assert len(batch["audio"]) == len(expected)
    assert all(map(np.array_equal, batch["audio"], expected))


def test_without_segments_each_recording_is_an_utterance_of_its_first_channel():
    batch = load(kaldi(text=["b", "a  héllo  there "], utt2spk=["a 007", "b\tx"]))
    assert_sounds(batch, LEFT, RIGHT)
    assert list(batch["id"]) == ["a", "b"]
    assert list(batch["text"]) == ["héllo  there", ""]
    assert list(batch["speaker"]) == ["007", "x"]
    assert "duration" not in batch
    assert_sounds(load(kaldi(), channel=-1, mono=False), BOTH, RIGHT[None])


def test_segments_are_windows_of_their_recordings():
    tables = {"utt2spk": ["u1 s", "u2 s", "u3 t"], "spk2gender": ["s f"], "reco2dur": ["b 3"]}
    batch = load(kaldi(segments=["u1 a 0.5 1.25", "u2 a 1 2 1", "u3 b 2.5 -1"], **tables))
    assert_sounds(batch, LEFT[8000:20000], RIGHT[16000:32000], RIGHT[40000:])
    assert list(batch["duration"]) == [0.75, 1, 0.5]
    assert list(batch["gender"]) == ["f", "f", ""]


def test_a_listed_duration_does_not_cut_a_whole_recording():
    batch = load(kaldi(utt2dur=["a 2.98", "b 9"]))
    assert_sounds(batch, LEFT, RIGHT)
    assert list(batch["duration"]) == [2.98, 9]


@pytest.mark.parametrize(
    "ending_at",
    [
        lambda end: kaldi(segments=[f"u b 1 {end}"]),
        lambda end: lhotse(cut("u", "my right.wav", 1, end - 1)),
    ],
    ids=["kaldi", "lhotse"],
)
def test_an_utterance_may_reach_only_half_a_second_past_its_recording(ending_at):
    assert_sounds(load(ending_at(3.4)), RIGHT[RATE:])
    whole = ending_at(3.6).decode_audio()
    for steps in (whole, whole.random_crop_audio(size=100)):
        with pytest.raises(sk.SampleError, match=r"ends at 3 s, but the utterance runs to 3\.6 s"):
            next(iter(sk.Loader(steps, 1)))


def test_a_folder_as_windows_saves_it_reads_the_same():
    reader = kaldi(text=["a one", "b two"])
    for path in Path("data/train").iterdir():
        path.write_bytes(path.read_text().strip().replace("\n", "\r\n\r\n").encode("utf-8-sig"))
    assert list(load(reader)["text"]) == ["one", "two"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("flac -c -d -s two.wav |", LEFT),
        ("/usr/bin/flac -cds 'my right.wav'|", RIGHT),
        ('sox "my right.wav" -t wav - |', RIGHT),
        ("cat two.wav |", LEFT),
        ("tools/sph2pipe -f wav -p -c 2 two.wav |", RIGHT),
    ],
)
def test_a_command_that_only_unpacks_is_read_as_its_file(command, expected):
    assert_sounds(load(kaldi([f"a {command}"])), expected)
    assert_sounds(load(lhotse(cut("a", command[:-1], duration=3, kind="command"))), expected)


@pytest.mark.parametrize(
    "command",
    [
        "touch ran",
        "sox two.wav -r 8000 -t wav -",
        "sox two.wav -t wav - speed 0.9",
        "sox two.mp3 -t wav -",
        "flac -c -d --skip=100 two.wav",
        "flac -c two.wav",
        "flac -c -d two.wav | sox - -t wav - vol 2",
        "cat two.wav two.wav",
        "cat $HOME/two.wav",
        "cat *.wav",
        "cat 'two.wav",
        "sph2pipe -f wav -t 1:2 two.wav",
    ],
)
def test_any_other_command_is_refused_by_name_and_never_run(command):
    for reader in (kaldi([f"a7 {command} |"]), lhotse(cut("a7", command, kind="command"))):
        with pytest.raises(sk.Error, match=r'"a7" comes from .* runs no commands') as caught:
            load(reader)
        assert command in str(caught.value)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({"scp": []}, "wav.scp: the file is empty"),
        ({"scp": ["a two.wav", "a two.wav"]}, 'wav.scp:2: "a" is on line 1 already'),
        ({"scp": ["a,two.wav"]}, "must be followed by a space and a file"),
        ({"scp": ["a all.ark:12"]}, "lies in an archive"),
        ({"text": ["a one"]}, 'text has no line for "b"'),
        ({"text": ["a one", "b two", "c three"]}, 'text:3: "c" is not in .*wav.scp'),
        ({"utt2dur": ["a 1,5"]}, 'utt2dur:1: "1,5" is no number'),
        ({"segments": ["u c 0 1"]}, 'the recording "c" is not in'),
        ({"segments": ["u a 0"]}, "segments:1: after the utterance must come"),
        ({"segments": ["u a 2 2"]}, "no segment can run from 2 to 2 s"),
    ],
)
def test_a_folder_that_contradicts_itself_is_refused(tables, cause):
    with pytest.raises(sk.Error, match=cause):
        load(kaldi(**tables))


def test_cuts_give_their_stretch_channel_and_supervisions():
    second = cut("b", "two.wav", 1, 2, ["one", "two"], channel=5, channels=[4, 5])
    second["supervisions"][1]["speaker"] = "s2"
    second["recording"]["transforms"] = [{"name": "Resample", "kwargs": {}}]
    apart = cut("c", "two.wav", channel=1)
    apart["recording"]["sources"] += [{"type": "file", "channels": [1], "source": "my right.wav"}]
    batch = load(lhotse(cut("a", "two.wav", 0.5, 0.25, ["hi"], channels=[0, 1]), second, apart))
    assert_sounds(batch, LEFT[8000:12000], RIGHT[16000:], RIGHT[:16000])
    assert list(batch["text"]) == ["hi", "one two", ""]
    assert list(batch["speaker"]) == ["s1", "", ""]


def test_recordings_and_cuts_of_all_channels_are_whole():
    several = cut("a", "two.wav", 0, 3, channel=[0, 1], channels=[0, 1])
    write_cuts(Path("a.jsonl"), [several])
    Path("b.json").write_text(json.dumps([several["recording"] | {"duration": 3}], indent=1))
    assert_sounds(load(sk.read_lhotse(["a.jsonl", "b.js*"]), mono=False), BOTH, BOTH)


PLAIN = cut("a", "two.wav", said=["hi"])
SPED = PLAIN["recording"] | {"transforms": [{"name": "Speed", "kwargs": {"factor": 1.1}}]}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"id": "a", "tracks": [{"cut": PLAIN}], "type": "MixedCut"}, '"a" is a MixedCut'),
        (PLAIN | {"recording": SPED}, "has the transform Speed"),
        (PLAIN | {"duration": 0.5}, "text that is spoken outside it"),
        (PLAIN | {"duration": 0}, "a duration above 0"),
        (PLAIN | {"start": "soon"}, '"start" must be a number'),
        (PLAIN | {"channel": 1}, "must be one channel of a source"),
        (cut("a", "two.wav", channel=[1, 0], channels=[0, 1]), "or all of one source's"),
        (cut("a", "x", kind="memory"), 'not "memory"'),
        (PLAIN["supervisions"][0], "not of supervisions or features"),
    ],
)
def test_a_cut_that_is_no_stretch_of_a_file_is_refused(row, cause):
    with pytest.raises(sk.Error, match=f"cuts.jsonl.gz: line 2: .*{cause}"):
        load(lhotse(PLAIN, row))


def test_without_supervisions_a_window_may_cut_through_speech():
    batch = load(lhotse(PLAIN | {"duration": 0.5}, supervisions=False))
    assert_sounds(batch, LEFT[:8000])
    assert "text" not in batch


def test_a_manifest_cannot_lead_to_another_host():
    with pytest.raises(sk.Error, match="only a host that you name is read"):
        load(lhotse(cut("a", "http://127.0.0.1:9/a.wav", kind="url")))


def test_utterances_are_chosen_by_their_fields():
    reader = kaldi(
        segments=[f"u{n} a 0 {1 + n % 3}" for n in range(60)],
        utt2spk=[f"u{n} s{n // 3}" for n in range(60)],
    )
    chosen = reader.filter("duration < 2.5 and speaker == 's1' and offset == audio_channel")
    assert list(load(chosen)["id"]) == ["u3", "u4"]
    train, held = (
        next(iter(sk.Loader(reader.split(part, validation_fraction=0.3, by="speaker"), 60)))
        for part in ("train", "validation")
    )
    assert len(train["id"]) + len(held["id"]) == 60
    assert not set(train["speaker"]) & set(held["speaker"])


def test_joining_corpora_loses_no_segment():
    cuts = lhotse(cut("a", "two.wav", 1, 1))
    recordings = sk.read_manifest(
        write_cuts(Path("nemo.json"), [{"audio_filepath": "my right.wav"}])
    )
    for whole, field in [(kaldi(["b my right.wav"]), "duration"), (recordings, "audio_channel")]:
        with pytest.raises(sk.InvalidError, match=f'"{field}" of pipeline 1 says which part'):
            load(sk.concat([cuts, whole]))
        with pytest.warns(sk.StokerWarning, match="is left out"):
            loader = sk.Loader(sk.concat([cuts.decode_audio(), whole.decode_audio()]), 2)
        assert_sounds(next(iter(loader)), LEFT[RATE : 2 * RATE], RIGHT)


@needs_module("fftw")
def test_the_recipe_is_batched_by_size_where_no_durations_are_listed():
    scipy.io.wavfile.write("short.wav", RATE // 2, SAMPLES[: RATE // 2])
    kaldi([f"u{n} {'two' if n % 3 == 0 else 'short'}.wav" for n in range(9)])
    batches = sk.Loader(sk.recipe("asr-train", "data/train").batch_by_size(limit=3), 9)
    found = sorted((len(batch["id"]), round(batch["audio"].shape[1] / 100)) for batch in batches)
    assert found == [(1, 3)] * 3 + [(3, 1)] * 2
    with pytest.raises(sk.Error, match=r"wav\.scp: give the data folder"):
        sk.Loader(sk.recipe("asr-train", "data/train/wav.scp"), 1)


def test_a_state_is_refused_once_a_segment_has_moved():
    state = sk.Loader(kaldi(segments=["u a 0 1"]), 1).state_dict()
    sk.Loader(kaldi(segments=["u a 0.0 1.0"]), 1).load_state_dict(state)
    with pytest.raises(sk.InvalidError):
        sk.Loader(kaldi(segments=["u a 1 2"]), 1).load_state_dict(state)


@needs_module("fftw")
def test_the_recipe_gives_the_same_batches_from_each_kind_of_source():
    lengths = [1, 2, 3] * 4
    kaldi(segments=[f"u{n} b 0 {length}" for n, length in enumerate(lengths)])
    lhotse(*(cut(f"u{n}", "my right.wav", 0, length) for n, length in enumerate(lengths)))
    rows = [{"audio_filepath": "my right.wav", "duration": length} for length in lengths]
    first, *others = (
        next(iter(sk.Loader(sk.recipe("asr-train", source), 12, seed=0)))
        for source in ("data/train", "cuts.jsonl.gz", write_cuts(Path("nemo.json"), rows))
    )
    assert all(np.array_equal(first["audio"], each["audio"]) for each in others)
    assert first["audio"].shape == (12, first["audio_length"].max(), 80)
    assert set(np.round(100 * first["duration"] / first["audio_length"], 1)) == {0.9, 1, 1.1}
