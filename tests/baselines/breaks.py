"""What was broken on purpose since a release, because users gain by it.

Under the last release that had the old behaviour, each key is a finding of these tests, as they
print it. Its value is a phrase of the upgrade step in CHANGELOG.md.
"""

BREAKS = {
    "0.1.0": {
        "decode_audio: stream: default was 0, and is None": "write `stream=0`",
        "decode_video: stream: default was 0, and is None": "write `stream=0`",
        "read_clips: stream: default was 0, and is None": "write `stream=0`",
        "stoker.Pipeline.decode_audio: stream had the default 0": "write `stream=0`",
        "stoker.Pipeline.decode_video: stream had the default 0": "write `stream=0`",
        "stoker.read_clips: stream had the default 0": "write `stream=0`",
        "stoker.Pipeline.apply: seed had the default 0": "give `apply` `seed=0`",
        "stoker.Pipeline.apply: epoch had the default 0": "give `apply` `seed=0`",
        "stoker.Pipeline.apply: position had the default 0": "give `apply` `seed=0`",
        "decode_audio: its extensions changed": "give the reader `extensions`",
        "decode_image: its extensions changed": "give the reader `extensions`",
        "decode_numpy: its extensions changed": "give the reader `extensions`",
        "decode_video: its extensions changed": "give the reader `extensions`",
        "peek_image_shape: its extensions changed": "give the reader `extensions`",
        "image: a132405b7e72f95b became 03e4eb069975e131": "stored resized pixels",
        "image: 7bfaefa4fa529a2b became f8e00ea13d966d0d": "stored resized pixels",
    },
}


def numbers(version):
    return [int(part) for part in version.split(".")]


def unplanned(release, findings):
    since = [each for last, each in BREAKS.items() if numbers(last) >= numbers(release.name)]
    return [finding for finding in findings if not any(finding in each for each in since)]
