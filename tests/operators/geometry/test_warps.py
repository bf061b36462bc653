"""The pixels of the warps and of padding, against Pillow, OpenCV, NumPy and SciPy."""

import cv2
import numpy as np
import pytest
from PIL import Image
from scenes import coordinates, most_apart, moved, noise, sk, steps
from scipy import ndimage, stats

FILTERS = {"nearest": Image.NEAREST, "bilinear": Image.BILINEAR, "bicubic": Image.BICUBIC}
LEVELS = {"nearest": 0, "bilinear": 2, "bicubic": 2}
SCIPY_MODES = {"edge": "nearest", "reflect": "mirror", "symmetric": "reflect"}
PICTURE = noise(47, 62, 3)
FILL = (10, 20, 30)
each_filter = pytest.mark.parametrize("filter", FILTERS)


def by_pillow(method, numbers, filter, size=(62, 47)):
    return Image.fromarray(PICTURE).transform(
        size, method, numbers, FILTERS[filter], fillcolor=FILL
    )


def by_scipy(picture, points, mode="nearest", order=1):
    places = [points[..., 1] - 0.5, points[..., 0] - 0.5]
    planes = np.moveaxis(picture.astype(float), -1, 0)
    return np.stack(
        [ndimage.map_coordinates(p, places, order=order, mode=mode) for p in planes], -1
    )


def sources(operator, height, width, position=0, **options):
    """The points that a step takes its pixels from, as far as they lie inside."""
    pipeline = getattr(steps, operator)(filter="bilinear", padding_mode="edge", **options)
    return moved(pipeline, coordinates(height, width), position)


@each_filter
@pytest.mark.parametrize("options", [{}, {"expand": True}, {"center": (11, 40)}])
def test_rotate_is_pillows(filter, options):
    for angle in (0, 7.3, -31, 133.7, 180, 200, 777):
        found = moved(steps.rotate(angle=angle, filter=filter, fill=FILL, **options), PICTURE)
        wanted = Image.fromarray(PICTURE).rotate(angle, FILTERS[filter], fillcolor=FILL, **options)
        assert most_apart(found, wanted) <= LEVELS[filter], angle


@pytest.mark.parametrize("k", range(-2, 6))
def test_quarter_turns_are_numpys(k):
    for picture in (PICTURE, noise(5, 9).astype("int64") << 40):
        wanted = np.rot90(picture, k)
        assert most_apart(moved(steps.rot90(k=k), picture), wanted) == 0
        assert most_apart(moved(steps.rotate(angle=90 * k, expand=True), picture), wanted) == 0


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("k", [1, 3])
def test_quarter_turns_are_exact_around_the_sizes_of_vector_blocks(k, channels):
    random = np.random.default_rng(channels)
    for height, width in [(31, 16), (32, 15), (32, 16), (33, 17), (64, 48), (95, 47)]:
        picture = random.integers(0, 256, (height, width, channels), np.uint8)
        assert most_apart(moved(steps.rot90(k=k), picture), np.rot90(picture, k)) == 0


def test_random_quarter_turns_of_squares_are_dense_and_even():
    pictures = np.tile(np.arange(4, dtype="uint8").reshape(1, 2, 2, 1), (400, 1, 1, 1))
    pipeline = sk.read_arrays(image=pictures).rot90(k={"uniform": [0, 3]})
    corners = next(iter(sk.Loader(pipeline, 400)))["image"][:, 0, 0, 0]
    assert stats.chisquare(np.bincount(corners, minlength=4)).pvalue > 0.001


@each_filter
def test_affine_is_the_product_of_its_parts(filter):
    def shift(x, y):
        return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])

    turn = np.vstack([cv2.getRotationMatrix2D((0, 0), -23, 1), [0, 0, 1]])
    shear_x = np.array([[1, -np.tan(np.radians(11)), 0], [0, 1, 0], [0, 0, 1]])
    shear_y = np.array([[1, 0, 0], [-np.tan(np.radians(-7)), 1, 0], [0, 0, 1]])
    scale = np.diag([1.2 * 0.9, 1.2 * 1.1, 1])
    forward = shift(40 + 3.3, 25 - 4) @ turn @ shear_y @ shear_x @ scale @ shift(-31, -23.5)
    pipeline = steps.affine(
        angle=23, translate_x=3.3, translate_y=-4, scale=1.2, scale_x=0.9, scale_y=1.1,
        shear_x=11, shear_y=-7, size=(50, 80), filter=filter, fill=FILL,
    )  # fmt: skip
    wanted = by_pillow(Image.AFFINE, np.linalg.inv(forward)[:2].ravel(), filter, (80, 50))
    assert most_apart(moved(pipeline, PICTURE), wanted) <= LEVELS[filter]


def test_relative_translations_are_whole_pixels_and_center_stays():
    found = moved(steps.affine(translate_x=0.1, relative=True, filter="bilinear"), PICTURE)
    assert most_apart(found[:, 6:], PICTURE[:, :-6]) == 0
    assert most_apart(sources("affine", 9, 9, angle=50, center=(2.5, 6.5))[6, 2], (2.5, 6.5)) < 1e-5


@each_filter
def test_a_given_matrix_is_pillows(filter):
    style = {"filter": filter, "fill": FILL}
    for change in np.random.default_rng(0).normal(size=(12, 3, 3)):
        matrix = np.eye(3) + change * [[0.3, 0.3, 9], [0.3, 0.3, 9], [0.003, 0.003, 0]]
        wanted = by_pillow(Image.PERSPECTIVE, matrix.ravel()[:8], filter)
        for pipeline in (
            steps.warp(matrix=matrix.ravel().tolist(), inverse=True, **style),
            steps.warp(matrix_field="forward", **style),
        ):
            found = moved(pipeline, PICTURE, forward=-3 * np.linalg.inv(matrix))
            assert most_apart(found, wanted) <= LEVELS[filter]
        for affine in (matrix[:2], matrix[:2] * [[1, 0, 1], [0, 1, 1]]):
            found = moved(steps.warp(matrix_field="m", inverse=True, **style), PICTURE, m=affine)
            wanted = by_pillow(Image.AFFINE, affine.ravel(), filter)
            assert most_apart(found, wanted) <= LEVELS[filter]


def test_given_corners_make_opencvs_perspective():
    start, end = np.float32(
        [[[0, 0], [62, 0], [62, 47], [0, 47]], [[5.1, 2], [66, 9.3], [50.7, 38], [1, 30.9]]]
    )
    pipeline = steps.perspective(
        startpoints=start.ravel().tolist(), endpoints=end.ravel().tolist(), size=(40, 70), fill=FILL
    )
    numbers = cv2.getPerspectiveTransform(end, start).ravel()[:8]
    wanted = by_pillow(Image.PERSPECTIVE, numbers, "bilinear", (70, 40))
    assert most_apart(moved(pipeline, PICTURE), wanted) <= 2


def test_random_corners_move_evenly_inwards():
    corners = np.float32([[0, 0], [40, 0], [40, 20], [0, 20]])
    pipeline, picture = steps.perspective(), noise(21, 41)
    found = [pipeline.apply(image=picture, keypoints=corners, position=i) for i in range(400)]
    inwards = np.abs(np.rint([each["keypoints"] for each in found]) - corners).astype(int)
    for axis, choices in enumerate((11, 6)):
        counts = np.bincount(inwards[..., axis].ravel())
        assert len(counts) == choices and stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("mode", SCIPY_MODES)
@pytest.mark.parametrize(("dtype", "levels"), [("uint8", 1.5), ("int16", 0.5), ("float32", 1e-4)])
def test_remap_and_its_borders_are_scipys(mode, dtype, levels):
    points = np.random.default_rng(0).uniform(-150, 200, (30, 41, 2)).astype("float32")
    for channels in (1, 2, 3, 4, 5):
        picture = noise(47, 62, channels).astype(dtype)
        pipeline = steps.remap(map="map", padding_mode=mode)
        found = moved(pipeline, picture, map=points, layout={"image": "HWC"})
        assert found.dtype == dtype
        assert (
            most_apart(found, by_scipy(picture, points.astype(float), SCIPY_MODES[mode])) <= levels
        )


def test_remap_takes_opencvs_indices_and_offsets():
    offsets = np.random.default_rng(0).integers(-200, 200, (47, 62, 2)).astype("float32") / 32
    indices = coordinates(47, 62) - 0.5 + offsets
    wanted = cv2.remap(PICTURE, indices, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT_101)
    for kind, field in (("indices", indices), ("offsets", offsets), ("points", indices + 0.5)):
        pipeline = steps.remap(map="map", kind=kind, padding_mode="reflect")
        assert most_apart(moved(pipeline, PICTURE, map=field.astype(float)), wanted) <= 1


@each_filter
def test_points_that_are_not_finite_get_the_fill(filter):
    points = np.float32([[[np.nan, 1], [1, np.inf], [-np.inf, 1], [1e30, 1], [0.5, 0.5]] * 4])
    for picture in (PICTURE, PICTURE.astype("float32")):
        found = moved(steps.remap(map="map", fill=FILL, filter=filter), picture, map=points)
        assert most_apart(found, [([FILL] * 4 + [PICTURE[0, 0]]) * 4]) == 0


@each_filter
def test_floats_are_pillows(filter):
    plane = PICTURE[..., 0].astype("float32") / 7
    wanted = Image.fromarray(plane).rotate(17, FILTERS[filter], fillcolor=-1)
    assert most_apart(moved(steps.rotate(angle=17, filter=filter, fill=-1), plane), wanted) < 1e-4


@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "uint16", "uint32", "int64", "float16", "float64"]
)
def test_every_dtype_is_warped_alike(dtype):
    picture = (PICTURE // (128 if dtype == "bool" else 2)).astype(dtype)
    for filter in ("nearest", "bilinear"):
        pipeline = steps.rotate(angle=17, filter=filter, fill=1)
        found = moved(pipeline, picture)
        assert found.dtype == dtype
        assert most_apart(found, moved(pipeline, picture.astype("float32"))) <= 0.501


@pytest.mark.parametrize("filter", ["bilinear", "bicubic"])
def test_resized_bools_are_rounded_and_do_not_spread(filter):
    plane = PICTURE[..., 0] > 200
    wanted = Image.fromarray(plane.astype("float32")).resize((100, 80), FILTERS[filter])
    assert most_apart(moved(steps.resize((80, 100), filter=filter), plane), wanted) <= 0.501


def test_blurred_bools_are_rounded_and_do_not_spread():
    plane = PICTURE[..., 0] > 150
    wanted = ndimage.gaussian_filter(plane.astype(float), 1, mode="mirror", truncate=3)
    assert most_apart(moved(steps.gaussian_blur(sigma=1), plane), wanted) <= 0.501


def test_mixed_bools_are_those_of_the_row_with_the_larger_share():
    images = np.array([[True, False, True], [False, True, True]])
    (batch,) = sk.Loader(sk.read_arrays(image=images, label=np.arange(2)).mixup(num_classes=2), 2)
    assert (batch["image"] == (images if batch["label"][0, 0] > 0.5 else images[::-1])).all()


def test_lens_is_opencvs_model():
    camera = np.array([[40, 0, 39.5], [0, 40, 29.5], [0, 0, 1]])
    terms = np.array([-0.2, 0.05, 0, 0])
    wanted, _ = cv2.initUndistortRectifyMap(camera, terms, None, camera, (80, 60), cv2.CV_32FC2)
    assert most_apart(sources("lens", 60, 80, k1=-0.2, k2=0.05), wanted + 0.5) < 0.001


def test_a_full_bulge_squares_the_radius():
    found = np.hypot(*(sources("lens", 60, 60, bulge=1) - 30).T) / 30
    radius = np.hypot(*(coordinates(60, 60) - 30).T) / 30
    assert most_apart(found[radius < 0.95], radius[radius < 0.95] ** 2) < 1e-5


def test_wave_follows_its_sines():
    points = coordinates(47, 62).astype(float)
    x, y = (points - 0.5).transpose(2, 0, 1)
    points += np.stack([3 * np.sin(2 * np.pi * y / 20), 10 * np.cos(2 * np.pi * x / 128)], -1)
    pipeline = steps.wave(amplitude_x=3, wavelength_x=20, phase_y=90, padding_mode="edge")
    assert most_apart(moved(pipeline, PICTURE), by_scipy(PICTURE, points)) <= 1.5


@pytest.mark.parametrize("sigma", [0, 1.3, 3])
def test_elastic_moves_are_smoothed_uniform_noise(sigma):
    def describe(moves):
        inner = np.array(moves)[:, 20:-20, 20:-20]
        spreads = [inner, np.diff(inner, axis=1), np.diff(inner, axis=2), np.diff(inner, axis=3)]
        return np.array([each.std() for each in spreads]), inner.mean()

    grid = coordinates(140, 141)
    found = [sources("elastic", 140, 141, i, alpha=20, sigma=sigma) - grid for i in range(12)]
    uniform = np.random.default_rng(0).uniform(-10, 10, (12, 140, 141, 2))
    wanted, _ = describe(ndimage.gaussian_filter(uniform, (0, sigma, sigma, 0)))
    spreads, mean = describe(found)
    np.testing.assert_allclose(spreads, wanted, rtol=0.05)
    assert abs(mean) < 0.05


@pytest.mark.parametrize("mode", ["constant", *SCIPY_MODES])
def test_padding_is_numpys(mode):
    for picture in (
        noise(9, 7, 3),
        noise(1, 1, 3),
        noise(5, 11, 1),
        noise(9, 7, 4),
        noise(3, 2, 2) / 7,
    ):
        for options, rows, columns in (
            ({"padding": 2}, (2, 2), (2, 2)),
            ({"padding": 25}, (25, 25), (25, 25)),
            ({"padding": (1, 3)}, (3, 3), (1, 1)),
            ({"padding": (5, 0, 0, 4)}, (0, 4), (5, 0)),
            ({"multiple": 12}, (0, 12 - len(picture)), (0, 12 - picture.shape[1])),
            ({"size": (len(picture) + 5, 1), "align_y": 0.5}, (2, 3), (0, 0)),
            ({"size": (1, picture.shape[1] + 6), "padding": 1, "align_x": 1}, (1, 1), (5, 1)),
        ):
            extra = {"constant_values": 9} if mode == "constant" else {}
            wanted = np.pad(picture, (rows, columns, (0, 0)), mode, **extra)
            found = moved(steps.pad_image(padding_mode=mode, fill=9, **options), picture)
            assert most_apart(found, wanted) == 0, options


@pytest.mark.parametrize(
    ("options", "resized", "corner"),
    [
        ({"size": 32}, (32, 24), (0, 4)),
        ({"size": (94, 201)}, (124, 94), (38, 0)),
        ({"size": 100, "enlarge": False, "align_x": 0, "align_y": 1}, (62, 47), (0, 53)),
    ],
)
def test_letterbox_is_pillows_resize_and_paste(options, resized, corner):
    found = moved(steps.letterbox(fill=FILL, **options), PICTURE)
    wanted = Image.new("RGB", tuple(np.broadcast_to(options["size"], 2)[::-1]), FILL)
    wanted.paste(Image.fromarray(PICTURE).resize(resized, Image.BILINEAR), corner)
    assert most_apart(found, wanted) <= 1


def test_zoom_out_draws_size_and_place_evenly():
    picture, pipeline = np.ones((100, 200), np.uint8), steps.random_zoom_out(side_range=(1.5, 3))
    drawn = []
    for position in range(300):
        found = moved(pipeline, picture, position)
        top, left = np.unravel_index(found.argmax(), found.shape)
        assert found.sum() == found[top : top + 100, left : left + 200].sum() == picture.size
        height, width = found.shape
        assert abs(width - 2 * height) <= 1
        drawn.append(((width / 200 - 1.5) / 1.5, top / (height - 100), left / (width - 200)))
    for shares in np.transpose(drawn):
        assert stats.kstest(shares, "uniform").pvalue > 0.001
    placed = steps.random_zoom_out(side_range=2, align_x=0.25, align_y=1, fill=7)
    assert (
        most_apart(
            moved(placed, picture), np.pad(picture, ((100, 0), (50, 150)), constant_values=7)
        )
        == 0
    )


@pytest.mark.parametrize(
    ("operator", "options", "message"),
    [
        ("rotate", {"angle": 1, "expand": True, "center": 0}, "center cannot go with expand"),
        ("warp", {}, "either matrix or matrix_field"),
        ("warp", {"matrix": [1, 0, 0, 1]}, "6 or 9 numbers, not 4"),
        ("warp", {"matrix": [1, 2, 0, 2, 4, 0]}, "no inverse"),
        ("warp", {"matrix_field": "nan"}, "not finite"),
        ("warp", {"matrix_field": "image"}, "6 or 9 numbers"),
        ("perspective", {"startpoints": [0] * 8}, "both startpoints and endpoints"),
        ("perspective", {"startpoints": [0, 0, 1, 1, 2, 2, 0, 5], "endpoints": [1] * 8}, "in line"),
        ("remap", {"map": "nan"}, r"\[height, width, 2\]"),
        ("remap", {"map": "empty"}, "must have 1 to"),
        ("pad_image", {"padding": (1, 2, 3)}, "1, 2 or 4"),
        ("pad_image", {"padding": 1_000_000}, "must have 1 to"),
        ("affine", {"size": 1_000_000}, "must have 1 to"),
        ("letterbox", {"size": 1_000_000}, "must have 1 to"),
        ("random_zoom_out", {"side_range": (3, 2)}, r"\[low, high\]"),
    ],
)
def test_mistakes_are_named(operator, options, message):
    with pytest.raises(sk.Error, match=message):
        pipeline = getattr(steps, operator)(**options)
        moved(pipeline, PICTURE, nan=np.full(6, np.nan), empty=np.zeros((0, 4, 2), "float32"))
