"""one_of and views: steps that hold pipelines."""

import numpy as np
import pytest
from support.package import sk

STEPS = sk.Pipeline()
PICTURES = np.random.default_rng(0).integers(0, 256, (600, 6, 8, 3), np.uint8)
SOURCE = sk.read_arrays(image=PICTURES)
SIDEWAYS, UPSIDE_DOWN = STEPS.flip(), STEPS.flip(axis="vertical")


def everything(pipeline, **options):
    with sk.Loader(pipeline, batch_size=len(PICTURES), **options) as loader:
        return next(iter(loader))


def shares(images):
    """How many are as they were, flipped sideways, upside down, and both."""
    forms = [PICTURES, PICTURES[:, :, ::-1], PICTURES[:, ::-1], PICTURES[:, ::-1, ::-1]]
    found = [(images == form).all(axis=(1, 2, 3)).mean() for form in forms]
    assert sum(found) == pytest.approx(1)
    return found


@pytest.mark.parametrize(
    ("choices", "options", "expected"),
    [
        ([SIDEWAYS, UPSIDE_DOWN], {}, [0, 0.5, 0.5, 0]),
        ([SIDEWAYS, UPSIDE_DOWN], {"weights": [3, 1], "p": 0.8}, [0.2, 0.6, 0.2, 0]),
        ([SIDEWAYS, STEPS, UPSIDE_DOWN], {"weights": [1, 1, 0]}, [0.5, 0.5, 0, 0]),
        ([STEPS, SIDEWAYS.flip(axis="vertical", p=0.5)], {}, [0.5, 0.25, 0, 0.25]),
        ([STEPS.one_of([STEPS, SIDEWAYS]), UPSIDE_DOWN], {}, [0.25, 0.25, 0.5, 0]),
        ([UPSIDE_DOWN.one_of([SIDEWAYS], p=0.5), STEPS.one_of([STEPS])], {}, [0.5, 0, 0.25, 0.25]),
    ],
)
def test_exactly_one_branch_runs_as_often_as_its_weight_says(choices, options, expected):
    found = shares(everything(SOURCE.one_of(choices, **options))["image"])
    assert found == pytest.approx(expected, abs=0.07)
    assert [share == 0 for share in found] == [share == 0 for share in expected]


def test_the_chance_can_be_a_field():
    chances = np.arange(len(PICTURES)) % 2
    source = sk.read_arrays(image=PICTURES, chance=chances)
    images = everything(source.one_of([SIDEWAYS], p={"field": "chance"}))["image"]
    assert np.array_equal(images[::2], PICTURES[::2])
    assert np.array_equal(images[1::2], PICTURES[1::2, :, ::-1])


def test_branches_that_agree_on_a_size_give_a_dense_field():
    crops = [STEPS.center_crop(size=4).flip(), STEPS.random_crop(size=4)]
    assert everything(SOURCE.one_of(crops))["image"].shape == (600, 4, 4, 3)
    ragged = everything(SOURCE.one_of(crops, p=0.5))["image"]
    assert {image.shape for image in ragged} == {(4, 4, 3), (6, 8, 3)}


def test_branches_may_change_a_field_if_all_do_alike():
    choices = [STEPS.cast(dtype="float32"), SIDEWAYS.cast(dtype="float32")]
    images = everything(SOURCE.one_of(choices))["image"]
    assert images.dtype == np.float32
    assert shares(images) == pytest.approx([0.5, 0.5, 0, 0], abs=0.07)


def test_a_function_in_a_branch_is_tried_on_that_branch():
    choices = [STEPS, SIDEWAYS.map(np.flipud, shape="same"), STEPS]
    found = shares(everything(SOURCE.one_of(choices, weights=[1, 1, 2]))["image"])
    assert found == pytest.approx([0.75, 0, 0, 0.25], abs=0.07)


def test_per_batch_steps_are_chosen_once_a_batch():
    choices = [
        STEPS.map(lambda rows, axis=axis: np.flip(rows, axis), batch=True, shape="same")
        for axis in (1, 2)
    ]
    axes = []
    for batch in sk.Loader(SOURCE.one_of(choices), batch_size=10):
        rows = PICTURES[batch["index"]]
        axes += [axis for axis in (1, 2) if np.array_equal(batch["image"], np.flip(rows, axis))]
    assert len(axes) == 60
    assert 15 < axes.count(1) < 45


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: SOURCE.one_of([STEPS, STEPS.cast(dtype="int32")]), 'and 2 differ in .* "image"'),
        (lambda: SOURCE.one_of([STEPS.cast(dtype="int32")], p=0.5), "p must be 1"),
        (lambda: SOURCE.one_of([STEPS, STEPS.flip(output="other")]), 'is a field "other"'),
        (lambda: SOURCE.one_of([SIDEWAYS], weights=[1, 2]), "1 pipelines but 2 weights"),
        (lambda: SOURCE.one_of([SIDEWAYS], weights=[0]), "all 0"),
        (lambda: SOURCE.one_of([SOURCE]), "step 2: one_of: read_arrays cannot be inside"),
        (lambda: SOURCE.one_of([STEPS.flip(input="no")]), 'step 2: one_of: flip: .* field "no"'),
        (lambda: SOURCE.one_of([SIDEWAYS]).cache(), "cannot follow one_of"),
        (lambda: SOURCE.one_of([SIDEWAYS, STEPS.map(abs, batch=True)]), "all work on samples"),
        (lambda: SOURCE.views([STEPS] * 2, outputs=["a", "b", "c"]), "2 pipelines but 3 outputs"),
        (lambda: SOURCE.views([STEPS], outputs=["a", "a"]), 'a field "a" already'),
    ],
)
def test_a_wrong_nesting_is_refused_with_its_cause(build, message):
    with pytest.raises(sk.InvalidError, match=message):
        everything(build())


def test_nesting_cannot_multiply_steps_without_bound():
    nested = SIDEWAYS
    with pytest.raises(sk.InvalidError, match="at most 10000 steps"):
        for _ in range(30):
            nested = STEPS.one_of([nested, nested])


def test_a_file_may_give_a_branch_as_one_step_and_saves_it_again():
    text = """{"stoker": 1, "steps": [{"op": "one_of", "pipelines":
        [{"op": "flip"}, [{"op": "flip", "axis": "vertical"}], []]}]}"""
    expected = everything(SOURCE.one_of([SIDEWAYS, UPSIDE_DOWN, STEPS]))["image"]
    for loaded in sk.from_json(text), sk.from_json(sk.from_json(text).to_json()):
        assert np.array_equal(everything(SOURCE.then(loaded))["image"], expected)


def test_a_replay_lists_only_the_chosen_branch():
    named = [STEPS.flip(name="across"), STEPS.flip(axis="vertical", name="down")]
    with sk.Loader(SOURCE.one_of(named, name="choice"), batch_size=8) as loader:
        images = loader.batch(0, 0)["image"]
        for position, image in enumerate(images):
            ran = "across" if np.array_equal(image, PICTURES[position, :, ::-1]) else "down"
            assert [step.name for step in loader.replay(position).steps][1:] == [ran, "choice"]


def test_each_view_has_its_own_steps_and_the_input_goes():
    batch = everything(SOURCE.views([SIDEWAYS, STEPS.center_crop(size=2), STEPS], name="three"))
    assert set(batch) == {"view1", "view2", "view3", "index", "valid"}
    assert np.array_equal(batch["view1"], PICTURES[:, :, ::-1])
    assert np.array_equal(batch["view2"], PICTURES[:, 2:4, 3:5])
    assert np.array_equal(batch["view3"], PICTURES)


def test_views_of_one_pipeline_draw_independently():
    steps = STEPS.one_of([SIDEWAYS, STEPS]).flip(axis="vertical", p=0.5)
    batch = everything(SOURCE.views([steps], outputs=["query", "key"], keep=True))
    assert np.array_equal(batch["image"], PICTURES)
    assert shares(batch["key"]) == pytest.approx([0.25] * 4, abs=0.07)
    same = (batch["query"] == batch["key"]).all(axis=(1, 2, 3))
    assert same.mean() == pytest.approx(0.25, abs=0.07)


def test_a_view_has_its_own_companions():
    result = STEPS.views([SIDEWAYS, STEPS]).apply(
        image=PICTURES[0], boxes=np.float32([[1, 2, 3, 4]])
    )
    assert set(result) == {"view1", "view1_boxes", "view2", "view2_boxes"}
    assert result["view1_boxes"].tolist() == [[5, 2, 7, 4]]
    assert result["view2_boxes"].tolist() == [[1, 2, 3, 4]]
