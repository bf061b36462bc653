"""Pictures to test on, and torchvision's colour functions written with Pillow."""

import numpy as np
from PIL import Image, ImageEnhance
from support.package import sk


def noise(*shape, low=0, high=256):
    return np.random.default_rng(sum(shape)).integers(low, high, shape, np.uint8)


def scene(height=45, width=67, channels=3):
    """Smooth shapes with grain, whose channels span different parts of the range."""
    coarse = np.moveaxis(noise(5, 6, channels, low=30, high=200), 2, 0)
    planes = [Image.fromarray(plane).resize((width, height), Image.BILINEAR) for plane in coarse]
    return np.dstack(planes) + noise(height, width, channels, high=20)


def step(name, **options):
    return getattr(sk.Pipeline(), name)(**options)


def apply(name, image, layout=None, position=0, **options):
    return step(name, **options).apply(image=image, layout=layout, position=position)["image"]


def replays(image, name, count, **options):
    """For each of `count` samples, the step's draws and its result."""
    images = np.repeat(image[None], count, 0)
    with sk.Loader(getattr(sk.read_arrays(image=images), name)(**options), 1) as loader:
        for index in range(count):
            last = loader.replay(index).steps[-1]
            yield last.parameters["draws"], last.fields["image"]


def pillow(array):
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)


def keeping_alpha(function, array):
    """Applies a function of Pillow images to the colour channels."""
    colours = array.shape[2] - (array.shape[2] in (2, 4))
    return np.dstack([function(pillow(array[..., :colours])), array[..., colours:]])


def turn_hue(image, factor):
    if image.mode == "L":
        return image
    hue, saturation, value = image.convert("HSV").split()
    hue = hue.point(lambda level: (level + int(factor * 255)) % 256)
    return Image.merge("HSV", (hue, saturation, value)).convert("RGB")


def enhancer(kind):
    return lambda image, factor: kind(image).enhance(factor)


BY_FACTOR = {
    "brightness": enhancer(ImageEnhance.Brightness),
    "contrast": enhancer(ImageEnhance.Contrast),
    "saturation": enhancer(ImageEnhance.Color),
    "hue": turn_hue,
    "sharpen": enhancer(ImageEnhance.Sharpness),
}


def jitter_order(draws):
    """The order of color_jitter's four changes, from its last three draws."""
    order = [0]
    for number, place in enumerate(draws[-3:], 1):
        order.append(number)
        order[place], order[number] = number, order[place]
    return order


def assert_close(found, expected, tolerance=0):
    assert found.shape == np.shape(expected)
    np.testing.assert_allclose(found.astype(float), np.asarray(expected), rtol=0, atol=tolerance)
