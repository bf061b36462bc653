"""read_list on lists as people and their tools save them. Each file holds its own name."""

import csv
import gzip
import io
import json
import os
import subprocess

import numpy as np
import pytest

NAMES = ["big dog/my photo.jpg", "cat/1.jpg", "cat/café.JPG", "cat/a.png copy.jpg"]
LABELS = [1, 0, 7, -1]
CLEAN = list(zip(NAMES, LABELS, strict=True))
OTHERS = ["a.jpg", "b.jpg", "c.jpg", "x,y.jpg", "back\\slash.jpg", "猫.jpg", "no suffix"]


class Lists:
    def __init__(self, stoker, root):
        self.stoker = stoker
        self.root = root
        for name in [*NAMES, *OTHERS, "#1.jpg"]:
            self.make(name)

    def make(self, name):
        (self.root / name).parent.mkdir(exist_ok=True)
        (self.root / name).write_bytes(os.fsencode(name))

    def steps(self, text, **arguments):
        path = self.root / "list.txt"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return [{"op": "read_list", "path": path, **arguments}]

    def samples(self, text, **arguments):
        return [
            (os.fsdecode(data.tobytes()), batch["label"][row].item() if "label" in batch else None)
            for batch in self.stoker.batches(self.steps(text, **arguments), env={"LC_ALL": "C"})
            for row, data in enumerate(batch["data"])
        ]

    def run(self, command, text, code=0, **arguments):
        pipeline = self.stoker.pipeline(self.steps(text, **arguments))
        return self.stoker(command, pipeline, "--json", code=code)


@pytest.fixture
def lists(stoker, tmp_path):
    return Lists(stoker, tmp_path)


def lines(form):
    return "".join(form.format(path=p, label=n, row=i) + "\n" for i, (p, n) in enumerate(CLEAN))


PLAIN = lines("{path} {label}")
COMMAS = lines("{path},{label}")
DIALECTS = {
    "spaces": PLAIN,
    "aligned": lines("  {path:30}{label:3}  "),
    "tabs": lines("{path}\t{label}"),
    "tabs and spaces": PLAIN.replace(" 7", "\t7"),
    "commas": COMMAS,
    "padded commas": lines("{path} , {label}"),
    "semicolons": lines("{path};{label}"),
    "pipes": lines("{path}|{label}"),
    "quotes": lines('"{path}","{label}"'),
    "single quotes": lines("'{path}', {label}"),
    "quotes and spaces": lines('"{path}" {label}'),
    "label first": lines("{label},{path}"),
    "label first with spaces": lines("{label} {path}"),
    "header": "path,label\n" + COMMAS,
    "header with spaces": "file name label\n" + PLAIN,
    "header in another language": "Bild;Klasse\n" + lines("{path};{label}"),
    "header among other columns": "Width,Label,Image Path\n" + lines("640,{label},{path}"),
    "pandas index": ",path,label\n" + lines("{row},{path},{label}"),
    "pandas without names": ",0,1\n" + lines("{row},{path},{label}"),
    "index without header": lines("{row}\t{label}\t{path}"),
    "R row names": '"path" "label"\n' + lines('"{row}" "{path}" {label}'),
    "titles": "Exported from pets.xlsx,\nMarch,2024\n,\npath,label\n" + COMMAS,
    "count on top": "4\n" + PLAIN,
    "folder on top": "/data/pets\n" + lines("{path}\t{label}"),
    "Excel's separator": "sep=;\npath;label\n" + lines("{path};{label}"),
    "comments": "# a list, by hand\n" * 200 + lines("{path} {label} # ok\n#gone.jpg 3\n// note"),
    "blank lines": "\n\n" + lines("{path},{label}\n\n \n,,"),
    "empty columns": lines(",{path},{label},,"),
    "no last line end": PLAIN.rstrip(),
    "whole floats": lines("{path},{label}.0"),
    "leading dots": lines("./{path} {label}"),
    "backslashes": lines(".\\{path} {label}").replace("/", "\\"),
    "joined files": lines("\ufeffpath,label\n{path},{label}"),
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "gzip": gzip.compress(COMMAS[:20].encode()) + gzip.compress(COMMAS[20:].encode()),
    "CR": PLAIN.replace("\n", "\r"),
} | {encoding: COMMAS.encode(encoding) for encoding in ["utf-8-sig", "utf-16", "utf-32"]}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_samples_of_the_clean_list(lists, dialect):
    assert lists.samples(DIALECTS[dialect]) == CLEAN


@pytest.mark.parametrize("header", ["", "path\n"])
def test_a_list_of_paths_has_no_label(lists, header):
    names = [*NAMES, *OTHERS]
    assert lists.samples(header + "\n".join(names)) == [(name, None) for name in names]


@pytest.mark.parametrize("text", [",path\n0,a.jpg\n", "path,label\na.jpg,\n"])
def test_an_index_or_an_empty_column_is_no_label(lists, text):
    assert lists.samples(text) == [("a.jpg", None)]


def test_a_comma_in_every_name_is_no_separator(lists):
    assert lists.samples("x,y.jpg 1\nx,y.jpg 2\n") == [("x,y.jpg", 1), ("x,y.jpg", 2)]


def test_odd_names_are_found_as_written(lists):
    names = ["no suffix", *OTHERS, "#1.jpg"]
    text = "".join(f"{name} 3\n" for name in names)
    assert lists.samples(text, comments=False) == [(name, 3) for name in names]
    assert lists.samples("no suffix\na.jpg\n", header=False)[0] == ("no suffix", None)
    assert lists.samples("a.jpg 0\n#1.jpg 1\n", comments=True) == [("a.jpg", 0)]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_samples_do_not_depend_on_which_files_exist(lists, tmp_path, dialect):
    (tmp_path / "empty").mkdir()
    report = lists.run("check", DIALECTS[dialect], code=1, root=tmp_path / "empty").stdout
    keys = [bad["key"] for bad in json.loads(report)["bad"]]
    assert keys == [f"{tmp_path}/empty/{name}" for name in NAMES]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-be", "utf-16-le", "gb18030"])
def test_a_list_is_read_in_the_given_encoding(lists, encoding):
    name = encoding.replace("16-", "16")
    assert lists.samples(COMMAS.encode(encoding), encoding=name) == CLEAN


@pytest.mark.parametrize("encoding", ["klingon", "", "utf-8//IGNORE"])
def test_an_unknown_encoding_is_refused(lists, encoding):
    assert "iconv -l" in lists.run("explain", PLAIN, code=2, encoding=encoding).stderr


def test_a_quoted_path_may_have_a_line_break(lists):
    lists.make("two\nlines.jpg")
    text = '"two\nlines.jpg",1\na.jpg,0\n'
    assert lists.samples(text) == [("two\nlines.jpg", 1), ("a.jpg", 0)]
    assert not lists.run("explain", text).stderr


@pytest.mark.parametrize("text", ["id,label\nb,1\ncat/1,0\n", "b 1\ncat/1 0\n", "1,b\n0,cat/1\n"])
def test_names_without_an_extension_find_their_files(lists, text):
    lists.make("b.mask.png")
    assert lists.samples(text) == [("b.jpg", 1), ("cat/1.jpg", 0)]


def test_the_decoder_chooses_among_files_of_one_stem(lists):
    lists.make("b.json")
    assert "b.jpg or b.json" in lists.run("explain", "b 1\n", code=1).stderr
    pipeline = lists.stoker.pipeline([*lists.steps("b 1\n"), {"op": "decode_image"}])
    (bad,) = json.loads(lists.stoker("check", pipeline, "--json", code=1).stdout)["bad"]
    assert bad["key"] == f"{lists.root}/b.jpg"


def test_integers_are_kept_as_written(lists):
    values = [-1, 2**32 + 1, 2**53 + 1, 2**63 - 1, -(2**63)]
    labels = lists.stoker.rows(lists.steps("".join(f"a.jpg {n}\n" for n in values)), "label")
    assert labels == values
    assert labels[0].dtype == np.int64


@pytest.mark.parametrize("mark", ".,")
def test_floats_are_kept_as_written(lists, mark):
    values = [0.1, -2.5e-300, 1.234, 7, float("inf")]
    text = "".join(f"a.jpg;{repr(value).replace('.', mark)}\n" for value in values)
    assert lists.samples(text, label_type="float") == [("a.jpg", value) for value in values]


def test_a_typeset_minus_counts_in_an_exponent_too(lists):
    text = "a.jpg;\u22122.5e\u22123\n"
    assert lists.samples(text, label_type="float") == [("a.jpg", -0.0025)]


@pytest.mark.parametrize("separator", " ,\t")
def test_class_names_are_numbered_in_byte_order_or_as_given(lists, separator):
    text = "a.jpg|tabby cat\nb.jpg|Zebra\nbig dog/my photo.jpg|ant\n".replace("|", separator)
    assert [label for _, label in lists.samples(text, label_type="class")] == [2, 0, 1]
    explained = json.loads(lists.run("explain", text, label_type="class").stdout)
    assert explained["classes"] == ["Zebra", "ant", "tabby cat"]
    given = ["tabby cat", "unused", "ant", "Zebra"]
    assert [label for _, label in lists.samples(text, classes=given)] == [0, 3, 2]


@pytest.mark.parametrize("separator", ",\t;")
def test_captions_come_back_as_pythons_csv_wrote_them(lists, separator):
    captions = ['a "big", dog; yes', "two\n\n# lines", "", "猫", '"', "'tis"]
    rows = [("x,y.jpg", caption) for caption in captions]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("image", "caption"), *rows])
    assert lists.samples(text.getvalue(), label_type="text") == rows


@pytest.mark.parametrize("separator", " \t")
def test_unquoted_captions_stay_whole(lists, separator):
    rows = [("a.jpg", '"Stop" on a sign, red'), ("b.jpg", "#1 of b.jpg  and c.jpg")]
    text = "".join(separator.join(row) + "\n" for row in rows)
    assert lists.samples(text, label_type="text") == rows


@pytest.mark.parametrize(
    ("text", "arguments", "expected"),
    [
        ("a.jpg 0\nb.jpg 0.5\n", {}, ["line 2", '"0.5"', '"float"']),
        ("# note\n\na.jpg cat\n", {}, ["line 3", '"cat"', '"class"']),
        ("a.jpg 9223372036854775808\n", {}, ["line 1", "64 bits"]),
        ("a.jpg;5\nb.jpg;2.000\n", {}, ["line 2", "thousands"]),
        ("a.jpg;1,234\n", {"label_type": "float"}, ["line 1", "thousands"]),
        ("a.jpg;1,5\nb.jpg;1.5\n", {"label_type": "float"}, ["line 1", "line 2"]),
        ("a.jpg 1e999\n", {"label_type": "float"}, ["line 1", "too large"]),
        ("a.jpg 0\nb.jpg\n", {}, ["line 2", "no label"]),
        ("a.jpg\nb.jpg 0\n", {}, ["line 2", "line 1 has none"]),
        ("a.jpg,0\n,1\n", {}, ["line 2", "path is missing"]),
        ("a.jpg,0\nb.jpg,0\nx,y.jpg,1\n", {}, ["line 3", "3 columns"]),
        ("a.jpg,3,4\n", {}, ["line 1", "label_column"]),
        ("path,age,size\na.jpg,3,4\n", {}, ['"age", "size"']),
        ("path,age\na.jpg,3\n", {"label_column": "size"}, ['"age"']),
        ("path,age\na.jpg,3\n", {"path_column": "file"}, ["no such column"]),
        ("w " * 3000 + "\n", {"path_column": "5000", "label_type": "text"}, ["column"]),
        ("a.jpg,cat\nb.jpg,dgo\n", {"classes": ["cat", "dog"]}, ["line 2", '"dgo"']),
        ('a.jpg,"open\nb.jpg,shut"\n', {"label_type": "text"}, ["line 1", "set quotes"]),
        ("no suffix\na.jpg\nb.jpg\n", {}, ["line 1", "set header"]),
        ("a.jpg 0\n#1.jpg 1\n", {}, ["line 2", "set comments"]),
        ('{"path": "a.jpg"}\n', {}, ["read_manifest"]),
        (COMMAS.encode("cp1252"), {}, ["line 3", "not UTF-8", "set encoding"]),
        (COMMAS.encode("utf-16-le"), {}, ["line 1", "UTF-16", "set encoding"]),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-9], {}, ["truncated"]),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-8] + bytes(8), {}, ["damaged"]),
        ("x" * 5000 + ".jpg 0\n", {}, ["line 1", "limit"]),
        ("", {}, ["no samples", "empty"]),
        ("path,label\n", {}, ["no samples", "header"]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_name_the_list_the_line_and_the_fix(lists, text, arguments, expected):
    message = lists.run("explain", text, code=1, **arguments).stderr
    for part in ["list.txt", *expected]:
        assert part in message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("My pets\na.jpg,0\n", 'line 1: took "My pets"'),
        ("a.jpg,0\nTotal,0\n", 'line 2: "Total" is no file'),
        ("a.jpg,cat,0\n", "took column 2"),
        ("elsewhere.jpg 0\n", "none of the first files exists"),
    ],
)
def test_guesses_are_not_silent(lists, text, expected):
    assert expected in lists.run("explain", text).stderr


def test_options_settle_an_ambiguous_list(lists):
    text = "left:right:age:size\na.jpg:b.jpg:3:4\n"
    for path, label, expected in [("right", "Size", 4), ("1", "2", 3), ("right", "none", None)]:
        found = lists.samples(text, separator=":", path_column=path, label_column=label)
        assert found == [("b.jpg", expected)]


@pytest.mark.parametrize("form", ["{} 0\n", "{},0\n", "0\t{}\n", "{}\n"])
@pytest.mark.parametrize("missing", ["gone.jpg", "gone for good.jpg", "cat/gone"])
def test_a_missing_file_costs_one_sample_even_the_first(lists, form, missing):
    text = "".join(form.format(name) for name in [missing, "a.jpg", "b.jpg"])
    report = json.loads(lists.run("check", text, code=1).stdout)
    assert report["samples"] == 3
    assert [bad["key"] for bad in report["bad"]] == [f"{lists.root}/{missing}"]


def test_paths_start_at_the_root_unless_they_are_absolute(lists):
    found = lists.samples(f"1.jpg 0\n{lists.root}/a.jpg 1\n", root=lists.root / "cat")
    assert found == [("cat/1.jpg", 0), ("a.jpg", 1)]


def test_a_long_list_can_come_through_a_pipe(stoker, lists):
    pipeline = stoker.pipeline([{"op": "read_list", "path": "/dev/stdin", "root": lists.root}])
    result = subprocess.run(
        [stoker.program, "explain", pipeline, "--json"],
        input=(PLAIN * 25000).encode("utf-16"),
        capture_output=True,
        timeout=120,
        check=True,
    )
    assert json.loads(result.stdout)["samples"] == 100000
