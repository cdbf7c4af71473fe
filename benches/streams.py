"""A provider that streams as its request says, and the callers that read it."""

import asyncio
import json
import re
import secrets
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from load import agent_request, small_request
from servers import ANSWER, KEY, LOAD_CORE, Server, free_port, running

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]
LAST_CHUNK = b"0\r\n\r\n"


def chunk(data: bytes) -> bytes:
    return b"%x\r\ndata: %s\n\n\r\n" % (len(data) + 8, data)


def delta(finish_reason: str | None) -> bytes:
    choice = {"index": 0, "delta": {"content": " token"}, "finish_reason": finish_reason}
    head = {"id": "chatcmpl-0123456789abcdef", "object": "chat.completion.chunk", "created": 1}
    return chunk(json.dumps({**head, "model": "m", "choices": [choice]}).encode())


def document_at(head: bytes) -> object:
    """What is stored gets a new id."""
    path = head.split()[1]
    if path.startswith(b"/v1/files"):
        return {"id": f"file-{secrets.token_hex(12)}", "object": "file"}
    if path.startswith(b"/v1/responses"):
        id = secrets.token_hex(12)
        text = {"type": "output_text", "text": "Hi"}
        output = [{"id": f"msg_{id}", "type": "message", "content": [text]}]
        usage = {"input_tokens": 250, "output_tokens": 2}
        return {"id": f"resp_{id}", "status": "completed", "output": output, "usage": usage}
    return ANSWER


async def provide(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """`user` in the request is `EVENTS:PAUSE_MS`, or a status to refuse with."""
    token, ending = delta(None), delta("stop") + chunk(b"[DONE]") + LAST_CHUNK
    with suppress(OSError, asyncio.IncompleteReadError):
        while head := await reader.readuntil(b"\r\n\r\n"):
            length = re.search(rb"(?i)content-length: (\d+)", head)
            body = await reader.readexactly(int(length[1]) if length else 0)
            script = re.search(rb'"user": "(\d+)(?::(\d+))?"', body[-200:])
            if not script or not script[2]:
                status = script[1] if script else b"200"
                answer = (
                    document_at(head) if status == b"200" else {"error": {"message": "Refused."}}
                )
                document = json.dumps(answer).encode()
                writer.write(
                    b"HTTP/1.1 %s X\r\ncontent-type: application/json\r\nretry-after: 3600\r\n"
                    b"content-length: %d\r\n\r\n%s" % (status, len(document), document)
                )
                continue
            writer.write(
                b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n"
                b"transfer-encoding: chunked\r\n\r\n" + token
            )
            for _ in range(int(script[1]) - 1):
                await asyncio.sleep(int(script[2]) / 1000)
                writer.write(token)
                await writer.drain()
            writer.write(ending)
    writer.close()


@contextmanager
def streaming_provider(folder: Path) -> Iterator[Server]:
    port = free_port()
    with running([sys.executable, __file__, str(port)], port, LOAD_CORE, folder) as server:
        yield server


def post(body: bytes, path: str = "/v1/chat/completions", headers: str = "") -> bytes:
    head = f"POST {path} HTTP/1.1\r\nhost: b\r\nauthorization: Bearer {KEY}\r\n{headers}"
    kind = "multipart/form-data; boundary=b" if body.startswith(b"--b") else "application/json"
    return f"{head}content-type: {kind}\r\ncontent-length: {len(body)}\r\n\r\n".encode() + body


async def begin(port: int, request: bytes, connection: Connection | None = None) -> Connection:
    """Returns at the first token."""
    reader, writer = connection or await asyncio.open_connection("127.0.0.1", port, limit=2**22)
    writer.write(request)
    await asyncio.wait_for(reader.readuntil(b" token"), 60)
    return reader, writer


async def micros_per_event(server: Server, streams: int = 100, events: int = 300) -> float:
    async def read() -> None:
        reader, writer = await begin(
            server.port, post(small_request(stream=True, user=f"{events}:10"))
        )
        await reader.readuntil(b"[DONE]")
        writer.close()

    before = server.cpu_seconds()
    await asyncio.gather(*(read() for _ in range(streams)))
    return (server.cpu_seconds() - before) * 1e6 / (streams * events)


async def micros_to_first_token(ports: Sequence[int], requests: int = 500) -> list[float]:
    """The median at each port. They take turns request by request, and so share every lull."""
    request = post(small_request(stream=True, user="2:1"))
    connections = [await asyncio.open_connection("127.0.0.1", port) for port in ports]
    times: list[list[float]] = [[] for _ in ports]
    for _ in range(requests):
        for port, connection, taken in zip(ports, connections, times, strict=True):
            began = time.perf_counter()
            await begin(port, request, connection)
            taken.append(time.perf_counter() - began)
            await connection[0].readuntil(LAST_CHUNK)
    for _, writer in connections:
        writer.close()
    return [statistics.median(taken) * 1e6 for taken in times]


async def kb_per_open_stream(server: Server, streams: int = 5000) -> float:
    """Each begins with the 200 KB request, and then stays silent."""
    request, before = post(agent_request(stream=True, user="2:120000")), server.resident_kib()
    connections: list[Connection] = []
    for _ in range(streams // 50):
        connections += await asyncio.gather(*(begin(server.port, request) for _ in range(50)))
    grown = server.resident_kib() - before
    for _, writer in connections:
        writer.close()
    return grown * 1.024 / streams


async def serve(port: int) -> None:
    server = await asyncio.start_server(provide, "127.0.0.1", port, backlog=4096)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1])))
