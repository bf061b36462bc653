"""A server on loopback that is a web server, S3, Google's storage and the Hugging Face hub."""

import contextlib
import hashlib
import json
import socket
import struct
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlsplit
from xml.sax.saxutils import escape


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict | None = None
    framing: str = "length"  # Or "chunks", "close", and the faults "short", "reset" and "stall".


def s3_error(status, code, more="", headers=None):
    return Reply(status, f"<Error><Code>{code}</Code>{more}</Error>".encode(), headers)


class Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.target = self.requestline.split()[1]
        parts = urlsplit(self.target)
        self.name, self.query = unquote(parts.path), dict(parse_qsl(parts.query, True))
        self.form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.send(self.server.answer(self))

    do_POST = do_PUT = do_GET

    def send(self, reply):
        self.send_response(reply.status)
        for name, value in (reply.headers or {}).items():
            self.send_header(name, value)
        body = reply.body
        if reply.framing == "chunks":
            self.send_header("Transfer-Encoding", "chunked")
            body = (b"%x\r\n%s\r\n" % (len(body), body) if body else b"") + b"0\r\n\r\n"
        elif reply.framing != "close":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        fails = reply.framing in ("short", "reset", "stall")
        self.wfile.write(body[: len(body) // 2] if fails else body)
        self.close_connection |= fails or reply.framing == "close"
        if reply.framing == "stall":
            self.server.closing.wait(60)
        if reply.framing == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.rfile.close()
            self.connection.close()


class ObjectServer(ThreadingHTTPServer):
    """`objects` are at /KEY under /web and /bucket, and in the hub's data set owner/name.

    `interfere(request, reply)` may return another reply. `log` has each request with its reply.
    """

    request_queue_size = 1024

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Request)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.objects, self.log = {}, []
        self.interfere = lambda request, reply: None
        self.page_size, self.delay, self.in_flight, self.most_in_flight = 1000, 0, 0, 0
        self.closing, self.lock = threading.Event(), threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def process_request_thread(self, request, address):
        with contextlib.suppress(OSError):
            self.finish_request(request, address)
        self.shutdown_request(request)

    def add_folder(self, root):
        for path in root.rglob("*"):
            if path.is_file():
                self.objects[str(path.relative_to(root))] = path.read_bytes()

    def fetched(self, ending=""):
        """The bytes of objects that were sent, but for the single ones that ask for a version."""
        sizes = [
            len(reply.body)
            for name, _, reply in self.log
            if name.endswith(ending) and "ETag" in (reply.headers or {})
        ]
        return sum(size for size in sizes if size > 1)

    def answer(self, request):
        with self.lock:
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        time.sleep(self.delay)
        reply = self.route(request)
        reply = self.interfere(request, reply) or reply
        with self.lock:
            self.in_flight -= 1
            self.log.append((request.name, request.headers, reply))
        return reply

    def route(self, request):
        name = request.name
        if name.startswith(start := "/api/datasets/owner/name/tree/"):
            return self.tree(request, name.removeprefix(start).partition("/")[2])
        if name.rstrip("/") == "/bucket" and request.query.get("list-type") == "2":
            return self.listing(request.query)
        for start in ["/web/", "/bucket/", "/datasets/owner/name/resolve/main/"]:
            if name.startswith(start):
                return self.object(name.removeprefix(start), request.headers.get("Range"))
        return s3_error(404, "NoSuchBucket")

    def object(self, key, wanted=None):
        if (data := self.objects.get(key)) is None:
            return s3_error(404, "NoSuchKey")
        headers = {"ETag": f'"{hash(data):x}"'}
        if not wanted:
            return Reply(200, data, headers)
        first, last = map(int, wanted.removeprefix("bytes=").split("-"))
        if first >= len(data):
            return s3_error(416, "InvalidRange")
        last = min(last, len(data) - 1)
        headers["Content-Range"] = f"bytes {first}-{last}/{len(data)}"
        return Reply(206, data[first : last + 1], headers)

    def children(self, prefix):
        """Keys, and prefixes with their slash, each with whether it is a prefix."""
        parts = (
            key[len(prefix) :].partition("/") for key in self.objects if key.startswith(prefix)
        )
        return sorted({(prefix + name + slash, bool(slash)) for name, slash, _ in parts})

    def listing(self, query):
        """ListObjectsV2. Its second page is empty, as one of deleted objects is."""
        found = self.children(query["prefix"])
        page = int(query.get("continuation-token", "0").removeprefix("a+b/= "))
        size = min(self.page_size, int(query.get("max-keys", 1000)))
        start = max(page - 1, 0) * size
        end = start + size if page != 1 else 0
        text = '<?xml version="1.0"?><ListBucketResult xmlns="urn:s3">'
        text += f"<Prefix>{quote_plus(query['prefix'])}</Prefix>"
        for name, is_prefix in found[start:end]:
            outer, inner = ("CommonPrefixes", "Prefix") if is_prefix else ("Contents", "Key")
            shown = quote_plus(name, "/") if "encoding-type" in query else escape(name)
            text += f"<{outer}><{inner}>{shown}</{inner}></{outer}>"
        text += f"<IsTruncated>{str(end < len(found)).lower()}</IsTruncated>"
        if end < len(found):
            text += f"<NextContinuationToken>a+b/= {page + 1}</NextContinuationToken>"
        return Reply(200, (text + "<EncodingType>url</EncodingType></ListBucketResult>").encode())

    def tree(self, request, folder):
        found = self.children(folder + "/" if folder else "")
        if not found:
            return Reply(404, headers={"X-Error-Code": "EntryNotFound"})
        start = int(request.query.get("cursor", 0))
        end = start + self.page_size
        entries = [
            {"type": "directory" if is_prefix else "file", "path": name.rstrip("/")}
            for name, is_prefix in found[start:end]
        ]
        link = f'<{self.url}{quote(request.name)}?cursor={end}>; rel="next"'
        return Reply(200, json.dumps(entries).encode(), {"Link": link} if end < len(found) else {})


def signature_of(request, secret, region):
    """The Authorization that botocore gives a request which has arrived, at the time it states."""
    from botocore.auth import S3SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    headers = request.headers
    key_id = headers["Authorization"].partition("Credential=")[2].partition("/")[0]
    signed = {name: value for name, value in headers.items() if name.lower().startswith("x-amz-")}
    assert signed["x-amz-content-sha256"] == hashlib.sha256().hexdigest()
    url = f"http://{headers['Host']}{quote(request.name, safe='/~')}"
    theirs = AWSRequest("GET", url, signed, params=request.query)
    theirs.context["timestamp"] = headers["x-amz-date"]
    signer = S3SigV4Auth(Credentials(key_id, secret), "s3", region)
    text = signer.string_to_sign(theirs, signer.canonical_request(theirs))
    names = signer.signed_headers(signer.headers_to_sign(theirs))
    return (
        f"AWS4-HMAC-SHA256 Credential={signer.scope(theirs)}, SignedHeaders={names}, "
        f"Signature={signer.signature(text, theirs)}"
    )
