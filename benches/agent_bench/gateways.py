"""The three ways to the providers."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.provider import key_of

import servers

from . import script
from .incidents import Incident

WAYS = ["direct", "LiteLLM", "Brama"]
# systemd's default.
RESTART_DELAY = 0.1


@dataclass(frozen=True)
class Binaries:
    brama: Path
    litellm: Path


@dataclass(frozen=True)
class Setup:
    incident: Incident
    accounts: int
    providers_url: str
    folder: Path
    binaries: Binaries

    def url(self, vendor: str) -> str:
        return self.providers_url + ("/v1" if vendor == "openai" else "")


@dataclass(frozen=True)
class Way:
    # For a task: the base URL, the key and the model.
    address: Callable[[int], tuple[str, str, str]]
    kill_and_restart: Callable[[], None] = lambda: None


def direct(setup: Setup) -> Way:
    """With a pool, the agents are dealt its keys in turn."""

    def address(task: int) -> tuple[str, str, str]:
        vendor, account = script.vendor_of(task), task // len(script.VENDORS) % setup.accounts
        return setup.url(vendor), key_of(f"{vendor}{account}"), script.MODELS[vendor]

    return Way(address)


def litellm_config(setup: Setup) -> dict[str, Any]:
    """As its pages on reliability, load balancing and prompt caching advise."""
    deployments = [
        {
            "model_name": model,
            "litellm_params": {
                "model": f"{vendor}/{model}",
                "api_base": setup.url(vendor),
                "api_key": key_of(f"{vendor}{account}"),
            },
        }
        for vendor, model in script.MODELS.items()
        for account in range(setup.accounts)
    ]
    fallbacks = [{script.MODELS[own]: [script.MODELS[to]]} for own, to in script.FALLBACKS.items()]
    return {
        "model_list": deployments,
        "router_settings": {
            "num_retries": 3,
            "timeout": script.TIMEOUT,
            "stream_timeout": script.TIMEOUT,
            "fallbacks": fallbacks if setup.incident.has_fallbacks else [],
            "optional_pre_call_checks": [
                "session_affinity",
                "prompt_caching",
                "encrypted_content_affinity",
            ],
        },
        "litellm_settings": {
            "telemetry": False,
            "drop_params": True,
            "modify_params": True,
            "request_timeout": script.TIMEOUT,
            "sse_keepalive_ping_interval_seconds": script.STREAM_HOLD,
            "anthropic_sse_ping_interval_seconds": script.STREAM_HOLD,
        },
        "general_settings": {"master_key": servers.KEY},
    }


def brama_config(setup: Setup) -> str:
    lines = [
        'clients.agents.key.env = "KEY"',
        f'limits = {{ stream_idle = "{script.TIMEOUT}s", stream_hold = "{script.STREAM_HOLD}s" }}',
    ]
    for vendor in script.VENDORS:
        lines.append(f'providers.{vendor}.base_url = "{setup.url(vendor)}"')
        for name in (f"{vendor}{account}" for account in range(setup.accounts)):
            lines.append(f'accounts.{name} = {{ provider = "{vendor}", api_key.env = "{name}" }}')
        if setup.incident.has_fallbacks:
            routes = [route(vendor), route(script.FALLBACKS[vendor])]
            lines.append(f'aliases."{route(vendor)}" = {json.dumps(routes)}')
    return "\n".join(lines)


def route(vendor: str) -> str:
    return f"{vendor}/{script.MODELS[vendor]}"


@contextmanager
def gateway(
    setup: Setup,
    port: int,
    command: list[str | Path],
    env: Mapping[str, str],
    name_of: Callable[[str], str],
) -> Iterator[Way]:
    def address(task: int) -> tuple[str, str, str]:
        vendor = script.vendor_of(task)
        path = "" if vendor == "anthropic" else "/v1"
        return f"http://127.0.0.1:{port}{path}", servers.KEY, name_of(vendor)

    def start() -> None:
        running.enter_context(servers.running(command, port, "0,1", setup.folder, env))

    def kill_and_restart() -> None:
        running.close()
        time.sleep(RESTART_DELAY)
        start()

    with ExitStack() as running:
        start()
        yield Way(address, kill_and_restart)


@contextmanager
def opened(way: str, setup: Setup) -> Iterator[Way]:
    if way == "direct":
        yield direct(setup)
        return
    port, config = servers.free_port(), setup.folder / "config.yaml"
    command: list[str | Path]
    if way == "LiteLLM":
        config.write_text(json.dumps(litellm_config(setup)))
        command = [setup.binaries.litellm, "--config", config, "--host", "127.0.0.1"]
        command += ["--port", str(port)]
        started = gateway(setup, port, command, servers.LITELLM_OFFLINE, script.MODELS.__getitem__)
    else:
        config = config.with_suffix(".toml")
        config.write_text(brama_config(setup))
        names = (f"{vendor}{n}" for vendor in script.VENDORS for n in range(setup.accounts))
        env = {name: key_of(name) for name in names}
        env |= {"KEY": servers.KEY, "BRAMA_STATE_DIR": str(setup.folder / "state")}
        command = [setup.binaries.brama, "serve", "--config", config]
        command += ["--listen", f"127.0.0.1:{port}"]
        started = gateway(setup, port, command, env, route)
    with started as ready:
        yield ready
