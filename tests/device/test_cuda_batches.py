"""A device's batches are the CPU's, against the driver's double."""

import pickle
import re
import shutil

import numpy as np
import pytest
from conftest import has_module
from PIL import Image
from support.package import sk

# isort: split
import cuda_cases as cases
from cuda_double import PIPELINE, double_driver, first_batch, needs_double
from cuda_sources import DATA

pytestmark = needs_double
driver = pytest.fixture(double_driver, name="driver")


@pytest.mark.parametrize("name", cases.CASES)
def test_the_device_gives_the_bytes_of_the_cpu(driver, name):
    try:
        cases.check_case(name)
    except sk.UnavailableError:
        if has_module("ffmpeg"):
            raise
        pytest.skip("USE_FFMPEG is off")


def test_bad_samples_and_filler_are_those_of_the_cpu(driver):
    cases.check_bad_samples()


def launches_of(driver, pipeline, **options):
    with sk.Loader(pipeline, 4, device="cuda:0", **options) as loader:
        before = driver.counts().launches
        found = loader.batch(0, 0)["image"].numpy()
        np.testing.assert_array_equal(found, first_batch(pipeline, **options)["image"])
        return driver.counts().launches - before, loader.profile()["device"]["copy_bytes"]


def test_a_jpeg_crosses_the_bus_as_its_own_bytes_and_other_kinds_as_pixels(driver, tmp_path):
    rows, columns = np.mgrid[:600, :800]
    photo = Image.fromarray(np.dstack([rows, columns, rows * columns // 99]).astype(np.uint8))
    photo.save(tmp_path / "baseline.jpg")
    photo.save(tmp_path / "progressive.jpg", progressive=True)
    sent = {}
    for name in ("baseline", "progressive", "*"):
        pipeline = (
            sk.read_glob(str(tmp_path / f"{name}.jpg")).decode_image().resize(size=(200, 200))
        )
        sent[name] = launches_of(driver, pipeline)
    assert [launches for launches, _ in sent.values()] == [3, 1, 3]
    assert sent["baseline"][1] < (tmp_path / "baseline.jpg").stat().st_size + 50_000
    assert sent["progressive"][1] > 600 * 800 * 3


def test_a_large_photo_is_decoded_on_the_device_unless_it_would_stay_large(driver, tmp_path):
    values = np.random.default_rng(0).integers(0, 256, (400, 300, 3), np.uint8)
    Image.fromarray(values).save(tmp_path / "photo.jpg")
    decoded = sk.read_glob(str(tmp_path / "*.jpg")).decode_image()
    assert launches_of(driver, decoded.resize(size=(8, 8)))[0] == 3
    assert launches_of(driver, decoded.rotate(angle=9).resize(size=(8, 8)))[0] == 1


@pytest.mark.parametrize(
    "name", ["imagenet-train", "imagenet-val", "imagenet-randaugment", "simclr"]
)
def test_a_recipe_leaves_only_its_reader_to_the_cpu(driver, tmp_path, name):
    (tmp_path / "class").mkdir()
    for kind in ("jpeg_420", "jpeg_restart", "jpeg_progressive", "exif_7_ii"):
        shutil.copy(DATA / f"ok/{kind}.jpg", tmp_path / "class")
    recipe = sk.recipe(name, tmp_path)
    assert "On the CPU: read_folder\n" in sk.Loader(recipe, device="cuda").explain()
    cases.assert_same_epochs(recipe)


@pytest.mark.parametrize(
    ("kernel", "blamed"),
    [
        ("decode_runs", "decode_image"),
        ("convert_colours", "decode_image"),
        ("resample_pictures", "random_resized_crop + flip"),
        ("warp_pictures", "rotate"),
        ("edit_pictures", "equalize + normalize"),
        ("mix_rows", "mixup"),
    ],
)
def test_a_kernel_that_goes_wrong_gives_an_error_that_names_its_step(driver, kernel, blamed):
    files = [np.fromfile(path, np.uint8) for path in sorted(DATA.glob("ok/jpeg_4*"))]
    photos = sk.read_arrays(data=files, label=np.arange(len(files))).decode_image()
    pipeline = (
        cases.cropped(photos).rotate(angle=9).equalize().normalize().mixup(num_classes=len(files))
    )
    message = f"^{re.escape(blamed)}: cuda:0 does not give the CPU's result"
    with sk.Loader(pipeline, 4, device="cuda:0", threads=2) as loader:
        driver.library.double_spoil(f"stoker_{kernel}".encode())
        try:
            with pytest.raises(sk.FatalError, match=message):
                next(iter(loader))
        finally:
            driver.library.double_spoil(None)
        with pytest.raises(sk.FatalError, match=message):
            loader.batch(0, 1)


def test_the_comparison_runs_no_step_twice_and_soon_ends(driver):
    calls = []
    counted = cases.noise().map(lambda image: calls.append(1) or image + np.uint8(len(calls)))
    with sk.Loader(cases.cropped(counted), 4, device="cuda:0") as loader:
        calls.clear()
        loader.batch(0, 0)
        waits = driver.counts().waits
        loader.batch(0, 1)
        assert (len(calls), driver.counts().waits) == (8, waits)


def test_a_stream_of_samples_goes_to_the_device(driver):
    pictures = [np.full((9, 8 + number, 3), number, np.uint8) for number in range(7)]
    pipeline = sk.read_python(lambda: iter(pictures)).resize(size=(4, 4))
    with sk.Loader(pipeline, 3, device="cuda") as loader:
        assert [row[0, 0, 0] for batch in loader for row in batch["image"].numpy()] == [*range(7)]


def test_a_state_and_a_pickle_go_on_at_the_same_batch(driver):
    with sk.Loader(PIPELINE, 4, shuffle=True) as cpu:
        next(iter(cpu))
        state, expected = cpu.state_dict(), cpu.batch(0, 1)["image"]
    with sk.Loader(PIPELINE, 4, device="cuda:1") as loader:
        loader.load_state_dict(state)
        with pickle.loads(pickle.dumps(loader)) as copy:
            for image in (next(iter(each))["image"] for each in (loader, copy)):
                assert image.device == "cuda:1"
                assert image.numpy().tobytes() == expected.tobytes()


def test_the_profile_counts_copies_and_kernels(driver):
    with sk.Loader(PIPELINE, 4, device="cuda") as loader:
        for step in range(2):
            loader.batch(0, step)["image"].numpy()
        profile = loader.profile()
    counted = profile["device"]
    assert (counted["batches"], counted["copies"], counted["kernels"]) == (2, 2, 2)
    assert 8 * 3 * 40 * 36 * 4 < counted["kernel_bytes"] < 8 * 3 * (40 * 36 * 4 + 140 * 110)
    assert "1.00 ms in kernels" in repr(profile)
