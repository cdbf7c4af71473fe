"""A token endpoint with single-use refresh tokens, and the provider that takes its access tokens.

It runs in the caller's event loop, so it knows exactly what was answered before each kill.
"""

import asyncio
import json
import re
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

from servers import ANSWER

TOKEN = re.compile(rb"(?:Bearer access|refresh_token=refresh)-(\d+)-(\d+)")


@dataclass
class Chain:
    """The grants that follow from one login, numbered from 1."""

    number: int
    lifetime: int
    issued: int = 1
    vouched: int = 0
    """The newest that the gateway has used or reported."""
    vouched_before_kill: int = 0
    presented_since_kill: bool = True
    revoked: bool = False

    def grant(self) -> dict[str, Any]:
        name = f"{self.number}-{self.issued}"
        tokens = {"access_token": f"access-{name}", "refresh_token": f"refresh-{name}"}
        return {**tokens, "expires_in": self.lifetime}


class Issuer:
    def __init__(self) -> None:
        self.chains: list[Chain] = []
        self.faults: list[str] = []
        self.counts: Counter[str] = Counter()
        self.kills = 0
        self.kills_before_commit: set[int] = set()
        self.exchanged, self.first_use = asyncio.Event(), asyncio.Event()
        self.may_answer = asyncio.Event()
        self.may_answer.set()

    def new_chain(self, lifetime: int) -> Chain:
        self.chains.append(Chain(len(self.chains), lifetime))
        return self.chains[-1]

    def vouch(self, chain: Chain, nth: int) -> None:
        if nth > chain.vouched:
            chain.vouched = nth
            self.counts["vouched"] += 1

    def note_kill(self) -> None:
        self.kills += 1
        for chain in self.chains:
            chain.vouched_before_kill, chain.presented_since_kill = chain.vouched, False

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[int]:
        """For one run of the gateway. What it sent and was not answered before its kill is void."""
        run = self.kills

        async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
                while head := await reader.readuntil(b"\r\n\r\n"):
                    length = re.search(rb"content-length: (\d+)", head)
                    body = await reader.readexactly(int(length[1]) if length else 0)
                    if run != self.kills:
                        break
                    status, answer = await self.answer(head + body)
                    document = json.dumps(answer).encode()
                    writer.write(
                        b"HTTP/1.1 %d X\r\ncontent-type: application/json\r\n"
                        b"content-length: %d\r\n\r\n%s" % (status, len(document), document)
                    )
            writer.close()

        server = await asyncio.start_server(serve, "127.0.0.1", 0)
        try:
            yield server.sockets[0].getsockname()[1]
        finally:
            server.close()

    async def answer(self, request: bytes) -> tuple[int, Any]:
        if not (token := TOKEN.search(request)):
            return 401, {}
        chain, nth = self.chains[int(token[1])], int(token[2])
        if nth < chain.vouched_before_kill:
            self.faults.append(f"a kill brought back grant {nth} of {chain}")
        if request.startswith(b"POST /token"):
            answer = self.exchange(chain, nth)
            await self.may_answer.wait()
            return answer
        if nth > chain.vouched:
            self.first_use.set()
        self.vouch(chain, nth)
        return 200, ANSWER

    def exchange(self, chain: Chain, nth: int) -> tuple[int, Any]:
        is_first, chain.presented_since_kill = not chain.presented_since_kill, True
        self.exchanged.set()
        if nth == chain.issued and not chain.revoked:
            chain.issued += 1
            self.counts["rotations"] += 1
            return 200, chain.grant()
        if is_first and not chain.revoked and chain.vouched <= nth == chain.issued - 1:
            self.counts["uncommitted"] += 1
            self.kills_before_commit.add(self.kills)
        else:
            self.faults.append(f"refresh token {nth} was presented again, of {chain}")
        chain.revoked = True
        return 400, {"error": "invalid_grant"}
