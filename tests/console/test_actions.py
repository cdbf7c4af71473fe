"""Adding accounts and acting on them."""

import json
import os
import subprocess

from playwright.sync_api import expect

from harness.gateway import CLIENT_KEY
from harness.provider import Json, key_of
from stage import CHAT, grant, refusal, until, visit


def test_a_first_visit_leads_to_a_served_request(stage, provider, page, dialog):
    stage.open(page)
    page.get_by_role("button", name="Add your first account").click()
    dialog.get_by_label("Provider").select_option("openai")
    dialog.get_by_label("Name").fill("not a name")
    dialog.get_by_label("API key").fill(key_of("main"))
    dialog.get_by_label("Priority").fill("0")
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("alert")).to_contain_text("ASCII letters")
    expect(dialog.get_by_label("Name")).to_be_focused()
    dialog.get_by_label("Name").fill("main")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No request has come yet.")).to_be_visible()
    expect(page.locator("input[type=password]")).to_have_count(0)
    assert stage.account("main")["priority"] == 0

    provider.script("main", CHAT.answer("Hello"))
    environment = {"PATH": os.environ["PATH"], "BRAMA_CLIENT_KEY": CLIENT_KEY}
    snippet = page.locator("pre")
    expect(snippet).to_contain_text("openai/small")
    # The second name shows that a model's name stays one word of the command.
    for model in ["openai/small", "openai/it's$(false)"]:
        page.get_by_label("Model", exact=True).fill(model)
        expect(snippet).to_contain_text(model[-5:])
        subprocess.run(["sh", "-c", snippet.inner_text()], env=environment, check=True)
        expect(page.get_by_text(f"main answered {model} for sdk")).to_be_visible()


def test_a_grant_is_added_and_refreshed(stage, provider, page, row, dialog, act):
    stage.open(page)
    page.get_by_role("button", name="Add your first account").click()
    dialog.get_by_label("Provider").select_option("plan")
    dialog.get_by_label("Name").fill("team")
    dialog.get_by_label("Credential").select_option("OAuth grant")
    dialog.get_by_label("Grant, as JSON").fill("a-pasted-secret")
    dialog.get_by_role("button", name="Add").click()
    expect(dialog.get_by_role("alert")).to_have_text("The grant is not JSON.")
    dialog.get_by_label("Grant, as JSON").fill(json.dumps(grant("team")))
    dialog.get_by_role("button", name="Add").click()
    expect(page.get_by_text("team: added.")).to_be_visible()
    visit(page, "Accounts")
    provider.script("", Json(grant("renewed", seconds=360_000) | {"expires_in": 360_000}))
    act("team", "Refresh").click()
    expect(page.get_by_text("team: refreshed.")).to_be_visible()
    expect(row("team")).to_contain_text("expires in 4d")

    provider.script("", Json({"error": "temporarily_unavailable"}, 503))
    act("team", "Refresh").click()
    expect(dialog.get_by_role("alert")).to_contain_text("temporarily_unavailable")


def test_retiring_and_reinstating_are_journaled_with_their_reason(stage, page, row, dialog, act):
    stage.add("team")
    stage.open(page)
    send = act("team", "Retire")
    dialog.get_by_label("Reason").fill("card expired")
    send.click()
    expect(row("team")).to_contain_text("Retired. card expired")
    act("team", "Reinstate").click()
    expect(row("team")).to_contain_text("Ready")
    assert [(entry["kind"], entry["reason"]) for entry in stage.journal()[-2:]] == [
        ("subscription_retire", "card expired"),
        ("subscription_reinstate", "no reason given"),
    ]


def test_unblocking_lets_the_account_serve(stage, provider, page, row, act):
    stage.add("team")
    provider.script("team", refusal("Slow down."), CHAT.answer("Hello"))
    stage.ask()
    stage.open(page)
    act("team", "Unblock").click()
    expect(row("team")).to_contain_text("Ready")
    assert stage.ask().status == 200


def test_removing_takes_the_accounts_name(stage, page, dialog, act):
    stage.add("team")
    stage.open(page)
    send = act("team", "Remove")
    send.click()
    expect(dialog.get_by_role("alert")).to_have_text("Type team to confirm.")
    assert stage.account("team")
    dialog.get_by_label("to confirm").fill("team")
    send.click()
    expect(dialog).to_contain_text("'openai' has no account left")
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Add your first account")).to_be_visible()
    assert not stage.account("team")


def test_a_group_that_changed_meanwhile_is_left_alone(stage, page, row, dialog):
    for name in ["one", "two"]:
        stage.add(name)
    stage.open(page)
    page.get_by_role("button", name="Manage all of openai").click()
    page.get_by_role("button", name="Retire all").click()
    expect(dialog).to_have_accessible_name("Retire 2 accounts of openai?")
    stage.add("three")
    expect(page.get_by_text("3 of 3 ready")).to_be_visible()
    dialog.get_by_role("button", name="Retire").click()
    expect(dialog.get_by_role("alert")).to_contain_text("changed")
    assert not stage.account("one")["retired"]

    page.keyboard.press("Escape")
    page.get_by_role("button", name="Retire all").click()
    expect(dialog).to_have_accessible_name("Retire 3 accounts of openai?")
    dialog.get_by_role("button", name="Retire").click()
    for name in ["one", "two", "three"]:
        expect(row(name)).to_contain_text("Retired")


def test_a_revoked_key_is_replaced_and_the_settings_are_changed(
    stage, provider, page, row, dialog, act
):
    stage.add("team", api_key=key_of("old"), priority=7, max_concurrent=3)
    provider.script("old", CHAT.refused_key())
    provider.script("new", CHAT.answer("Hello"))
    stage.ask()
    stage.open(page)
    row("team").get_by_role("button", name="Replace key").click()
    dialog.get_by_label("API key").fill(f"Bearer {key_of('new')}")
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("alert")).to_contain_text("without `Bearer`")
    dialog.get_by_label("API key").fill(key_of("new"))
    page.keyboard.press("Enter")
    expect(row("team")).to_contain_text("Ready")
    assert stage.ask().status == 200

    send = act("team", "Settings")
    expect(dialog.get_by_label("Priority")).to_have_value("7")
    dialog.get_by_label("Calls at once").fill("")
    dialog.get_by_label("Budget, in dollars").fill("12.50")
    send.click()
    expect(row("team")).to_contain_text("Priority7Calls at onceNo limitBudget$12.50 in total")


def test_an_account_from_the_config_says_what_to_change_and_offers_no_removal(stage, page, row):
    stage.restart(accounts=["a"])
    stage.open(page, "#/?open=openai-a")
    expect(row("openai-a")).to_contain_text("brama.toml:")
    expect(row("openai-a")).to_contain_text("Its credential is in the variable KEY_a.")
    expect(row("openai-a").get_by_role("button")).to_have_text(["openai-a", "Try now", "Retire"])


def test_a_group_is_retired_under_rate_limits_and_a_leaked_key_stays_out(
    stage, provider, page, row, dialog
):
    for name in ["busy", "leaked"]:
        stage.add(name)
    stage.act("retire", "leaked", reason="its key leaked")
    provider.script("busy", refusal("Slow down."))
    stage.open(page)
    page.get_by_role("button", name="Manage all of openai").click()

    for verb, summary in [
        ("Reinstate", "openai: unchanged"),
        ("Retire", "openai: 1 account retired"),
        ("Reinstate", "openai: 1 account reinstated"),
    ]:
        page.get_by_role("button", name=f"{verb} all").click()
        stage.ask(f"openai/{verb}")
        dialog.get_by_role("button", name=verb).click()
        expect(dialog).to_have_accessible_name(summary)
        expect(dialog).to_contain_text("leaked: unchanged")
        page.keyboard.press("Escape")
        expect(row("busy")).to_contain_text("Retired" if verb == "Retire" else "Partly blocked")
    expect(row("leaked")).to_contain_text("Retired. its key leaked")


def test_a_spare_that_was_topped_up_is_cleared_where_it_asks_for_a_person(
    stage, provider, page, row, dialog
):
    stage.add("spare")
    spent = CHAT.spent_balance()
    provider.script("spare", Json(spent.body, spent.status, {"retry-after": 1}))
    stage.ask()
    until(lambda: not stage.account("spare")["blocks"])
    stage.open(page)
    expect(row("spare")).to_contain_text("Unconfirmed")
    row("spare").get_by_role("button", name="Unblock").click()
    dialog.get_by_role("button", name="Unblock").click()
    expect(row("spare")).to_contain_text("Ready")
    expect(row("spare")).not_to_contain_text("Needs a person")


def test_an_account_is_tried_for_free_and_then_with_a_model(stage, provider, page, dialog, act):
    stage.add("first", api_key=key_of("first"), priority=1)
    stage.add("team")
    provider.readings["team", "/v1/models"] = Json({"data": []})
    provider.script("team", CHAT.spent_balance())
    stage.open(page)
    act("team", "Try now").click()
    expect(dialog).to_contain_text("The provider accepts its credential.")
    assert all(call.method == "GET" for call in provider.calls)
    page.keyboard.press("Escape")

    send = act("team", "Try now")
    dialog.get_by_label("Model").fill("small")
    send.click()
    expect(dialog).to_contain_text("The loop on openai/small failed. provider_quota_exhausted")
    assert [call.account for call in provider.calls if call.method == "POST"] == ["team"]


def test_a_running_sign_in_is_not_started_twice_and_is_cancelled(stage, page, row, dialog, act):
    stage.add_vault_account("team", "Tap 47 on the phone.")
    stage.open(page)
    send = act("team", "Sign in")
    stage.act("sign-in", "team")
    send.click()
    expect(dialog).to_contain_text("a sign-in is running already")
    page.keyboard.press("Escape")
    act("team", "Cancel sign-in").click()
    expect(row("team")).to_contain_text("Last sign-in")
    expect(row("team")).not_to_contain_text("Waiting for a person")


def test_what_did_not_happen_is_not_called_a_success(stage, page, dialog):
    stage.add("team")
    journal = stage.folder / "state" / "journal.jsonl"
    journal.unlink()
    journal.mkdir()
    stage.open(page)
    page.get_by_role("button", name="Read quotas").click()
    expect(page.get_by_text("Nothing was read")).to_be_visible()

    page.get_by_role("button", name="Add account").click()
    dialog.get_by_label("Name").fill("second")
    dialog.get_by_label("API key").fill(key_of("second"))
    page.keyboard.press("Enter")
    expect(dialog).to_contain_text("added, but journal.jsonl cannot be written")


def test_a_leak_that_is_found_while_all_are_retired_is_kept_out(stage, page, row, act):
    for name in ["sound", "leaked"]:
        stage.add(name)

    def to_all(action):
        revision = stage.admin("/v1/subscription-pool")["revision"]
        stage.act(action, None, provider="openai", revision=revision)

    to_all("retire")
    stage.open(page)
    act("leaked", "Retire by name").click()
    expect(page.get_by_text("leaked: retired.")).to_be_visible()
    to_all("reinstate")
    expect(row("sound")).to_contain_text("Ready")
    expect(row("leaked")).to_contain_text("Retired")
