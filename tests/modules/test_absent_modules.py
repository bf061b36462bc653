"""Without a module, an error names the package that has it."""

import pytest
from module_support import without_modules
from support.package import run_script
from support.pictures import AWKWARD, DATA, steps_for

ADVICE = "the {0} module is not installed; "


@pytest.mark.parametrize(
    ("name", "kind", "module"),
    [
        ("awkward/ok/tiff_lzw.tif", "TIFF", "tiff"),
        ("modern/ramp.avif", "AVIF", "heif"),
        ("modern/ramp.heic", "HEIC", "heif"),
        ("modern/ramp.jxl", "JPEG XL", "jxl"),
    ],
)
def test_a_picture_costs_one_sample(stoker, tmp_path, name, kind, module):
    files = [(DATA / name).read_bytes(), (AWKWARD / "ok/png_rgba.png").read_bytes()]
    steps, env = steps_for(stoker, files), without_modules(tmp_path)
    report = stoker("check", stoker.pipeline(steps), code=1, env=env).stdout
    assert f"the {kind} format needs a module: {ADVICE.format(module)}" in report
    assert stoker.rows(steps, "index", "--on-error", "skip", "-b", 2, env=env) == [1]


def test_an_operator_names_its_package(stoker, tmp_path):
    steps = [*steps_for(stoker, [b""]), {"op": "clahe"}]
    failed = stoker("explain", stoker.pipeline(steps), code=1, env=without_modules(tmp_path))
    assert f"clahe: {ADVICE.format('opencv')}" in failed.stderr
    failed = stoker("ops", "clahe", code=1, env=without_modules(tmp_path))
    assert f"clahe: {ADVICE.format('opencv')}" in failed.stderr


def test_python_names_the_module_of_a_missing_operator(tmp_path):
    script = """
        assert not hasattr(sk.Pipeline(), "median_blur")
        try:
            sk.Pipeline().median_blur(size=3)
        except sk.UnavailableError as error:
            print(error)
    """
    printed = run_script(script, env=without_modules(tmp_path))
    assert printed.startswith(f"median_blur: {ADVICE.format('opencv')}")
