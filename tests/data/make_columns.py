"""Writes tests/data/columns, and seeds for tests/fuzz, with pyarrow and datasets.

expected.json has what pyarrow reads from each. `./dev compare-parquet --fixtures` runs this.
"""

import base64
import decimal
import io
import json
import shutil
import sys
import wave
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as encryption
from PIL import Image

import datasets

CLASSES = ["tench", "crème brûlée", "owl"]


def leaves(name, kind, values, depth=0):
    """Each column as Stoker names it, with Python's values."""

    def each(change, rows, levels):
        return [
            None if x is None else each(change, x, levels - 1) if levels else change(x)
            for x in rows
        ]

    if isinstance(kind, pa.BaseExtensionType):
        yield from leaves(name, kind.storage_type, values, depth)
    elif pa.types.is_map(kind):
        yield from leaves(
            f"{name}.key", kind.key_type, each(lambda x: x[0], values, depth + 1), depth + 1
        )
        yield from leaves(
            f"{name}.value", kind.item_type, each(lambda x: x[1], values, depth + 1), depth + 1
        )
    elif pa.types.is_struct(kind):
        for member in kind:
            inner = each(lambda x, key=member.name: x[key], values, depth)
            yield from leaves(f"{name}.{member.name}", member.type, inner, depth)
    elif pa.types.is_dictionary(kind):
        yield from leaves(name, kind.value_type, values, depth)
    elif hasattr(kind, "value_type"):
        yield from leaves(name, kind.value_type, values, depth + 1)
    else:
        text = (
            pa.types.is_string(kind) or pa.types.is_large_string(kind) or kind == pa.string_view()
        )
        sort = "text" if text else "bytes" if "binary" in str(kind) else "int"
        sort = "float" if pa.types.is_floating(kind) else sort
        if sort == "bytes":
            values = each(lambda x: base64.b64encode(x).decode(), values, depth)
        yield name, {"kind": sort, "depth": depth, "values": values}


def expected_of(table):
    found = {}
    for field in table.schema:
        column = table[field.name]
        if pa.types.is_temporal(field.type):
            column = column.cast(pa.int32() if field.type.bit_width == 32 else pa.int64())
        if not (pa.types.is_decimal(field.type) or pa.types.is_union(field.type)):
            found.update(leaves(field.name, column.type, column.to_pylist()))
    return found


def every_type(rows, seed=0):
    """With a null in most places that can have one."""
    random = np.random.default_rng(seed)

    def column(kind, make):
        return pa.array([None if random.random() < 0.15 else make() for _ in range(rows)], kind)

    def integers(dtype):
        limits = np.iinfo(dtype)
        draw = lambda: int(random.integers(limits.min, limits.max, dtype=dtype, endpoint=True))  # noqa: E731
        return column(pa.from_numpy_dtype(dtype), draw)

    def small():
        return int(random.integers(0, 4))

    def several(make):
        return lambda: [make() for _ in range(small())]

    def holed(make):
        return lambda: None if random.random() < 0.2 else make()

    def word():
        return ["", "an owl", "an öwl", "a long caption " * 20][small()]

    def box():
        return [float(small()) / 4 for _ in range(4)]

    def objects():
        count = small()
        return {"bbox": [box() for _ in range(count)], "category": [small() for _ in range(count)]}

    boxes = pa.struct({"bbox": pa.list_(pa.list_(pa.float32())), "category": pa.list_(pa.int64())})
    columns = {
        name: integers(np.dtype(name))
        for name in ("int8", "uint8", "int32", "uint32", "int64", "uint64")
    }
    return pa.table(
        columns
        | {
            "price": column(pa.decimal128(5, 2), lambda: decimal.Decimal(small()) / 4),
            "flag": column(pa.bool_(), lambda: small() < 2),
            "half": column(pa.float16(), lambda: np.float16(random.normal())),
            "single": column(pa.float32(), random.normal),
            "double": column(pa.float64(), random.normal),
            "day": column(pa.date32(), small),
            "moment": column(pa.timestamp("us"), lambda: 1_700_000_000_000_000 + small()),
            "caption": column(pa.string(), word),
            "blob": column(pa.large_binary(), lambda: bytes([small()]) * (small() * 100)),
            "digest": column(pa.binary(3), lambda: random.bytes(3)),
            "tokens": column(pa.large_list(pa.int32()), several(holed(small))),
            "tags": column(pa.list_(pa.string()), several(holed(word))),
            "vector": pa.array([box() for _ in range(rows)], pa.list_(pa.float64(), 4)),
            "objects": column(boxes, objects),
            "people": column(
                pa.list_(pa.struct({"age": pa.int16()})), several(holed(lambda: {"age": -small()}))
            ),
            "counts": column(pa.map_(pa.string(), pa.int64()), several(lambda: ("k", small()))),
            "kind": column(pa.string(), word).dictionary_encode(),
        }
    )


ENCODINGS = dict.fromkeys(
    ["int8", "int32", "uint32", "int64", "uint64", "tokens.list.element"], "DELTA_BINARY_PACKED"
)
ENCODINGS |= dict.fromkeys(["half", "single", "double", "moment"], "BYTE_STREAM_SPLIT")
ENCODINGS |= {"caption": "DELTA_BYTE_ARRAY", "digest": "DELTA_BYTE_ARRAY", "flag": "RLE"}
ENCODINGS |= {"blob": "DELTA_LENGTH_BYTE_ARRAY"}
PARQUET_STYLES = {
    "plain": {"compression": "none", "use_dictionary": False, "write_page_checksum": True},
    "snappy": {"compression": "snappy", "row_group_size": 25},
    "gzip": {"compression": "gzip", "version": "1.0", "use_compliant_nested_type": False},
    "zstd-v2": {
        "compression": "zstd",
        "data_page_version": "2.0",
        "data_page_size": 1,
        "write_batch_size": 16,
    },
    "lz4-int96": {"compression": "lz4", "use_deprecated_int96_timestamps": True},
    "delta": {"use_dictionary": False, "column_encoding": ENCODINGS, "data_page_version": "2.0"},
}
ARROW_STYLES = {
    "stream": (pa.ipc.new_stream, {}),
    "lz4-file": (pa.ipc.new_file, {"compression": "lz4"}),
    "zstd-unmarked": (pa.ipc.new_stream, {"compression": "zstd", "use_legacy_format": True}),
}


def write_arrow(path, table, new=pa.ipc.new_stream, rows=25, **options):
    with new(str(path), table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=rows)


def read(path):
    if path.suffix == ".parquet":
        return pq.read_table(path)
    opener = pa.ipc.open_file if path.read_bytes().startswith(b"ARROW1") else pa.ipc.open_stream
    return opener(str(path)).read_all()


def write_types(folder, rows):
    """Returns the files."""
    table = every_type(rows)
    for name, style in PARQUET_STYLES.items():
        pq.write_table(table, folder / f"types-{name}.parquet", write_statistics=False, **style)
    either = pa.UnionArray.from_dense(
        pa.array([0] * rows, pa.int8()), pa.array(range(rows), pa.int32()), [pa.array(range(rows))]
    )
    table = table.add_column(0, "view", table["caption"].cast(pa.string_view())).add_column(
        0, "either", either
    )
    for name, (new, options) in ARROW_STYLES.items():
        write_arrow(folder / f"types-{name}.arrow", table, new, **options)
    return sorted(folder.glob("types-*"))


def picture(number):
    """Of one grey, ten times the number, with a long comment so that no index keeps it."""
    file = io.BytesIO()
    Image.new("L", (8, 6), 10 * number).save(file, "PNG")
    return file.getvalue() + bytes([number]) * 300


def sound(number):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, 8000, 0, "NONE", ""))
        writer.writeframes(np.full(200, 1024 * number, "<i2").tobytes())
    return file.getvalue()


def data_set(columns, features):
    schema = datasets.Features(features).arrow_schema
    return datasets.Dataset(pa.table(columns, schema=schema), fingerprint="fixture")


def write_pictures(folder):
    label = datasets.ClassLabel(names=CLASSES)
    files = [{"bytes": picture(i), "path": f"{i}.png"} for i in range(12)]
    pictures = data_set(
        {"img": files, "species": [i % 3 for i in range(12)]},
        {"img": datasets.Image(), "species": label},
    )
    table = pictures.data.table
    pictures.to_parquet(folder / "new.parquet")
    pictures.save_to_disk(folder / "saved", num_shards=2)
    pq.write_table(table, folder / "old.parquet", row_group_size=5)
    pq.write_table(table, folder / "zstd.parquet", compression="zstd")
    pq.write_table(
        table,
        folder / "brotli.parquet",
        compression={"img.bytes": "none", "img.path": "brotli", "species": "none"},
    )
    pq.write_table(table.select([1, 0]), folder / "reordered.parquet")
    pq.write_table(table.select([0]), folder / "unlabelled.parquet")
    pq.write_table(
        table.set_column(1, "species", pa.array([-1] * 12)), folder / "test-split.parquet"
    )
    pq.write_table(pa.table({"img": [], "species": []}), folder / "empty.parquet")
    with pq.ParquetWriter(folder / "empty-groups.parquet", table.schema) as writer:
        for part in (table[:0], table[:4], table[:0], table[4:]):
            writer.write_table(part)
    other = {"img": datasets.Image(), "species": datasets.ClassLabel(names=CLASSES[::-1])}
    data_set(table.to_pydict(), other).to_parquet(folder / "other-classes.parquet")
    binary = {"jpg": [picture(i) for i in range(12)], "label": [CLASSES[i % 3] for i in range(12)]}
    pq.write_table(pa.table(binary), folder / "binary.parquet")
    paths = [{"bytes": picture(0), "path": "absent.png"}, {"bytes": None, "path": "beside/1.png"}]
    paths += [{"bytes": None, "path": "http://127.0.0.1:9/2.png"}, None]
    pq.write_table(
        data_set({"image": paths}, {"image": datasets.Image()}).data.table, folder / "paths.parquet"
    )
    both = data_set(
        {
            "cover": files[:3],
            "speech": [{"bytes": sound(i), "path": None} for i in range(3)],
            "objects": [{"bbox": [[0, 0, 2, 3]] * i, "category": [2] * i} for i in range(3)],
        },
        {
            "cover": datasets.Image(),
            "speech": datasets.Audio(),
            "objects": {
                "bbox": datasets.List(datasets.List(datasets.Value("float32"), length=4)),
                "category": datasets.List(label),
            },
        },
    )
    pq.write_table(both.data.table, folder / "media.parquet")


def long_value(number):
    """It compresses well, with references to earlier values, and is not like its neighbours."""
    return b"".join(b"%d,%d;" % (number, i // 300) for i in range(3000 + number))


class Keys(encryption.KmsClient):
    def wrap_key(self, key, name):
        return base64.b64encode(key)


def write_old_metadata(folder):
    """Version 4 has a buffer more in a union, which moves those of the columns after it."""
    union = pa.UnionArray.from_sparse(pa.array([0, 1], pa.int8()), [pa.array([1, 2])] * 2)
    runs = pa.RunEndEncodedArray.from_arrays([2], [5])
    table = pa.table({"union": union, "a": [10, 20], "runs": runs, "b": [30, None]})
    for version in ["V4", "V5"]:
        metadata = getattr(pa.ipc.MetadataVersion, version)
        write_arrow(folder / f"union-{version}.arrow", table, metadata_version=metadata)


def write_inferred_types(folder):
    """Shards whose types pyarrow took from their own rows."""
    shards = {
        "bare": {"boxes": [[], []], "tags": [[], [None]], "id": [None] * 2, "note": [None] * 2},
        "annotated": {
            "boxes": [[[1.0, 2, 3, 4], [5, 6, 7, 8]]],
            "tags": [["a", "b"]],
            "id": [2**53 + 1],
            "note": ["c"],
        },
        "narrow": {"x": pa.array([0.5, None], pa.float32()), "y": [0.5, 1.5], "index": [0, 1]},
        "wide": {"x": [2.0**24 + 1], "y": [2**53 + 1], "hash": pa.array([2**64 - 1], pa.uint64())},
    }
    for name, columns in shards.items():
        pq.write_table(pa.table(columns), folder / f"{name}.parquet", store_schema=False)
    structs = {
        "objects": [[{"bbox": [1.0, 2, 3, 4], "name": "owl"}]],
        "size": [{"width": 5}],
        "json": ['{"width": 6}'],
        "photo": [{"bytes": b"encoded", "path": None}],
        "label": ["night"],
        "spare": [8],
    }
    hollow = {name: [None] * 1100 for name in structs}
    hollow |= {"objects": [[]] * 1100, "spare": [7] * 1100}
    times = {
        "milliseconds": [pa.timestamp("ms"), pa.time32("ms"), pa.date64(), pa.duration("ms")],
        "others": [pa.timestamp("us"), pa.time64("ns"), pa.date32(), pa.duration("s")],
    }
    shards = {"structs": structs, "hollow": hollow, "untimed": {"timestamp": [0]}}
    for name, path in (("unnamed", None), ("named", "b.png")):
        shards[name] = {"frames": [[{"bytes": b"frame", "path": path}]]}
    for name, types in times.items():
        arrays = [pa.array([0], each) for each in types]
        shards[name] = dict(zip(["timestamp", "time", "date", "duration"], arrays))
    for name, columns in shards.items():
        pq.write_table(pa.table(columns), folder / f"{name}.parquet", store_schema=False)
        write_arrow(folder / f"{name}.arrow", pa.table(columns), rows=2000, compression="lz4")


def reversed_views(rows):
    """In one buffer, as after a descending sort."""
    views = pa.array([f"a caption, {number:04}" for number in range(rows)], pa.string_view())
    _, slots, strings = views.buffers()
    slots = np.frombuffer(slots, "V16", rows)[::-1]
    return pa.Array.from_buffers(views.type, rows, [None, pa.py_buffer(slots.tobytes()), strings])


def scattered_views(rows):
    """Over several buffers and out of order, as after a shuffle in polars."""
    texts = [f"a caption with the number {number}" for number in range(rows)]
    parts = [
        pa.array(texts[at : at + rows // 4], pa.string_view()) for at in range(0, rows, rows // 4)
    ]
    views = pa.concat_arrays(parts)
    _, slots, *strings = views.buffers()
    slots = np.frombuffer(slots, "V16", rows)[np.arange(rows) * 37 % rows]
    return pa.Array.from_buffers(views.type, rows, [None, pa.py_buffer(slots.tobytes()), *strings])


def write_others(folder):
    write_old_metadata(folder)
    write_inferred_types(folder)
    for codec in [None, "lz4"]:
        table = pa.table({"caption": scattered_views(100)})
        write_arrow(folder / f"views-{codec or 'plain'}.arrow", table, rows=100, compression=codec)
    write_arrow(
        folder / "views-reversed.arrow", pa.table({"caption": reversed_views(800)}), rows=800
    )
    table = pa.table({"data": [long_value(i) for i in range(40)]})
    pq.write_table(table, folder / "long-snappy.parquet", write_statistics=False)
    for name, plain_footer in (("encrypted", False), ("encrypted-column", True)):
        settings = encryption.EncryptionConfiguration(
            footer_key="f",
            column_keys={"c": ["secret"]},
            plaintext_footer=plain_footer,
            double_wrapping=False,
        )
        keys = encryption.CryptoFactory(lambda _: Keys()).file_encryption_properties(
            encryption.KmsConnectionConfig(), settings
        )
        pq.write_table(
            pa.table({"open": [1, 2], "secret": [3, 4]}),
            folder / f"{name}.parquet",
            encryption_properties=keys,
        )
    pq.write_table(pa.table({"lists": [[[1], [2, 3]], [[4, 5]]]}), folder / "ragged.parquet")
    words = [
        pa.DictionaryArray.from_arrays([len(each) - 1, 0], each)
        for each in (["a"], ["a", "b"], ["c"])
    ]
    write_arrow(
        folder / "dictionaries.arrow",
        pa.table({"word": pa.chunked_array(words)}),
        emit_dictionary_deltas=True,
    )


def write_seeds(seeds, folder):
    """For tests/fuzz: small, and without checksums or columns that are refused."""
    parquet, arrow = seeds / "parquet", seeds / "arrow"
    parquet.mkdir(exist_ok=True)
    arrow.mkdir(exist_ok=True)
    table = every_type(5).drop_columns("price")
    for name, style in PARQUET_STYLES.items():
        plainer = {"write_page_checksum": False, "store_schema": name == "snappy"}
        plainer |= {"compression": "none"} if name == "delta" else {}
        pq.write_table(table, parquet / name, write_statistics=False, **style | plainer)
    table = table.add_column(0, "view", table["caption"].cast(pa.string_view()))
    for name, (new, options) in ARROW_STYLES.items():
        write_arrow(arrow / name, table, new, **options)
    (seeds / "columns").mkdir(exist_ok=True)
    for path in [parquet / "delta", parquet / "gzip", parquet / "plain", arrow / "stream"]:
        shutil.copy(path, seeds / "columns")
    pq.write_table(table[:3], seeds / "columns/dictionaries", compression="none")
    shutil.copy(folder / "old.parquet", parquet / "pictures")
    shutil.copy(folder / "dictionaries.arrow", arrow / "dictionaries")
    shutil.copy(min(folder.glob("saved/*.arrow")), arrow / "pictures")


def main(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    files, columns = {}, []
    for path in write_types(folder, 40):
        files[path.name] = []
        for name, column in expected_of(read(path)).items():
            if (named := {"name": name} | column) not in columns:
                columns.append(named)
            files[path.name].append(columns.index(named))
    (folder / "expected.json").write_text(json.dumps({"files": files, "columns": columns}) + "\n")
    write_pictures(folder)
    write_others(folder)
    write_seeds(folder.parent.parent / "fuzz/seeds", folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
