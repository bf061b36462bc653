"""The speech steps and readers against torchaudio, kaldi-native-fbank and Lhotse."""

import inspect

import numpy as np
import pytest

kaldi = pytest.importorskip("torchaudio.compliance.kaldi")
native = pytest.importorskip("kaldi_native_fbank")
lhotse = pytest.importorskip("lhotse")
soundfile = pytest.importorskip("soundfile")
torch = pytest.importorskip("torch")
torchaudio = pytest.importorskip("torchaudio")
sk = pytest.importorskip("stoker")

STEPS = sk.Pipeline()
RATE = 16000
# In natural logarithms of power. All work in float32, whose rounding grows in the weakest bands.
TOLERANCE, RANGE, WEAK_TOLERANCE = 0.002, np.log(1e6), 0.05


def sound(length, seed=0):
    """Gliding tones over noise, which swell, fade to nothing, and end in digital silence."""
    random, time = np.random.default_rng(seed), np.arange(length)
    mixed = 0.4 * np.sin(0.1 * time + 40 * np.sin(time / 3000)) + random.normal(0, 0.01, length)
    return np.float32(np.round(mixed * np.cos(np.pi / 2 * time / length) ** 8 * 32768) / 32768)


AUDIO = sound(40077)


def assert_same_features(found, expected):
    assert found.shape == expected.shape
    errors = np.abs(found - expected)
    assert errors[expected > expected.max(1, keepdims=True) - RANGE].max() <= TOLERANCE
    assert errors.max() <= WEAK_TOLERANCE


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_mel_bins": 80, "snip_edges": False, "high_freq": -400},
        {"num_mel_bins": 128, "htk_compat": True, "window_type": "hanning"},
        {"sample_frequency": 8000, "low_freq": 64, "high_freq": 3800, "window_type": "hamming"},
        {"sample_frequency": 44100, "num_mel_bins": 64, "snip_edges": False},
        {"frame_length": 8, "frame_shift": 12.5, "snip_edges": False},
        {"window_type": "blackman", "blackman_coeff": 0.4, "round_to_power_of_two": False},
        {"window_type": "rectangular", "preemphasis_coefficient": 0, "remove_dc_offset": False},
        {"use_energy": True},
        {"use_energy": True, "raw_energy": False, "energy_floor": 0, "htk_compat": True},
        {"use_power": False, "subtract_mean": True},
        {"vtln_warp": 0.85, "num_mel_bins": 40},
        {"vtln_warp": 1.2, "vtln_low": 200, "vtln_high": 7000},
    ],
    ids=str,
)
@pytest.mark.parametrize("scale", [1, 32768])
def test_kaldi_fbank_is_torchaudios(options, scale):
    expected = kaldi.fbank(torch.from_numpy(AUDIO)[None] * scale, **options).numpy()
    assert_same_features(
        STEPS.kaldi_fbank(scale=scale, **options).apply(audio=AUDIO)["audio"], expected
    )


def test_kaldi_fbank_has_every_parameter_of_torchaudios_with_its_default():
    theirs = list(inspect.signature(kaldi.fbank).parameters.values())[1:]
    ours = inspect.signature(STEPS.kaldi_fbank).parameters
    assert {each.name: ours[each.name].default for each in theirs} == {
        each.name: each.default for each in theirs
    }


def test_linear_bands_are_torchaudios_within_1e_4_of_the_peak():
    expected = kaldi.fbank(torch.from_numpy(AUDIO)[None], use_log_fbank=False).numpy()
    found = STEPS.kaldi_fbank(use_log_fbank=False).apply(audio=AUDIO)["audio"]
    assert np.abs(found - expected).max() <= 1e-4 * expected.max()


@pytest.mark.parametrize("snip_edges", [True, False])
def test_kaldi_fbank_is_kaldi_native_fbanks(snip_edges):
    options = native.FbankOptions()
    options.frame_opts.dither, options.frame_opts.snip_edges = 0, snip_edges
    options.mel_opts.num_bins = 80
    online = native.OnlineFbank(options)
    online.accept_waveform(RATE, (AUDIO * 32768).tolist())
    online.input_finished()
    expected = np.stack([online.get_frame(i) for i in range(online.num_frames_ready)])
    steps = STEPS.kaldi_fbank(num_mel_bins=80, snip_edges=snip_edges, scale=32768)
    assert_same_features(steps.apply(audio=AUDIO)["audio"], expected)


def test_the_recipes_features_are_lhotses():
    steps = STEPS.kaldi_fbank(num_mel_bins=80, snip_edges=False, high_freq=-400)
    assert_same_features(steps.apply(audio=AUDIO)["audio"], lhotse.Fbank().extract(AUDIO, RATE))


def recording(path, *channels):
    soundfile.write(path, np.transpose(channels), RATE)
    return lhotse.Recording.from_file(path)


@pytest.mark.parametrize("early_only", [False, True])
def test_reverb_is_lhotses_within_1e_5_of_the_peak(tmp_path, early_only):
    response = np.random.default_rng(0).normal(0, 0.05, 8000) * np.geomspace(1, 1e-2, 8000)
    response[120] = 0.9
    room, speech = recording(tmp_path / "room.wav", response), recording(tmp_path / "a.wav", AUDIO)
    expected = speech.reverb_rir(room, early_only=early_only).load_audio()[0]
    steps = STEPS.reverb(sk.read_glob(tmp_path / "room.wav").decode_audio(), early_only=early_only)
    found = steps.apply(audio=speech.load_audio()[0], sample_rate=np.int64(RATE))["audio"]
    assert np.abs(found - expected).max() <= 1e-5 * np.abs(expected).max()


def test_drawn_noise_is_mixed_as_by_torchaudio_within_1e_6(tmp_path):
    noise = recording(tmp_path / "noise.wav", sound(len(AUDIO), 1)[::-1]).load_audio()[0]
    given = map(torch.as_tensor, (AUDIO, noise, 12.0))
    steps = STEPS.add_noise(pipelines=sk.read_glob(tmp_path / "noise.wav").decode_audio(), snr=12)
    found = steps.apply(audio=AUDIO, sample_rate=np.int64(RATE))["audio"]
    assert np.abs(found - torchaudio.functional.add_noise(*given).numpy()).max() <= 1e-6


@pytest.fixture
def cuts(tmp_path):
    recordings = [
        recording(tmp_path / "one.flac", sound(9 * RATE)),
        recording(tmp_path / "two.wav", sound(9 * RATE, 1), sound(9 * RATE, 2)),
    ]
    places = [("one", 0, 0.0), ("one", 0, 4.37), ("two", 0, 1.01), ("two", 1, 6.5)]
    supervisions = [
        lhotse.SupervisionSegment(
            f"u{n}", name, start, 2.25 - n / 10, channel, f"wörds of {n}", "de", f"s{n % 2}"
        )
        for n, (name, channel, start) in enumerate(places)
    ]
    whole = lhotse.CutSet.from_manifests(
        lhotse.RecordingSet(recordings), lhotse.SupervisionSet(supervisions)
    )
    return whole.trim_to_supervisions(keep_overlapping=False).to_eager()


def assert_same_utterances(reader, cuts):
    batch = next(iter(sk.Loader(reader.decode_audio(), len(cuts))))
    assert sorted(batch["id"]) == sorted(cuts.ids)
    for row, name in enumerate(batch["id"]):
        (said,) = cuts[name].supervisions
        assert np.array_equal(batch["audio"][row], cuts[name].load_audio()[0])
        found = [batch[field][row] for field in ("text", "speaker", "language")]
        assert found == [said.text, said.speaker, said.language]


@pytest.mark.parametrize("name", ["cuts.jsonl.gz", "cuts.json"])
def test_read_lhotse_gives_exactly_what_lhotse_loads(tmp_path, cuts, name):
    cuts.to_file(tmp_path / name)
    assert_same_utterances(sk.read_lhotse(tmp_path / name), cuts)


def test_read_kaldi_gives_exactly_what_lhotse_imports(tmp_path, cuts):
    tables = {
        "wav.scp": f"one {tmp_path}/one.flac\n",
        "reco2dur": "one 9\n",
        "segments": "a one 0.13 2.5\nb one 7.77 -1\n",
        "text": "a first words\nb\n",
        "utt2spk": "a s1\nb s2\n",
        "utt2lang": "a en\nb fr\n",
    }
    for name, text in tables.items():
        (tmp_path / name).write_text(text)
    recordings, supervisions, _ = lhotse.kaldi.load_kaldi_data_dir(tmp_path, RATE)
    imported = lhotse.CutSet.from_manifests(recordings, supervisions).trim_to_supervisions()
    assert_same_utterances(sk.read_kaldi(tmp_path), imported.to_eager())


def test_a_cut_far_past_its_recording_is_bad_as_in_lhotse(tmp_path):
    listed = lhotse.utils.fastcopy(
        recording(tmp_path / "a.wav", sound(2 * RATE)), duration=3, num_samples=3 * RATE
    )
    near, far = (lhotse.MonoCut("a", 1, seconds, 0, recording=listed) for seconds in (1.4, 1.6))
    lhotse.CutSet([near, far]).to_file(tmp_path / "cuts.jsonl")
    batches = iter(sk.Loader(sk.read_lhotse(tmp_path / "cuts.jsonl").decode_audio(), 1))
    # Lhotse goes on to pad what is missing.
    assert np.array_equal(next(batches)["audio"][0], near.load_audio()[0, :RATE])
    with pytest.raises(lhotse.audio.utils.DurationMismatchError):
        far.load_audio()
    with pytest.raises(sk.SampleError, match="the utterance runs to"):
        next(batches)


def test_cuts_that_lhotse_has_changed_are_refused(tmp_path, cuts):
    for changed, cause in [(cuts.perturb_speed(1.1), "Speed"), (cuts.pad(duration=5), "MixedCut")]:
        changed.to_file(tmp_path / "cuts.jsonl")
        with pytest.raises(sk.Error, match=cause):
            sk.Loader(sk.read_lhotse(tmp_path / "cuts.jsonl"), 1)
