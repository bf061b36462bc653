"""compute against NumPy, which evaluates the same text."""

import itertools

import numpy as np
import pytest
from support.package import sk
from tensor_support import (
    DTYPES,
    INTEGERS,
    STEPS,
    applied,
    assert_close,
    assert_same,
    noise,
    one_batch,
)

ANGULAR = ["sin", "cos", "tan", "sinh", "cosh", "tanh"]
SAME_NAME = [
    *ANGULAR,
    "sqrt",
    "cbrt",
    "exp",
    "log",
    "log2",
    "log10",
    "log1p",
    "floor",
    "ceil",
    "abs",
]
FUNCTIONS = {name: getattr(np, name) for name in [*SAME_NAME, "round", "isnan", "where", "clip"]}
FUNCTIONS |= {f"a{name}": getattr(np, f"arc{name}") for name in [*ANGULAR, "tan2"]}
FUNCTIONS |= {"min": np.minimum, "max": np.maximum, "pi": np.pi, "inf": np.inf}


def computed(text, dtype=None, layouts=None, **fields):
    return applied(STEPS.compute(text, "result", dtype=dtype), layouts, **fields)["result"]


def by_numpy(text, **fields):
    with np.errstate(all="ignore"):
        return eval(text, FUNCTIONS | fields)


OF_ONE = [f"{name}(a)" for name in [*SAME_NAME, "round", "asin", "acos", "atan", "asinh", "acosh"]]
COMPARISONS = [f"a {sign} b" for sign in ["<", "<=", ">", ">=", "==", "!="]]
OF_TWO = [*(f"a {sign} b" for sign in ["+", "-", "*", "//", "%"]), "min(a, b)", "max(a, b)", "-a"]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_equal_numpys_with_nan_infinity_and_ties(dtype):
    special = np.array(list(itertools.product([0, 1, -2.5, 0.5, 0.1, np.inf, np.nan], repeat=2)))
    a, b = np.concatenate([special, noise((1100, 2)) * 2]).astype(dtype).T.copy()
    others = ["atanh(a)", "atan2(a, b)", "a / b", "a ** b", "a ** 2", "clip(a, -1, b)"]
    for text in [*OF_ONE, *OF_TWO, *others, "where(a > 0, a, b)"]:
        tolerance = 1e-6 if dtype == "float32" else 1e-14
        assert_close(computed(text, a=a, b=b), by_numpy(text, a=a, b=b), dtype, tolerance)
    for text in [*COMPARISONS, "isnan(a)", "a == 0.1"]:
        assert_same(computed(text, a=a, b=b), by_numpy(text, a=a, b=b))


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "int64"])
def test_integers_equal_numpys_in_64_bits(dtype):
    a, b = noise((2, 1100), dtype)
    limits = np.iinfo(dtype)
    a[:4], b[:4] = [limits.min, 7, 7, limits.max], np.array([-1, 0, 7, limits.max]).astype(dtype)
    wide = {"a": a.astype("int64"), "b": b.astype("int64")}
    for text in [*OF_TWO, "abs(a)", "a & b", "a | b", "a ^ b", "a * b * b * 3 - a"]:
        assert_same(computed(text, "int64", a=a, b=b), by_numpy(text, **wide))
    for text in COMPARISONS:
        assert_same(computed(text, a=a, b=b), by_numpy(text, **wide))
    assert_same(computed("~a", a=a), ~a)


@pytest.mark.parametrize(
    "text",
    [
        "1 + 2 * 3 - 4 / 8",
        "-2 ** 2 + 2 ** -1 + 2 ** 3 ** 2",
        "10 - 3 - 2 + 100 // 7 % 4",
        "1 | 6 ^ 3 & 5 + 1",
        "(1 + 2) * -(3) * +.5e1",
        "1 < 2 < 3 and not 3 < 2 < 4",
        "3 > 2 > 2 or 1 == 1 != 1",
        "not 1 == 2 and 0 or not 0.5",
        "-7 // 2 + -7 % 3 + 7.5 % -2 + 1 // 0.1",
        "cos(pi) + min(1, inf)",
    ],
)
def test_the_order_of_operators_is_pythons(text):
    assert computed(text, "float64", unused=0) == by_numpy(text)


def test_fields_of_one_category_are_promoted_as_in_numpy():
    for one, other in itertools.product([*INTEGERS[:-2], "int64"], repeat=2):
        found = computed("a + b", a=np.ones(1, one), b=np.ones(1, other))
        assert_same(found, np.array([2], np.promote_types(one, other)))


@pytest.mark.parametrize(
    ("text", "dtype", "value"),
    [
        ("byte + 100", "uint8", 255),
        ("(byte * 3 - 400) // 2", "uint8", 100),
        ("byte - 201", "uint8", 0),
        ("byte + label", "uint8", 203),
        ("byte / 400", "float32", 0.5),
        ("byte * gain", "float32", 100),
        ("half * byte", "float16", 400),
        ("half + double", "float64", 3),
        ("flag + flag", "int64", 2),
        ("flag & (byte > 9)", "bool", True),
        ("where(flag, 1, 2.5)", "float32", 1),
        ("where(half, byte, false)", "uint8", 200),
        ("`odd name` * true", "float64", 1),
    ],
)
def test_the_dtype_follows_the_fields_and_saturates(text, dtype, value):
    fields = {"byte": np.uint8([200]), "half": np.float16([2]), "double": [1.0], "flag": [True]}
    found = computed(text, label=3, gain=0.5, **fields, **{"odd name": [1.0]})
    assert_same(found, np.array([value], dtype))


@pytest.mark.parametrize("source", DTYPES)
def test_every_conversion_equals_cast(source):
    values = noise(70, source)
    if source.startswith("float"):
        edges = [0.5, 1.5, -2.5, 254.5, 255.5, 6e4, -6e4, 1e-7, np.nan, np.inf, -np.inf]
        values = np.concatenate([values * 100, edges]).astype(source)
    for target in DTYPES:
        assert_same(
            computed("a", target, a=values), applied(STEPS.cast(target), image=values)["image"]
        )


def test_every_float16_is_read_exactly():
    halves = np.arange(2**16, dtype="uint16").view("float16")
    assert_same(computed("a", "float32", a=halves), halves.astype("float32"))


def test_broadcasting_equals_numpys():
    shapes = [(), (3,), (1,), (41, 1), (41, 3), (19, 1, 1), (19, 1, 3), (19, 41, 3), (2, 1, 41, 1)]
    for one, other in itertools.product(shapes, repeat=2):
        a, b = noise(one, "float64"), noise(other, "float64", 1)
        assert_same(computed("a - 2 * b", a=a, b=b), a - 2 * b)
    assert_same(computed("a + b", a=np.ones((0, 3)), b=np.ones(3)), np.ones((0, 3)))


def test_layouts_decide_which_axes_meet():
    image, mask, gains = noise((3, 3, 3)), noise((3, 3), "bool"), noise(3, seed=1)
    fields = {"image": image, "mask": mask, "gains": gains}
    for layout, expected in [
        ("HWC", image * mask[..., None] + gains),
        ("CHW", image * mask + gains[:, None, None]),
    ]:
        layouts = {"image": layout, "mask": "HW", "gains": "C"}
        assert_same(computed("image * mask + gains", None, layouts, **fields), expected)


def test_it_works_in_place_and_a_ragged_mismatch_costs_one_sample():
    source = sk.read_arrays(a=[np.ones(2), np.ones(3), np.ones(1)], b=np.ones((3, 2)))
    batch = one_batch(source.compute("1 + a * b"), 3, on_error="skip")
    assert_same(batch["a"], np.full((2, 2), 2.0))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "ends where it needs a field"),
        ("a +", "ends where it needs a field"),
        ("(a", "needs a closing parenthesis"),
        ("a b", 'needs an operator at character 3, not "b"'),
        ("a = 1", "needs an operator"),
        ("a * .", "needs a number"),
        ("`a", "needs a closing `"),
        ("9" * 20, "an integer under 2"),
        ("sqr(a)", 'no function "sqr"; did you mean "sqrt"'),
        ("min(a)", "min takes 2 arguments"),
        ("abs(a, a)", "abs takes 1 argument"),
        ("c", 'no field "c"'),
        ("note + 1", "is text"),
        ("a > 0 & a < 1", "needs parentheses"),
        ("a + b", r'"b" has shape \[3\], which does not broadcast with \[2\]'),
        ("tall * wide", "over the limit"),
        ("(" * 5000 + "a", "nested over 64 deep"),
        ("a" + " + 1" * 200, "too long"),
    ],
    ids=lambda value: value[:20],
)
def test_expression_mistakes_are_named(text, message):
    tall = np.ones((40000, 1), bool)
    with pytest.raises(sk.InvalidError, match=message):
        computed(text, a=np.ones(2), b=np.ones(3), note="text", tall=tall, wide=tall.T)
