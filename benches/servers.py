"""The gateways under measurement and the provider behind them, each a process on loopback."""

import json
import os
import secrets
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

KEY = f"sk-{secrets.token_hex(16)}"
GATEWAY_CORE, LOAD_CORE = "0", "1"
# With these it uses its own copies, and calls nothing outside.
LITELLM_OFFLINE = {
    f"LITELLM_LOCAL_{name}": "True"
    for name in (
        "MODEL_COST_MAP",
        "ANTHROPIC_BETA_HEADERS",
        "AUTOROUTER_PRESETS",
        "BLOG_POSTS",
        "POLICY_TEMPLATES",
    )
}
ANSWER = {
    "id": "chatcmpl-1",
    "object": "chat.completion",
    "created": 1,
    "model": "m",
    "choices": [
        {"index": 0, "message": {"role": "assistant", "content": "Hi"}, "finish_reason": "stop"}
    ],
    "usage": {"prompt_tokens": 250, "completion_tokens": 2, "total_tokens": 252},
}


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int
    connections: int = 32
    served: int = 0

    def cpu_seconds(self) -> float:
        """User and system time of all its threads, from the process's own CPU clock."""
        return time.clock_gettime(~self.process.pid << 3 | 2)

    def settle(self) -> None:
        """Waits until it has ended what the last load left, which would slow the next gateway."""
        before = -1.0
        while (now := self.cpu_seconds()) - before > 0.002:
            before = now
            time.sleep(0.05)

    def resident_kib(self, field: str = "VmRSS") -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0])

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def running(
    command: Sequence[str | Path],
    port: int,
    core: str,
    folder: Path,
    env: Mapping[str, str] | None = None,
) -> Iterator[Server]:
    with (folder / f"{port}.log").open("ab") as log:
        process = subprocess.Popen(
            ["taskset", "-c", core, *command],
            env={"PATH": os.environ["PATH"], "HOME": str(folder), **(env or {})},
            stdout=log,
            stderr=log,
        )
    try:
        deadline = time.monotonic() + 180
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start: {Path(log.name).read_text()}")
            time.sleep(0.001)
        yield Server(process, port)
    finally:
        process.kill()
        process.wait()


@contextmanager
def nginx(
    folder: Path, core: str, settings: str, locations: str, ssl: str = ""
) -> Iterator[Server]:
    port = free_port()
    config = folder / f"{port}.conf"
    temporary = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    config.write_text(f"""
        daemon off; master_process off; pid {folder}/{port}.pid; error_log stderr;
        worker_rlimit_nofile 20000;
        events {{ worker_connections 16384; }}
        http {{
            {" ".join(f"{name}_temp_path {folder}/{name};" for name in temporary)}
            access_log off; keepalive_requests 100000000;
            client_max_body_size 0; client_body_buffer_size 4m;
            {settings}
            server {{ listen 127.0.0.1:{port} {ssl} backlog=4096; {locations} }}
        }}""")
    with running(["nginx", "-e", "stderr", "-c", config], port, core, folder) as server:
        yield server


@contextmanager
def fixed_provider(folder: Path) -> Iterator[Server]:
    """The mirror makes it read the whole request before it answers."""
    locations = f"""
        location / {{ mirror /read; try_files /none @answer; }}
        location @answer {{ default_type application/json; return 200 '{json.dumps(ANSWER)}'; }}
        location = /read {{ internal; return 204; }}"""
    with nginx(folder, LOAD_CORE, "", locations) as server:
        yield server


@contextmanager
def plain_proxy(folder: Path, provider: int, buffering: str = "on") -> Iterator[Server]:
    upstream = (
        f"upstream p {{ server 127.0.0.1:{provider}; keepalive 256; keepalive_requests 1000000; }}"
    )
    location = f"""location / {{
        proxy_pass http://p; proxy_http_version 1.1; proxy_set_header Connection "";
        proxy_buffering {buffering}; }}"""
    with nginx(folder, GATEWAY_CORE, upstream, location) as server:
        yield server


@contextmanager
def tls_front(folder: Path, provider: int) -> Iterator[Server]:
    """The provider behind HTTPS, with its certificate in `provider.pem`."""
    certificate, key = folder / "provider.pem", folder / "provider.key"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=provider"
    leaf = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    command = [*make.split(), *leaf.split(), "-out", str(certificate), "-keyout", str(key)]
    subprocess.run(command, check=True, capture_output=True)
    settings = f"ssl_certificate {certificate}; ssl_certificate_key {key}; ssl_protocols TLSv1.3;"
    location = f"""location / {{
        proxy_pass http://127.0.0.1:{provider}; proxy_http_version 1.1; proxy_buffering off;
        proxy_request_buffering off; proxy_read_timeout 5m; }}"""
    with nginx(folder, LOAD_CORE, settings, location, "ssl") as server:
        yield server


@contextmanager
def brama(
    binary: Path,
    folder: Path,
    provider: int,
    accounts: int = 10,
    env: Mapping[str, str] | None = None,
    state: Path | None = None,
    cores: str = GATEWAY_CORE,
    tls: bool = False,
    database: str | None = None,
    limits: str = "",
    more: str = "",
) -> Iterator[Server]:
    """Default settings: keys checked, a log line a request, the ledger and the metrics on."""
    port = free_port()
    config = folder / f"{port}.toml"
    tables = [
        more,
        '[server]\nadmin_token = { env = "ADMIN" }',
        'database = { env = "DATABASE" }\nmaster_key = { env = "MASTER" }' if database else "",
        f"[limits]\n{limits}",
        '[models."p/m"]\nprice = { input = 1, output = 5 }',
        '[clients.bench]\nkey = { env = "KEY" }',
        'team = "bench"' if "teams.bench" in more else "",
        '[providers.p]\nprofile = "openai-compatible"',
        f'base_url = "{"https" if tls else "http"}://127.0.0.1:{provider}/v1"',
        'ca_file = "provider.pem"' if tls else "",
        *(f'[accounts.a{n}]\nprovider = "p"\napi_key = {{ env = "KEY" }}' for n in range(accounts)),
    ]
    config.write_text("\n".join(tables))
    command: list[str | Path] = [binary, "serve", "--config", config]
    variables = {"KEY": KEY, "ADMIN": f"admin-{KEY}", **(env or {})}
    if database:
        variables |= {"DATABASE": database, "MASTER": secrets.token_hex(32)}
    variables["BRAMA_STATE_DIR"] = str(state or folder / str(port))
    command += ["--listen", f"127.0.0.1:{port}"]
    with running(command, port, cores, folder, variables) as server:
        yield server


@contextmanager
def litellm(binary: Path, folder: Path, provider: int) -> Iterator[Server]:
    port = free_port()
    config = folder / f"{port}.yaml"
    call = {"model": "openai/m", "api_base": f"http://127.0.0.1:{provider}/v1", "api_key": KEY}
    settings = {
        "model_list": [{"model_name": "p/m", "litellm_params": call}],
        "litellm_settings": {"telemetry": False},
        "general_settings": {"master_key": KEY},
    }
    config.write_text(json.dumps(settings))
    command: list[str | Path] = [binary, "--config", config, "--host", "127.0.0.1"]
    command += ["--port", str(port)]
    with running(command, port, GATEWAY_CORE, folder, LITELLM_OFFLINE) as server:
        # At its pace, 32 unfinished requests would be a large part of a round.
        server.connections = 4
        yield server
