"""Noise against SciPy's distributions, and erasing against NumPy."""

import numpy as np
import pytest
from colour_support import apply, assert_close, noise, replays, scene, sk, step
from scipy import stats

UNLIKELY = 0.001


def flat(value, dtype=np.uint8, channels=3):
    return np.full((200, 201, channels), value, dtype)


def fits(values, probabilities):
    """A chi-squared test of uint8 values, with the rare ones counted together."""
    counts, expected = np.bincount(values.ravel(), minlength=256), probabilities * values.size
    assert not counts[expected == 0].any()
    common = expected >= 10
    counts = np.append(counts[common], counts[~common].sum())
    expected = np.append(expected[common], expected[~common].sum())
    deviation = ((counts - expected) ** 2 / np.maximum(expected, 1)).sum()
    return stats.chi2.sf(deviation, len(counts) - 1) > UNLIKELY


def test_gaussian_noise_is_normal_and_independent():
    found = apply("gaussian_noise", flat(0.5, np.float32), mean=0.25, sigma=2, clip=False)
    values = (found.ravel() - 0.75) / 2
    assert stats.kstest(values, "norm").pvalue > UNLIKELY
    assert stats.binomtest(int((abs(values) > 3).sum()), values.size, 0.0027).pvalue > UNLIKELY
    for lag in (1, 3, 8, 16, 512, 603):
        for series in (values, values**2):
            assert abs(np.corrcoef(series[lag:], series[:-lag])[0, 1]) < 0.012


def test_gaussian_noise_rounds_and_clips():
    below = stats.norm.cdf(np.arange(255) + 0.5, 230, 25.5)
    assert fits(apply("gaussian_noise", flat(230)), np.diff(below, prepend=0, append=1))
    floats = apply("gaussian_noise", flat(0.5, np.float32), sigma=1)
    assert (floats.min(), floats.max()) == (0, 1)
    assert apply("gaussian_noise", flat(30000, np.uint16)).std() == pytest.approx(6553.5, rel=0.01)


def philox(counter, key):
    keys = [key & 0xFFFFFFFF, key >> 32]
    for _ in range(10):
        first, second = 0xD2511F53 * counter[0], 0xCD9E8D57 * counter[2]
        mixed = [
            second >> 32 ^ counter[1] ^ keys[0],
            second,
            first >> 32 ^ counter[3] ^ keys[1],
            first,
        ]
        counter = [word & 0xFFFFFFFF for word in mixed]
        keys = [keys[0] + 0x9E3779B9, keys[1] + 0xBB67AE85]
    return counter


def generator_words(key, rounds):
    a, b, c, d = np.array([philox([lane, 0, 0, 0], key) for lane in range(8)], np.uint32).T.copy()
    for _ in range(rounds):
        yield ((a + d) << 7 | (a + d) >> 25) + a
        c, d = c ^ a, d ^ b
        a, b, c, d = a ^ d, b ^ c, c ^ b << 9, d << 11 | d >> 21


def test_the_generator_is_the_one_that_the_manual_defines():
    picture = np.zeros((1, 1600, 1), np.float32)
    ((draws, found),) = replays(picture, "gaussian_noise", 1, sigma=1, clip=False)
    first, second = np.array(list(generator_words(draws[0], 200))).reshape(100, 2, 8).swapaxes(0, 1)
    radius = np.sqrt(-2 * np.log((first >> 1 | 1) / 2**31)) * np.where(second & 1, -1, 1)
    angle = (second.astype(np.int32) >> 2) * (np.pi / 2**31)
    pair = np.array([radius * np.cos(angle), radius * np.sin(angle)])
    assert_close(found.ravel(), np.where(second & 2, pair[::-1], pair).swapaxes(0, 1).ravel(), 1e-5)


@pytest.mark.parametrize("photons", [0.5, 3, 60, 254.5, 1024, 5000])
@pytest.mark.parametrize("level", [0, 1, 100, 255])
def test_shot_noise_is_poisson(photons, level):
    counts = np.arange(8000)
    levels = np.minimum(np.floor(counts / photons * 255 + 0.5), 255).astype(int)
    chances = np.bincount(levels, stats.poisson.pmf(counts, level / 255 * photons), 256)
    assert fits(apply("shot_noise", flat(level), photons=photons), chances)


@pytest.mark.parametrize("value", [0.01, 0.09, 0.1, 0.4])
def test_shot_noise_on_floats_is_poisson(value):
    counts = apply("shot_noise", flat(value, np.float32), photons=100) * 100
    assert_close(counts, counts.round(), 1e-4)
    assert fits(counts.round().astype(int), stats.poisson.pmf(np.arange(256), value * 100))


@pytest.mark.parametrize("per_channel", [False, True])
def test_salt_and_pepper_has_its_shares(per_channel):
    options = {"amount": 0.2, "salt_vs_pepper": 0.25, "per_channel": per_channel}
    found = apply("salt_and_pepper_noise", flat(9), **options)
    assert fits(found[..., 1], np.bincount([0, 9, 255], [0.15, 0.8, 0.05]))
    assert (found[..., :1] == found).all() != per_channel
    words = apply("salt_and_pepper_noise", flat(9 * 257, np.uint16), **options)
    assert_close(words, found.astype(int) * 257)
    assert (apply("salt_and_pepper_noise", flat(9), amount=1, salt_vs_pepper=1) == 255).all()
    assert (apply("salt_and_pepper_noise", flat(9), amount=0) == 9).all()


@pytest.mark.parametrize("name", ["gaussian_noise", "shot_noise", "salt_and_pepper_noise"])
def test_noise_keeps_alpha_and_differs_between_samples_and_frames(name):
    picture = scene(channels=4)
    clip = apply(name, np.stack([picture, picture]), "FHWC")
    assert (clip[..., 3] == picture[..., 3]).all()
    assert_close(apply(name, picture), clip[0])
    assert (clip[0] != clip[1]).any()
    assert (apply(name, picture, position=1) != clip[0]).any()


def test_random_erasing_has_torchvisions_distribution():
    source = sk.read_arrays(image=np.ones((1500, 40, 90, 1), np.uint8))
    (batch,) = sk.Loader(source.random_erasing(), 1500)
    erased = batch["image"][..., 0] == 0
    rows, columns = erased.any(2), erased.any(1)
    assert (erased == rows[:, :, None] & columns[:, None]).all()
    found = rows.sum(1), columns.sum(1), rows.argmax(1), columns.argmax(1)

    rng = np.random.default_rng(0)
    area = 40 * 90 * rng.uniform(0.02, 0.33, 30000)
    ratio = np.exp(rng.uniform(np.log(0.3), np.log(3.3), 30000))
    height, width = np.sqrt([area * ratio, area / ratio]).round().astype(int)
    height, width = (side[(height < 40) & (width < 90)] for side in (height, width))
    expected = height, width, rng.integers(0, 41 - height), rng.integers(0, 91 - width)
    for ours, theirs in zip(found, expected):
        assert stats.ks_2samp(ours, theirs, method="asymp").pvalue > UNLIKELY


def test_random_erasing_paints_a_colour_or_noise_or_nothing():
    found = apply("random_erasing", flat(9), fill=(1, 2, 3))
    assert np.unique(found.reshape(-1, 3), axis=0).tolist() == [[1, 2, 3], [9, 9, 9]]
    floats = apply("random_erasing", flat(99, np.float32), noise=True)
    assert stats.kstest(floats[floats != 99], "norm").pvalue > UNLIKELY
    assert_close(apply("random_erasing", flat(99, np.float16), noise=True), floats, 4e-3)
    assert fits(apply("random_erasing", flat(9), noise=True)[floats != 99], np.full(256, 1 / 256))
    assert (apply("random_erasing", flat(9), scale=1, ratio=1) == 9).all()


def test_erase_paints_what_lies_inside_the_picture():
    expected = scene()
    expected[:7, 60:] = (1, 2, 3)
    found = apply("erase", scene(), top=-3, left=60, height=10, width=99, fill=(1, 2, 3))
    assert_close(found, expected)
    assert_close(apply("erase", scene(), top=99, left=0, height=5, width=5), scene())


def test_erase_paints_each_box_of_a_field():
    pipeline, expected = step("erase", boxes="holes"), scene()
    holes = np.array([[1, 2, 5, 9], [10.4, 20.6, 12.6, np.inf], [9, 9, 3, 3]], np.float32)
    expected[2:9, 1:5] = expected[21:, 10:13] = 0
    assert_close(pipeline.apply(image=scene(), holes=holes)["image"], expected)
    assert_close(pipeline.apply(image=scene(), holes=holes[:0])["image"], scene())
    with pytest.raises(sk.Error, match="box 0 has a NaN"):
        pipeline.apply(image=scene(), holes=holes * np.nan)
    with pytest.raises(sk.Error, match="4"):
        pipeline.apply(image=scene(), holes=holes[:, :3])


@pytest.mark.parametrize(
    ("tile", "ratio", "angle", "shift"),
    [
        (10, 0.5, 0, 0),
        (7, 0.3, 0, -3),
        (13, 0.6, 31, 2.3),
        (2, 0.5, -100, 0.1),
        (9, 1, 45, 0.5),
        (9, 0, 0, 0),
    ],
)
def test_grid_mask_follows_its_formula(tile, ratio, angle, shift):
    picture, (y, x) = noise(50, 61, 3, low=1), np.mgrid[:50, :61]
    sine, cosine = np.sin(np.radians(angle)), np.cos(np.radians(angle))
    across, down = x * cosine - y * sine - shift, x * sine + y * cosine - 2 * shift
    covered = (across % tile < ratio * tile) & (down % tile < ratio * tile)
    found = apply(
        "grid_mask", picture, tile=tile, ratio=ratio, angle=angle, shift_x=shift, shift_y=2 * shift
    )
    assert_close(found, picture * ~covered[..., None])
