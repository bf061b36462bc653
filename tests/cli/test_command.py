"""The command's arguments, help, exit codes, and the subcommands that only describe."""

import gzip
import json
import os
import pty
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.writers import image_record

ROOT = Path(__file__).parent.parent.parent
COMMANDS = ["run", "bench", "preview", "check", "index", "pack", "serve", "keygen"]
COMMANDS += ["explain", "ops", "info", "cache"]
COLOURS = {"blue": (0, 0, 200), "green": (0, 200, 0), "red": (200, 0, 0)}
# An escape sequence, a line break, a quote, a C1 control, and a byte that is not UTF-8.
AWKWARD_NAME = 'a\x1b[2J\n"\\\x9b\udcffé'


@pytest.fixture
def photos(tmp_path):
    """Three classes, each with two pictures of its own colour."""
    for name, colour in COLOURS.items():
        (tmp_path / "photos" / name).mkdir(parents=True)
        for number in range(2):
            Image.new("RGB", (40, 30), colour).save(tmp_path / "photos" / name / f"{number}.png")
    return tmp_path / "photos"


def is_plain_text(text):
    return not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\udc80-\udcff]", text)


def stderr_on_a_terminal(*command):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(theirs)
        seen = b""
        try:
            while chunk := os.read(ours, 4096):
                seen += chunk
        except OSError:  # How Linux says that the other side has closed.
            pass
    os.close(ours)
    assert process.returncode == 0, seen
    return seen.decode()


def test_the_overview_lists_every_command(stoker):
    assert re.findall(r"^  (\w+)  ", stoker("--help").stdout, re.M) == COMMANDS
    assert "Usage:" in stoker(code=2).stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_and_fits_a_terminal(stoker, command):
    text = stoker(command, "--help").stdout
    assert f"Examples:\n  stoker {command}" in text
    assert max(map(len, text.splitlines())) <= 80
    assert stoker("help", command).stdout == stoker(command, "-h").stdout == text


def test_the_version_is_the_headers(stoker):
    header = (ROOT / "include" / "stoker" / "stoker.h").read_text()
    version = ".".join(re.findall(r"#define STOKER_VERSION_\w+ (\d+)", header))
    assert stoker("--version").stdout == f"stoker {version}\n"
    assert json.loads(stoker("info", "--json").stdout)["version"] == version
    assert version in stoker("info").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("launch", 'no command "launch"'),
        ("run", "give a pipeline file"),
        ("run p.json", "needs --output"),
        ("run p.json --output", "--output needs a value"),
        ("run p.json --output=", "--output needs a value"),
        ("explain a b c", 'one argument too many: "c"'),
        ("explain p.json --bach-size 3", "no option --bach-size"),
        ("explain p.json --batch-size 0", "from 1 to"),
        ("explain p.json --batch-size 3x", 'not "3x"'),
        ("explain p.json --threads 4294967297", "from 1 to 2147483647"),
        ("explain p.json --seed -1", 'not "-1"'),
        ("explain p.json --seed 18446744073709551616", "--seed takes"),
        ("explain p.json --last par", "partial|drop|pad"),
        ("explain p.json --shuffle=no", "takes no value"),
        ("explain imagenet-val", "needs a source"),
        ("explain .", "is a folder"),
        ("explain imagenet-vla .", "imagenet-vla"),
        ("bench p.json --seconds nan", "above 0"),
        ("bench p.json --seconds 1 --epochs 1", "not both"),
        ("info --seed 1", "no option --seed"),
        ("ops resise", 'no operator "resise"'),
    ],
)
def test_wrong_arguments_give_one_line_and_status_2(stoker, tmp_path, arguments, message):
    result = stoker(*arguments.split(), code=2, cwd=tmp_path)
    assert message in result.stderr
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)


def test_a_wrong_pipeline_is_status_2_and_missing_data_is_status_1(stoker, photos):
    wrong = stoker.pipeline([{"op": "read_folder", "root": photos}, {"op": "resise"}])
    assert "resise" in stoker("explain", wrong, code=2).stderr
    assert "nowhere" in stoker("explain", "imagenet-val", photos / "nowhere", code=1).stderr


@pytest.mark.parametrize(
    "spelling", [["--batch-size", "2"], ["--batch-size=2"], ["-b", "2"], ["-b2"]]
)
def test_an_option_can_be_spelled_in_the_usual_ways(stoker, photos, spelling):
    result = stoker("explain", *spelling, "--json", "--", "imagenet-val", photos)
    assert json.loads(result.stdout)["steps"] == 3


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_output_that_is_lost_is_a_failure(stoker, redirection):
    command = ["sh", "-c", f'"$0" ops --json {redirection}', stoker.program]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert "cannot write to standard output" in result.stderr


def test_progress_is_drawn_only_on_a_terminal(stoker, photos):
    arguments = ["check", "imagenet-val", photos]
    assert "\x1b[K" in stderr_on_a_terminal(stoker.program, *arguments)
    assert stderr_on_a_terminal(stoker.program, *arguments, "--quiet") == ""
    assert stoker(*arguments).stderr == "stoker: checked 6 samples: 0 bad\n"


def test_the_librarys_warnings_go_to_stderr(stoker, photos):
    odd = {"STOKER_MODULE_PATH": "relative"}
    assert "warning" in stoker("info", env=odd).stderr
    assert stoker("info", "--quiet", env=odd).stderr == ""


def test_explain_gives_counts_classes_and_the_plan(stoker, photos):
    text = stoker("explain", "imagenet-train", photos).stdout
    assert "6 samples" in text and "blue, green, red" in text and "random_resized_crop" in text
    report = json.loads(stoker("explain", "imagenet-train", photos, "--json").stdout)
    assert (report["samples"], report["steps"], report["classes"]) == (6, 1, list(COLOURS))


def test_ops_lists_and_describes_every_operator(stoker):
    operators = json.loads(stoker("ops", "--json").stdout)
    names = [operator["name"] for operator in operators]
    assert re.findall(r"^\w+", stoker("ops").stdout, re.M) == names
    assert re.findall(r"^## (.*)", stoker("ops", "--markdown").stdout, re.M) == names
    for operator in operators:
        text = stoker("ops", operator["name"]).stdout
        assert " ".join(operator["doc"].split()) in " ".join(text.split())
        assert all(f"\n  {parameter['name']} (" in text for parameter in operator["parameters"])
    assert json.loads(stoker("ops", "flip", "--json").stdout)["name"] == "flip"


def test_check_lists_every_bad_file_in_order_on_any_number_of_threads(stoker, tmp_path):
    Image.new("L", (2, 2)).save(tmp_path / "0000.png")
    good = (tmp_path / "0000.png").read_bytes()
    bad = [*range(1, 1100), 1500, 2499]
    for number in range(2500):
        (tmp_path / f"{number:04}.png").write_bytes(b"" if number in bad else good)
    pipeline = stoker.pipeline([{"op": "read_folder", "root": tmp_path}, {"op": "decode_image"}])

    for threads in (1, 5):
        lines = stoker("check", pipeline, "-j", threads, code=1).stdout.splitlines()
        assert [int(re.findall(r"(\d{4})\.png: .*empty", line)[0]) for line in lines] == bad
    report = json.loads(stoker("check", pipeline, "--json", code=1).stdout)
    assert (report["samples"], report["complete"]) == (2500, True)
    assert [entry["index"] for entry in report["bad"]] == bad


def test_check_finds_damage_outside_the_crop(stoker, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (256, 64, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "cut.jpg")
    os.truncate(tmp_path / "cut.jpg", (tmp_path / "cut.jpg").stat().st_size * 9 // 10)
    steps = [
        {"op": "read_folder", "root": tmp_path},
        {"op": "decode_image"},
        {"op": "center_crop", "size": [8, 8]},
    ]
    assert "truncated" in stoker("check", stoker.pipeline(steps), code=1).stdout


def test_check_of_good_data_prints_nothing(stoker, photos):
    assert stoker("check", "imagenet-val", photos).stdout == ""
    assert json.loads(stoker("check", "imagenet-val", photos, "--json").stdout)["bad"] == []


def test_awkward_names_stay_text_and_survive_json(stoker, photos, tmp_path):
    (photos / "blue").rename(photos / AWKWARD_NAME)
    preview = stoker("preview", "imagenet-val", photos, "-o", tmp_path / "sheet.png").stdout
    assert is_plain_text(preview) and len(preview.splitlines()) == 6
    assert is_plain_text(stoker("explain", "imagenet-val", photos).stdout)
    text = stoker("explain", "imagenet-val", photos, "--json").stdout
    assert is_plain_text(text) and json.loads(text)["classes"][0] == AWKWARD_NAME

    (photos / AWKWARD_NAME / "0.png").write_bytes(b"")
    text = stoker("check", "imagenet-val", photos, code=1).stdout
    assert is_plain_text(text) and len(text.splitlines()) == 1
    text = stoker("check", "imagenet-val", photos, "--json", code=1).stdout
    assert is_plain_text(text)
    assert json.loads(text)["bad"][0]["key"].endswith(f"{AWKWARD_NAME}/0.png")


@pytest.mark.parametrize(
    ("options", "rows", "columns"),
    [([], 2, 3), (["--columns", 2], 3, 2), (["--count", 4], 2, 2), (["--columns", 9], 1, 6)],
)
def test_preview_says_what_is_in_each_cell(stoker, photos, tmp_path, options, rows, columns):
    result = stoker("preview", "imagenet-train", photos, "-o", tmp_path / "sheet.png", *options)
    sheet = Image.open(tmp_path / "sheet.png").convert("RGB")
    cells = re.findall(r"row (\d), column (\d): .*?(\w+)/\d\.png .*\((\w+)\)", result.stdout)
    assert len(cells) == rows * columns
    for row, column, folder, name in cells:
        x = (int(column) - 0.5) * sheet.width / columns
        y = (int(row) - 0.5) * sheet.height / rows
        assert folder == name
        assert sheet.getpixel((int(x), int(y))) == pytest.approx(COLOURS[name], abs=1)


def test_preview_reports_a_full_disk(stoker, photos):
    result = stoker("preview", "imagenet-val", photos, "-o", "/dev/full", code=1)
    assert "No space left" in result.stderr


def test_bench_counts_whole_epochs_without_filler(stoker, photos):
    options = ["--epochs=3", "--batch-size=4", "--last=pad", "--threads=2", "--json"]
    report = json.loads(stoker("bench", "imagenet-val", photos, *options).stdout)
    assert (report["samples"], report["batches"], report["threads"]) == (18, 6, 2)
    assert report["samples_per_second"] == pytest.approx(18 / report["seconds"])
    assert report["peak_memory_bytes"] > 4 * 3 * 224 * 224 * 4
    assert any("decode_image" in stage["name"] for stage in report["stages"])


def test_bench_prints_a_report_for_people(stoker, photos):
    text = stoker("bench", "imagenet-train", photos, "--seconds", 0.01).stdout
    for words in ("samples/s", "consumer waited", "first batch", "peak memory", "decode_image"):
        assert words in text


@pytest.fixture
def bad_stream(tmp_path):
    """A pipeline of compressed records, none of which is a picture."""
    (tmp_path / "a.rec").write_bytes(gzip.compress(image_record(b"no picture", 0) * 3))
    return ["imagenet-val", tmp_path / "a.rec"]


@pytest.mark.parametrize("command", ["run -o out", "bench", "preview -o sheet.png"])
def test_a_stream_with_no_good_sample_is_read_in_no_endless_loop(
    stoker, bad_stream, tmp_path, command
):
    result = stoker(*command.split(), *bad_stream, "--on-error=skip", code=1, cwd=tmp_path)
    assert "no good sample" in result.stderr


@pytest.mark.parametrize("option", ["--epochs", "--warm-up"])
def test_a_streams_epochs_have_no_length_to_count(stoker, bad_stream, option):
    assert f"{option} counts epochs" in stoker("bench", *bad_stream, option, 1, code=2).stderr
    assert stoker("explain", *bad_stream).stdout.startswith("a stream, of unknown length\n")


@pytest.mark.parametrize(
    ("command", "option"),
    [("check", "--shuffle"), ("index", "--seed=1"), ("pack", "--last=drop"), ("serve", "--rank=0")],
)
def test_an_option_that_would_do_nothing_is_refused_and_not_offered(stoker, command, option):
    name = option.partition("=")[0]
    refusal = stoker(command, "x.json", option, code=2).stderr
    assert f"{name} would make no difference to {command}" in refusal
    assert not re.search(rf"^ +{name}\b", stoker(command, "--help").stdout, re.M)
    assert re.search(rf"^ +{name}\b", stoker("run", "--help").stdout, re.M)


def test_a_run_of_bad_samples_is_fatal_at_the_given_length(stoker, tmp_path):
    (tmp_path / "a").mkdir()
    for number in range(3):
        (tmp_path / "a" / f"{number}.png").write_bytes(b"no picture")
    Image.new("RGB", (2, 2)).save(tmp_path / "a" / "3.png")
    steps = [{"op": "read_folder", "root": tmp_path / "a"}, {"op": "decode_image"}]
    options = ["--on-error=skip", "--max-consecutive-errors"]
    assert stoker.rows(steps, "index", *options, 3) == [3]
    failed = stoker("run", stoker.pipeline(steps), "-o", tmp_path / "out", *options, 2, code=1)
    assert "in a row" in failed.stderr
