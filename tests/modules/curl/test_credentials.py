"""Credentials come from where users keep them, and go to their own host alone."""

import json
import logging
import os
import subprocess
import time
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from urllib.parse import parse_qs

import pytest
from cli.test_install import compiler_flags
from conftest import needs_module
from support.object_server import Reply, s3_error, signature_of
from support.package import BUILD, ROOT, needs, sk
from support.remote import add_files, add_shard, contents

pytestmark = [needs_module("curl"), needs("botocore")]
FILES = "s3://bucket/files/*"


class Account:
    """Has the server check each request to the bucket against botocore's signature."""

    def __init__(self, server):
        self.server, self.files = server, add_files(server, 2)
        self.region, self.expired, self.used, self.services = "us-east-1", set(), [], {}
        server.interfere = self.check

    def check(self, request, reply):
        if request.name in self.services:
            return self.services[request.name](request)
        given = request.headers.get("Authorization")
        if not given:
            return s3_error(403, "AccessDenied")
        key_id, _, region = given.partition("Credential=")[2].split("/")[:3]
        self.used.append((key_id, request.headers.get("x-amz-security-token")))
        if region != self.region:
            return s3_error(400, "AuthorizationHeaderMalformed", f"<Region>{self.region}</Region>")
        if given != signature_of(request, f"secret/of+{key_id}", region):
            return s3_error(403, "SignatureDoesNotMatch", f"<Message>{request.headers}</Message>")
        return s3_error(400, "ExpiredToken") if key_id in self.expired else None

    def keys_that_read(self):
        self.used.clear()
        assert contents(sk.read_glob(FILES)) == self.files
        return self.used[-1]


@pytest.fixture
def account(server):
    return Account(server)


def set_keys(monkeypatch, key_id="env", token=None):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", key_id)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", f"secret/of+{key_id}")
    monkeypatch.setenv("AWS_SESSION_TOKEN", token or "")


def write_home(name, text):
    path = Path(os.environ["HOME"], name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def keys_as_json(key_id, seconds=3600, token_name="SessionToken"):
    ends = datetime.now(timezone(timedelta(hours=-7))) + timedelta(seconds=seconds)
    keys = {"Version": 1, "AccessKeyId": key_id, "SecretAccessKey": f"secret/of+{key_id}"}
    return json.dumps(keys | {token_name: f"{key_id} token", "Expiration": ends.isoformat()})


@pytest.mark.parametrize("token", [None, "a/token+="])
def test_signatures_are_those_of_botocore(server, account, monkeypatch, token):
    set_keys(monkeypatch, token=token)
    names = ["a b", "a+b", "100%", "é/ü", "x//y", "a&b=c", "q?r#s", "~(1)!*'", "a:b@c,d"]
    server.objects = {f"o d+d/{name}": name.encode() for name in names}
    server.page_size = 2
    found = contents(sk.read_glob("s3://bucket/o d+d/**"))
    assert found == sorted(name.encode() for name in names)
    assert set(account.used) == {("env", token)}


def test_public_data_needs_no_credentials_and_no_service_is_asked_for_any(server, monkeypatch):
    monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
    expected = add_files(server, 2)
    assert contents(sk.read_glob(FILES)) == expected
    assert all(name.startswith("/bucket") for name, _, _ in server.log)
    assert not any("Authorization" in headers for _, headers, _ in server.log)


def test_a_wrong_key_is_named_as_the_cause_and_not_repeated(server, account, monkeypatch):
    set_keys(monkeypatch, token="hidden-token")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hidden-secret")
    with pytest.raises(sk.DataError, match="not accepted.*SignatureDoesNotMatch") as caught:
        sk.Loader(sk.read_list("s3://bucket/list.txt"))
    assert "hidden" not in str(caught.value)
    assert len(server.log) == 1


def test_an_expired_token_that_cannot_be_renewed_is_an_error_at_once(server, account, monkeypatch):
    set_keys(monkeypatch, token="old")
    account.expired = {"env"}
    with pytest.raises(sk.DataError, match="credentials have expired"):
        sk.Loader(sk.read_list("s3://bucket/list.txt"))
    assert len(server.log) == 1


def test_a_home_that_cannot_be_entered_has_no_profiles(account, monkeypatch, tmp_path):
    (tmp_path / "circle").symlink_to("circle")  # Unlike a mode, this stops root too.
    monkeypatch.setenv("HOME", str(tmp_path / "circle"))
    set_keys(monkeypatch)
    assert account.keys_that_read() == ("env", None)


def test_profiles(account, monkeypatch):
    keys = "aws_access_key_id = {0}\r\naws_secret_access_key=secret/of+{0}\r\n"
    write_home(
        ".aws/credentials",
        f"\ufeff[default]\r\n{keys.format('plain')}# [work]\r\n[ work ]\r\n{keys.format('work')}",
    )
    write_home(
        ".aws/config",
        f"[profile work]\ns3 =\n  region = nested\nregion = eu-north-1\n{keys.format('second')}"
        "[profile sso]\nsso_account_id = 1\n",
    )
    assert account.keys_that_read() == ("plain", None)
    monkeypatch.setenv("AWS_PROFILE", "work")
    account.region = "eu-north-1"
    assert account.keys_that_read() == ("work", None)
    set_keys(monkeypatch)
    assert account.keys_that_read() == ("env", None)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    for profile, message in [("sso", "export-credentials"), ("absent", "no such profile")]:
        monkeypatch.setenv("AWS_PROFILE", profile)
        with pytest.raises(sk.DataError, match=message):
            account.keys_that_read()


def test_a_region_that_was_not_set_is_found(server, account, monkeypatch, stoker):
    set_keys(monkeypatch)
    account.region = "ap-south-1"
    rows = stoker.rows([{"op": "read_glob", "patterns": [FILES]}], "data")
    assert list(map(bytes, rows)) == account.files


def use_process(text):
    keys = write_home("keys.json", text)
    write_home(".aws/config", f"[default]\ncredential_process = cat '{keys}'\n")


def test_credentials_of_a_process_are_renewed_when_refused(account):
    use_process(keys_as_json("first"))
    assert account.keys_that_read() == ("first", "first token")
    use_process(keys_as_json("second"))
    assert account.keys_that_read() == ("first", "first token")
    account.expired = {"first"}
    assert account.keys_that_read() == ("second", "second token")


def test_credentials_are_renewed_before_they_expire(account):
    use_process(keys_as_json("first", seconds=4))
    assert account.keys_that_read()[0] == "first"
    use_process(keys_as_json("second"))
    time.sleep(2.1)
    assert account.keys_that_read()[0] == "second"


def test_what_a_failed_process_prints_stays_out_of_the_error(account, capfd):
    write_home(
        ".aws/config", "[default]\ncredential_process = echo hidden; echo hidden >&2; exit 3"
    )
    with pytest.raises(sk.DataError, match="credential_process failed with status 3") as caught:
        account.keys_that_read()
    assert "hidden" not in str(caught.value) + "".join(capfd.readouterr())


def test_a_web_identity(account, monkeypatch):
    monkeypatch.setenv("AWS_WEB_IDENTITY_TOKEN_FILE", str(write_home("token", "a.b+c&d\n")))
    monkeypatch.setenv("AWS_ROLE_ARN", "arn:aws:iam::1:role/reader")
    forms, ends = [], datetime.now(UTC) + timedelta(hours=1)

    def assume_role(request):
        forms.append(parse_qs(request.form))
        keys = "<AccessKeyId>role</AccessKeyId><SecretAccessKey>secret/of+role</SecretAccessKey>"
        more = f"<SessionToken>t</SessionToken><Expiration>{ends:%Y-%m-%dT%H:%M:%SZ}</Expiration>"
        return Reply(200, f"<Response><Credentials>{keys}{more}</Credentials></Response>".encode())

    account.services["/"] = assume_role
    assert account.keys_that_read() == ("role", "t")
    (form,) = forms
    assert form["Action"] == ["AssumeRoleWithWebIdentity"]
    assert form["WebIdentityToken"] == ["a.b+c&d"]
    assert form["RoleArn"] == ["arn:aws:iam::1:role/reader"]


def test_the_role_of_a_container_is_used_only_if_asked_for(account, monkeypatch):
    monkeypatch.setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN", "pod")
    account.services["/"] = lambda request: Reply(
        200, keys_as_json(request.headers["Authorization"], token_name="Token").encode()
    )
    with pytest.raises(sk.DataError, match="STOKER_AWS_METADATA=1"):
        account.keys_that_read()
    monkeypatch.setenv("STOKER_AWS_METADATA", "1")
    assert account.keys_that_read() == ("pod", "pod token")


def test_the_role_of_an_instance(account, monkeypatch):
    monkeypatch.setenv("STOKER_AWS_METADATA", "1")
    monkeypatch.delenv("AWS_CONTAINER_CREDENTIALS_FULL_URI")
    monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")

    def in_session(text):
        return lambda request: Reply(
            200 if request.headers["X-aws-ec2-metadata-token"] == "PUT" else 401, text.encode()
        )

    roles = "/latest/meta-data/iam/security-credentials/"
    account.services = {
        "/latest/api/token": lambda request: Reply(200, request.command.encode()),
        roles: in_session("reader\n"),
        roles + "reader": in_session(keys_as_json("machine", token_name="Token")),
    }
    assert account.keys_that_read() == ("machine", "machine token")


def set_all_tokens(monkeypatch):
    set_keys(monkeypatch, "hidden", "hidden")
    monkeypatch.setenv("STOKER_GCS_TOKEN_COMMAND", "echo hidden-google")
    write_home(".cache/huggingface/token", "hidden-hub\n")


@pytest.mark.parametrize(
    ("root", "sent"),
    [
        ("s3://bucket", "Credential=hidden/"),
        ("gs://bucket", "Bearer hidden-google"),
        ("hf://datasets/owner/name", "Bearer hidden-hub"),
        ("http://user:hidden@{host}/web", "Basic dXNlcjpoaWRkZW4="),
    ],
)
def test_a_redirect_is_followed_without_the_credentials(
    server, other_server, monkeypatch, root, sent
):
    set_all_tokens(monkeypatch)
    other_server.objects = {"list.txt": b"a.bin 0\n", "a.bin": b"moved"}
    server.interfere = lambda request, _: Reply(
        307, headers={"Location": f"{other_server.url}/web/{request.name.rpartition('/')[2]}"}
    )
    root = root.format(host=server.url.removeprefix("http://"))
    assert contents(sk.read_list(f"{root}/list.txt")) == [b"moved"]
    assert all(sent in headers["Authorization"] for _, headers, _ in server.log)
    for _, headers, _ in other_server.log:
        assert "Authorization" not in headers
        assert "hidden" not in str(headers)


@needs_module("archive")
def test_the_hub_is_asked_again_only_when_its_signed_link_has_expired(
    server, other_server, tmp_path, monkeypatch
):
    monkeypatch.setenv("STOKER_DISK_CACHE_BYTES", "0")
    expected, valid = add_shard(other_server, tmp_path, 40, 20_000), ["1"]
    server.interfere = lambda request, _: Reply(
        302, headers={"Location": f"{other_server.url}/web/{request.name[34:]}?sig={valid[0]}"}
    )
    other_server.interfere = lambda request, _: (
        None if request.query["sig"] in valid else Reply(403)
    )
    with sk.Loader(
        sk.read_webdataset("hf://datasets/owner/name/shard.tar"), 4, threads=1
    ) as loader:
        assert contents(loader) == expected
        valid[0] = "2"
        assert contents(loader) == expected
    assert len(server.log) < 40


def test_a_table_names_other_hosts_only_if_allowed(server, other_server, monkeypatch):
    set_all_tokens(monkeypatch)
    other_server.objects = {"a.bin": b"elsewhere"}
    server.objects = {"rows.csv": f"path,label\n{other_server.url}/web/a.bin,0\n".encode()}
    table = "hf://datasets/owner/name/rows.csv"
    for reader in [sk.read_list, sk.read_manifest]:
        with pytest.raises(sk.DataError, match="is not on the host of .*any_host"):
            sk.Loader(reader(table))
    column = sk.read_manifest(table, fields={"path": "path"}, types={"path": "text"})
    with pytest.raises(sk.SampleError, match="any_host"):
        contents(column.load_file(input="path", output="data"))
    assert not other_server.log
    for steps in [
        sk.read_list(table, any_host=True),
        sk.read_manifest(table, any_host=True),
        column.load_file(input="path", output="data", any_host=True),
    ]:
        assert contents(steps) == [b"elsewhere"]
    assert not any("Authorization" in headers for _, headers, _ in other_server.log)


@needs_module("archive")
def test_a_signed_url_reaches_no_file_message_or_key(server, tmp_path, cache, caplog, monkeypatch):
    monkeypatch.setenv("STOKER_RETRY_SECONDS", "0")
    caplog.set_level(logging.DEBUG, "stoker")
    expected = add_shard(server, tmp_path, 4, 1000)
    url = server.url.replace("//", "//user:hidden@") + "/web/shard.tar?X-Amz-Signature=hidden&a=b:c"
    server.interfere = lambda request, _: None if request.query["a"] == "b:c" else Reply(403)
    steps = sk.read_webdataset(url)
    with sk.Loader(steps, 2) as loader:
        assert contents(loader) == expected
        assert loader.key(1).startswith(f"{server.url}/web/shard.tar:")
        shown = [loader.key(1), loader.explain(), str(loader.state_dict()), repr(steps)]
    for action in [
        lambda: contents(steps.decode_image()),
        lambda: contents(sk.read_glob(url.replace("shard", "absent"))),
        lambda: steps.save(cache / "steps.json"),
    ]:
        with pytest.raises(sk.Error, match=r"/web/\w+\.tar") as caught:
            action()
        shown += [str(caught.value), str(getattr(caught.value, "key", ""))]
    assert "hidden" not in "".join(shown) + caplog.text
    files = [path for path in cache.rglob("*") if path.is_file()]
    assert len(files) > 2
    assert not any(b"hidden" in path.read_bytes() for path in files)


def test_the_services_own_addresses(tmp_path):
    """As text from pure functions. Nothing is contacted."""
    expected = {
        'url_of_s3_bucket(0, "eu-west-1", "photos")': "photos.s3.eu-west-1.amazonaws.com",
        'url_of_s3_bucket(0, "eu-west-1", "a.b")': "s3.eu-west-1.amazonaws.com/a.b",
        'url_of_s3_bucket(0, "cn-north-1", "a")': "a.s3.cn-north-1.amazonaws.com.cn",
        'url_of_s3_bucket(0, "us-east-1", "a#@b")': "s3.us-east-1.amazonaws.com/a%23%40b",
        'url_of_aws_service(0, "sts", "us-east-2")': "sts.us-east-2.amazonaws.com",
        'url_of_gs_bucket(0, "photos")': "storage.googleapis.com/photos",
        "url_of_hub(0)": "huggingface.co",
    }
    calls = "".join(f"url = {call}; puts(url); free(url);" for call in expected)
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include <stdlib.h>\n#include "modules/curl/url.h"\n'
        f"int main(void) {{char *url; {calls}}}"
    )
    sources = ["modules/curl/url.c", "base/text.c", "base/random.c", "base/characters.c"]
    options = ["-D_GNU_SOURCE", "-I.", "-I../include", "-ffunction-sections", "-Wl,--gc-sections"]
    output = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lstoker", "-lm", "-o", tmp_path / "a"]
    subprocess.check_call(
        ["cc", *compiler_flags(), *options, tmp_path / "main.c", *sources, *output],
        cwd=ROOT / "src",
    )
    found = subprocess.check_output([tmp_path / "a"], text=True).split()
    assert found == [f"https://{address}" for address in expected.values()]


def test_a_state_serves_a_list_that_was_signed_again(server):
    expected = add_files(server, 4)

    def loader(signature):
        urls = [f"{server.url}/web/files/{n:04}.bin?Signature={signature}/{n}" for n in range(4)]
        server.objects["list.txt"] = "".join(f"{url} 0\n" for url in urls).encode()
        return sk.Loader(sk.read_list(f"{server.url}/web/list.txt"), 2)

    with loader("first") as first, loader("second") as second:
        next(iter(first))
        second.load_state_dict(first.state_dict())
        assert contents(second) == expected[2:]
