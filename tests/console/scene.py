"""Invented accounts and traffic, for looking at the console."""

import math

from harness.provider import Json, key_of
from stage import CHAT, grant, refusal, windows

ACCOUNTS = {
    "production": "openai",
    "overflow": "openai",
    "batch": "openai",
    "research": "anthropic",
    "team-a": "plan",
    "team-b": "plan",
}
CLIENTS = ["coding-agents", "nightly-review", "support-bot"]
LONG = "a-name-that-someone-made-from-a-team-a-project-a-region-and-a-date-2026-12"


def month_of_usage():
    for share, account in enumerate(ACCOUNTS, start=1):
        for ago in range(30 * 24):
            calls = int((250 + 170 * math.cos((ago - 3) / 3.82) + ago * 37 % 50) / share)
            calls //= 3 if ago // 24 % 7 in (3, 4) else 1
            row = {"account": account, "client": CLIENTS[share % 3], "team": "platform"}
            row |= {"requests": calls, "failures": calls // (6 if ago in (0, 1, 9) else 70)}
            row |= {"input_tokens": calls * 3100, "cached_tokens": calls * (2800 - 200 * share)}
            yield ago, row | {"output_tokens": calls * 420, "cost": calls * 4_100_000}


def busy(stage, tables=""):
    provider = stage.provider
    for priority, (name, at) in enumerate(ACCOUNTS.items(), start=1):
        secret = {"grant": grant(name)} if at == "plan" else {"api_key": key_of(name)}
        stage.add(name, at, priority=priority, **secret)
    stage.stop()
    stage.invent_usage(month_of_usage())
    reports = {"team-a": windows(38, 61), "team-b": windows(86, 47)}
    provider.readings |= {(name, "/usage"): report for name, report in reports.items()}
    stage.start(tables=tables)
    stage.add_vault_account("team-c", "Confirm the prompt on the account's phone.")
    stage.read_usage(**{"team-c": windows(12, 23)})
    stage.act("sign-in", "team-c")

    stream = CHAT.events("Hello").whole()
    provider.script(
        "production", stream, stream, refusal("Rate limit reached for this model.", 1100)
    )
    provider.script("overflow", CHAT.answer("Hello"), refusal("Too many tokens.", 95))
    provider.script("batch", CHAT.answer("Hello"))
    overloaded = {"type": "overloaded_error", "message": "Overloaded"}
    provider.script("research", Json({"type": "error", "error": overloaded}, 529))
    for _ in range(2):
        stage.ask(stream=True)
    for model in ["openai/large", "openai/large", "task:review"]:
        stage.ask(model)


def crowd(stage):
    """A busy gateway with 120 accounts and long names."""
    shares = f'{{ "openai/{LONG}" = 3, "anthropic/small" = 1 }}'
    busy(stage, f"[aliases]\n{LONG} = {{ share = {shares} }}\n")
    for number in range(120 - len(ACCOUNTS) - 1):
        name = f"{LONG}-{number}"
        stage.add(name, api_key=key_of(name), priority=0 if number < 6 else 100, budget_usd=50)
        answers = [refusal("Unbroken" * 30), CHAT.refused_key(), CHAT.spent_balance()]
        stage.provider.script(name, (answers + [CHAT.events("Hello").whole()] * 3)[number % 6])
    stage.admin("/v1/admin/teams", {"name": LONG, "budget_usd": 0.3, "budget_period": "month"})
    for name in [LONG, *CLIENTS]:
        key = stage.create_key(name, team=LONG, budget_usd=25, models=["openai/*", LONG])
        stage.ask(key=key, stream=True)
        stage.ask(f"openai/{LONG}", stream=True)
    stage.ask("anthropic/small")
