"""pad, stack, permute_batch, mixup and cutmix against NumPy, and their distributions."""

import itertools
from collections import Counter

import numpy as np
import pytest
from support.package import sk
from tensor_support import DTYPES, STEPS, UNLIKELY, assert_close, assert_same, noise, one_batch

stats = pytest.importorskip("scipy.stats")


def padded(arrays, shape, fill=0):
    widths = [[(0, size - own) for size, own in zip(shape, array.shape)] for array in arrays]
    return np.stack([np.pad(*pair, constant_values=fill) for pair in zip(arrays, widths)])


@pytest.mark.parametrize("dtype", DTYPES)
def test_pad_reaches_the_longest_on_every_axis(dtype):
    arrays = [noise(shape, dtype) for shape in [(2, 5, 1), (4, 0, 3), (3, 6, 2)]]
    batch = one_batch(sk.read_arrays(x=arrays, layout="").pad(fill=1), 3)
    assert_same(batch["x"], padded(arrays, (4, 6, 3), 1))
    assert_same(batch["x_length"], [array.shape for array in arrays])


@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ({"size": 9}, (9, 9)),
        ({"size": (-1, 8)}, (3, 8)),
        ({"multiple": 4}, (4, 8)),
        ({"size": (5, -1), "multiple": (2, 7)}, (6, 7)),
        ({"axes": (1, 0), "size": (8, 4)}, (4, 8)),
    ],
)
def test_pad_to_a_size_or_a_multiple(options, shape):
    arrays = [noise((3, 2)), noise((1, 5))]
    assert_same(one_batch(sk.read_arrays(x=arrays).pad(**options), 2)["x"], padded(arrays, shape))


def test_pad_gives_boxes_and_labels_their_own_fills_and_leaves_the_rest():
    boxes = [noise((count, 4)) for count in (2, 0, 3)]
    labels = [np.arange(len(each)) for each in boxes]
    source = sk.read_arrays(boxes=boxes, box_labels=labels, other=labels, note=["a", "b", "cd"])
    batch = one_batch(source.pad(["boxes", "box_labels"], axes=0, fill=[0, -1]), 3)
    assert_same(batch["boxes"], padded(boxes, (3, 4)))
    assert_same(batch["box_labels"], padded(labels, (3,), -1))
    assert_same(batch["boxes_length"], [2, 0, 3])
    assert isinstance(batch["other"], list)
    assert one_batch(source.pad(), 3)["note"] == ["a", "b", "cd"]


def test_pad_cuts_only_when_told_to_and_can_write_elsewhere():
    source = sk.read_arrays(x=[np.arange(5), np.arange(2)])
    batch = one_batch(source.pad("x", size=3, truncate=True, output="y"), 2)
    assert_same(batch["y"], [[0, 1, 2], [0, 1, 0]])
    assert_same(batch["y_length"], [3, 2])
    with pytest.raises(sk.FatalError, match="has length 5, over the size 3"):
        one_batch(source.pad(size=3), 2)


def test_pad_follows_each_batch_and_leaves_bad_rows_out():
    source = sk.read_arrays(x=[np.ones(length) for length in (3, 0, 1, 7, 2)])
    loader = sk.Loader(source.take(0, input="x", output="first").pad("x"), 3, on_error="skip")
    assert [batch["x_length"].tolist() for batch in loader] == [[3, 1], [7, 2]]


def test_stack_joins_rows_that_agree():
    arrays = [noise((2, 3), "int16", seed) for seed in range(3)]
    assert_same(one_batch(sk.read_arrays(x=arrays).stack(), 3)["x"], np.stack(arrays))


RAGGED = sk.read_arrays(image=[np.ones((2, 3)), np.ones((3, 2))], label=np.array([0, 5]))
DENSE = sk.read_arrays(image=np.ones((2, 4, 4)), label=np.array([0, 5]), note=["a", "b"])


@pytest.mark.parametrize(
    ("source", "steps", "message"),
    [
        (RAGGED, STEPS.stack(), r"row 1 .* has shape \[3, 2\], but row 0 has \[2, 3\]"),
        (RAGGED, STEPS.pad(axes=0), "differ on an axis that is not padded"),
        (RAGGED, STEPS.pad(size=(1, 2, 3)), "size has 3 values"),
        (RAGGED, STEPS.pad(size=2**20), "over the limit"),
        (RAGGED, STEPS.pad(fill=(1, 2)), "fill takes one value"),
        (RAGGED, STEPS.mixup(num_classes=6), "is ragged"),
        (RAGGED, STEPS.permute_batch("image"), "is ragged"),
        (DENSE, STEPS.pad("note"), "is text"),
        (DENSE, STEPS.pad("image", size=8), "no axis .* varies"),
        (DENSE, STEPS.mixup(), "give num_classes"),
        (DENSE, STEPS.cutmix(num_classes=5), "row 1 has the label 5, which is not among 5"),
        (DENSE, STEPS.one_hot(6).mixup(num_classes=7), "is for 6 classes"),
        (DENSE, STEPS.permute_batch("image", indices_field="label"), "no row 5 among 2"),
    ],
)
def test_batch_mistakes_are_named(source, steps, message):
    with pytest.raises(sk.Error, match=message):
        one_batch(source.then(steps), 2)


def many_batches(pipeline, rows, epochs):
    with sk.Loader(pipeline, rows, threads=1) as loader:
        return [batch for _ in range(epochs) for batch in loader]


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("fixed_points", [False, True])
def test_permute_batch_draws_every_allowed_order_alike(repeats, fixed_points):
    rows = 3 if repeats else 4
    source = sk.read_arrays(x=np.arange(rows * 200) % rows * 10)
    steps = source.permute_batch(
        "x", output="y", repeats=repeats, fixed_points=fixed_points, origin_output="from"
    )
    batches = many_batches(steps, rows, 2)
    assert all((batch["y"] == batch["x"][batch["from"]]).all() for batch in batches)
    allowed = {
        order
        for order in itertools.product(range(rows), repeat=rows)
        if (repeats or len(set(order)) == rows)
        and (fixed_points or all(row != own for own, row in enumerate(order)))
    }
    counts = Counter(tuple(batch["from"]) for batch in batches)
    assert set(counts) == allowed
    assert stats.chisquare(list(counts.values())).pvalue > UNLIKELY


def test_permute_batch_follows_a_field_and_takes_one_row():
    source = sk.read_arrays(x=noise((3, 2)), row=np.array([2, 2, 0], np.uint8))
    assert_same(
        one_batch(source.permute_batch("x", indices_field="row"), 3)["x"], noise((3, 2))[[2, 2, 0]]
    )
    alone = one_batch(source.permute_batch("x", fixed_points=False), 1)
    assert_same(alone["x"], noise((3, 2))[:1])


def blend(values, share):
    return share * values.astype(float) + (1 - share) * np.roll(values, 1, 0).astype(float)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
def test_mixup_blends_rows_and_labels_by_one_share(dtype):
    images, labels = noise((4, 5, 6, 3), dtype), np.array([0, 2, 2, 1])
    soft, score = np.abs(noise((4, 7), "float64")), noise(4)
    source = sk.read_arrays(image=images, label=labels, soft=soft, score=score)
    batch = one_batch(source.mixup(num_classes=3, labels=["label", "score"]), 4)
    share = batch["label"][0, 0]
    assert 0 < share < 1
    assert_close(
        batch["image"], blend(images, share), dtype, 0, 0.501 if dtype == "uint8" else 1e-6
    )
    assert_close(batch["label"], blend(np.eye(3)[labels], share), atol=1e-6)
    assert_close(batch["score"], blend(score, share), atol=1e-6)
    assert_close(one_batch(source.mixup(labels="soft"), 4)["soft"], blend(soft, share), "float64")
    assert_same(one_batch(source.mixup(labels=[]), 4)["label"], labels)


PAIRS = sk.read_arrays(
    image=np.tile(np.arange(2, dtype=np.uint8)[:, None, None], (500, 12, 20)),
    label=np.arange(1000) % 2,
)


@pytest.mark.parametrize("alpha", [0.2, 1, 4])
def test_mixup_shares_follow_the_beta_distribution(alpha):
    shares = [
        batch["label"][0, 0] for batch in many_batches(PAIRS.mixup(alpha, num_classes=2), 2, 1)
    ]
    assert stats.kstest(shares, stats.beta(alpha, alpha).cdf).pvalue > UNLIKELY


def test_cutmix_pastes_a_rectangle_and_weighs_labels_by_its_area():
    batches = many_batches(PAIRS.cutmix(0.7, num_classes=2), 2, 2)
    for batch in batches:
        pasted = batch["image"][0] == 1
        assert (pasted == np.outer(pasted.any(1), pasted.any(0))).all()
        assert (batch["image"][1] == ~pasted).all()
        assert abs(batch["label"][0, 1] - pasted.mean()) < 1e-6
    # The procedure of the paper, with torchvision's rounding.
    generator = np.random.default_rng(0)
    side, areas = np.sqrt(1 - generator.beta(0.7, 0.7, 20000)), 1
    for extent in (12, 20):
        centre, half = generator.integers(0, extent, side.size), (side / 2 * extent).astype(int)
        areas = areas * (np.minimum(centre + half, extent) - np.maximum(centre - half, 0))
    found = [int(batch["image"][0].sum()) for batch in batches]
    assert stats.ks_2samp(found, areas).pvalue > UNLIKELY


def test_one_of_chooses_between_mixup_and_cutmix():
    choices = [STEPS.mixup(num_classes=2), STEPS.cutmix(num_classes=2)]
    for source in (PAIRS, PAIRS.one_hot(2)):
        batches = many_batches(source.cast("float32").one_of(choices), 2, 1)
        blended = sum(np.ptp(batch["image"][0]) == 0 < batch["image"].min() for batch in batches)
        assert stats.binomtest(int(blended), len(batches)).pvalue > UNLIKELY
        assert all(abs(each["image"][0].mean() - each["label"][0, 1]) < 1e-5 for each in batches)


def test_a_mix_with_a_chance_leaves_other_batches_alone_and_may_follow_pad():
    batches = many_batches(PAIRS.one_hot(2).mixup(p=0.25), 2, 1)
    mixed = sum(batch["label"][0, 0] != 1 for batch in batches)
    assert stats.binomtest(int(mixed), len(batches), 0.25).pvalue > UNLIKELY
    batch = one_batch(RAGGED.pad().mixup(num_classes=6), 2)
    expected = blend(padded([np.ones((2, 3)), np.ones((3, 2))], (3, 3)), batch["label"][0, 0])
    assert_close(batch["image"], expected, "float64", atol=1e-6)
