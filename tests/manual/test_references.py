"""What the manual links to, and the names that it gives in passing, exist."""

import inspect
import json
import os
import re
import subprocess
from collections import Counter
from functools import cache
from pathlib import Path

import pytest
from conftest import BUILD
from manual.blocks import PAGES, ROOT, prose_of

LINK = re.compile(r"\]\(([^)#:]*)(?:#([^)]*))?\)")
OPTION = re.compile(r"(?<![\w-])--[a-z][\w-]*")
CONTENTS = "docs/README.md"
STOKER = BUILD / "bin/stoker"
COMMON = {"input", "output", "name", "p"}
PYTHON_STEPS = {"map", "read_arrays", "read_huggingface", "read_python"}
OTHER_LIBRARY = re.compile("DALI|DataLoader|librosa|torchvision")
# Other libraries' names, and those of the examples' data.
NOT_OURS = {
    *("convert_imageset", "exif_transpose", "fftwf_cleanup", "fftwf_plan_with_nthreads"),
    *("non_blocking", "openblas_set_num_threads", "record_stream", "source_info"),
    *("concatenate_datasets", "load_dataset", "save_to_disk", "train_test_split"),
    *("as_closest_canonical", "mask_affine", "case_0000", "case_0001"),
    *("do_sample_frames", "clips_at_regular_indices", "clips_at_regular_timestamps"),
    *("from_manifests", "trim_to_supervisions", "per_device_train_batch_size"),
    *("column_N", "left_eye", "mask_path", "new_rate", "old_rate", "toe_l_1"),
    *("noise_sample_rate", "query_mask"),  # Stoker makes these of a field's name.
    *("train_dataloader", "savez_compressed", "video_bytes", "x_train"),
}
each_page = pytest.mark.parametrize("page", PAGES)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    names = Counter(re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in headings)
    return {f"{name}-{n}" if n else name for name, count in names.items() for n in range(count)}


def target_of(page, path):
    return os.path.normpath(Path(page).parent / path) if path else page


@each_page
def test_links_lead_to_files_and_headings(page):
    broken = []
    for path, anchor in LINK.findall(prose_of(page)):
        target = target_of(page, path)
        if not (ROOT / target).exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_table_of_contents_leads_to_every_page():
    linked = {target_of(CONTENTS, path) for path, _ in LINK.findall(prose_of(CONTENTS))}
    assert set(PAGES) - linked == {CONTENTS}


@each_page
def test_no_code_is_outside_a_whole_fence(page):
    assert re.findall(r"^ *(?:```|~~~).*|\n\n {4}.*", prose_of(page), re.M) == []


def test_dev_has_the_commands_that_the_manual_names():
    usage = subprocess.check_output([ROOT / "dev", "help"], text=True)
    known = set(re.findall(r"(?:^  |, )([\w-]+)", usage, re.M)) | {"help"}
    suites = {path.stem for path in ROOT.glob("tests/bench/suites/*.py")}
    text = "".join(path.read_text("utf-8") for path in PAGES.values())
    assert set(re.findall(r"\./dev ([a-z][\w-]*)", text)) - known == set()
    assert set(re.findall(r"\./dev bench ([a-z]+)[ `\n]", text)) - suites == set()


def text_of(*patterns):
    paths = [path for pattern in patterns for path in ROOT.glob(pattern) if path.is_file()]
    return "".join(f"{path.name}\n{path.read_text('utf-8')}" for path in paths)


def tables_of(page):
    """Each table's cells by the title of their column."""
    for table in re.findall(r"(?:^\|.*\n)+", prose_of(page), re.M):
        rows = [re.split(r" ?(?<!\\)\| ?", row)[1:-1] for row in table.splitlines()]
        assert len(set(map(len, rows))) == 1, f"{page}: rows of unequal length under {rows[0]}"
        yield from ((title, cells) for title, _, *cells in zip(*rows))


def code_in(page):
    """The code in running text and tables, but for the columns that are another library's."""
    texts = [re.sub(r"^\|.*\n", "", prose_of(page), flags=re.M)]
    texts += [" ".join(cells) for title, cells in tables_of(page) if not OTHER_LIBRARY.match(title)]
    return [" ".join(code.split()) for text in texts for code in re.findall(r"`([^`]+)`", text)]


def named(pattern):
    return [
        (page, found)
        for page in PAGES
        for code in code_in(page)
        for found in re.findall(pattern, code)
    ]


@cache
def operators():
    """The parameters of each, whether or not its module has been built."""
    listed = json.loads(subprocess.check_output([STOKER, "ops", "--json"]))
    for manifest in ROOT.glob("src/modules/*/manifest.json"):
        listed += json.loads(manifest.read_text("utf-8"))
    return {op["name"]: {each["name"] for each in op["parameters"]} | COMMON for op in listed}


def test_each_message_in_troubleshooting_is_in_the_sources():
    literals = re.sub(r'"\s*\n\s*f?"', "", text_of("src/**/*.[ch]", "src/**/*.py", "cmake/*"))
    columns = [cells for title, cells in tables_of("docs/troubleshooting.md") if title == "message"]
    quoted = re.findall(r"`([^`]+)`", " ".join(cell for cells in columns for cell in cells))
    patterns = {text: ".*".join(map(re.escape, text.split("..."))) for text in quoted}
    assert len(patterns) > 20
    assert [text for text, pattern in patterns.items() if not re.search(pattern, literals)] == []


def test_named_files_exist():
    paths = named(
        r"(?<![\w/.$-])(?:cmake|conda|debian|docs|examples|include|scripts|src|tests)/[\w./*-]+"
    )
    assert paths
    assert [each for each in paths if not any(ROOT.glob(each[1].replace("NAME", "*")))] == []


def test_names_with_an_underscore_are_in_the_sources():
    sources = text_of(
        "include/**/*.h", "src/**/*.[ch]", "src/**/*.py", "src/**/*.json", "examples/*"
    )
    sources += text_of("*.cmake", "cmake/*", "CMakeLists.txt", "src/**/CMakeLists.txt", "dev")
    sources += text_of(
        "scripts/*/*.*", "scripts/package/in-chroot", "tests/**/test_*.c", "tests/bench/**/*.py"
    )
    known = set(re.findall(r"\w+", sources)) | NOT_OURS
    names = named(r"(?<![\w/-])(?:[a-z][a-z0-9]*|STOKER)_\w+")
    assert [each for each in names if each[1] not in known] == []


def test_named_options_are_the_commands_or_a_scripts():
    commands = re.findall(r"^  (\w+)  ", subprocess.check_output([STOKER, "-h"], text=True), re.M)
    helps = {name: subprocess.check_output([STOKER, name, "-h"], text=True) for name in commands}
    scripts = text_of("dev", "scripts/*/*.*", "scripts/package/in-chroot", "tests/bench/**/*.py")
    wrong = []
    for page, (command, line) in named(r"^(?:stoker ([a-z]+)|(?=-))(.*)"):
        text = helps[command] if command else " ".join([*helps.values(), scripts])
        unknown = set(OPTION.findall(line)) - set(OPTION.findall(text))
        wrong += [(page, command, option) for option in unknown]
    assert wrong == []


def test_tables_of_steps_name_operators():
    columns = [(page, *column) for page in PAGES for column in tables_of(page)]
    names = [
        (page, name)
        for page, title, cells in columns
        if title in ("step", "reader")
        for name in re.findall(r"(?:^\[?|`, )`(\w+)", "\n".join(cells), re.M)
    ]
    assert names
    assert [each for each in names if each[1] not in operators().keys() | PYTHON_STEPS] == []


def without_insides(code):
    """Puts a 0 in the place of each string, and of whatever is in brackets."""
    shorter = re.sub(r'"[^"]*"|[(\[{][^"()\[\]{}]*[)\]}]', "0", code)
    return code if shorter == code else without_insides(shorter)


def calls_of_steps():
    """Each with its page and its arguments. NumPy's `x.transpose` is not one."""
    for page, (step, text) in named(r"(?<!\bx\.)\b(\w+)\(((?:[^()]|\([^()]*\))*)\)"):
        if step in operators():
            yield page, step, re.findall(r"[^, ][^,]*", without_insides(text))


def test_calls_in_running_text_name_parameters_that_their_steps_have():
    wrong = []
    for page, step, arguments in calls_of_steps():
        names = {argument.partition("=")[0] for argument in arguments if "=" in argument}
        wrong += [f"{page}: {step}({name}=)" for name in names - operators()[step]]
    assert wrong == []


def test_calls_in_running_text_leave_out_only_the_names_that_python_lets_them():
    from support.package import sk

    wrong = []
    for page, step, arguments in calls_of_steps():
        # An operator is absent if its module is off.
        if function := getattr(sk, step, None) or getattr(sk.Pipeline(), step, None):
            parameters = inspect.signature(function).parameters.values()
            places = [each for each in parameters if each.kind != each.KEYWORD_ONLY]
            if sum("=" not in argument for argument in arguments) > len(places):
                wrong.append(f"{page}: {step}({', '.join(arguments)})")
    assert wrong == []
