"""read_manifest on tables from Python's csv and json. Each file holds its own name."""

import csv
import gzip
import io
import json
import math
import random
import subprocess

import pytest

HEADER = ["image_path", "mask_path", "label", "weight", "caption"]
ROWS = [
    ["big dog/my photo.jpg", "masks/1.png", 1, 0.5, 'A "big" dog, sitting; or\tnot'],
    ["cat/café.JPG", "masks/2.png", -1, -2.25, "crème\nbrûlée"],
    ["cat/1.jpg", "masks/3.png", 2**40, 1e-07, "1984"],
]
EXPECTED = {
    "data": [row[0].encode() for row in ROWS],
    "mask_path": [row[1].encode() for row in ROWS],
    **{name: [row[column] for row in ROWS] for column, name in enumerate(HEADER) if column > 1},
}
OBJECTS = [dict(zip(HEADER, row)) for row in ROWS]


class Manifests:
    def __init__(self, stoker, root):
        self.stoker = stoker
        self.root = root
        for name in [*(path for row in ROWS for path in row[:2]), "a.wav", "b.wav", "猫.wav"]:
            (root / name).parent.mkdir(exist_ok=True)
            (root / name).write_text(name)

    def steps(self, text, **arguments):
        path = self.root / "manifest.txt"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return [{"op": "read_manifest", "path": path, **arguments}]

    def fields(self, text, **arguments):
        batch = self.stoker.batches(self.steps(text, **arguments), env={"LC_ALL": "C"})[0]
        return {
            name: [row.tobytes() if row.ndim else row.item() for row in rows]
            for name, rows in batch.items()
            if name not in ("index", "valid")
        }

    def run(self, command, text, code=0, **arguments):
        pipeline = self.stoker.pipeline(self.steps(text, **arguments))
        return self.stoker(command, pipeline, "--json", code=code)


@pytest.fixture
def manifests(stoker, tmp_path):
    return Manifests(stoker, tmp_path)


def table(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def lines(objects, **options):
    return "".join(json.dumps(each, **options) + "\n" for each in objects)


CSV = table()
SAVED_AS = {
    "commas": CSV,
    "tabs": table(delimiter="\t"),
    "pipes": table(delimiter="|"),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "decimal commas": table(delimiter=";").replace("0.5", "0,5").replace("2.25", "2,25"),
    "Excel": "\ufeffsep=;\r\n" + table(delimiter=";", lineterminator="\r\n") + ";;;;\r\n",
    "UTF-16": table(delimiter="\t").encode("utf-16"),
    "Windows": CSV.replace("/", "\\"),
    "gzip": gzip.compress(CSV.encode("utf-16")),
    "gzipped JSON Lines": gzip.compress(lines(OBJECTS).encode()),
    "other case": table([["Image Path", "MASK-PATH", "Label", " weight ", "Caption"], *ROWS]),
    "other order": table(row[::-1] for row in [HEADER, *ROWS]),
    "titles": "Pets,,,,\nExported,2024\n\n" + CSV,
    "comments": "# made by hand\n" + CSV.replace("\ncat/1", "\n\n# more\n,,,,\ncat/1"),
    "joined": table([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "pandas": table([["", *HEADER], *([number, *row] for number, row in enumerate(ROWS))]),
    "R": table([HEADER, *([number, *row] for number, row in enumerate(ROWS))]),
    "empty columns": table([row[0], "", *row[1:], ""] for row in [HEADER, *ROWS]),
    "JSON Lines": lines(OBJECTS),
    "JSON Lines by hand": "\ufeff\r\n" + lines(OBJECTS, ensure_ascii=False).replace("\n", "\r\n\n"),
    "JSON Lines in UTF-16": lines(OBJECTS, ensure_ascii=False).encode("utf-16"),
    "keys in any order": lines([OBJECTS[0]]) + lines(OBJECTS[1:], sort_keys=True),
    "fenced": f"```json\n{lines(OBJECTS)}```\n",
    "labels with points": CSV.replace("png,1,", "png,1.0,"),
    "a JSON list": json.dumps(OBJECTS, indent=1),
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS.keys())
def test_manifests_as_people_save_them(manifests, text):
    assert repr(sorted(manifests.fields(text).items())) == repr(sorted(EXPECTED.items()))
    chosen = manifests.fields(text, fields={"data": "image_path", "mask": "mask_path"})
    assert chosen == {"data": EXPECTED["data"], "mask": EXPECTED["mask_path"]}


def test_columns_without_a_header_go_by_number(manifests):
    fields = manifests.fields(table(ROWS), fields={"data": "1", "label": "2"})
    assert fields == {"data": EXPECTED["mask_path"], "label": EXPECTED["label"]}
    assert manifests.fields("a.wav 3\nb.wav 4\n") == {"data": [b"a.wav", b"b.wav"], "label": [3, 4]}


def test_a_nemo_manifest_needs_no_arguments(manifests):
    rows = [
        {"audio_filepath": "a.wav", "duration": 2, "text": "1984"},
        {"audio_filepath": str(manifests.root / "猫.wav"), "duration": 3, "offset": 1, "text": "7"},
    ]
    assert repr(sorted(manifests.fields(lines(rows)).items())) == repr(
        [
            ("data", [b"a.wav", "猫.wav".encode()]),
            ("duration", [2.0, 3.0]),
            ("offset", [0.0, 1.0]),
            ("text", ["1984", "7"]),
        ]
    )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-9223372036854775808"], [1, -(2**63)]),
        (["1", "2.5e3"], [1.0, 2500.0]),
        (["1", "N/A"], [1.0, math.nan]),
        (["", "-inf"], [math.nan, -math.inf]),
        (["True", "FALSE"], [True, False]),
        (["007", "12"], ["007", "12"]),
        (["1", "9223372036854775808"], ["1", "9223372036854775808"]),
        (["NA", "EU"], ["NA", "EU"]),
        (["", "x"], ["", "x"]),
    ],
    ids=str,
)
def test_the_values_decide_a_columns_type(manifests, cells, expected):
    text = table([["path", "value"], *zip(["a.wav", "b.wav"], cells)])
    assert repr(manifests.fields(text)["value"]) == repr(expected)


def test_json_keeps_its_strings_and_nested_values(manifests):
    nested = [{"a": [1, 2.5, None], 'b"': "x\n😀"}, []]
    rows = [{"path": "a.wav", "speaker": "103", "extra": each} for each in nested]
    fields = manifests.fields(lines(rows))
    assert fields["speaker"] == ["103", "103"]
    assert [json.loads(text) for text in fields["extra"]] == nested


def test_json_numbers_equal_pythons(manifests):
    rng = random.Random(0)
    values = [round(rng.uniform(-1, 1) * 10 ** rng.randint(-9, 20), 9) for _ in range(30)]
    assert manifests.fields(lines({"x": value} for value in values)) == {"x": values}


def test_types_and_defaults_can_be_given(manifests):
    fields = manifests.fields(
        "path,zip,count\na.wav,12,\nb.wav,13,4\n",
        fields={"data": "path", "name": "path", "zip": "zip", "count": "count", "gain": "gain"},
        types={"name": "text", "zip": "text"},
        defaults={"count": "-1", "gain": "0.5"},
    )
    assert fields == {
        "data": [b"a.wav", b"b.wav"],
        "name": ["a.wav", "b.wav"],
        "zip": ["12", "13"],
        "count": [-1, 4],
        "gain": [0.5, 0.5],
    }


def test_labels_that_are_names_are_classes(manifests):
    text = "file,class\na.wav,yes\nb.wav,no\n"
    assert manifests.fields(text)["label"] == [1, 0]
    assert json.loads(manifests.run("explain", text).stdout)["classes"] == ["no", "yes"]
    assert manifests.fields(text, classes=["up", "yes", "no"])["label"] == [1, 2]


@pytest.mark.parametrize("reader", ["read_manifest", "read_list"])
def test_sampling_by_class_reads_no_file(manifests, stoker, reader):
    steps = manifests.steps("path,label\n" + "a.wav,0\n" * 390 + "gone.wav,1\n" * 10)
    steps = [steps[0] | {"op": reader}, {"op": "balance"}]
    kept = stoker.rows(steps, "label", "--on-error", "skip", "--batch-size", 400)
    assert 160 < len(kept) < 240


def test_a_heading_may_be_a_whole_question(manifests):
    words = ["how", "much", "do", "you", "like", "it"] * 6
    fields = manifests.fields(f"path,{' '.join(words)}?\na.wav,5\n")
    assert fields == {"data": [b"a.wav"], "_".join(words): [5]}


def test_a_table_needs_no_files(manifests):
    fields = manifests.fields("Survey of 2024\nheight;age\n1,5;30\n1,75;41\n")
    assert fields == {"height": [1.5, 1.75], "age": [30, 41]}


def test_a_missing_file_costs_its_row(manifests):
    text = "path,mask\ngone.wav,a.wav\na.wav,b.wav\nb.wav,lost.png\n,a.wav\na.wav,\n"
    text += "cat/cafe\u0301.JPG,a.wav\n"
    bad = json.loads(manifests.run("check", text, code=1).stdout)["bad"]
    causes = {
        0: "gone.wav: cannot open",
        2: f"b.wav: mask: {manifests.root}/lost.png: cannot open",
        3: 'manifest.txt:5: the row has no path for "data"',
        4: 'the row has no path for "mask"',
        5: "accents apart from their letters",
    }
    assert [each["index"] for each in bad] == list(causes)
    assert all(causes[each["index"]] in each["message"] for each in bad)


def test_masks_are_files_although_none_exists(manifests):
    (bad,) = json.loads(manifests.run("check", "path,mask\na.wav,gone.png\n", code=1).stdout)["bad"]
    assert "gone.png: cannot open" in bad["message"]


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("Pets\npath,n\na.wav,1\n", 'line 1: took "Pets" as a title'),
        ("path,n\na.wav,1\nb.wav,2\na.wav,3 kg\n", 'line 4: "n" is no number here'),
        ("path,n\na.wav,1\nb.wav,\n", 'line 3: "n" has no value, and is given as NaN'),
        ("path,source\na.wav,gone.png\n", '"source" is given as text'),
        ("path,n\ngone.wav,1\n", "none of the first files exists"),
        ("path,n\na.wav,3.0\n", 'line 2: "n" has whole numbers written as 3.0'),
        ('{"n": "3"}\n', 'line 1: "n" has its numbers in quotes'),
        ("path,n\na.wav,1\nTotal,1\n", "footer"),
        ("n,label\n1,cat\n2,Cat.\n", '"cat" and "Cat." are two classes'),
        ("n,label\n1,café\n2,cafe\u0301\n", "are two classes"),
        ("n,label\n1,cat\n2,\uff43at\n", "are two classes"),
        ("path,n,N\na.wav,1,2\n", 'two columns are named "n"'),
    ],
)
def test_guesses_are_warned_of(manifests, text, warning):
    assert warning in manifests.run("explain", text).stderr


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        ("", {}, "is empty"),
        (table([[f"x{i}" for i in range(1100)], range(1100)]), {}, "over 1024 columns"),
        ("path,label\n", {}, "only a header"),
        (CSV, {"fields": {"data": "image_pth"}}, 'did you mean "image_path"'),
        (table(ROWS), {"fields": {"data": "path"}}, "no header was found"),
        ("path,text\na.wav,x\nb.wav,y, z\na.wav,x\n", {}, "line 3: 3 columns"),
        ('path,text\na.wav,"x\nb.wav,y\n', {}, "line 2: a quote is never closed"),
        ("path,label\na.wav,1\nb.wav,\n", {}, "line 3: there is no value"),
        ("path,label\na.wav,1\nb.wav,O\na.wav,2\n", {}, 'line 3: "label" is not a number'),
        ("path\tlabel\na.wav\t3\nb.wav\t8,20\n", {}, 'line 3: "label" has a comma'),
        ("path,label\na.wav,1\nb.wav,01\n", {}, 'line 3: "label" has leading zeros'),
        (f"path,n\na.wav,\nb.wav,{2**53 + 1}\n", {}, 'line 3: "n" has an integer that float64'),
        (f"path,n\na.wav,0.5\nb.wav,{2**53 + 1}\n", {}, 'line 3: "n" has an integer that float64'),
        ("path,label\na.wav,3\nb.wav,3.0\n", {"types": {"label": "class"}}, "one class or two"),
        ("fine,good\nawful,bad\nsuperb,good\n", {}, "line 1: the row may name the columns"),
        ("awful,no\nfine,yes\nso so,no\n", {}, "set header"),
        ("Go.\tVa !\nHi.\tSalut.\n", {}, "set header"),
        ("cat,pet\nfox,wild\n", {"fields": {"kind": "1"}}, "set header"),
        ("a,b\n" + "c,d\n" * 200 + "a,b\n", {}, "line 202: the row is the same as the first"),
        ('n\ttext\n1\t"open\n2\tshut"\n', {}, "line 2: a quote may open a cell"),
        ('{"text": "\\udcff"}', {}, "only a path"),
        ("path;n\na.wav;1,234\n", {}, "line 2: the comma in the value may mark thousands"),
        (CSV, {"types": {"weight": "int"}}, 'line 2: the value "0.5" is not a whole number'),
        ("path,label\na.wav,dgo\n", {"classes": ["dgoo"]}, "not one of the given classes"),
        (lines(OBJECTS)[:-9], {}, "line 3: the JSON ends"),
        ('{"a": 1}\n{"a": 2\n{"a": 3}\n', {}, "line 3: this is not valid JSON"),
        ("{'path': 'a.wav'}\n", {}, "double quotes"),
        ('{"path": "c:\\data"}\n', {}, "a backslash itself is written twice"),
        ("Pets\n" + lines(OBJECTS), {}, "line 1: this is not valid JSON"),
        ('{"a": 1}\n7\n', {}, "line 2: each row must be a JSON object"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_name_the_file_the_line_and_the_cause(manifests, text, arguments, cause):
    message = manifests.run("explain", text, code=1, **arguments).stderr
    assert "manifest.txt" in message and cause in message


@pytest.mark.parametrize("text", [CSV.encode(), lines(OBJECTS).encode()], ids=["CSV", "JSON"])
def test_cut_and_damaged_files_are_errors_or_samples(manifests, stoker, text):
    rng = random.Random(0)
    for attempt in range(60):
        damaged = bytearray(text if attempt % 2 else text[: rng.randrange(1, len(text))])
        damaged[rng.randrange(len(damaged))] = rng.choice(b'[{}",;#\n\\\xff')
        command = [stoker.program, "check", stoker.pipeline(manifests.steps(bytes(damaged)))]
        assert subprocess.run(command, capture_output=True, check=False).returncode in (0, 1)


def test_a_default_label_of_3_point_0_is_a_whole_number(manifests):
    labels = manifests.fields("path,label\na.wav,1\nb.wav,\n", defaults={"label": "3.0"})["label"]
    assert [(label, type(label)) for label in labels] == [(1, int), (3, int)]


@pytest.mark.parametrize(
    ("text", "arguments", "expected"),
    [
        ("tag,n\n#a,1\n# b,2\n# note\nc,3\n", {}, {"tag": ["#a", "# b", "c"], "n": [1, 2, 3]}),
        ("tag,n\n#a,1\nc,3\n", {"comments": True}, {"tag": ["c"], "n": [3]}),
        ("#,kind\n1,x\n2,y\n", {}, {"kind": ["x", "y"]}),
        ("#id,text\n1,x\n2,y\n", {}, {"id": [1, 2], "text": ["x", "y"]}),
        ("a,b\na,b\n", {"header": False}, {"column_0": ["a", "a"], "column_1": ["b", "b"]}),
        ("land,2020\nFR,1\n", {"header": True}, {"land": ["FR"], "2020": [1]}),
        ("text\nword\ntext\n", {}, {"text": ["word", "text"]}),
        ("from,to\nx,y\ntext,label\n", {}, {"from": ["x", "text"], "to": ["y", "label"]}),
        (
            "text,n\nsee a.com now,1\nat b.org too,2\n",
            {},
            {"text": ["see a.com now", "at b.org too"], "n": [1, 2]},
        ),
        ('n\ttext\n1\t"a\n2\tb\n', {}, {"n": [1, 2], "text": ['"a', "b"]}),
        ('n\ttext\n1\t"a\n2\tb"\n', {"quotes": False}, {"n": [1, 2], "text": ['"a', 'b"']}),
        ('n\ttext\n1\t"a\n2\tb"\n', {"quotes": True}, {"n": [1], "text": ["a\n2\tb"]}),
        (
            'path\ttext\na.wav\t"a\nb.wav\tb"\n',
            {},
            {"data": [b"a.wav", b"b.wav"], "text": ['"a', 'b"']},
        ),
        ('"two\nlines",n\nx,1\n', {}, {"two_lines": ["x"], "n": [1]}),
        (",n\nann,1\nbo,2\n", {}, {"column_0": ["ann", "bo"], "n": [1, 2]}),
        ("n,label\n1,01\n2,10\n", {}, {"n": [1, 2], "label": [1, 10]}),
        ("n,label\n1,01\n2,1\n", {"types": {"label": "class"}}, {"n": [1, 2], "label": [0, 1]}),
        (
            f"n,m\n1,\n2,{2**53 + 1}\n",
            {"defaults": {"m": "-1"}},
            {"n": [1, 2], "m": [-1, 2**53 + 1]},
        ),
        ("n\tm\n1\t0,5\n", {"types": {"m": "float"}}, {"n": [1], "m": [0.5]}),
        (
            "n,text\n1,привет\n".encode("cp1251"),
            {"encoding": "cp1251"},
            {"n": [1], "text": ["привет"]},
        ),
        ("id,n\nb,1\na,2\n", {"fields": {"data": "id"}}, {"data": [b"b.wav", b"a.wav"]}),
        ('s\tt\nw\tx\n"a\tb"\n', {}, {"s": ["w", '"a'], "t": ["x", 'b"']}),
        ("s,n\n```,1\nx,2\n", {}, {"s": ["```", "x"], "n": [1, 2]}),
        ("code\nint a;\n", {}, {"code": ["int a;"]}),
        ("x,?\ny,1\nz,2\n", {}, {"column_0": ["x", "y", "z"], "column_1": ["?", "1", "2"]}),
        ("cat/1 x\nmasks/1 y\n", {"fields": {"kind": "1"}}, {"kind": ["x", "y"]}),
        ("x a.wav\ny b.wav\n", {}, {"data": [b"a.wav", b"b.wav"], "label": [0, 1]}),
        ("path,url\na.wav,none://x/a.jpg\n", {}, {"data": [b"a.wav"], "url": ["none://x/a.jpg"]}),
        ("file,path\n1.jpg,cat/1.jpg\n", {}, {"data": [b"cat/1.jpg"], "file": ["1.jpg"]}),
        ("path,note\na.wav,b.wav\na.wav,x\n", {}, {"data": [b"a.wav"] * 2, "note": ["b.wav", "x"]}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_no_row_or_value_is_lost(manifests, text, arguments, expected):
    assert repr(sorted(manifests.fields(text, **arguments).items())) == repr(
        sorted(expected.items())
    )


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("seed", range(4))
def test_any_text_comes_back_as_pythons_csv_wrote_it(manifests, separator, seed):
    """The last text is longer than the reader's window."""
    rng = random.Random(seed)
    parts = ["a", "b c", "x.jpg", "7", "#", '"', "'", ",", ";", "|", "\n", "é"]
    texts = ["w" + "".join(rng.choices(parts, k=rng.randrange(8))) + "w" for _ in range(20)]
    texts.append("line\n" * 30000 + "end")
    text = table([["n", "text"], *enumerate(texts)], delimiter=separator)
    found = manifests.fields(text, quotes=True if separator == "\t" else None)
    assert found == {"n": list(range(len(texts))), "text": texts}
