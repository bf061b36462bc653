"""Order and random draws equal a second implementation, written from docs/determinism.md."""

import itertools

import numpy as np
import pytest
from PIL import Image

MASK_32, MASK_64 = 2**32 - 1, 2**64 - 1


def fnv(*names):
    value = 0xCBF29CE484222325
    for byte in b"".join(name.encode() + b"\0" for name in names):
        value = (value ^ byte) * 0x100000001B3 & MASK_64
    return value


def philox(words, key):
    keys = [key & MASK_32, key >> 32]
    for _ in range(10):
        first, second = words[0] * 0xD2511F53, words[2] * 0xCD9E8D57
        words = [
            second >> 32 ^ words[1] ^ keys[0],
            second & MASK_32,
            first >> 32 ^ words[3] ^ keys[1],
            first & MASK_32,
        ]
        keys = [keys[0] + 0x9E3779B9 & MASK_32, keys[1] + 0xBB67AE85 & MASK_32]
    return words


def stream(seed, names, epoch, position):
    for block in itertools.count():
        words = philox([block, epoch, position & MASK_32, position >> 32], seed ^ fnv(*names))
        yield words[0] | words[1] << 32
        yield words[2] | words[3] << 32


def mix(bits):
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & MASK_64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & MASK_64
    return bits ^ bits >> 31


def shuffled(seed, epoch, count, name="shuffle", position=0):
    keys = list(itertools.islice(stream(seed, ["", name], epoch, position), 8))
    half = 2 ** max(4, ((count - 1).bit_length() + 1) // 2)

    def place(value):
        left, right = divmod(value, half)
        for key in keys:
            left, right = right, (left + mix(right ^ key)) % half
        value = left * half + right
        return value if value < count else place(value)

    return [place(position) for position in range(count)]


def reader(folder, count):
    rows, columns = np.indices((50, 70), dtype=np.uint8)
    Image.fromarray(np.stack([rows, columns, rows], axis=-1)).save(folder / "a.png")
    (folder / "list.txt").write_text("a.png\n" * count)
    return [{"op": "read_list", "path": folder / "list.txt"}, {"op": "decode_image"}]


def test_the_golden_order_never_changes():
    assert shuffled(0, 0, 10) == [3, 7, 5, 1, 8, 2, 0, 4, 9, 6]


@pytest.mark.parametrize(
    ("seed", "epoch", "count"), [(0, 0, 10), (2**64 - 1, 2**32 - 2, 257), (7, 3, 1025)]
)
def test_the_order_is_the_documented_one(stoker, tmp_path, seed, epoch, count):
    steps = [*reader(tmp_path, count), {"op": "center_crop", "size": 1}]
    options = ["--shuffle", "--seed", seed, "--epoch", epoch, "--batch-size", count]
    assert stoker.rows(steps, "index", *options) == shuffled(seed, epoch, count)


def test_draws_are_the_documented_ones(stoker, tmp_path):
    steps = [*reader(tmp_path, 40), {"op": "random_crop", "size": 2}, {"op": "flip", "p": 0.5}]
    rows = stoker.rows(steps, "image", "--shuffle", "--seed", 5, "--epoch", 2)
    for position, row in enumerate(rows):
        crop = stream(5, ["random_crop:image:1"], 2, position)
        chance = (next(stream(5, ["flip:image:1", ""], 2, position)) >> 11) / 2**53
        assert row[0, 0, :2].tolist() == [next(crop) % 49, next(crop) % 69 + (chance < 0.5)]


def parts_of_slots(seed, weights, count, low, high):
    if high - low == 1:
        return [low] * count
    middle = (low + high) // 2
    halves = [sum(weights[low:middle]), sum(weights[middle:high])]
    length, lighter = sum(halves) / min(halves), int(halves[1] < halves[0])
    light = set()
    for k in range(int(count / length) + 2):
        start, end = int(k * length + 0.5), int((k + 1) * length + 0.5)
        light.add(start + next(stream(seed, ["", "mix"], 32 * low + high, k)) % (end - start))
    sides = [lighter if slot in light else 1 - lighter for slot in range(count)]
    ranges = [(low, middle), (middle, high)]
    inner = [iter(parts_of_slots(seed, weights, sides.count(n), *ranges[n])) for n in (0, 1)]
    return [next(inner[side]) for side in sides]


def test_a_mix_and_a_split_by_value_follow_the_page(stoker, tmp_path):
    names = [f"speaker {number}" for number in range(40)]
    (tmp_path / "rows.csv").write_text("n,who\n" + "".join(f"1,{name}\n" for name in names))
    table = {"op": "read_manifest", "path": str(tmp_path / "rows.csv"), "fields": {"n": "n"}}

    def indices(*steps, options=()):
        return [int(n) for batch in stoker.batches(list(steps), *options) for n in batch["index"]]

    def is_held(name):
        without_zero = fnv(name) * pow(0x100000001B3, -1, 2**64) & MASK_64
        return (next(stream(5, ["split"], 1, without_zero)) >> 11) / 2**53 < 0.3

    split = {
        "op": "split",
        "part": "validation",
        "validation_fraction": 0.3,
        "by": "who",
        "seed": 5,
    }
    assert indices(table, split) == [number for number, name in enumerate(names) if is_held(name)]

    weights, draws, expected = [0.2, 0.5, 0.3], [0, 0, 0], []
    for part in parts_of_slots(7, weights, 200, 0, 3):
        one_pass = shuffled(7, part, 40, "pass", draws[part] // 40)
        expected.append(40 * part + one_pass[draws[part] % 40])
        draws[part] += 1
    mixed = {"op": "mix", "pipelines": [[table]] * 3, "weights": weights, "samples": 200}
    assert indices(mixed, options=["--shuffle", "--seed=7"]) == expected
