"""Files that FFmpeg alone would misread, and the lengths that files state."""

import struct

import numpy as np
import pytest
from audio_support import assert_close, decode, encode, needs_command, needs_ffmpeg, sk, sound

pytestmark = [needs_ffmpeg, needs_command]

RATE = 8000
LEVELS = np.round(sound(40001, 2) * 32768).astype(np.int64)


def container(magic, form, order, *chunks):
    body = b"".join(name + struct.pack(f"{order}I", len(data)) + data for name, data in chunks)
    return magic + struct.pack(f"{order}I", len(body) + 4) + form + body


def big_endian(levels, width):
    """16-bit levels, widened or narrowed to so many bytes."""
    return (
        (levels.T << 16).astype(">i4").tobytes("C")
        if width == 4
        else (np.frombuffer(big_endian(levels, 4), np.uint8).reshape(-1, 4)[:, :width].tobytes())
    )


@pytest.mark.parametrize(("tag", "width"), [(1, 2), (1, 3), (1, 4), (3, 4), (3, 8)])
def test_a_big_endian_wav(tag, width):
    expected = np.float32(LEVELS / 32768)
    data = big_endian(LEVELS, width) if tag == 1 else expected.T.astype(f">f{width}").tobytes()
    header = struct.pack(">HHIIHH", tag, 2, RATE, 2 * width * RATE, 2 * width, 8 * width)
    file = container(b"RIFX", b"WAVE", ">", (b"fmt ", header), (b"data", data))
    assert_close(decode(file, mono=False), expected, 0)
    assert_close(decode(file, mono=False, offset=4.5), expected[:, 36000:], 0)
    with pytest.raises(sk.SampleError, match="the file is truncated"):
        decode(file[:-48])


@pytest.mark.parametrize(("tag", "order"), [(0x40, "g726le"), (0x45, "g726")])
def test_each_tag_of_g721_has_its_order_of_codes(tag, order):
    tone = np.float32(0.2 * np.sin(0.3 * np.arange(4000)))
    codes = encode(tone, RATE, "-c:a", order, "-b:a", "32k", "-f", order, "pipe:")
    header = struct.pack("<HHIIHHHH", tag, 1, RATE, RATE // 2, 1, 4, 2, 0)
    found = decode(container(b"RIFF", b"WAVE", "<", (b"fmt ", header), (b"data", codes)))
    assert_close(found[200:], tone[200:], 0.02)


@pytest.mark.parametrize("width", [1, 3])
def test_the_padding_of_an_aiff_chunk_is_no_sample(width):
    levels = LEVELS[:1] // 256 * 256
    header = struct.pack(">HIHHQ", 1, levels.size, 8 * width, 16395, RATE << 51)
    data = bytes(8) + big_endian(levels, width) + b"\0"
    file = container(b"FORM", b"AIFF", ">", (b"COMM", header), (b"SSND", data))
    assert_close(decode(file), np.float32(levels[0] / 32768), 0)


def checksum(data, width, polynomial):
    rest = int.from_bytes(data, "big") << width
    while rest >> width:
        rest ^= polynomial << (rest.bit_length() - width - 1)
    return rest.to_bytes(width // 8, "big")


def test_flac_frames_that_are_numbered_by_sample_without_saying_so():
    sizes = [3000, 700, 4096, 1500] * 5
    frames, first = [], 0
    for level, size in enumerate(sizes):
        number = chr(first).encode(errors="surrogatepass")
        head = b"\xff\xf8\x70\x08" + number + struct.pack(">H", size - 1)
        constant = head + checksum(head, 8, 0x107) + struct.pack(">Bh", 0, 100 * level)
        frames.append(constant + checksum(constant, 16, 0x18005))
        first += size
    start = b"fLaC\x80\0\0\x22" + struct.pack(">HH6xQ16x", 700, 4096, RATE << 44 | 15 << 36 | first)
    expected = np.float32(np.repeat(100 * np.arange(len(sizes)), sizes) / 32768)
    assert_close(decode(start + b"".join(frames)), expected, 0)
    assert_close(decode(start + b"".join(frames), offset=5), expected[5 * RATE :], 0)
    with pytest.raises(sk.SampleError, match="damaged"):
        decode(start + b"".join(frames[:6] + frames[7:]), duration=4)


@pytest.mark.parametrize("count", [300, 7001, 12345, 16160, 40001])
def test_a_lossy_file_has_the_length_that_it_states(tmp_path, count):
    paths = [tmp_path / name for name in ("a.ogg", "a.m4a", "a.mov")]
    audio = sound(count)
    encode(audio, 22050, *paths)
    for path in paths:
        found = decode(path.read_bytes())
        assert len(found) == count, path.name
        assert np.corrcoef(found, audio)[0, 1] > 0.9


def test_an_edit_list_ends_the_sound(tmp_path):
    encode(np.float32(LEVELS / 32768), RATE, "-c:a", "alac", tmp_path / "a.m4a")
    data = bytearray((tmp_path / "a.m4a").read_bytes())
    struct.pack_into(">I", data, data.rindex(b"elst") + 12, 1234)
    assert_close(decode(data, mono=False), np.float32(LEVELS[:, : 1234 * 8] / 32768), 0)


def test_a_wav_of_blocks_ends_where_its_count_does(tmp_path):
    encode(sound(5000), RATE, "-c:a", "adpcm_ima_wav", tmp_path / "a.wav")
    data = bytearray((tmp_path / "a.wav").read_bytes())
    struct.pack_into("<I", data, data.index(b"fact") + 8, 0)
    whole = decode(data)
    assert len(whole) > 5000
    for stated, length in (5000, 5000), (2500, len(whole)):
        struct.pack_into("<I", data, data.index(b"fact") + 8, stated)
        assert_close(decode(data), whole[:length], 0)


@pytest.mark.parametrize(("padding", "length"), [(500, 4500), (499, 5000)])
def test_apples_tag_ends_the_sound_if_its_numbers_add_up(tmp_path, padding, length):
    tag = f"iTunSMPB= 00000000 00000000 {padding:08X} {4500:016X}"
    options = ["-c:a", "alac", "-use_editlist", 0, "-movflags", "use_metadata_tags"]
    audio = np.float32(LEVELS[0, :5000] / 32768)
    encode(audio, RATE, *options, "-metadata", tag, tmp_path / "a.m4a")
    assert_close(decode((tmp_path / "a.m4a").read_bytes()), audio[:length], 0)
