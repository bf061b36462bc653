"""Serves a folder on loopback as the S3 bucket `data`, and waits before each reply.

It shares the machine with what is measured, so it does as little as it can. /count tells how many
requests there have been, and its CPU seconds.
"""

import asyncio
import contextlib
import os
import re
import sys
import time
from urllib.parse import parse_qsl, quote, unquote

ROOT, DELAY = sys.argv[1], float(sys.argv[2])
RANGE = re.compile(r"\nrange: bytes=(\d+)-(\d*)", re.I)
PIECE = 1 << 20
requests = 0


def listing(prefix):
    items = "".join(
        f"<CommonPrefixes><Prefix>{quote(prefix + entry.name)}/</Prefix></CommonPrefixes>"
        if entry.is_dir()
        else f"<Contents><Key>{quote(prefix + entry.name)}</Key></Contents>"
        for entry in (os.scandir(f"{ROOT}/{prefix}") if os.path.isdir(f"{ROOT}/{prefix}") else [])
    )
    return f"<ListBucketResult><EncodingType>url</EncodingType>{items}</ListBucketResult>"


def head(status, length, more=""):
    return f"HTTP/1.1 {status} -\r\nContent-Length: {length}\r\n{more}\r\n".encode()


async def send_file(writer, path, request):
    with open(path, "rb", buffering=0) as file:
        size, wanted = os.fstat(file.fileno()).st_size, RANGE.search(request)
        first = int(wanted[1]) if wanted else 0
        end = min(int(wanted[2]) + 1, size) if wanted and wanted[2] else size
        more = f'ETag: "{size}"\r\nAccept-Ranges: bytes\r\n'
        more += f"Content-Range: bytes {first}-{end - 1}/{size}\r\n" if wanted else ""
        writer.write(head(206 if wanted else 200, end - first, more))
        if not request.startswith("GET"):
            return
        # What the socket takes at once, which is mostly all, needs no copy.
        if not writer.transport.get_write_buffer_size():
            with contextlib.suppress(BlockingIOError):
                socket = writer.get_extra_info("socket").fileno()
                first += os.sendfile(socket, file.fileno(), first, end - first)
        for offset in range(first, end, PIECE):
            writer.write(os.pread(file.fileno(), min(PIECE, end - offset), offset))
            await writer.drain()


async def converse(reader, writer):
    global requests  # noqa: PLW0603
    try:
        while True:
            request = (await reader.readuntil(b"\r\n\r\n")).decode()
            name, _, query = request.split(" ", 2)[1].partition("?")
            requests += name != "/count"
            await asyncio.sleep(0 if name == "/count" else DELAY)
            path = ROOT + unquote(name).removeprefix("/data")
            if name == "/count" or "list-type" in query:
                prefix = dict(parse_qsl(query)).get("prefix", "")
                text = listing(prefix) if query else f"[{requests}, {time.process_time()}]"
                writer.write(head(200, len(text)) + text.encode())
            elif os.path.isfile(path):
                await send_file(writer, path, request)
            else:
                writer.write(head(404, 0))
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def main():
    server = await asyncio.start_server(converse, "127.0.0.1", 0, backlog=1024)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


asyncio.run(main())
