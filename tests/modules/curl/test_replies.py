"""Queries that choose an object, replies that only look like an answer, and awkward moments."""

import subprocess
import threading
import time
from itertools import product

import pytest
from cli.test_install import compiler_flags
from conftest import BUILD, needs_module
from support.object_server import Reply
from support.package import ROOT, sk
from support.remote import add_files, contents

pytestmark = needs_module("curl")


def serve_queries(server, queries):
    """A list of URLs that differ in their query alone, which is also their content."""

    def echo(request, _):
        if request.name == "/web/get":
            return Reply(200, request.target.partition("?")[2].encode(), {"ETag": '"1"'})
        return None

    server.interfere = echo
    server.objects["list.txt"] = "".join(f"{server.url}/web/get?{q} 0\n" for q in queries).encode()
    return sk.read_list(f"{server.url}/web/list.txt")


@pytest.mark.parametrize("name", ["st", "se", "sig", "policy", "Expires", "X-Amz-Meta"])
def test_a_parameter_that_signs_nothing_tells_objects_apart(server, name):
    queries = [f"{name}={number}" for number in range(3)]
    assert contents(serve_queries(server, queries)) == [query.encode() for query in queries]


@pytest.mark.parametrize(
    "query",
    [
        "X-Amz-Date={0}&X-Amz-Signature={0}",
        "X-Goog-Date={0}&X-Goog-Signature={0}",
        "Expires={0}&Signature={0}&Key-Pair-Id=k",
        "sv=2022-11-02&st={0}&se={0}&sig={0}",
    ],
)
def test_a_url_that_is_signed_again_is_not_fetched_again(server, query):
    expected = add_files(server, 1)
    for number in range(2):
        url = f"{server.url}/web/files/0000.bin?{query.format(number)}"
        assert contents(sk.read_glob(url)) == expected
    assert server.fetched() == len(expected[0])


def test_a_state_is_refused_by_a_list_whose_queries_name_other_objects(server):
    with sk.Loader(serve_queries(server, ["id=1", "id=2"]), 1) as loader:
        next(iter(loader))
        state = loader.state_dict()
    with (
        sk.Loader(serve_queries(server, ["id=2", "id=1"]), 1) as loader,
        pytest.raises(sk.Error, match="data"),
    ):
        loader.load_state_dict(state)


def test_a_notice_that_an_object_is_being_prepared_is_not_its_content(server):
    expected = add_files(server, 1)
    server.interfere = lambda *_: None if len(server.log) > 2 else Reply(202, b"preparing")
    assert contents(sk.read_glob(f"{server.url}/web/files/0000.bin")) == expected


def test_a_listing_of_the_hub_that_leads_back_to_itself_is_an_error(server):
    add_files(server, 1)
    server.interfere = lambda request, reply: Reply(
        reply.status, reply.body, {"Link": f'<{server.url}{request.target}>; rel="next"'}
    )
    with pytest.raises(sk.DataError, match="leads back to the same page"):
        sk.Loader(sk.read_glob("hf://datasets/owner/name/files/*"))


def test_a_state_taken_in_an_outage_goes_on_afterwards(server, monkeypatch):
    monkeypatch.setenv("STOKER_RETRY_SECONDS", "0")
    monkeypatch.setenv("STOKER_DISK_CACHE_BYTES", "0")
    expected, steps = add_files(server, 6), sk.read_glob("s3://bucket/files/*")
    with sk.Loader(steps, 2, on_error="skip") as loader:
        loader.state_dict()  # The first state reads a little of the data.
        server.interfere = lambda request, _: Reply(503) if "0003" in request.name else None
        batches = iter(loader)
        next(batches)
        with pytest.raises(sk.DataError, match=r"0003\.bin.*HTTP 503"):
            next(batches)
        state = loader.state_dict()
    server.interfere = lambda *_: None
    with sk.Loader(steps, 2, on_error="skip") as loader:
        loader.load_state_dict(state)
        assert contents(loader) == expected[2:]


def test_a_password_does_not_follow_a_redirect_without_a_scheme(server, other_server):
    expected = add_files(other_server, 1)
    target = other_server.url.removeprefix("http:") + "/web/files/0000.bin"
    server.interfere = lambda *_: Reply(302, headers={"Location": target})
    assert contents(sk.read_glob(server.url.replace("//", "//user:hidden@") + "/a")) == expected
    assert not any("Authorization" in headers for _, headers, _ in other_server.log)


@pytest.mark.parametrize(
    "rest", ["a: b.bin?token=hidden", "a.bin?disposition=inline; name=a b&token=hidden"]
)
def test_a_space_in_a_url_lets_no_secret_into_a_message(server, rest):
    with pytest.raises(sk.Error, match=r"\.bin: cannot open the file: .*404") as caught:
        contents(sk.read_glob(f"{server.url}/web/{rest}"))
    assert "hidden" not in str(caught.value) + str(getattr(caught.value, "key", ""))


PASSWORDS = ["hidden", "/hidden", "a/hidden", "a/b@hidden"]
BUCKETS = ["s3", "gs", "hf"]


@pytest.mark.parametrize(
    ("scheme", "password"),
    [*product(["http", "ftp", *BUCKETS], PASSWORDS), *product(BUCKETS, ["1/hidden", "a@b/hidden"])],
)
def test_no_password_gets_into_a_message_or_a_file(server, monkeypatch, tmp_path, scheme, password):
    monkeypatch.setenv("STOKER_RETRY_SECONDS", "0")
    url = server.url.replace("http://", f"{scheme}://127.0.0.1:{password}@")
    steps = sk.read_list(f"{url}/list.txt")
    with pytest.raises(sk.Error, match="list.txt") as caught:
        sk.Loader(steps)
    with pytest.raises(sk.Error, match="never written") as refused:
        steps.save(tmp_path / "steps.json")
    assert "hidden" not in f"{caught.value} {refused.value} {steps!r}"
    assert not any("hidden" in name for name, _, _ in server.log)


@pytest.mark.parametrize("scheme", ["http", "s3"])
@pytest.mark.parametrize(
    "login",
    ["u:1a hidden", "u:1 hidden", "u: a hidden", "my user:hidden", 'u:a@b"hidden']
    + ["u: a/hidden", "u:1 a/hidden", "me@127.0.0.1:a/b hidden"],
)
def test_a_login_with_a_space_or_a_quote_is_refused_unseen(server, scheme, login):
    url = server.url.replace("http://", f"{scheme}://{login}@")
    with pytest.raises(sk.InvalidError, match="list.txt has a space, a quote") as caught:
        sk.read_list(f"{url}/list.txt")
    assert "hidden" not in str(caught.value)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("http://me@127.0.0.1:a/hidden@{}/a.tar", "a.tar has .* a slash"),
        ("http://127.0.0.1:12;a/hidden@{}/a.tar", "a.tar has .* a slash"),
        ("http://127.0.0.1:*/hidden@{}/a.tar", "a.tar has .* a slash"),
        ("s3://u:a@b/c hidden@bucket/a.tar", "a.tar has a space"),
        (" http://u:hidden@{}/a.tar", "must begin with http://"),
        ("http:/u:hidden@{}/a.tar", "pathlib drops a slash"),
        ("/home/https:/{}/a.tar?token=hidden", "must begin with https://"),
        ("pipe:curl -H 'Authorization: Bearer hidden' http://{}/a.tar", "no command is run"),
    ],
)
def test_a_secret_in_a_malformed_url_is_refused_unseen(server, path, cause):
    with pytest.raises(sk.InvalidError, match=cause) as caught:
        sk.read_glob(path.format(server.url.removeprefix("http://")))
    assert "hidden" not in str(caught.value)


@pytest.mark.parametrize("folder", ["logs:/me@host", "http:/host/a@2x", "c:/u:p@h"])
def test_a_local_folder_may_look_like_a_url(tmp_path, folder):
    (tmp_path / folder).mkdir(parents=True)
    (tmp_path / folder / "a.bin").write_bytes(b"here")
    assert contents(sk.read_glob(tmp_path / folder / "*.bin")) == [b"here"]


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("git+ssh://u:hidden@127.0.0.1/x", "git+ssh://127.0.0.1/x"),
        ("abfs://box@127.0.0.1/x", "abfs://box@127.0.0.1/x"),
        ("logs://127.0.0.1:80/a@2x.png", "logs://127.0.0.1:80/a@2x.png"),
    ],
)
def test_other_schemes_lose_only_a_password(url, shown):
    steps = sk.read_list(url)
    with pytest.raises(sk.Error) as caught:
        sk.Loader(steps)
    assert shown in str(caught.value) and shown in repr(steps)


def test_a_proxys_password_gets_into_no_message(server, monkeypatch):
    monkeypatch.setenv("STOKER_RETRY_SECONDS", "0")
    monkeypatch.setenv("http_proxy", server.url.replace("http://", "127.0.0.1:a#hidden@"))
    for name in ["no_proxy", "NO_PROXY"]:
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(sk.DataError, match="its URL is malformed") as caught:
        sk.Loader(sk.read_list(f"{server.url}/web/list.txt"))
    assert "hidden" not in str(caught.value)


def test_no_content_is_not_an_empty_file(server):
    server.interfere = lambda *_: Reply(204)
    with pytest.raises(sk.DataError, match=r"a\.bin.*HTTP 204"):
        contents(sk.read_glob(f"{server.url}/web/a.bin"))


def test_a_web_url_follows_a_redirect_of_s3s(server, other_server):
    expected = add_files(other_server, 1)
    moved = {"Location": f"{other_server.url}/web/files/0000.bin", "x-amz-bucket-region": "eu"}
    server.interfere = lambda *_: Reply(307, headers=moved)
    assert contents(sk.read_glob(f"{server.url}/web/a.bin")) == expected


def test_the_hubs_next_page_may_be_in_a_second_link(server):
    expected, server.page_size = add_files(server, 6), 2
    first = {"link": f'<{server.url}>; rel="canonical"'}
    server.interfere = lambda _, reply: Reply(reply.status, reply.body, first | reply.headers)
    assert contents(sk.read_glob("hf://datasets/owner/name/files/*")) == expected


def test_a_listing_does_not_wait_again_and_again_past_the_deadline(server, monkeypatch):
    monkeypatch.setenv("STOKER_RETRY_SECONDS", "0")
    server.interfere = lambda *_: Reply(503, headers={"Retry-After": "1"})
    with pytest.raises(sk.DataError, match="is busy"):
        sk.Loader(sk.read_glob("s3://bucket/files/*"))
    assert len(server.log) == 2


@needs_module("zmq")
def test_a_server_keeps_no_failure_for_a_later_client(server, monkeypatch):
    monkeypatch.setenv("STOKER_RETRY_SECONDS", "0")
    monkeypatch.setenv("STOKER_DISK_CACHE_BYTES", "0")
    expected = add_files(server, 8)
    with sk.Server(sk.read_glob("s3://bucket/files/*"), "tcp://127.0.0.1:*", threads=8) as loaders:
        with sk.Loader(remote=loaders.address, batch_size=1, prefetch=4) as first:
            leave = threading.Event()
            server.interfere = lambda request, _: (
                None if "0000" in request.name or not leave.wait(30) else Reply(403)
            )
            next(iter(first))
            time.sleep(1)  # The server tells it to wait for the next, and so owes it no reply.
        leave.set()
        time.sleep(2)  # Longer than a failure waits to be fetched.
        assert any(reply.status == 403 for _, _, reply in server.log)
        server.interfere = lambda *_: None
        with sk.Loader(remote=loaders.address, batch_size=1) as second:
            assert bytes(second.batch(0, 1)["data"][0]) == expected[1]


CLOSES_AT_EXIT = """
#include <stdio.h>
#include <stdlib.h>
#include <stoker/stoker.h>
static stoker_loader *loader;
static void finish(void) { stoker_loader_close(loader); }
int main(int count, char **words)
{
    (void)count;
    stoker_pipeline *pipeline;
    stoker_batch *batch;
    stoker_loader_options options = {sizeof options, .batch_size = 1, .world_size = 1};
    atexit(finish);
    if (stoker_pipeline_from_json(words[1], &pipeline, NULL) ||
        stoker_loader_open(pipeline, &options, &loader, NULL))
        return 1;
    stoker_loader_next(loader, 0, &batch, NULL);
    getchar();
}
"""


def test_a_loader_can_be_closed_by_a_handler_of_exit(server, tmp_path):
    """As a global of C++ is. The handler runs after the module's own."""
    add_files(server, 4)
    asked = threading.Event()

    def stall(request, reply):
        if request.name.endswith("0003.bin"):
            asked.set()
            reply.framing = "stall"

    server.interfere = stall
    (tmp_path / "main.c").write_text(CLOSES_AT_EXIT)
    libraries = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lstoker"]
    subprocess.check_call(
        ["cc", *compiler_flags(), f"-I{ROOT}/include", "main.c", *libraries], cwd=tmp_path
    )
    steps = sk.read_glob("s3://bucket/files/*").to_json()
    with subprocess.Popen([tmp_path / "a.out", steps], stdin=subprocess.PIPE) as program:
        try:
            assert asked.wait(30)
            program.communicate(timeout=15)
        finally:
            program.kill()
    assert program.returncode == 0
