"""Readers give the same from a server as from local files, however the server behaves."""

import gzip
import importlib.util
import itertools
import ssl
import subprocess
import time

import pytest
from conftest import has_module, needs_module, starts_threads_after_a_fork
from support.object_server import ObjectServer, Reply, s3_error
from support.package import ROOT, finish, sk
from support.remote import add_files, add_shard, all_seen, contents, noise, start_child

pytestmark = needs_module("curl")
ROOTS = ["s3://bucket", "gs://bucket", "hf://datasets/owner/name"]
FAULTS = {
    "429": lambda reply: Reply(429),
    "500": lambda reply: Reply(500),
    "503": lambda reply: s3_error(503, "SlowDown"),
    "503 with Retry-After": lambda reply: Reply(503, headers={"Retry-After": "0"}),
    "reset": lambda reply: Reply(reply.status, reply.body, reply.headers, "reset"),
    "short": lambda reply: Reply(reply.status, reply.body, reply.headers, "short"),
}


SPEC = importlib.util.spec_from_file_location("readers", ROOT / "tests/io/test_storage.py")
SPEC.loader.exec_module(readers := importlib.util.module_from_spec(SPEC))
READERS, data = readers.READERS, readers.data


def fail_one_in(server, count, faults):
    numbers, faults = itertools.count(1), itertools.cycle(faults)
    server.interfere = lambda _, reply: None if next(numbers) % count else next(faults)(reply)


@pytest.mark.filterwarnings("ignore:.* is compressed")
@pytest.mark.parametrize("root", ROOTS)
@pytest.mark.parametrize("name", READERS)
def test_a_server_that_fails_often_gives_the_batches_and_state_of_local_files(
    server, data, name, root
):
    for module, reader in [("archive", "read_webdataset"), ("ffmpeg", "read_clips")]:
        if reader in READERS[name] and not has_module(module):
            pytest.skip(f"USE_{module.upper()} is off")
    server.add_folder(data)
    server.page_size = 2
    fail_one_in(server, 5, FAULTS.values())
    remote, local = (eval(READERS[name], {"sk": sk, "root": at}) for at in [root, str(data)])
    options = {"shuffle": name != "stream"}
    found, expected = all_seen(remote, **options), all_seen(local, **options)
    assert len(expected[0]) > 1
    assert found == expected


@needs_module("archive")
@pytest.mark.parametrize("fault", FAULTS)
def test_a_request_that_fails_is_repeated(server, tmp_path, fault):
    expected = add_shard(server, tmp_path, 3, 3_000_000)
    fail_one_in(server, 3, [FAULTS[fault]])
    assert contents(sk.read_webdataset(f"{server.url}/web/shard.tar")) == expected
    assert len(server.log) > 6


def test_retry_after_is_honoured(server):
    expected, times = add_files(server, 1), []

    def busy_at_first(request, reply):
        times.append(time.monotonic())
        return Reply(429, headers={"Retry-After": "1"}) if len(times) == 1 else None

    server.interfere = busy_at_first
    assert contents(sk.read_glob("s3://bucket/files/*")) == expected
    assert times[1] - times[0] >= 1


def test_a_request_that_stalls_is_sent_again_while_it_is_still_open(server, monkeypatch):
    monkeypatch.setenv("STOKER_TIMEOUT_SECONDS", "1000")
    monkeypatch.setenv("STOKER_RETRY_SECONDS", "0")
    expected, stalled = add_files(server, 8), []

    def stall_once(request, reply):
        if request.name.endswith("0005.bin") and not stalled:
            stalled.append(time.monotonic())
            reply.framing = "stall"

    server.interfere = stall_once
    assert contents(sk.read_glob("s3://bucket/files/*")) == expected
    assert time.monotonic() - stalled[0] < 50  # The server ends its stall after 60.


def test_a_server_that_stays_silent_is_an_error(server, monkeypatch):
    monkeypatch.setenv("STOKER_TIMEOUT_SECONDS", "1")
    monkeypatch.setenv("STOKER_RETRY_SECONDS", "0")
    server.interfere = lambda _, reply: Reply(200, b"a.bin\n", framing="stall")
    with pytest.raises(sk.DataError, match=r"list\.txt.*sent nothing for 1 seconds"):
        sk.Loader(sk.read_list(f"{server.url}/web/list.txt"))


def test_ctrl_c_ends_the_wait_for_a_reply(server, monkeypatch):
    monkeypatch.setenv("STOKER_TIMEOUT_SECONDS", "1000")
    server.interfere = lambda _, reply: Reply(200, b"a.bin\n", framing="stall")
    script = """
        import signal, time
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        started = time.monotonic()
        try:
            sk.Loader(sk.read_list(sys.argv[1]))
        except KeyboardInterrupt:
            print(time.monotonic() - started < 50)
        """
    assert finish(start_child(script, f"{server.url}/web/list.txt")) == "True\n"


@pytest.mark.parametrize("on_error", ["raise", "skip", "replace"])
def test_an_outage_is_an_error_after_which_the_iterator_goes_on(server, monkeypatch, on_error):
    monkeypatch.setenv("STOKER_RETRY_SECONDS", "0.05")
    expected = add_files(server, 6)
    with sk.Loader(sk.read_glob("s3://bucket/files/*"), 2, on_error=on_error) as loader:
        server.interfere = lambda *_: Reply(503)
        batches = iter(loader)
        with pytest.raises(sk.DataError, match=r"s3://bucket/files/000.\.bin.*HTTP 503"):
            next(batches)
        server.interfere = lambda *_: None
        assert [bytes(row) for batch in batches for row in batch["data"]] == expected
        assert not loader.errors


WRONG_REGION = s3_error(301, "PermanentRedirect", headers={"x-amz-bucket-region": "eu-west-3"})


@pytest.mark.parametrize(
    ("url", "reply", "message"),
    [
        ("s3://bucket", s3_error(403, "AccessDenied"), "denied .*403.*no credentials were found"),
        ("s3://bucket", WRONG_REGION, "in the region eu-west-3, not us-west-1"),
        ("s3://bucket", s3_error(403, "RequestTimeTooSkewed"), "clock"),
        ("s3://absent", None, "no bucket named absent"),
        ("gs://bucket", Reply(401), "GCS_OAUTH_TOKEN"),
        (ROOTS[2], Reply(401), "owner/name does not exist, or needs HF_TOKEN"),
        (ROOTS[2], Reply(403, headers={"X-Error-Code": "GatedRepo"}), "is gated"),
        (ROOTS[2] + "@v9", Reply(404, headers={"X-Error-Code": "RevisionNotFound"}), "revision"),
        ("hf://owner/name", None, "write hf://datasets/OWNER/NAME"),
    ],
)
def test_what_waiting_cannot_mend_is_an_error_at_once(server, monkeypatch, url, reply, message):
    monkeypatch.setenv("AWS_REGION", "us-west-1")
    server.interfere = lambda *_: reply
    with pytest.raises(sk.DataError, match=message):
        sk.Loader(sk.read_list(f"{url}/list.txt"), on_error="skip")
    assert len(server.log) <= 1


def test_a_certificate_is_verified(server, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    more = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *more], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    for name in ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"]:
        monkeypatch.delenv(name, raising=False)
    with ObjectServer(tls) as secure:
        secure.objects = {"list.txt": b"a.bin 0\n", "a.bin": b"safe"}
        steps = sk.read_list(f"{secure.url}/web/list.txt")
        with pytest.raises(sk.DataError, match="certificate cannot be verified"):
            sk.Loader(steps)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert contents(steps) == [b"safe"]
        secure.interfere = lambda *_: Reply(302, headers={"Location": f"{server.url}/web/a"})
        with pytest.raises(sk.DataError, match="redirects to a URL that is not https"):
            sk.Loader(steps)
    assert not server.log


def test_a_redirect_leads_to_no_local_file(server, tmp_path):
    (tmp_path / "own.txt").write_text("a.bin\n")
    server.interfere = lambda *_: Reply(302, headers={"Location": f"file://{tmp_path}/own.txt"})
    with pytest.raises(sk.DataError, match="redirects to a URL that is not"):
        sk.Loader(sk.read_list(f"{server.url}/web/list.txt"))


def test_a_missing_object_is_one_bad_sample(server):
    server.objects = {"list.txt": b"a.bin 0\nb.bin 0\nc.bin 0\n", "a.bin": b"a", "c.bin": b""}
    with sk.Loader(sk.read_list("s3://bucket/list.txt"), 3, on_error="skip") as loader:
        assert contents(loader) == [b"a", b""]
        assert [error.key for error in loader.errors] == ["s3://bucket/b.bin"]
        assert "404" in str(loader.errors[0])


def compress(whole, request):
    return Reply(200, gzip.compress(whole.body, 1), whole.headers | {"Content-Encoding": "gzip"})


def compress_then_cut(whole, request):
    reply = compress(whole, request)
    if "Range" not in request.headers:
        return reply
    first, last = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
    body = reply.body[first : last + 1]
    where = f"bytes {first}-{first + len(body) - 1}/{len(reply.body)}"
    return Reply(206, body, reply.headers | {"Content-Range": where})


WITHOUT_RANGES = {
    "ignores Range": lambda whole, request: whole,
    "compresses": compress,
    "gives ranges of compressed bytes": compress_then_cut,
    "sends chunks": lambda whole, request: Reply(200, whole.body, whole.headers, "chunks"),
    "closes at the end": lambda whole, request: Reply(200, whole.body, whole.headers, "close"),
    "has no ETag": lambda whole, request: Reply(200, whole.body),
}


@needs_module("archive")
@pytest.mark.parametrize("cache_bytes", [None, 0])
@pytest.mark.parametrize("manner", WITHOUT_RANGES)
def test_a_server_without_ranges_is_not_asked_for_each_sample(
    server, tmp_path, monkeypatch, manner, cache_bytes
):
    if cache_bytes is not None:
        monkeypatch.setenv("STOKER_DISK_CACHE_BYTES", str(cache_bytes))
    expected = add_shard(server, tmp_path, 100, 8000)
    whole = server.object("shard.tar")
    server.interfere = lambda request, reply: (
        WITHOUT_RANGES[manner](whole, request) if request.name.endswith(".tar") else None
    )
    found = contents(sk.read_webdataset(f"{server.url}/web/shard.tar"), shuffle=True)
    assert sorted(found) == sorted(expected)
    assert len(server.log) < 25


def test_a_range_may_come_with_the_status_of_a_whole(server):
    expected = add_files(server, 2, 700_000)
    server.interfere = lambda _, reply: Reply(200, reply.body, reply.headers)
    assert contents(sk.read_glob(server.url + "/web/files/{0000..0001}.bin")) == expected


def test_a_server_may_send_less_than_the_range(server):
    server.objects = {"list.txt": b"a.bin 0\n", "a.bin": noise(0, 700_000)}

    def shorten(request, reply):
        first = int(request.headers["Range"].removeprefix("bytes=").split("-")[0])
        last = min(first + 99_999, first + len(reply.body) - 1)
        return server.object(request.name.removeprefix("/web/"), f"bytes={first}-{last}")

    server.interfere = shorten
    assert contents(sk.read_list(f"{server.url}/web/list.txt")) == [server.objects["a.bin"]]


def test_bytes_from_another_place_than_was_asked_for_are_refused(server, monkeypatch):
    monkeypatch.setenv("STOKER_RETRY_SECONDS", "0")
    server.objects = {"list.txt": b"a.bin 0\n", "a.bin": noise(0, 700_000)}
    server.interfere = lambda request, _: (
        server.object("a.bin", "bytes=0-99") if request.name.endswith(".bin") else None
    )
    with pytest.raises(sk.DataError, match="other bytes than were asked for"):
        contents(sk.read_list(f"{server.url}/web/list.txt"))


@needs_module("archive")
def test_a_replaced_shard_is_noticed(server, tmp_path, monkeypatch):
    monkeypatch.setenv("STOKER_DISK_CACHE_BYTES", "0")
    add_shard(server, tmp_path, 8, 100_000)
    steps = sk.read_webdataset("s3://bucket/shard.tar")
    with sk.Loader(steps, 2, on_error="skip") as loader:
        expected = add_shard(server, tmp_path, 8, 100_000, seed=1)
        with pytest.raises(sk.DataError, match=r"shard\.tar.*has changed"):
            next(iter(loader))
    assert contents(steps) == expected


def test_a_file_replaced_between_two_requests_is_never_half_of_each(server):
    old, new = noise(0, 900_000), noise(1, 900_000)
    server.objects = {"files/a.bin": old}

    def replace(request, reply):
        if len(reply.body) > 100_000:
            server.objects["files/a.bin"] = new

    server.interfere = replace
    with sk.Loader(sk.read_glob("s3://bucket/files/*"), threads=1) as loader:
        batches = iter(loader)
        try:
            batch = next(batches)
        except sk.DataError as error:
            assert "has changed" in str(error)
            batch = next(batches)
        assert bytes(batch["data"][0]) == new


ODD_KEYS = ["a b", "a+b", "100%", "%41", "é/ü", "x//y", "a&b<c", "q?r#s", "z=1;2", "~tilde"]


@pytest.mark.parametrize("root", ROOTS[:2])
def test_a_listing_gives_every_object_once_in_byte_order(server, root):
    keys = [f"all/{name}.bin" for name in [*ODD_KEYS, *map(str, range(1100))]]
    markers = ["all/", "all/é/", "all/empty/", "all/x_$folder$"]
    server.objects = {key: key.encode() for key in keys} | dict.fromkeys(markers, b"")
    expected = sorted(key.encode() for key in keys)
    for steps in [sk.read_glob(f"{root}/all/**"), sk.read_glob(f"{root}/all/**/*.bin")]:
        with sk.Loader(steps) as loader:
            found = [loader.key(index) for index in range(len(loader))]
            assert found == [f"{root}/{key.decode()}" for key in expected]
            odd = [index for index, key in enumerate(expected) if not key[4:-4].isdigit()]
            assert [bytes(loader.batch(0, i)["data"][0]) for i in odd] == [expected[i] for i in odd]


def test_no_key_leads_out_of_its_bucket(server, other_server, tmp_path):
    (tmp_path / "local.bin").write_bytes(b"local")
    other_server.objects["other.bin"] = b"other"
    for odd in [f"{tmp_path}/local.bin", f"{other_server.url}/web/other.bin"]:
        server.objects = {f"{len(odd)}/{key}": b"ours" for key in [odd, "zebra/1.bin"]}
        assert contents(sk.read_glob(f"s3://bucket/{len(odd)}/**/*.bin")) == [b"ours"] * 2
        with pytest.raises(sk.DataError, match="two slashes in a row"):
            sk.Loader(sk.read_folder(f"s3://bucket/{len(odd)}", extensions=["bin"]))
    assert not other_server.log


def test_a_listing_that_cannot_go_on_is_no_shorter_data_set(server):
    add_files(server, 3)
    server.page_size = 2
    server.interfere = lambda _, reply: Reply(200, reply.body.replace(b"NextCont", b"Other"))
    with pytest.raises(sk.DataError, match="cuts the listing short"):
        sk.Loader(sk.read_glob("s3://bucket/files/*"))


def test_names_in_a_list_stay_names_on_a_web_server(server):
    names = [f"{name}.bin" for name in ODD_KEYS]
    rows = "".join(f'{{"path": "../all/{name}"}}\n' for name in names)
    server.objects = {f"all/{name}": name.encode() for name in names}
    server.objects["lists/rows.jsonl"] = rows.encode()
    for root in [f"{server.url}/web", "s3://bucket"]:
        found = contents(sk.read_manifest(f"{root}/lists/rows.jsonl"))
        assert found == [name.encode() for name in names]


def test_a_web_server_has_braces_but_no_wildcards(server):
    expected = add_files(server, 3)
    assert contents(sk.read_glob(server.url + "/web/files/{0000..0002}.bin")) == expected
    with pytest.raises(sk.DataError, match="HTTP has no listings"):
        sk.Loader(sk.read_glob(f"{server.url}/web/files/*.bin"))


@pytest.mark.parametrize(
    ("revision", "sent"), [("v1", "v1"), ("refs/convert/parquet", "refs%2Fconvert%2Fparquet")]
)
def test_a_revision_of_the_hub_is_one_part_of_the_url(server, revision, sent):
    targets = []
    server.interfere = lambda request, _: targets.append(request.target)
    with pytest.raises(sk.DataError):
        sk.Loader(sk.read_list(f"hf://datasets/owner/name@{revision}/a b/list.txt"))
    assert targets == [f"/datasets/owner/name/resolve/{sent}/a%20b/list.txt"]


def test_many_requests_are_in_flight_on_connections_that_are_kept(server):
    expected, ports = add_files(server, 600), set()
    server.delay = 0.1
    server.interfere = lambda request, _: ports.add(request.client_address[1])
    assert contents(sk.read_glob("s3://bucket/files/*"), threads=4) == expected
    assert server.most_in_flight > 30
    assert len(ports) < 300


@needs_module("archive")
def test_neighbouring_records_are_fetched_together(server, stoker, tmp_path):
    expected = add_shard(server, tmp_path, 500, 8000)
    steps = sk.read_webdataset("s3://bucket/shard.tar")
    sk.Loader(steps).close()
    stoker("cache", "clear")
    server.log.clear()
    assert contents(steps, threads=1) == expected
    assert len(server.log) < 100


@needs_module("ffmpeg")
def test_a_video_is_read_by_ranges(server, tmp_path):
    path = tmp_path / "long.mp4"
    command = "ffmpeg -v error -f rawvideo -pix_fmt gray -s 128x128 -i - -c:v mjpeg -q:v 1"
    subprocess.run([*command.split(), path], input=noise(0, 128 * 128 * 600), check=True)
    server.objects["videos/long.mp4"] = path.read_bytes()
    remote, local = (
        next(iter(sk.Loader(sk.read_glob(at).decode_video(frames=1))))["video"]
        for at in ["s3://bucket/videos/*", path]
    )
    assert (remote[0] == local[0]).all()
    assert server.fetched() < path.stat().st_size / 2


@starts_threads_after_a_fork
@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_child_of_a_fork_makes_connections_of_its_own(server):
    add_files(server, 4)
    script = """
        def total():
            with sk.Loader(sk.read_glob("s3://bucket/files/*"), 4, threads=1) as loader:
                return sum(len(row) for batch in loader for row in batch["data"])
        total()
        import warnings; warnings.simplefilter("ignore", DeprecationWarning)
        if (child := os.fork()) == 0:
            sys.exit(total() != 4000)
        print(os.waitpid(child, 0)[1], total())
        """
    assert finish(start_child(script)) == "0 4000\n"
