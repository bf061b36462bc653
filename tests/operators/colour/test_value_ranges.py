"""Changes of tone on floats that do not lie in 0..1."""

import numpy as np
import pytest
from support.package import sk

SCAN = np.random.default_rng(3).normal(300, 80, (5, 6, 7)).astype(np.float32)
SCORES = (SCAN - SCAN.mean()) / SCAN.std()
STEPS = sk.Pipeline()


def after_standardize(steps):
    moved = STEPS.standardize().flip_volume(depth=1).slice(step=-1).then(steps)
    return moved.apply(image=SCAN, layout="DHW", seed=0)["image"]


def test_tones_of_standardized_values_are_not_clipped():
    low, spread = SCORES.min(), np.ptp(SCORES)
    for steps, expected in [
        (STEPS.brightness(1.5), SCORES * 1.5),
        (STEPS.contrast(0.5), SCORES * 0.5),
        (STEPS.color_jitter(brightness=[2, 2], contrast=[3, 3]), SCORES * 6),
        (STEPS.gamma(2), ((SCORES - low) / spread) ** 2 * spread + low),
        (STEPS.gaussian_noise(mean=1, sigma=0), SCORES + 1),
    ]:
        np.testing.assert_allclose(after_standardize(steps), expected, atol=1e-4)


@pytest.mark.parametrize("steps", [STEPS.equalize(), STEPS.jpeg(80), STEPS.shot_noise()])
def test_steps_that_need_a_white_are_refused_after_standardize(steps):
    with pytest.raises(sk.Error, match="before standardize"):
        after_standardize(steps)


@pytest.mark.parametrize("steps", [STEPS.brightness(1.1), STEPS.gamma(2), STEPS.gaussian_noise()])
@pytest.mark.parametrize("values", [SCAN, SCORES])
def test_floats_of_another_range_are_not_clipped_in_silence(steps, values):
    with pytest.raises(sk.SampleError, match="far outside 0..1"):
        steps.apply(image=values[0])


def test_an_overshoot_is_clipped_and_autocontrast_takes_any_range():
    assert STEPS.brightness(1).apply(image=np.float32([[-0.2, 1.3]]))["image"].tolist() == [[0, 1]]
    found = STEPS.autocontrast().apply(image=np.float32([[100, 200, 500]]))["image"]
    np.testing.assert_allclose(found, [[0, 0.25, 1]], atol=1e-6)
