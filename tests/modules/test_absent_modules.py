"""Without a module, an error names the package that has it."""

from module_support import without_modules
from support.pictures import AWKWARD, steps_for

ADVICE = "the {0} module is not installed; install libstoker0-{0} (Debian) or stoker-cpu"


def test_a_tiff_costs_one_sample(stoker, tmp_path):
    files = [(AWKWARD / "ok" / name).read_bytes() for name in ("tiff_lzw.tif", "png_rgba.png")]
    steps, env = steps_for(stoker, files), without_modules(tmp_path)
    report = stoker("check", stoker.pipeline(steps), code=1, env=env).stdout
    assert f"the TIFF format needs a module: {ADVICE.format('tiff')}" in report
    assert stoker.rows(steps, "index", "--on-error", "skip", "-b", 2, env=env) == [1]


def test_an_operator_names_its_package(stoker, tmp_path):
    steps = [*steps_for(stoker, [b""]), {"op": "clahe"}]
    failed = stoker("explain", stoker.pipeline(steps), code=1, env=without_modules(tmp_path))
    assert f"clahe: {ADVICE.format('opencv')}" in failed.stderr
