"""Usage, spend, budgets, keys and teams."""

import csv
import json
import re
import subprocess

import pytest
from playwright.sync_api import expect

from harness.gateway import binary
from stage import CHAT, visit


def test_the_chart_shows_calls_and_tokens_and_is_read_by_keyboard(stage, provider, page):
    stage.add("team")
    provider.script("team", CHAT.answer("One"), CHAT.answer("Two"), CHAT.bad_request())
    assert [stage.ask().status for _ in range(3)] == [200, 200, 400]
    stage.open(page)
    usage = page.get_by_role("region", name="Usage")
    expect(usage).to_contain_text("2 answered 1 failed 0 abandoned Total")
    usage.get_by_label("Measure").select_option("Tokens")
    usage.get_by_label("Period").select_option("7 days")
    chart = usage.get_by_role("img", name="Tokens by day")
    expect(chart).to_be_visible()
    expect(usage).to_contain_text("22 input 14 output Total")
    assert chart.locator("rect.info:not([height='0'])").count() > 0

    chart.press("Home")
    expect(usage.locator("[aria-live=polite]")).to_have_text(
        re.compile(r"0 input 0 output \w+ \d+")
    )
    usage.get_by_text("Show as a table").click()
    expect(usage.get_by_role("rowheader")).to_have_count(8)


@pytest.mark.parametrize(("since", "hours"), [("24h", 24), ("7d", 168), ("30d", 720)])
def test_a_ranges_totals_are_those_of_the_command(stage, page, since, hours):
    stage.add("team")
    stage.stop()
    ages = [0, hours - 1, hours, hours + 1]
    stage.invent_usage((ago, {"account": "team", "requests": 10**n}) for n, ago in enumerate(ages))
    stage.start()
    stage.open(page, f"#/?since={since}")

    command = [binary(), "keys", "usage", "--since", since, "--json", "--url", stage.url]
    printed = subprocess.check_output(command, env={"BRAMA_ADMIN_TOKEN": stage.token}, cwd="/")
    usage = page.get_by_role("region", name="Usage")
    expect(usage.locator(".legend b").first).to_have_text(
        str(json.loads(printed)["totals"]["answered"])
    )
    expect(usage).to_contain_text(re.compile(r"From .*:00:00 UTC, until now"))


def test_spend_is_grouped_narrowed_and_exported(stage, page, line):
    stage.add("team")
    stage.stop()
    used = {"account": "team", "requests": 1, "input_tokens": 1000}
    stage.invent_usage(
        [
            (
                1,
                used
                | {
                    "client": "bot",
                    "team": "red",
                    "tags": "nightly",
                    "cost": 3 * 10**9,
                    "cached_tokens": 800,
                },
            ),
            (2, used | {"client": "=cmd", "model": "openai/large", "cost": 10**9}),
            (100, used | {"client": "bot", "team": "red", "cost": 10**10}),
        ]
    )
    stage.start()
    stage.open(page, "#/spend")
    expect(line("Breakdown", "bot")).to_contain_text("$13.00")
    page.get_by_label("Range").select_option("24 hours")
    expect(line("Breakdown", "bot")).to_contain_text(re.compile(r"\$3.00.*80%"))
    expect(page.locator(".tiles")).to_contain_text(re.compile(r"Cost\$4.00.*Cache hit rate40%"))

    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    rows = csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines())
    assert [(row["client"], float(row["cost_usd"])) for row in rows] == [("bot", 3), ("'=cmd", 1)]

    line("Breakdown", "bot").get_by_role("link").click()
    for group, name in [
        ("Team", "red"),
        ("Model", "openai/small"),
        ("Account", "team"),
        ("Tag", "nightly"),
    ]:
        page.get_by_label("Group by").select_option(group)
        expect(page.get_by_role("table", name="Breakdown").get_by_role("rowheader")).to_have_text(
            [name]
        )
    page.get_by_label("Range").select_option("Dates, in UTC")
    page.get_by_label("First day").press_sequentially("01012020", delay=400)
    expect(page).to_have_url(re.compile("since=2020-01-01"))
    expect(page.locator(".tiles")).to_contain_text("Cost$13.00")


def test_a_key_is_created_changed_rotated_and_revoked(stage, provider, page, dialog, line):
    stage.add("team")
    provider.script("team", CHAT.answer("Hello"))
    stage.open(page, "#/keys")
    expect(line("Keys", "sdk")).to_contain_text("From the config")
    expect(line("Keys", "sdk").get_by_role("button")).to_have_count(0)

    def take_secret():
        secret = dialog.locator("pre").inner_text()
        dialog.get_by_role("button", name="Done").click()
        expect(page.get_by_text(secret)).to_have_count(0)
        return secret

    page.get_by_role("button", name="Create a key").click()
    dialog.get_by_label("name").fill("bot")
    dialog.get_by_label("Budget, in dollars").fill("lots")
    dialog.get_by_label("Models").fill("openai/*, best")
    page.keyboard.press("Enter")
    expect(dialog.get_by_label("Budget, in dollars")).to_be_focused()
    dialog.get_by_label("Budget, in dollars").fill("0.05")
    page.keyboard.press("Enter")
    first = take_secret()
    assert [stage.ask(key=first).status for _ in range(2)] == [200, 402]
    expect(line("Keys", "bot")).to_contain_text("Budget spent")

    line("Keys", "bot").get_by_role("button", name="Change").click()
    stage.admin("/v1/admin/keys/update", {"name": "bot", "requests_per_minute": 90})
    dialog.get_by_label("Budget, in dollars").fill("")
    page.keyboard.press("Enter")
    expect(line("Keys", "bot")).to_contain_text(re.compile("no budget.*best90 requests a minute"))

    line("Keys", "bot").get_by_role("button", name="Rotate").click()
    dialog.get_by_label("The old secret ends").select_option("At once")
    dialog.get_by_role("button", name="Rotate").click()
    second = take_secret()
    assert [stage.ask(key=key).status for key in [first, second]] == [401, 200]

    line("Keys", "bot").get_by_role("button", name="Revoke").click()
    dialog.get_by_label("to confirm").fill("bot")
    dialog.get_by_label("Reason").fill("the project ended")
    page.keyboard.press("Enter")
    expect(line("Keys", "bot")).to_contain_text("Revoked")
    assert stage.ask(key=second).status == 401
    visit(page, "Journal")
    page.get_by_label("Find an entry").fill("project")
    expect(page.get_by_role("rowheader")).to_have_text(["Key revokebot"])


def test_a_team_gets_a_budget_whose_runway_is_shown(stage, provider, page, dialog, line):
    stage.add("team")
    provider.script("team", CHAT.answer("Hello"))
    stage.open(page, "#/keys")
    page.get_by_role("button", name="Create a team").click()
    dialog.get_by_label("name").fill("red")
    dialog.get_by_label("Budget, in dollars").fill("0.05")
    dialog.get_by_label("starts again").select_option("Each month")
    dialog.get_by_role("button", name="Create").click()
    expect(line("Teams", "red")).to_be_visible()
    page.get_by_role("button", name="Create a team").click()
    dialog.get_by_label("name").fill("red")
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("alert")).to_contain_text("has a budget already")
    page.keyboard.press("Escape")
    key = stage.create_key("bot", team="red")
    assert [stage.ask(key=key).status for _ in range(2)] == [200, 402]

    expect(line("Keys", "bot")).to_contain_text("Team's budget spent")
    visit(page, "Spend")
    expect(line("Budgets", "red")).to_contain_text("$0.081 of $0.05 this monthSpent")
    visit(page, "Keys")
    line("Teams", "red").get_by_role("button", name="Remove budget").click()
    dialog.get_by_role("button", name="Remove").click()
    expect(line("Teams", "red")).to_contain_text("no budget")
    assert stage.ask(key=key).status == 200
