"""filter and split(by=), against Python's own evaluation of the same rows."""

import json
import random

import pytest
from support.package import rows, sk
from support.tables import write_csv, write_jsonl, write_parquet
from support.writers import write_tar

draw = random.Random(1)
ROWS = [
    {
        "n": n,
        "duration": draw.randrange(4000) / 100 + 0.001,
        "language": draw.choice(["en", "de", "é'n", "english"]),
        "spoken": draw.choice(["en", "de"]),
        "speaker": draw.randrange(200),
        "clean": draw.random() < 0.5,
    }
    for n in range(2100)
]
NAMES = [name for name in ROWS[0] if name != "n"]
CONDITIONS = [
    "duration < 30 and language == 'en'",
    "5 <= duration * 2 < 9 or not clean",
    "clean == True",
    "(n > 5) & ((speaker & 1) == 1) | clean",
    f"speaker in {[*range(-999, 99, 3)]} or duration in (1, 2) or n not in (1.5, 2) and n < 9",
    "speaker % 7 == 1 and language != spoken",
    "language in ('de', \"é'n\") and speaker not in [3, 4, 5, 100 + 1]",
    "'en' in language and language not in {'en'}",
    "len(language) == 3 or spoken in language and n > 2000",
    "language < 'en' or 'english' < language",
    "not speaker + 1 in (8, 9) and language == 'é\\'n'",
]


def chosen(steps):
    return [int(n) for batch in sk.Loader(steps, 4096, threads=1) for n in batch["index"]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("tables")
    write_csv(root / "rows.csv", ROWS)
    write_jsonl(root / "rows.jsonl", ROWS)
    write_jsonl(root / "nested.jsonl", [{"n": row["n"], "json": row} for row in ROWS])
    write_parquet(root, [row | {"json": json.dumps(row)} for row in ROWS])
    write_tar(root / "0.tar", [(f"{row['n']:04}.json", json.dumps(row).encode()) for row in ROWS])
    return root


READERS = {
    "csv": lambda root: sk.read_manifest(root / "rows.csv"),
    "jsonl": lambda root: sk.read_manifest(root / "rows.jsonl", fields={"n": "n"}),
    "parquet": lambda root: sk.read_parquet(root / "parquet", fields={"n": "n"}),
    "keys of jsonl": lambda root: sk.read_manifest(root / "nested.jsonl", fields={"n": "n"}),
    "keys of parquet": lambda root: sk.read_parquet(root / "parquet", fields={"n": "n"}),
    "keys of tar": lambda root: sk.read_webdataset(root / "0.tar", fields={"n": "json.n"}),
    "concat": lambda root: sk.concat(
        [
            sk.read_manifest(root / "rows.csv", fields={"n": "n"}).subset(stop=700),
            sk.read_parquet(root / "parquet", fields={"n": "n"}).subset(start=700),
        ]
    ),
}


def named_for(kind, text):
    for name in NAMES if "keys" in kind else []:
        text = text.replace(name, f"json.{name}")
    return text


@pytest.mark.parametrize("kind", READERS)
def test_filter_keeps_the_rows_that_python_would(folder, kind):
    for condition in CONDITIONS:
        code = compile(condition, "condition", "eval")
        expected = [row["n"] for row in ROWS if eval(code, {}, row)]
        assert 0 < len(expected) < len(ROWS)
        assert chosen(READERS[kind](folder).filter(named_for(kind, condition))) == expected, (
            condition
        )


def test_every_reader_splits_speakers_alike_and_none_is_on_both_sides(folder):
    def side(kind, part, **more):
        return chosen(
            READERS[kind](folder).split(
                part, validation_fraction=0.25, by=named_for(kind, "speaker"), **more
            )
        )

    train, validation = side("csv", "train"), side("csv", "validation")
    assert sorted(train + validation) == list(range(len(ROWS)))
    held = {ROWS[n]["speaker"] for n in validation}
    assert not held & {ROWS[n]["speaker"] for n in train}
    assert 30 < len(held) < 70
    assert all(side(kind, "validation") == validation for kind in READERS)
    assert side("csv", "validation", seed=1) != validation


def test_a_speaker_stays_when_a_new_row_changes_the_type_of_its_column(tmp_path):
    def held(last):
        path = write_jsonl(tmp_path / "rows.jsonl", [{"speaker": n} for n in [*range(50), last]])
        return set(
            chosen(
                sk.read_manifest(path).split("validation", validation_fraction=0.5, by="speaker")
            )
        ) - {50}

    with pytest.warns(sk.StokerWarning):
        assert held(50) == held(None) == held("guest")


@pytest.mark.filterwarnings("error")
def test_host_names_that_choose_rows_are_not_taken_for_missing_files(tmp_path):
    (tmp_path / "rows.csv").write_text("n,site\n0,a.org\n1,b.com\n2,a.org\n")
    table = sk.read_manifest(tmp_path / "rows.csv", fields={"n": "n"})
    assert chosen(table.filter("site == 'a.org'")) == [0, 2]


@pytest.mark.filterwarnings("ignore:.*outside the class folders")
@pytest.mark.parametrize("kind", ["folder", "glob", "list", "manifest", "tar"])
def test_split_by_key_moves_no_sample_when_files_are_added_or_the_data_moves(
    tmp_path, monkeypatch, kind
):
    def held(root, numbers):
        names = [f"p{n:03}/scan.jpg" for n in numbers]
        for name in names:
            (tmp_path / root / name).parent.mkdir(parents=True)
            (tmp_path / root / name).write_text(name)
        (tmp_path / root / "rows.csv").write_text(
            "path,label\n" + "".join(f"{name},0\n" for name in names)
        )
        write_tar(tmp_path / root / f"{len(names)}.tar", [(name, name.encode()) for name in names])
        steps = {
            "folder": sk.read_folder(root),
            "glob": sk.read_glob(f"{root}/*/*.jpg"),
            "list": sk.read_list(f"{root}/rows.csv"),
            "manifest": sk.read_manifest(f"{root}/*.csv"),
            "tar": sk.read_webdataset(f"{root}/*.tar"),
        }[kind]
        return set(
            map(bytes, rows(steps.split("validation", validation_fraction=0.5, by="key"), "data"))
        )

    monkeypatch.chdir(tmp_path)
    few = held("here", range(0, 60, 2))
    many = held(tmp_path / "some/where", range(60))
    assert 5 < len(few) < 25
    assert few == {name for name in many if int(name[1:4]) % 2 == 0}


def test_filter_reads_no_media_and_adds_no_field(tmp_path):
    (tmp_path / "a.wav").write_text("a")
    objects = [{"audio": "a.wav", "Seconds": 1}, {"audio": "absent.wav", "Seconds": 99}]
    steps = sk.read_manifest(write_csv(tmp_path / "rows.csv", objects), fields={"data": "audio"})
    (batch,) = sk.Loader(steps.filter("seconds < 9 and '.wav' in audio"), 4, on_error="raise")
    assert sorted(batch) == ["data", "index", "valid"]
    assert list(map(bytes, batch["data"])) == [b"a"]


def test_a_class_is_compared_by_name_or_number(tmp_path):
    for name in ["a/cat/0.jpg", "a/fox/0.jpg", "b/ant/0.jpg", "b/cat/0.jpg"]:
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(name)
    first, second = sk.read_folder(tmp_path / "a"), sk.read_folder(tmp_path / "b")
    assert chosen(first.filter("label == 'fox'")) == chosen(first.filter("label == 1")) == [1]
    both = sk.concat([first, second])
    assert chosen(both.filter("label == 'cat'")) == chosen(both.filter("label == 1")) == [0, 3]
    assert chosen(both.filter("'fox/' in key")) == [1]


def test_a_late_null_or_fraction_changes_how_all_rows_are_compared(tmp_path):
    widths = [*range(1100), None, 0.5]
    path = write_tar(
        tmp_path / "0.tar",
        [(f"{n:04}.json", json.dumps({"w": w}).encode()) for n, w in enumerate(widths)],
    )
    steps = sk.read_webdataset(path, fields={"name": "__key__"})
    assert chosen(steps.filter("json.w < 2")) == [0, 1, 1101]
    assert chosen(steps.filter("isnan(json.w)")) == [1100]


@pytest.mark.parametrize(
    "choose",
    [
        lambda read: read.filter("json.w == 1"),
        lambda read: read.split("train", validation_fraction=0, by="json.w"),
        lambda read: sk.concat([read]).filter("json.w == 1"),
        lambda read: sk.mix([read.filter("json.w == 1")], [1]),
    ],
)
def test_a_sample_whose_value_is_damaged_is_bad_even_if_no_field_has_it(tmp_path, choose):
    def steps(*members):
        path = write_tar(tmp_path / f"{len(members)}.tar", members)
        return choose(sk.read_webdataset(path, fields={"name": "__key__"}))

    good, bad = ("0.json", b'{"w": 1}'), ("1.json", b'{"w": 1')
    with pytest.raises(sk.SampleError, match='2.tar:1: "json.w", .* the JSON ends early'):
        chosen(steps(good, bad))
    (batch,) = loader = sk.Loader(steps(good, bad), 2, on_error="skip")
    assert len(loader.errors) == 1
    assert list(batch["name"]) == ["0"]
    with pytest.raises(sk.InvalidError, match="no sample has a value .* the JSON ends early"):
        chosen(steps(bad))


@pytest.mark.parametrize("kind", ["jsonl", "tar"])
def test_nulls_lists_and_long_integers_give_the_right_rows_or_an_error(tmp_path, kind):
    objects = [
        {"ok": True, "id": 2**53 + 1, "tags": ["ab"]},
        {"ok": None, "id": 2**53, "tags": []},
        {"ok": False, "tags": ["a"]},
    ]
    path = write_jsonl(tmp_path / "0.jsonl", [{"json": each} for each in objects])
    steps = sk.read_manifest(path)
    if kind == "tar":
        members = [(f"{n}.json", json.dumps(each).encode()) for n, each in enumerate(objects)]
        steps = sk.read_webdataset(write_tar(tmp_path / "0.tar", members), fields={"k": "__key__"})
        assert chosen(steps.filter("not isnan(json.id)").filter("json.id % 2")) == [0]
        assert chosen(steps.filter(f"json.id in [{2**53 + 1}]")) == [0]
    assert chosen(steps.filter("not json.ok")) == [1, 2]
    assert chosen(steps.filter("json.tags.0 == 'a'")) == [2]
    for condition, message in {
        f"json.id == {2**53}": "would round",
        "'a' in json.tags": "holds lists or objects",
        "len(json.tags) > 0": "holds lists or objects",
    }.items():
        with pytest.raises(sk.Error, match=message):
            chosen(steps.filter(condition))


def test_a_state_is_refused_under_another_condition(folder):
    state = sk.Loader(READERS["csv"](folder).filter("n < 10"), 2).state_dict()
    with pytest.raises(sk.Error, match="other names, labels or sampling"):
        sk.Loader(READERS["csv"](folder).filter("0 < n < 11"), 2).load_state_dict(state)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (
            lambda rows: rows.filter("duraton < 3"),
            'no column or field "duraton"; did you mean "duration"',
        ),
        (lambda rows: rows.filter("language > 3"), '"language" is text, and is used as a number'),
        (lambda rows: rows.filter("language == true"), '"language" is text, and is used as a'),
        (lambda rows: rows.filter("language != len(spoken)"), '"language" is text, and is used as'),
        (lambda rows: rows.filter("n > 1 & n < 3"), "need parentheses"),
        (lambda rows: rows.filter("clean | n > 1"), "need parentheses"),
        (lambda rows: rows.filter("speaker == '3'"), '"speaker" has numbers, and is used as text'),
        (lambda rows: rows.filter("language == en"), 'no column or field "en"'),
        (lambda rows: rows.filter("language == 'en"), "needs a closing quote"),
        (lambda rows: rows.filter("'a' < language < 'z'"), "between two tests of text"),
        (lambda rows: rows.filter("duration"), "gives floats"),
        (lambda rows: rows.filter("duration < 0"), "leaves none of the 2100"),
        (lambda rows: rows.compute("duration * 2").filter("duration < 3"), "comes from compute"),
        (
            lambda rows: rows.weighted([1] * 2100).filter("clean"),
            "before any sampling that changes",
        ),
        (
            lambda rows: rows.split("train", by="speaker", stratify=True),
            "stratify cannot go with by",
        ),
        (lambda rows: rows.split("train", by="patient"), 'no column or field "patient"'),
    ],
)
def test_what_cannot_be_meant_is_refused(folder, steps, message):
    with pytest.raises(sk.Error, match=message):
        sk.Loader(steps(READERS["csv"](folder)), 1)
