"""normalize, cast and select, and steps on named fields."""

import numpy as np
import pytest
from PIL import Image

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
PICTURE = np.random.default_rng(0).integers(0, 256, (21, 53, 3), dtype=np.uint8)


@pytest.fixture
def decoded(tmp_path):
    (tmp_path / "cat").mkdir()
    Image.fromarray(PICTURE).save(tmp_path / "cat" / "a.png")
    return [{"op": "read_folder", "root": tmp_path}, {"op": "decode_image"}]


@pytest.mark.parametrize("source", ["uint8", "uint16"])
@pytest.mark.parametrize("layout", ["CHW", "HWC"])
@pytest.mark.parametrize(
    ("dtype", "error"), [("float32", 0), ("float16", 2**-11), ("bfloat16", 2**-8)]
)
def test_normalize_equals_numpy(stoker, decoded, source, layout, dtype, error):
    decoded[-1]["dtype"] = source
    step = {"op": "normalize", "mean": MEAN, "std": STD, "dtype": dtype, "layout": layout}
    [ours] = stoker.rows([*decoded, step], "image")
    if dtype == "bfloat16":
        ours = (ours.astype(np.uint32) << 16).view(np.float32)
    else:
        assert ours.dtype == dtype
    expected = ((PICTURE / 255 - MEAN) / STD).transpose(["HWC".index(axis) for axis in layout])
    np.testing.assert_allclose(ours, expected, rtol=error, atol=1e-6)


def test_normalize_takes_floats_as_they_are_in_either_layout(stoker, decoded):
    steps = [*decoded, {"op": "normalize"}]
    steps += [{"op": "normalize", "mean": MEAN, "std": STD, "layout": "HWC"}]
    np.testing.assert_allclose(
        stoker.rows(steps, "image")[0], (PICTURE / 255 - MEAN) / STD, atol=1e-6
    )


def test_a_picture_with_other_channels_than_the_means_is_a_bad_sample(stoker, decoded, tmp_path):
    Image.new("L", (4, 4)).save(tmp_path / "cat" / "grey.png")
    decoded[-1]["mode"] = "unchanged"
    report = stoker("check", stoker.pipeline([*decoded, {"op": "normalize", "mean": MEAN}]), code=1)
    assert "grey.png: the step is for 3 channels, but the picture has 1" in report.stdout


@pytest.mark.parametrize("dtype", ["bool", "int16", "uint32", "int64", "float16", "float64"])
def test_cast_keeps_values(stoker, decoded, dtype):
    [ours] = stoker.rows([*decoded, {"op": "cast", "dtype": dtype, "layout": "CHW"}], "image")
    assert ours.dtype == dtype
    assert np.array_equal(ours, PICTURE.astype(dtype).transpose(2, 0, 1))


def test_cast_rounds_and_saturates(stoker, decoded):
    steps = [*decoded, {"op": "normalize", "mean": 0.5, "std": 0.003, "layout": "HWC"}]
    [floats] = stoker.rows(steps, "image")
    [ours] = stoker.rows([*steps, {"op": "cast", "dtype": "int8"}], "image")
    assert np.array_equal(ours, np.rint(floats).clip(-128, 127))


def test_cast_can_scale_there_and_back(stoker, decoded):
    steps = [*decoded, {"op": "cast", "dtype": "uint16", "scale": True}]
    assert np.array_equal(stoker.rows(steps, "image")[0], PICTURE.astype(np.uint16) * 257)
    steps += [{"op": "cast", "dtype": "float32", "scale": True}]
    steps += [{"op": "cast", "dtype": "uint8", "scale": True}]
    assert np.array_equal(stoker.rows(steps, "image")[0], PICTURE)


def test_cast_loses_no_bit_of_a_wide_label(stoker, decoded, tmp_path):
    (tmp_path / "list.txt").write_text(f"cat/a.png {2**62 + 1}\n")
    steps = [{"op": "read_list", "path": tmp_path / "list.txt"}]
    steps += [{"op": "cast", "input": "label", "dtype": "uint64"}]
    assert [int(label) for label in stoker.rows(steps, "label")] == [2**62 + 1]


def test_two_views_of_one_picture_get_their_own_draws(stoker, decoded):
    views = [{"op": "random_crop", "size": 8, "output": name} for name in ("left", "right")]
    select = {"op": "select", "fields": ["left", "right"]}
    [batch] = stoker.batches([*decoded, *views, select])
    assert set(batch) == {"left", "right", "index", "valid"}
    assert batch["left"].shape == (1, 8, 8, 3)
    assert not np.array_equal(batch["left"], batch["right"])


def test_a_field_that_is_read_later_is_not_fused_away(stoker, decoded):
    [batch] = stoker.batches([*decoded, {"op": "flip", "output": "mirror"}])
    assert np.array_equal(batch["image"][0], PICTURE)
    assert np.array_equal(batch["mirror"][0], PICTURE[:, ::-1])


def test_another_step_changes_no_draws(stoker, decoded):
    crop = {"op": "random_crop", "size": 8}
    others = [{"op": "flip", "p": 0.5, "output": "other"}, crop | {"output": "other"}]
    alone = stoker.rows([*decoded, crop], "image", "--epochs", 5)
    beside = stoker.rows([*decoded, *others, crop], "image", "--epochs", 5)
    assert np.array_equal(alone, beside)
    assert len({row.tobytes() for row in alone}) > 1


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"op": "resise"}, 'step 3: no operator "resise"; did you mean "resize"?'),
        ({"op": "resize", "sise": 3}, 'step 3: resize: no parameter "sise"; did you mean "size"?'),
        ({"op": "resize"}, "give either size, or shorter, longer or both"),
        ({"op": "resize", "size": [1, 2, 3]}, "size takes 2 values, not 3"),
        ({"op": "resize", "size": 0}, "size must be from 1 to 1048576, not 0"),
        ({"op": "resize", "size": 2.5}, "size must be a whole number, not 2.5"),
        ({"op": "resize", "size": "big"}, 'size must be a number, not "big"'),
        ({"op": "resize", "shorter": {"uniform": [9, 1]}}, 'must be {"uniform": [low, high]}'),
        ({"op": "resize", "shorter": {"field": "image"}}, "shorter needs one number"),
        ({"op": "flip", "axis": "x"}, 'axis must be "horizontal" or "vertical", not "x"'),
        ({"op": "flip", "p": 2}, "p must be from 0 to 1, not 2"),
        (
            {"op": "flip", "input": "data"},
            'no field "data" at this point; the sample has image, label',
        ),
        ({"op": "flip", "input": "label"}, "must be a picture (HWC, CHW or HW), not int64 []"),
        ({"op": "flip", "output": "index"}, 'the field "index" is the loader\'s own'),
        ({"op": "flip", "output": "../x"}, "cannot name a field"),
        ({"op": "center_crop"}, "size is required"),
        ({"op": "normalize", "p": 0.5}, 'no parameter "p"'),
        ({"op": "normalize", "mean": [1, 2]}, "for 2 channels, but the picture has 3"),
        ({"op": "normalize", "std": 0}, "std must be above 0"),
        ({"op": "select", "fields": ["imag"]}, 'no field "imag"'),
        ({"op": "read_folder", "root": "x"}, "a reader must be the first step"),
    ],
)
def test_mistakes_are_refused_before_any_data_is_read(stoker, step, message):
    steps = [{"op": "read_folder", "root": "nowhere"}, {"op": "decode_image"}, step]
    assert message in stoker("explain", stoker.pipeline(steps), code=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_pipeline_file_from_windows_resolves_paths_beside_itself(
    stoker, decoded, tmp_path, encoding
):
    text = '{"stoker": 1,\r\n "steps": [{"op": "read_folder", "root": "."}]}\r\n'
    (tmp_path / "cat" / ".pipeline.json").write_bytes(text.encode(encoding))
    assert "1 sample" in stoker("explain", "cat/.pipeline.json", cwd=tmp_path).stdout
