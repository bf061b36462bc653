"""The operators on tensors, batches and volumes against PyTorch and torchvision."""

import numpy as np
import pytest
from support.package import sk

torch = pytest.importorskip("torch")
v2 = pytest.importorskip("torchvision.transforms.v2")
stats = pytest.importorskip("scipy.stats")
functional = torch.nn.functional
STEPS = sk.Pipeline()
RANDOM = np.random.default_rng(0)
IMAGES, LABELS = RANDOM.random((4, 3, 14, 22), np.float32), np.array([0, 1, 2, 3])


def batches(steps, count):
    source = sk.read_arrays(image=IMAGES, label=LABELS, layout={"image": "CHW"})
    with sk.Loader(source.then(steps), 4, threads=1) as loader:
        return [loader.batch(epoch, 0) for epoch in range(count)]


def with_parameters(transform, **parameters):
    transform.make_params = transform._get_params = lambda _: parameters
    return transform(torch.from_numpy(IMAGES), torch.from_numpy(LABELS))


def test_mixup_equals_torchvisions_for_its_share():
    for batch in batches(STEPS.mixup(num_classes=5), 5):
        images, labels = with_parameters(v2.MixUp(num_classes=5), lam=float(batch["label"][0, 0]))
        np.testing.assert_allclose(batch["image"], images, rtol=0, atol=1e-6)
        np.testing.assert_allclose(batch["label"], labels, rtol=0, atol=1e-6)


def test_cutmix_equals_torchvisions_for_its_rectangle():
    for batch in batches(STEPS.cutmix(num_classes=5), 20):
        rows, columns = np.nonzero((batch["image"] != IMAGES)[0].any(0))
        box = (min(columns), min(rows), max(columns) + 1, max(rows) + 1) if len(rows) else [0] * 4
        share = 1 - len(rows) / (14 * 22)
        images, labels = with_parameters(v2.CutMix(num_classes=5), box=box, lam_adjusted=share)
        np.testing.assert_array_equal(batch["image"], images)
        np.testing.assert_allclose(batch["label"], labels, rtol=0, atol=1e-6)


@pytest.mark.parametrize("name", ["MixUp", "CutMix"])
@pytest.mark.parametrize("options", [{}, {"alpha": 0.3}])
def test_shares_are_distributed_as_torchvisions(name, options):
    torch.manual_seed(0)
    theirs = getattr(v2, name)(num_classes=4, **options)
    inputs = torch.from_numpy(IMAGES), torch.from_numpy(LABELS)
    expected = [float(theirs(*inputs)[1][0, 0]) for _ in range(1500)]
    ours = getattr(STEPS, name.lower())(num_classes=4, **options)
    found = [float(batch["label"][0, 0]) for batch in batches(ours, 1500)]
    assert stats.ks_2samp(np.round(found, 4), np.round(expected, 4)).pvalue > 1e-3


def test_linear_transform_equals_torchvisions():
    size = IMAGES[0].size
    matrix, mean = RANDOM.normal(size=(size, size)) / size**0.5, RANDOM.random(size)
    theirs = v2.LinearTransformation(torch.tensor(matrix).float(), torch.tensor(mean).float())
    [batch] = batches(STEPS.linear_transform(matrix, mean=mean), 1)
    np.testing.assert_allclose(batch["image"], theirs(torch.from_numpy(IMAGES)), rtol=0, atol=1e-5)


def test_smoothed_labels_give_pytorchs_smoothed_loss():
    [batch] = batches(STEPS.one_hot(6, smoothing=0.1), 1)
    scores = torch.tensor(RANDOM.normal(size=(4, 6))).float()
    expected = functional.cross_entropy(scores, torch.from_numpy(LABELS), label_smoothing=0.1)
    assert functional.cross_entropy(scores, torch.tensor(batch["label"])) == pytest.approx(expected)


@pytest.mark.parametrize("size", [(2, 9, 7), (7, 31, 40), (3, 5, 51)])
def test_resize_volume_equals_interpolate(size):
    for ours, theirs in [("trilinear", "trilinear"), ("nearest", "nearest-exact")]:
        found = STEPS.resize_volume(size, filter=ours).apply(image=IMAGES, layout="CDHW")["image"]
        expected = functional.interpolate(torch.from_numpy(IMAGES)[None], size, mode=theirs)[0]
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5)


def test_compute_chooses_pytorchs_dtypes():
    dtypes = ["uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]
    for text in ["a + b", "a / b", "a * 2 - b", "a * 0.5", "a > b"]:
        steps = STEPS.compute(text, "c")
        for fields in ({"a": np.ones(1, a), "b": np.ones(1, b)} for a in dtypes for b in dtypes):
            expected = eval(text, {name: torch.from_numpy(one) for name, one in fields.items()})
            assert steps.apply(fields)["c"].dtype == expected.numpy().dtype
