"""The OpenCV module's operators against SciPy and NumPy, and its manners in a process."""

import numpy as np
import pytest
from conftest import forks_among_busy_threads, needs_module, starts_threads_after_a_fork
from module_support import noise
from support.package import needs, rows, run_script, sk
from support.pictures import assert_same

ndimage = pytest.importorskip("scipy.ndimage")
pytestmark = needs_module("opencv")
NONE = sk.Pipeline()


def result(steps, image, layout=None, **fields):
    layout = layout or "HWC"[: image.ndim]
    return steps.apply(image=image, layout={"image": layout}, **fields)["image"]


@pytest.mark.parametrize(
    ("dtype", "size"),
    [(np.uint8, 1), (np.uint8, 3), (np.uint8, 7), (np.uint8, 21), (bool, 7)]
    + [(dtype, size) for dtype in (np.uint16, np.int16, np.float32) for size in (3, 5)],
)
@pytest.mark.parametrize("shape", [(23, 40, 3), (9, 11, 2), (1, 9, 1), (6, 1, 4), (1, 1, 5)])
def test_median_equals_scipys(shape, dtype, size):
    image = noise(shape, dtype)
    expected = ndimage.median_filter(image, (size, size, 1), mode="nearest")
    assert_same(result(NONE.median_blur(kernel_size=size), image), expected)


def footprint(name, size):
    y, x = np.indices((size, size)) - size // 2
    shapes = {"square": x == x, "cross": x * y == 0, "disk": np.hypot(x, y) <= size // 2}
    return shapes[name][..., None]


def morphology(image, operation, window, iterations):
    def repeat(function, values):
        for _ in range(iterations):
            values = function(values, footprint=window, mode="nearest")
        return values

    eroded, dilated = repeat(ndimage.grey_erosion, image), repeat(ndimage.grey_dilation, image)
    opened, closed = repeat(ndimage.grey_dilation, eroded), repeat(ndimage.grey_erosion, dilated)
    return {
        "erode": eroded,
        "dilate": dilated,
        "open": opened,
        "close": closed,
        "gradient": dilated - eroded,
        "top_hat": image - opened,
        "black_hat": closed - image,
    }[operation]


@pytest.mark.parametrize(
    "operation", ["erode", "dilate", "open", "close", "gradient", "top_hat", "black_hat"]
)
@pytest.mark.parametrize("name", ["square", "disk", "cross"])
def test_morphology_equals_scipys(operation, name):
    for dtype, shape, size, iterations in [
        (np.uint8, (23, 40, 3), 3, 1),
        (np.uint8, (23, 40, 1), 1, 2),
        (np.uint16, (19, 17, 2), 5, 2),
        (np.int16, (1, 1, 1), 3, 1),
        (np.float32, (20, 21, 4), 7, 1),
        (np.float64, (3, 30, 1), 9, 3),
        (bool, (20, 20, 1), 3, 1),
    ]:
        image = noise(shape, dtype)
        steps = NONE.morphology(
            operation=operation, kernel_size=size, footprint=name, iterations=iterations
        )
        expected = morphology(image.astype(float), operation, footprint(name, size), iterations)
        assert_same(result(steps, image), expected.astype(dtype), dtype)


def tile_table(tile, levels, clip_limit):
    """Counts over the limit are shared by all bins, and the remainder by evenly spaced ones."""
    counts = np.bincount(tile.ravel(), minlength=levels)
    if clip_limit:
        kept = np.minimum(counts, max(1, int(clip_limit * tile.size / levels)))
        share, remainder = divmod(tile.size - kept.sum(), levels)
        counts = kept + share
        counts[np.arange(remainder) * (levels // max(remainder, 1))] += 1
    return np.rint(np.cumsum(counts) * (levels - 1) / tile.size)


def clahe(plane, clip_limit, grid):
    """For a plane that the grid divides."""
    levels = np.iinfo(plane.dtype).max + 1
    tables = np.array(
        [
            [tile_table(tile, levels, clip_limit) for tile in np.split(band, grid[1], axis=1)]
            for band in np.split(plane, grid[0])
        ]
    )
    y, x = np.indices(plane.shape)
    place = [y * grid[0] / plane.shape[0] - 0.5, x * grid[1] / plane.shape[1] - 0.5, plane]
    return ndimage.map_coordinates(tables, place, order=1, mode="nearest")


def dull(shape, dtype):
    levels = np.iinfo(dtype).max + 1
    slope = np.linspace(0, levels / 2, shape[1]).astype(dtype)[:, None]
    return noise(shape, dtype, levels // 8) + slope


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize(("clip_limit", "grid"), [(4, (2, 3)), (0, (3, 1)), (1.5, (1, 1))])
def test_clahe_equals_its_definition(dtype, clip_limit, grid):
    image = dull((60, 90, 3), dtype)
    steps = NONE.clahe(clip_limit=clip_limit, grid_size=grid, per_channel=True)
    expected = np.dstack([clahe(image[..., c], clip_limit, grid) for c in range(3)])
    np.testing.assert_allclose(result(steps, image), expected, atol=1)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_clahe_changes_only_the_luma_of_a_colour_picture(dtype):
    image = dull((61, 83, 4), dtype)
    weights = np.array([19595, 38470, 7471, 0]) / 65536
    luma = np.floor(image @ weights + 0.5).astype(dtype)
    gain = result(NONE.clahe(), luma).astype(int) - luma
    expected = np.clip(image + gain[..., None] * [1, 1, 1, 0], 0, np.iinfo(dtype).max)
    assert gain.any()
    assert_same(result(NONE.clahe(), image), expected.astype(dtype))


@needs("cv2")
@pytest.mark.parametrize("shape", [(61, 83), (1, 1), (3, 200)])
def test_clahe_pads_as_opencv_does_where_the_grid_does_not_divide(shape):
    import cv2

    plane = noise(shape, levels=60)
    assert_same(result(NONE.clahe(), plane), cv2.createCLAHE(4.0, (8, 8)).apply(plane))


@needs("cv2")
def test_clahe_in_lab_equalises_the_lightness():
    import cv2

    image, steps = dull((61, 83, 3), np.uint8), NONE.clahe(space="lab")
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2LAB)
    lab[..., 0] = cv2.createCLAHE(4.0, (8, 8)).apply(lab[..., 0].copy())
    assert_same(result(steps, image), cv2.cvtColor(lab, cv2.COLOR_LAB2RGB))


def test_clahe_in_lab_refuses_what_it_would_treat_otherwise():
    with pytest.raises(sk.SampleError, match="uint8 RGB with its channels last"):
        result(NONE.clahe(space="lab"), dull((3, 9, 9), np.uint8), "CHW")
    with pytest.raises(sk.InvalidError, match="either per_channel or space"):
        result(NONE.clahe(space="lab", per_channel=True), dull((9, 9, 3), np.uint8))


def sites(pattern, shape):
    """Which colour each pixel has, as three masks."""
    cell = np.array(list(pattern)).reshape(2, 2)
    colours = np.tile(cell, shape)[: shape[0], : shape[1]]
    return np.dstack([colours == colour for colour in "rgb"])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("pattern", ["rggb", "grbg", "gbrg", "bggr"])
@pytest.mark.parametrize("shape", [(20, 70), (7, 9), (3, 3)])
def test_debayer_takes_the_mean_of_the_nearest_samples(pattern, dtype, shape):
    mosaic, known = noise(shape, dtype), sites(pattern, shape)
    sums = ndimage.correlate(known * mosaic[..., None].astype(int), np.ones((3, 3, 1), int))
    counts = ndimage.correlate(known.astype(int), np.ones((3, 3, 1), int))
    inner = np.where(known, mosaic[..., None], (sums + counts // 2) // counts)[1:-1, 1:-1]
    expected = np.pad(inner, [(1, 1), (1, 1), (0, 0)], mode="edge").astype(dtype)
    assert_same(result(NONE.debayer(pattern=pattern), mosaic), expected)


@pytest.mark.parametrize("pattern", ["rggb", "grbg", "gbrg", "bggr"])
def test_edge_aware_debayer_keeps_green_sharp_across_stripes(pattern):
    scene = np.broadcast_to(np.uint8([[200, 0, 30]]), (12, 40, 3)).copy()
    scene[..., 1] = np.arange(40) ** 2 // 6
    for picture in (scene, scene.swapaxes(0, 1)):
        mosaic = (picture * sites(pattern, picture.shape[:2])).max(axis=2)
        found = result(NONE.debayer(pattern=pattern, method="edge_aware"), mosaic)
        assert_same(found[1:-1, 1:-1], picture[1:-1, 1:-1])


@pytest.mark.parametrize(("top", "left"), [(0, 1), (1, 0), (3, 5), (2, 4)])
def test_debayer_follows_a_crop_of_the_sensor(top, left):
    mosaic = noise((16, 18))
    whole = result(NONE.debayer(pattern="grbg"), mosaic)
    steps = NONE.debayer(pattern="grbg", top={"field": "y"}, left={"field": "x"})
    part = result(steps, mosaic[top:, left:], y=top, x=left)
    assert_same(part[1:, 1:], whole[top + 1 :, left + 1 :])


STEPS = {
    "clahe": (NONE.clahe, {"grid_size": 2}, 3),
    "median_blur": (NONE.median_blur, {"kernel_size": 5}, 3),
    "morphology": (NONE.morphology, {"operation": "close"}, 3),
    "debayer": (NONE.debayer, {"pattern": "rggb"}, 1),
}


@pytest.mark.parametrize("name", STEPS)
def test_planes_and_clips_give_what_each_packed_frame_does(name):
    step, parameters, channels = STEPS[name]
    steps, clip = step(**parameters), noise((3, 14, 18, channels))
    expected = np.stack([result(steps, frame) for frame in clip])
    assert_same(result(steps, clip, "FHWC"), expected)
    planes = result(steps, clip.transpose(0, 3, 1, 2), "FCHW")
    assert_same(planes, expected.transpose(0, 3, 1, 2))
    assert_same(result(steps, clip[0].transpose(2, 0, 1), "CHW"), planes[0])
    assert result(steps, clip[0, :0]).shape == (0, 18, 3)


def test_numbers_vary_by_sample_and_p_leaves_some_alone():
    image = noise((15, 15))
    steps = NONE.median_blur(kernel_size={"uniform": [2, 5]}, p=0.5)
    answers = [ndimage.median_filter(image, size, mode="nearest").tobytes() for size in (1, 3, 5)]
    chosen = [answers.index(result(steps, image, position=n).tobytes()) for n in range(400)]
    np.testing.assert_allclose(np.bincount(chosen) / 400, [0.5, 0.25, 0.25], atol=0.08)


@pytest.mark.parametrize(
    ("name", "parameters", "image", "cause"),
    [
        ("median_blur", {"kernel_size": 4}, noise((5, 5)), "must be odd, not 4"),
        ("median_blur", {"kernel_size": 7}, noise((5, 5), np.float32), "at most 5"),
        ("median_blur", {"kernel_size": {"choice": [7]}}, noise((5, 5), np.int16), "at most 5"),
        ("clahe", {}, noise((5, 5), np.float32), "uint8 or uint16, not float32"),
        ("morphology", {"operation": "open"}, noise(5), "must be a picture"),
        ("debayer", {"pattern": "rggb"}, noise((5, 5, 3)), "1 channel, not 3"),
        ("debayer", {"pattern": "rggb"}, noise((2, 5)), "at least 3x3"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_cause(name, parameters, image, cause):
    with pytest.raises(sk.Error, match=cause):
        result(getattr(NONE, name)(**parameters), image)


def test_threads_change_no_byte(tmp_path):
    for number in range(24):
        np.save(tmp_path / f"{number:02}.npy", noise((60 + number, 80, 3)))
    steps = sk.read_numpy(tmp_path, output="image", layout="HWC").clahe().median_blur()
    for one, other in zip(rows(steps, "image", threads=1), rows(steps, "image", threads=4)):
        assert_same(one, other)


@needs("cv2")
def test_opencvs_pool_is_neither_changed_nor_started_and_a_fork_works():
    run_script("""
        import cv2
        steps = sk.Pipeline().debayer(pattern="rggb").clahe()
        mosaic = np.random.default_rng(0).integers(0, 256, (600, 600), np.uint8)
        run = lambda: steps.apply(image=mosaic, layout={"image": "HW"})["image"]
        threads = lambda: (cv2.getNumThreads(), len(os.listdir("/proc/self/task")))
        before = threads()
        expected = run()
        assert threads() == before
        if not os.fork():
            os._exit(not np.array_equal(run(), expected))
        assert os.wait()[1] == 0
    """)


MOSAICS = """
import time
for number in range(16):
    mosaic = np.random.default_rng(number).integers(0, 256, (200 + number, 300), np.uint8)
    np.save(f"{sys.argv[1]}/{number:02}.npy", mosaic)
steps = sk.read_numpy(sys.argv[1], output="image", layout="HW").debayer(pattern="rggb")
steps = steps.clahe(space="lab").center_crop(size=8)

def load():
    with sk.Loader(steps, batch_size=16, threads=4) as loader:
        return next(iter(loader))["image"].copy()
"""


def test_overlapping_workers_leave_no_thread_behind(tmp_path):
    script = """
import threading
# The thread sanitizer starts a thread of its own with the program's first.
threading.Thread(target=time.sleep, args=[3600], daemon=True).start()
threads = lambda: len(os.listdir("/proc/self/task"))
before = threads()
for _ in range(10):
    load()
deadline = time.monotonic() + 30
while threads() > before:
    assert time.monotonic() < deadline, "a thread stayed, as those of OpenCV's pool do"
    time.sleep(0.05)
"""
    run_script(MOSAICS + script, tmp_path)


@forks_among_busy_threads
@starts_threads_after_a_fork
def test_a_fork_among_overlapping_workers_can_load(tmp_path):
    script = """
import warnings
warnings.simplefilter("ignore", DeprecationWarning)
expected = load()
with sk.Loader(steps, batch_size=1, threads=4, prefetch=64) as busy:
    for _ in busy:
        if not os.fork():
            os._exit(not np.array_equal(load(), expected))
        assert os.wait()[1] == 0
"""
    run_script(MOSAICS + script, tmp_path)


@needs("cv2")
@forks_among_busy_threads
@starts_threads_after_a_fork
def test_a_child_forked_after_overlapping_workers_has_opencvs_pool(tmp_path):
    script = """
import cv2, warnings
warnings.simplefilter("ignore", DeprecationWarning)

def threads_in_a_child():
    if not os.fork():
        cv2.setNumThreads(2)
        cv2.cvtColor(np.zeros((2000, 2000, 3), np.uint8), cv2.COLOR_RGB2Lab)
        os._exit(len(os.listdir("/proc/self/task")))
    return os.waitstatus_to_exitcode(os.wait()[1])

expected = threads_in_a_child()
for _ in range(5):
    load()
    assert threads_in_a_child() == expected
"""
    run_script(MOSAICS + script, tmp_path)
