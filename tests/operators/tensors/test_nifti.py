"""decode_nifti against nibabel, its bad files, and the recipe volume-segmentation."""

import gzip
import itertools
import struct
import subprocess
import sys

import numpy as np
import pytest
from conftest import needs_module
from support.package import ENVIRONMENT, ROOT, sk
from tensor_support import INTEGERS, STEPS, assert_close, assert_same, noise, one_batch

nibabel = pytest.importorskip("nibabel")
pytestmark = [needs_module("nifti"), pytest.mark.usefixtures("nothing_is_printed")]
SHAPE = (35, 6, 7)
VALUES = noise(SHAPE, "int16")
TURN = nibabel.eulerangles.euler2mat(0.2, -0.1, 0.3)
OBLIQUE = nibabel.affines.from_matvec(TURN * [-0.7, 1.1, 3], [90, -126, -72])
ORIENTATIONS = [
    "".join(letters)
    for axes in itertools.permutations(["RL", "AP", "SI"])
    for letters in itertools.product(*axes)
]
PAIR = STEPS.decode_nifti(channels=1).decode_nifti(input="mask", output="mask")


def file_of(values=VALUES, affine=OBLIQUE, **fields):
    """With fields of the header overwritten, as nibabel would not save them."""
    whole = nibabel.Nifti1Image(values, affine, dtype=values.dtype).to_bytes()
    header = nibabel.Nifti1Header(whole[:348])
    for name, value in fields.items():
        header[name] = value
    return header.binaryblock + whole[348:]


def decode(file, layout="DHW", **options):
    return STEPS.decode_nifti(layout=layout, **options).apply(data=file)


def assert_equals_nibabels(file, kind=nibabel.Nifti1Image):
    expected, found = kind.from_bytes(file), decode(file, dtype="float64")
    assert_same(found["image"], expected.get_fdata())
    assert_close(found["affine"], expected.affine, "float64", atol=1e-6)


def turned(image, letters):
    tools = nibabel.orientations
    order = tools.ornt_transform(tools.io_orientation(image.affine), tools.axcodes2ornt(letters))
    return image.as_reoriented(order)


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("order", "<>")
def test_every_dtype_version_and_byte_order_gives_nibabels_values(kind, order):
    for dtype in [*INTEGERS, "float32", "float64"]:
        values, header = noise(SHAPE, dtype), kind.header_class(endianness=order)
        file = kind(values, OBLIQUE, header, dtype=dtype).to_bytes()
        assert struct.unpack_from(f"{order}i", file)[0] in (348, 540)
        assert_equals_nibabels(file, kind)
        assert_same(decode(gzip.compress(file), dtype=dtype)["image"], values)
        assert_same(decode(file)["image"], values.astype("float32"))


@pytest.mark.parametrize(
    "fields",
    [
        {"scl_slope": 0.25, "scl_inter": -1024},
        {"scl_slope": 0, "scl_inter": 5},
        {"scl_slope": np.nan, "scl_inter": np.nan},
        {"qform_code": 1, "qoffset_x": 5},
        {"qform_code": 1, "qoffset_x": 5, "sform_code": 0},
        {"qform_code": 1, "sform_code": 0, "pixdim": [0, 2, 3, 4, 1, 1, 1, 1]},
        {"qform_code": 0, "sform_code": 0},
    ],
    ids=str,
)
def test_scaling_and_the_choice_of_affine_are_nibabels(fields):
    assert_equals_nibabels(file_of(**fields))


def test_extensions_an_odd_offset_and_trailing_bytes_are_passed_over():
    image = nibabel.Nifti1Image(VALUES, OBLIQUE)
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"a remark" * 99))
    odd = file_of(vox_offset=353)
    for file in (image.to_bytes(), odd[:352] + b"?" + odd[352:], file_of() + bytes(999)):
        for stored in (file, gzip.compress(file)):
            assert_same(decode(stored, dtype="int16")["image"], VALUES)


def test_a_file_of_several_gzip_members_is_read_whole():
    file = file_of()
    members = b"".join(gzip.compress(file[at : at + 200]) for at in range(0, len(file), 200))
    assert_same(decode(members, dtype="int16")["image"], VALUES)


def test_further_axes_and_colours_become_channels():
    series = noise((*SHAPE, 3), "uint8")
    colours = series.view([(name, "u1") for name in "RGB"])[..., 0]
    for file in (file_of(series), file_of(series[:, :, :, None]), file_of(colours)):
        assert_same(decode(file, "DHWC", dtype="uint8")["image"], series)
        assert_same(decode(file, "CDHW", dtype="uint8")["image"], np.moveaxis(series, 3, 0))
        with pytest.raises(sk.Error, match="3 channels, but the field has 1; give a layout with C"):
            decode(file)
    assert_same(decode(file_of(VALUES[..., 0]), dtype="int16")["image"], VALUES[..., :1])


@pytest.mark.parametrize("stored", ["LAS", "SPR"])
def test_each_orientation_is_nibabels(stored):
    image = turned(nibabel.Nifti1Image(VALUES, OBLIQUE), stored)
    for letters in ORIENTATIONS:
        expected = turned(image, letters)
        found = decode(image.to_bytes(), orientation=letters, dtype="int16", spacing_output="mm")
        assert_same(found["image"], expected.dataobj)
        assert_close(found["affine"], expected.affine, "float64", atol=1e-4)
        assert_close(found["mm"], nibabel.affines.voxel_sizes(expected.affine), "float64")


def test_a_mask_stays_on_its_volume_however_it_is_stored():
    labels = (VALUES % 5).astype("uint8")
    for letters in ORIENTATIONS:
        mask = turned(nibabel.Nifti1Image(labels, OBLIQUE), letters).to_bytes()
        assert_same(PAIR.apply(data=file_of(), mask=mask)["mask"], labels)


def test_a_mask_that_lies_elsewhere_is_refused_unless_it_gets_its_own_affine():
    labels = (VALUES % 5).astype("uint8")
    shifted = OBLIQUE @ nibabel.affines.from_matvec(np.eye(3), [0, 0.5, 0])
    apart = STEPS.decode_nifti(channels=1).decode_nifti(input="mask", output="mask", affine="own")
    for affine in (np.eye(4), shifted, OBLIQUE @ np.diag([1.1, 1, 1, 1])):
        files = {"data": file_of(), "mask": file_of(labels, affine)}
        with pytest.raises(sk.Error, match='the mask lie elsewhere than "affine" says'):
            PAIR.apply(**files)
        assert_same(apart.apply(**files)["mask"], labels)


def test_a_mask_with_its_own_affine_is_not_left_unturned():
    files = {"data": file_of(), "mask": file_of((VALUES % 5).astype("uint8"), np.eye(4))}
    scan = STEPS.decode_nifti(channels=1, orientation="RAS")
    mask = STEPS.decode_nifti(input="mask", output="mask", affine="own")
    for first, second in ((scan, mask), (mask, scan)):
        with pytest.raises(ValueError, match="leave orientation out of both"):
            first.then(second).apply(**files)


@pytest.mark.parametrize("scan", ["image", "scan"])
@pytest.mark.parametrize("labels", ["mask", "label", "seg"])
def test_labels_and_further_scans_follow_whatever_their_names(scan, labels):
    values = (VALUES % 5).astype("uint8")
    steps = (
        STEPS.decode_nifti(channels=1, output=scan)
        .decode_nifti(input=labels, output=labels)
        .decode_nifti(input="t2", output="t2", channels=1)
        .flip_volume(depth=1, input=scan)
    )
    found = steps.apply(data=file_of(), t2=file_of(-VALUES), **{labels: file_of(values)})
    assert_same(found[scan][0], VALUES[::-1].astype("float32"))
    assert_same(found["t2"][0], (-VALUES)[::-1].astype("float32"))
    assert_same(found[labels], values[::-1])


def test_a_mask_that_cannot_tell_its_scan_is_not_left_behind():
    steps = STEPS.decode_nifti(channels=1, output="scan")
    steps = steps.decode_nifti(input="mask", output="mask", affine="own")
    with pytest.raises(ValueError, match='"mask" moves with "image", which the sample does not'):
        steps.flip_volume(depth=1, input="scan").apply(data=file_of(), mask=file_of(VALUES % 5))


def test_the_affine_follows_a_mask_that_has_no_scan():
    steps = STEPS.decode_nifti(output="mask").flip_volume(depth=1, input="mask")
    expected = turned(nibabel.Nifti1Image(VALUES, OBLIQUE), "RAS").affine
    assert_close(steps.apply(data=file_of(VALUES % 5))["affine"], expected, "float64", atol=1e-4)


def test_an_error_tells_which_of_a_samples_files_is_bad():
    with pytest.raises(sk.Error, match='its "mask": this is not a NIfTI file'):
        PAIR.apply(data=file_of(), mask=b"text")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_values_that_are_no_numbers_stay_or_are_replaced(dtype):
    values = VALUES.astype(dtype)
    values[[0, 20, 34], 1, 2] = np.nan, np.inf, -np.inf
    np.testing.assert_array_equal(decode(file_of(values))["image"], values)
    found = decode(file_of(values), non_finite=-7)["image"]
    assert_same(found, np.nan_to_num(values, nan=-7, posinf=-7, neginf=-7).astype("float32"))


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
@pytest.mark.parametrize("letters", ["LAS", "RPI", "PRS", "ASL"])
def test_volumes_larger_than_a_vector_each_way_are_turned_rightly(dtype, letters):
    image = nibabel.Nifti1Image(noise((83, 17, 37), dtype), OBLIQUE)
    found = decode(image.to_bytes(), orientation=letters, dtype=dtype)
    assert_same(found["image"], turned(image, letters).dataobj)


def test_labels_are_kept_exactly_or_refused():
    labels = (VALUES % 5).astype("float32")
    rescaled = nibabel.Nifti1Image(labels, OBLIQUE, dtype="int16").to_bytes()
    for mask in (file_of(labels), rescaled):
        assert_same(PAIR.apply(data=file_of(), mask=mask)["mask"], labels.astype("uint8"))
    for value in (1035, -1, 0.4, np.nan):
        labels[3, 2, 1] = value
        with pytest.raises(sk.Error, match=f"value {value}, which uint8 cannot hold; set dtype"):
            PAIR.apply(data=file_of(), mask=file_of(labels))


def damaged(file):
    return file[:-9] + bytes([file[-9] ^ 1]) + file[-8:]


BAD_FILES = [
    (b"", "not a NIfTI file"),
    (gzip.compress(b"<html>" * 99), "not a NIfTI file"),
    (file_of()[:100], "header ends early"),
    (file_of()[:-1], "truncated"),
    (gzip.compress(file_of()[:-1]), "truncated"),
    (gzip.compress(file_of())[:-20], "damaged or truncated"),
    (damaged(gzip.compress(file_of())), "damaged"),
    (gzip.compress(file_of(dim=[3, 2000, 2000, 2000, 1, 1, 1, 1])), "truncated"),
    (file_of(dim=[7, *[30000] * 7]), "more than 16 GiB"),
    (file_of(dim=[3, 4, -4, 4, 1, 1, 1, 1]), "axis of length -4"),
    (file_of(dim=[9, *[1] * 7]), "9 axes"),
    (file_of(magic=b"ni1"), r"\.img file"),
    (file_of(vox_offset=np.nan), "vox_offset"),
    (file_of(VALUES.astype("complex64")), "COMPLEX64"),
    (file_of(scl_slope=2, scl_inter=np.inf), "intercept"),
    (file_of(srow_y=[0, np.nan, 0, 0]), "affine has a value that is no number"),
    (file_of(srow_x=0, srow_y=0, srow_z=0), "no orientation"),
]


@pytest.mark.parametrize(("file", "cause"), BAD_FILES, ids=[cause for _, cause in BAD_FILES])
def test_a_bad_file_costs_one_sample_and_tells_why(tmp_path, file, cause):
    (tmp_path / "a.nii.gz").write_bytes(file)
    (tmp_path / "b.nii").write_bytes(file_of())
    scans = sk.read_folder(tmp_path).decode_nifti(orientation="LAS")
    with pytest.raises(sk.Error, match=rf"a\.nii\.gz.*{cause}"):
        one_batch(scans, 2, on_error="raise")
    with sk.Loader(scans, 1, on_error="raise") as loader:
        assert_same(loader.batch(0, 1)["image"][0][0], VALUES.astype("float32"))


@pytest.mark.parametrize("letters", ["RA", "RLS", "ras", "RASI"])
def test_an_orientation_needs_each_axis_once(letters):
    with pytest.raises(ValueError, match="one each of R or L"):
        decode(file_of(), orientation=letters)


@pytest.fixture
def task(tmp_path):
    """A scan of two channels with a bright ball near a corner, and a mask stored otherwise."""
    ball = np.linalg.norm(np.indices((70, 60, 30)).T - [12, 45, 9], axis=-1).T < 7
    values = np.stack([ball, ball], -1) * np.float32(90)
    values[-1] = np.nan
    image = nibabel.Nifti1Image(values, OBLIQUE * [3, 2, 1, 1])
    mask = turned(nibabel.Nifti1Image(ball.astype("uint8"), image.affine), "PSR")
    for name, file in {"imagesTr/a.1.nii.gz": image, "labelsTr/a.1.nii": mask}.items():
        (tmp_path / name).parent.mkdir()
        nibabel.save(file, tmp_path / name)
    return tmp_path


def test_the_recipe_keeps_labels_on_what_they_label(task):
    seen = 0
    with sk.Loader(sk.recipe("volume-segmentation", task), 1, threads=1) as loader:
        for batch in (loader.batch(epoch, 0) for epoch in range(12)):
            assert batch["image"].shape == (1, 2, 96, 96, 96)
            image, mask = batch["image"][0, 0], batch["mask"][0] == 1
            if mask.sum() > 1000:
                bright, seen = image > (image.max() + np.median(image)) / 2, seen + 1
                assert (bright & mask).sum() / (bright | mask).sum() > 0.75
    assert seen >= 4


def test_the_example_gives_patches_and_smaller_targets(task):
    command = [sys.executable, ROOT / "examples/volume_patches.py", task, "--patch=16"]
    lines = subprocess.check_output(command, env=ENVIRONMENT, text=True).splitlines()
    assert len(lines) == 3
    assert all("image (1, 2, 16, 16, 16), targets 16, 8 and 4" in line for line in lines)
