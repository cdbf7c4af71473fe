"""Shows that `kill -9` loses nothing acknowledged: under load, and on a full disk."""

import argparse
import asyncio
import json
import random
import subprocess
import tempfile
import urllib.error
import urllib.request
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import servers
import streams
from issuer import Chain, Issuer
from load import small_request
from soak import UPLOAD, ask, mixed_caller, more_config

KEYED = ("a0", "a1", "a2")
# Seconds that an account's tokens last. The load renews the brief ones, and orders the others.
BRIEF, LONG = 1, 3600
PATIENCE = 60
AS_CLIENT = {"Authorization": f"Bearer {servers.KEY}"}


class Trial:
    """One ledger through many runs of the gateway, and all that those have acknowledged."""

    def __init__(self, binary: Path, folder: Path, state: Path, provider: int) -> None:
        self.binary, self.folder, self.state, self.provider = binary, folder, state, provider
        self.issuer = Issuer()
        self.chains: dict[str, Chain] = {}
        self.told: set[str] = set()
        self.port = 0

    @asynccontextmanager
    async def run(self) -> AsyncIterator[None]:
        """Starts the gateway, checks its blocks, keys and files, and ends with `kill -9`."""
        async with self.issuer.listening() as issuer:
            self.port = servers.free_port()
            config = self.folder / "brama.toml"
            config.write_text(self.config(issuer))
            env = {"KEY": servers.KEY, "ADMIN": f"admin-{servers.KEY}"}
            env["BRAMA_STATE_DIR"] = str(self.state)
            command: list[str | Path] = [self.binary, "serve", "--config", config]
            with servers.running(command, self.port, "0,1", self.folder, env):
                if lost := self.told - await self.stored() - await self.own_files():
                    self.issuer.faults.append(f"lost: {lost}")
                yield
            self.issuer.note_kill()
        if self.issuer.faults:
            raise SystemExit(f"at kill {self.issuer.kills}: {self.issuer.faults}")

    def config(self, issuer: int) -> str:
        accounts = (f'accounts.{a} = {{ provider = "p", api_key.env = "KEY" }}' for a in KEYED)
        return (
            "\n".join(accounts)
            + more_config(self.provider)
            + (
                f"""
            server = {{ listen = "127.0.0.1:{self.port}", admin_token.env = "ADMIN" }}
            clients.bench = {{ key.env = "KEY", team = "bench" }}
            [providers.p]
            profile = "openai-compatible"
            base_url = "http://127.0.0.1:{self.provider}/v1"
            [providers.g]
            profile = "openai-compatible"
            base_url = "http://127.0.0.1:{issuer}/v1"
            oauth = {{ client_id = "bench", token_url = "http://127.0.0.1:{issuer}/token" }}
            """
            )
        )

    async def admin(self, path: str, body: Any = None) -> Any:
        headers = {"Authorization": f"Bearer admin-{servers.KEY}"}
        return await self.fetch(path, None if body is None else json.dumps(body).encode(), headers)

    async def fetch(self, path: str, data: bytes | None, headers: dict[str, str]) -> Any:
        request = urllib.request.Request(f"http://127.0.0.1:{self.port}{path}", data, headers)

        def call() -> Any:
            with urllib.request.urlopen(request, timeout=PATIENCE) as answer:
                return json.load(answer)

        return await asyncio.to_thread(call)

    async def act(self, verb: str, account: str, **more: Any) -> bool:
        body = {"subscription_id": account, **more}
        return bool((await self.admin(f"/v1/admin/subscription-pool/{verb}", body))["ok"])

    async def chat(self, model: str, **more: Any) -> int:
        connection = await asyncio.open_connection("127.0.0.1", self.port)
        with closing(connection[1]):
            return await ask(connection, streams.post(small_request(model=model, **more)))

    async def stored(self) -> set[str]:
        accounts = (await self.admin("/v1/subscription-pool"))["subscriptions"]
        blocks = ({b["model"] for b in one["blocks"]} for one in accounts if one["id"] in KEYED)
        keys = {f"key {key['name']}" for key in (await self.admin("/v1/admin/keys"))["keys"]}
        return keys | {f"block {model}" for model in set.intersection(*blocks)}

    async def cause_block(self, model: str) -> None:
        if (status := await self.chat(f"p/{model}", user="429")) != 429:
            raise SystemExit(f"a rate limit was answered with {status}")
        self.told.add(f"block {model}")

    async def create_key(self, name: str) -> None:
        await self.admin("/v1/admin/keys", {"name": name})
        self.told.add(f"key {name}")

    async def upload(self) -> None:
        headers = AS_CLIENT | {"Content-Type": "multipart/form-data; boundary=b"}
        self.told.add(f"file {(await self.fetch('/v1/files', UPLOAD, headers))['id']}")

    async def own_files(self) -> set[str]:
        own = set()
        for file in (what for what in self.told if what.startswith("file ")):
            with suppress(urllib.error.HTTPError):
                await self.fetch(f"/v1/files/{file.split()[1]}", None, AS_CLIENT)
                own.add(file)
        return own

    async def log_in(self, account: str, lifetime: int) -> None:
        chain = self.chains[account] = self.issuer.new_chain(lifetime)
        if not await self.act("login", account, provider="g", grant=chain.grant()):
            raise SystemExit(f"{account} could not log in")
        self.issuer.vouch(chain, 1)

    async def refresh(self, account: str) -> None:
        chain = self.chains[account]
        # A brief token may have been renewed again since this report.
        if await self.act("refresh", account) and chain.lifetime == LONG:
            self.issuer.vouch(chain, chain.issued)

    async def check_grants(self) -> None:
        """Has each account show the token endpoint which grant it has kept."""
        for account, chain in self.chains.items():
            async with asyncio.timeout(PATIENCE):
                while not chain.presented_since_kill:
                    await self.refresh(account)
            if chain.revoked:
                await self.refresh(account)
                await self.log_in(account, chain.lifetime)
            await self.refresh(account)

    async def until_ledger(self, state: str) -> None:
        async with asyncio.timeout(PATIENCE):
            while (await self.admin("/readyz"))["ledger"] != state:
                await asyncio.sleep(0.02)

    def summary(self) -> str:
        kinds, counts = Counter(what.split()[0] for what in self.told), self.issuer.counts
        return (
            f"all {kinds['block']} blocks, {kinds['key']} keys, {kinds['file']} files and "
            f"{counts['vouched']} used or reported grants survived; "
            f"of {counts['rotations']} refresh tokens spent, none was "
            "presented again with its outcome known"
        )


async def repeat(step: Callable[..., Awaitable[object]], *arguments: str) -> None:
    while True:
        await step(*arguments)
        await asyncio.sleep(0.02)


async def happens(event: asyncio.Event) -> None:
    event.clear()
    await asyncio.wait_for(event.wait(), PATIENCE)


async def kill_under_load(trial: Trial, nth: int) -> None:
    """The kill follows at once on a block, a key, a new grant's first use or a file, in turn."""
    chance = random.Random(nth)
    async with trial.run():
        await trial.check_grants()
        ordered = [name for name, chain in trial.chains.items() if chain.lifetime == LONG]
        work = [mixed_caller(trial.port, 5000, chance, Counter()) for _ in range(8)]
        work += [repeat(trial.chat, "g/m") for _ in range(4)]
        work += [repeat(trial.refresh, account) for account in ordered]
        load = [asyncio.create_task(job) for job in work]
        await asyncio.sleep(chance.uniform(0.3, 0.8))
        steps = [
            trial.cause_block(f"n{nth}"),
            trial.create_key(f"n{nth}"),
            happens(trial.issuer.first_use),
            trial.upload(),
        ]
        for step in steps[nth % len(steps) :] + steps[: nth % len(steps)]:
            await step
        for ended in filter(asyncio.Task.done, load):
            ended.result()
    await asyncio.gather(*load, return_exceptions=True)


async def kills(trial: Trial, times: int) -> None:
    async with trial.run():
        for n, lifetime in enumerate((BRIEF, BRIEF, LONG, LONG)):
            await trial.log_in(f"g{n}", lifetime)
    for nth in range(times):
        await kill_under_load(trial, nth)
    async with trial.run():
        await trial.check_grants()
    print(f"{times} kills under load: {trial.summary()}.")
    print(
        f"{len(trial.issuer.kills_before_commit)} kills fell between the token endpoint's answer "
        f"and the commit. {trial.issuer.counts['uncommitted']} grants, never used or reported, "
        "were lost so; each old token was tried once, and its account needed a login."
    )


@contextmanager
def small_disk(folder: Path) -> Iterator[None]:
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", folder], check=True)


async def full_disk(trial: Trial, times: int) -> None:
    issuer, filler = trial.issuer, trial.state.with_name("filler")

    def fill() -> None:
        with suppress(OSError), filler.open("ab", buffering=0) as file:
            while True:
                file.write(bytes(1 << 16))

    async def acknowledge(name: str) -> None:
        fill()
        if await trial.chat("g/m") != 200:
            raise SystemExit("the new grant does not serve")
        await trial.refresh("g0")
        with suppress(urllib.error.HTTPError):
            await trial.create_key(name)
        await trial.until_ledger("failing")
        await trial.cause_block(name)

    async with trial.run():
        await trial.log_in("g0", LONG)
        await trial.create_key("before")
        # The disk fills while a refresh is at the token endpoint.
        issuer.may_answer.clear()
        refresh = asyncio.create_task(trial.refresh("g0"))
        await happens(issuer.exchanged)
        fill()
        issuer.may_answer.set()
        await refresh
        await acknowledge("n0")
    for nth in range(1, times):
        fill()
        async with trial.run():
            await acknowledge(f"n{nth}")
    begun_while_full = issuer.counts["rotations"] - 1
    async with trial.run():
        filler.unlink()
        await trial.until_ledger("ok")
    async with trial.run():
        await trial.check_grants()
    print(f"{times} kills on a full disk, and one after room was made: {trial.summary()}.")
    print(f"Refreshes begun on the full disk: {begun_while_full}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", choices=("kills", "full-disk"))
    parser.add_argument("--count", type=int, help="default: 100 kills, or 10 on a full disk")
    parser.add_argument("--brama", type=Path, default=Path("target/dist/brama"))
    args = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        provider = stack.enter_context(streams.streaming_provider(folder))
        trial = Trial(args.brama, folder, folder / "disk" / "state", provider.port)
        if args.run == "kills":
            asyncio.run(kills(trial, args.count or 100))
        else:
            stack.enter_context(small_disk(folder / "disk"))
            asyncio.run(full_disk(trial, args.count or 10))


if __name__ == "__main__":
    main()
