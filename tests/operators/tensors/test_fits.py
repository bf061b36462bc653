"""decode_fits reads files that are written by the standard's rules."""

import numpy as np
import pytest
from fits_files import BLOCK, unit
from support.package import sk
from tensor_support import STEPS, assert_same, noise

PLANE = noise((5, 7), "int16")


def decoded(data, **options):
    return STEPS.decode_fits(**options).apply(data=data)["data"]


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "int64", "float32", "float64"])
def test_every_type_of_value(dtype):
    assert_same(decoded(unit(noise((3, 20, 31), dtype))), noise((3, 20, 31), dtype))


@pytest.mark.parametrize(
    ("stored", "meant", "zero"),
    [
        ("uint8", "int8", -128),
        ("int16", "uint16", 2**15),
        ("int32", "uint32", 2**31),
        ("int64", "uint64", 2**63),
    ],
)
def test_integers_of_the_other_signedness(stored, meant, zero):
    values = noise((4, 6), meant)
    data = unit((values.astype(object) - zero).astype(stored), BZERO=zero, BSCALE=1)
    assert_same(decoded(data), values)


def test_scaled_values_become_floats():
    expected = (PLANE * 0.25 - 1500).astype("float32")
    assert_same(decoded(unit(PLANE, BSCALE="2.5D-1", BZERO="-1.5E3")), expected)


def test_units_are_found_past_long_headers_and_tables():
    table = unit(noise((2, 3), "uint8"), "BINTABLE", PCOUNT=BLOCK) + bytes(BLOCK)
    data = unit(**{f"KEY{i}": i for i in range(50)}) + table + unit(PLANE, "IMAGE")
    data += unit(-PLANE, "IMAGE")
    assert_same(decoded(data), PLANE)
    assert_same(decoded(data, hdu=3, dtype="float32"), (-PLANE).astype("float32"))
    for hdu, message in [(0, "unit 0 has no image"), (1, "unit 1 has no image"), (4, "no unit 4")]:
        with pytest.raises(sk.SampleError, match=message):
            decoded(data, hdu=hdu)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"\x1f\x8b" + bytes(99), "gzip"),
        (b"<html>" * 99, "not a FITS file"),
        (unit(PLANE)[:300], "ends inside a FITS header"),
        (unit(PLANE)[: BLOCK + 9], "truncated"),
        (unit(PLANE, NAXIS1=2**40), "truncated"),
        (unit(PLANE, NAXIS1=2**62, NAXIS2=2**62), "damaged"),
        (unit(PLANE, NAXIS1=-1), "damaged"),
        (unit(PLANE, NAXIS=3), "damaged"),
        (unit(PLANE, NAXIS=-(2**40)), "damaged"),
        (unit(PLANE, BITPIX=12), "damaged"),
        (unit(PLANE, BSCALE="'x'"), "damaged"),
        (unit(PLANE, GCOUNT=0), "truncated"),
        (unit(), "has no image"),
        (unit() + unit(np.zeros((2, 8), "uint8"), "BINTABLE", ZIMAGE="T"), "compressed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_says_why(data, message):
    with pytest.raises(sk.SampleError, match=message):
        decoded(data)
