"""Adding accounts and acting on them."""

import json

import pytest
from playwright.sync_api import expect

from harness.provider import Json, key_of
from stage import CHAT, grant, refusal


@pytest.fixture
def act(row, dialog):
    """Opens an action's dialog, and returns the button that sends it."""

    def act(name, verb):
        opener = row(name).get_by_role("button", name=name)
        if opener.get_attribute("aria-expanded") == "false":
            opener.click()
        row(name).get_by_role("button", name=verb).click()
        return dialog.get_by_role("button", name=verb)

    return act


def test_a_first_visit_leads_to_an_account_that_serves(stage, provider, page, row, dialog):
    stage.open(page)
    page.get_by_role("button", name="Add your first account").click()
    dialog.get_by_label("Provider").select_option("openai")
    dialog.get_by_label("Name").fill("not a name")
    key = page.locator("#add-key")
    key.fill(key_of("main"))
    dialog.get_by_label("Priority").fill("0")
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("alert")).to_contain_text("ASCII letters")
    expect(dialog.get_by_label("Name")).to_be_focused()

    dialog.get_by_label("Name").fill("main")
    page.keyboard.press("Enter")
    expect(row("main")).to_contain_text("Ready")
    expect(key).to_have_value("")
    assert stage.account("main")["priority"] == 0
    provider.script("main", CHAT.answer("Hello"))
    assert stage.ask().headers["x-brama-account"] == "main"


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
    expect(dialog.get_by_role("alert")).to_have_text("Type team to remove it.")
    assert stage.account("team")
    dialog.get_by_label("to confirm").fill("team")
    send.click()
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
