"""Requests to send, and the CPU that a gateway spends on each."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

from servers import KEY, LOAD_CORE, Server

LINE = '    let total = items.iter().map(|item| item.price("net")).sum::<u64>();\n'


def text(length: int) -> str:
    return (LINE * (length // len(LINE) + 1))[:length]


def small_request(**more: Any) -> bytes:
    turn = {"role": "user", "content": text(900)}
    return json.dumps({"model": "p/m", "messages": [turn], **more}).encode()


def agent_request(rounds: int = 61, dialect: str = "chat", **more: Any) -> bytes:
    """20 tools and a tool call a round. 61 rounds make 124 messages and about 200 KB."""
    fields = {name: {"type": "string", "description": text(120)} for name in ("path", "a", "b")}
    schema = {"type": "object", "properties": fields}
    tools: list[Any] = [{"name": f"tool_{n}", "description": text(400)} for n in range(20)]
    turns: list[Any] = [{"role": "user", "content": text(600)}]
    for n in range(rounds):
        call_id, given, result = f"call_{n}", {"path": f"src/{n}.rs"}, text(2350)
        if dialect == "chat":
            function = {"name": "tool_1", "arguments": json.dumps(given)}
            call = {"id": call_id, "type": "function", "function": function}
            turns.append({"role": "assistant", "content": text(200), "tool_calls": [call]})
            turns.append({"role": "tool", "tool_call_id": call_id, "content": result})
        else:
            use = {"type": "tool_use", "id": call_id, "name": "tool_1", "input": given}
            outcome = {"type": "tool_result", "tool_use_id": call_id, "content": result}
            turns.append(
                {"role": "assistant", "content": [{"type": "text", "text": text(200)}, use]}
            )
            turns.append({"role": "user", "content": [outcome]})
    if dialect == "chat":
        turns.insert(0, {"role": "system", "content": text(4000)})
        tools = [{"type": "function", "function": {**t, "parameters": schema}} for t in tools]
    else:
        more |= {"system": text(4000), "max_tokens": 1024}
        tools = [{**tool, "input_schema": schema} for tool in tools]
    return json.dumps({"model": "p/m", "messages": turns, "tools": tools, **more}).encode()


def tiny_parts(count: int, size: int) -> bytes:
    """A Messages request of about `size` bytes, in `count` parts, which is dear to translate."""
    part = {"type": "text", "text": "a" * (size // count - 30)}
    turns = [{"role": "user", "content": [part] * 1000}] * (count // 1000)
    return json.dumps({"model": "p/m", "max_tokens": 9, "messages": turns}).encode()


def micros_per_request(
    server: Server, folder: Path, body: bytes, seconds: int, path: str = "/v1/chat/completions"
) -> float:
    (folder / "body").write_bytes(body)
    (folder / "post.lua").write_text(f"""
        wrk.method = "POST"
        wrk.body = io.open("{folder}/body"):read("*a")
        wrk.headers["Content-Type"] = "application/json"
        wrk.headers["Authorization"] = "Bearer {KEY}"
    """)
    options = ["-t1", f"-c{server.connections}", f"-d{seconds}s", "-s", str(folder / "post.lua")]
    before = server.cpu_seconds()
    report = subprocess.check_output(
        ["taskset", "-c", LOAD_CORE, "wrk", *options, f"http://127.0.0.1:{server.port}{path}"],
        text=True,
    )
    spent = server.cpu_seconds() - before
    server.settle()
    served = re.search(r"(\d+) requests in", report)
    if "Non-2xx" in report or not served or served[1] == "0":
        raise RuntimeError(f"not every request was served:\n{report}")
    server.served += int(served[1])
    return spent * 1e6 / int(served[1])
