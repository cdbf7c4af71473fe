"""Stages a busy gateway and photographs its console: `screenshot.py docs/console.png`."""

import math
import sqlite3
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from harness.provider import Json, Provider, key_of
from stage import CHAT, Stage, grant, launch, refusal, windows

ACCOUNTS = {
    "production": "openai",
    "overflow": "openai",
    "batch": "openai",
    "research": "anthropic",
    "team-a": "plan",
    "team-b": "plan",
}


def invent_yesterday(ledger):
    hour = int(time.time() // 3600)
    with closing(sqlite3.connect(ledger)) as db, db:
        for share, account in enumerate(ACCOUNTS, start=1):
            totals = [0, 0, 0, 0]
            for ago in range(24):
                calls = int((250 + 170 * math.cos((ago - 3) / 3.6) + ago * 37 % 50) / share)
                failed = calls // (6 if ago in (0, 1, 9) else 70)
                counts = [calls, failed, calls * 3100, calls * 420]
                totals = [total + count for total, count in zip(totals, counts, strict=True)]
                db.execute(
                    "INSERT INTO usage_hours VALUES (?, 'sdk', 'small', ?, ?, ?, ?, 0, ?, 0)",
                    [(hour - ago) * 3_600_000, account, *counts],
                )
            db.execute("INSERT INTO usage_totals VALUES (?, ?, ?, ?, ?, 0)", [account, *totals])


@contextmanager
def scene():
    with TemporaryDirectory() as folder, Provider() as provider:
        stage = Stage(Path(folder), provider)
        try:
            stage.start()
            for priority, (name, at) in enumerate(ACCOUNTS.items(), start=1):
                secret = {"grant": grant(name)} if at == "plan" else {"api_key": key_of(name)}
                stage.add(name, at, priority=priority, **secret)
            stage.stop()
            invent_yesterday(stage.folder / "state" / "ledger.sqlite")
            reports = {"team-a": windows(38, 61), "team-b": windows(86, 47)}
            provider.readings |= {(name, "/usage"): report for name, report in reports.items()}
            stage.start()
            stage.add_vault_account("team-c", "Confirm the prompt on the account's phone.")
            stage.read_usage(**{"team-c": windows(12, 23)})
            stage.act("sign-in", "team-c")

            provider.script("production", refusal("Rate limit reached for this model.", 1100))
            provider.script("overflow", CHAT.answer("Hello"), refusal("Too many tokens.", 95))
            provider.script("batch", CHAT.overloaded())
            overloaded = {"type": "overloaded_error", "message": "Overloaded"}
            provider.script("research", Json({"type": "error", "error": overloaded}, 529))
            for model in ["openai/large", "anthropic/medium", "openai/large", "task:review"]:
                stage.ask(model)
            yield stage
        finally:
            provider.open_gates()
            stage.stop()


if __name__ == "__main__":
    with scene() as stage, sync_playwright() as playwright:
        page = launch(playwright).new_page(viewport={"width": 1360, "height": 800})
        stage.open(page)
        page.get_by_role("img", name="Calls by hour").wait_for()
        page.get_by_text("Waiting for a person").wait_for()
        page.screenshot(path=sys.argv[1], full_page=True)
