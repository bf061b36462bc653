"""Writes containers without Stoker: with other people's libraries, or by the formats' rules."""

import functools
import io
import json
import struct
import subprocess
import tarfile

import pytest
from conftest import needs_module

RECORDIO_MAGIC = struct.pack("<I", 0xCED7230A)


FORMATS = [
    pytest.param("webdataset", marks=needs_module("archive")),
    "tfrecord",
    "recordio",
    pytest.param("lmdb", marks=needs_module("lmdb")),
    pytest.param("leveldb", marks=needs_module("leveldb")),
]


def write_tar(path, members, **options):
    with tarfile.open(path, "w", **options) as archive:
        for name, content in members:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


def members_of(samples):
    """Of (data, label) pairs."""
    return [
        member
        for number, (data, label) in enumerate(samples)
        for member in ((f"{number:05}.jpg", data), (f"{number:05}.cls", str(label).encode()))
    ]


def crc32c_of_byte(crc):
    for _ in range(8):
        crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc


CRC32C_TABLE = [crc32c_of_byte(byte) for byte in range(256)]


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = crc >> 8 ^ CRC32C_TABLE[(crc ^ byte) & 0xFF]
    return crc ^ 0xFFFFFFFF


# The check value of the standard, and the first example of RFC 3720.
assert (crc32c(b"123456789"), crc32c(bytes(32))) == (0xE3069283, 0x8A9136AA)


def tfrecord_frame(record):
    def checked(data):
        crc = crc32c(data)
        return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)

    return checked(struct.pack("<Q", len(record))) + checked(record)


def recordio_frame(record):
    """The data is cut at every aligned magic word."""
    pieces, start = [], 0
    for at in range(0, len(record), 4):
        if record[at : at + 4] == RECORDIO_MAGIC:
            pieces.append(record[start:at])
            start = at + 4
    pieces.append(record[start:])
    roles = [0] if len(pieces) == 1 else [1, *[2] * (len(pieces) - 2), 3]
    return b"".join(
        RECORDIO_MAGIC + struct.pack("<I", role << 29 | len(piece)) + piece + bytes(-len(piece) % 4)
        for role, piece in zip(roles, pieces)
    )


def image_record(data, label, identity=0):
    if isinstance(label, list):
        header = struct.pack(f"<IfQQ{len(label)}f", len(label), 0, identity, 0, *label)
    else:
        header = struct.pack("<IfQQ", 0, label, identity, 0)
    return recordio_frame(header + data)


# Each field is "number name type", with * if it is repeated and ** if packed too.
MESSAGES = {
    "BytesList": ["1 value *bytes"],
    "FloatList": ["1 value **float"],
    "Int64List": ["1 value **int64"],
    "Feature": ["1 bytes_list BytesList", "2 float_list FloatList", "3 int64_list Int64List"],
    "Entry": ["1 key string", "2 value Feature"],
    "Features": ["1 feature *Entry"],
    "Example": ["1 features Features"],
    "FeatureList": ["1 feature *Feature"],
    "ListEntry": ["1 key string", "2 value FeatureList"],
    "FeatureLists": ["1 feature_list *ListEntry"],
    "SequenceExample": ["1 context Features", "2 feature_lists FeatureLists"],
    "Datum": [
        *("1 channels int32", "2 height int32", "3 width int32", "4 data bytes"),
        *("5 label int32", "6 float_data *float", "7 encoded bool"),
    ],
    "TensorProto": [
        *("1 dims *int64", "2 data_type int32", "3 float_data **float", "4 int32_data **int32"),
        *("5 byte_data bytes", "6 string_data *bytes", "7 name string"),
        *("9 double_data **double", "10 int64_data **int64"),
    ],
    "TensorProtos": ["1 protos *TensorProto"],
}


@functools.cache
def message_classes():
    descriptors = pytest.importorskip("google.protobuf.descriptor_pb2")
    factory = pytest.importorskip("google.protobuf.message_factory")
    file = descriptors.FileDescriptorProto(name="containers.proto")
    for name, fields in MESSAGES.items():
        described = file.message_type.add(name=name)
        for number, field_name, kind in map(str.split, fields):
            field = described.field.add(name=field_name, number=int(number))
            field.label = field.LABEL_REPEATED if "*" in kind else field.LABEL_OPTIONAL
            if "**" in kind:
                field.options.packed = True
            if kind.strip("*") in MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, "." + kind.strip("*")
            else:
                field.type = getattr(field, "TYPE_" + kind.strip("*").upper())
    return factory.GetMessages([file])


def encode(kind, **fields):
    return message_classes()[kind](**fields).SerializeToString()


def decode(kind, data):
    return message_classes()[kind].FromString(data)


def example(features):
    """An empty list is a feature of no kind, as TensorFlow's own scripts write some."""
    lists = {bytes: "bytes_list", float: "float_list", int: "int64_list"}
    entries = [
        {"key": name, "value": {lists[type(values[0])]: {"value": values}} if values else {}}
        for name, values in features.items()
    ]
    return encode("Example", features={"feature": entries})


def image_example(data, label):
    return tfrecord_frame(example({"image/class/label": [label], "image/encoded": [data]}))


def write_database(kind, path, entries):
    if kind == "lmdb":
        environment = pytest.importorskip("lmdb").open(str(path), map_size=2**30, sync=False)
        with environment, environment.begin(write=True) as transaction:
            for key, value in entries:
                transaction.put(key, value)
    else:
        database = pytest.importorskip("plyvel").DB(str(path), create_if_missing=True)
        for key, value in entries:
            database.put(key, value)
        database.close()
    return path


def reader(kind, path, **parameters):
    return {"op": f"read_{kind}", "path" if kind.endswith("db") else "paths": path, **parameters}


def write(kind, path, samples):
    """Stores (data, label) pairs in the usual way, and returns the step that reads them."""
    if kind == "webdataset":
        write_tar(path, members_of(samples))
    elif kind in ("tfrecord", "recordio"):
        frame = image_example if kind == "tfrecord" else image_record
        path.write_bytes(b"".join(frame(data, label) for data, label in samples))
    else:
        values = [encode("Datum", data=data, label=label, encoded=True) for data, label in samples]
        write_database(kind, path, [(b"%05d" % place, value) for place, value in enumerate(values)])
    return reader(kind, path)


def numbered(count, size=100):
    return [
        ((b"sample %d " % number * size)[: size + number % 7], number) for number in range(count)
    ]


def pairs(stoker, step, *options, env=None):
    """The (data, label) of every valid row."""
    return [
        (data.tobytes(), label.item())
        for batch in stoker.batches([step], *options, env=env)
        for data, label, valid in zip(batch["data"], batch["label"], batch["valid"])
        if valid
    ]


def bad_samples(stoker, step):
    """The number of samples, and the message of each bad one by its index."""
    report = json.loads(stoker("check", stoker.pipeline([step]), "--json", code=1).stdout)
    assert report["complete"]
    return report["samples"], {bad["index"]: bad["message"] for bad in report["bad"]}


def refusal(stoker, *steps, code=1, env=None):
    return stoker("explain", stoker.pipeline(steps), code=code, env=env).stderr


def run_limited(stoker, limit, *arguments, cwd=None):
    """Runs the command under the shell's `ulimit LIMIT`, whatever its exit status."""
    command = ["sh", "-c", f'ulimit {limit} && exec "$@"', "sh", stoker.program, *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, check=False)


def assert_survives(stoker, pipeline):
    command = [stoker.program, "check", pipeline]
    result = subprocess.run(command, capture_output=True, timeout=120, check=False)
    messages = result.stderr.decode(errors="replace")
    assert result.returncode in (0, 1), messages
    assert all(line.startswith("stoker: ") for line in messages.split("\n") if line), messages


def fnv(*items):
    value = 0xCBF29CE484222325
    for item in items:
        for byte in struct.pack("<Q", item) if isinstance(item, int) else item:
            value = (value ^ byte) * 0x100000001B3 % 2**64
    return value


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


def sized(data):
    return varint(len(data)) + data
