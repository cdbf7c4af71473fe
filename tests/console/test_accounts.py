"""What the console says about accounts, and that it keeps saying the truth."""

import re
import time

from playwright.sync_api import expect

from harness.provider import Json
from stage import CHAT, grant, refusal, windows


def test_states_change_live_and_name_who_needs_a_person(stage, provider, page, row):
    for name in ["limited", "refused"]:
        stage.add(name)
    stage.open(page)
    expect(page.get_by_role("heading", level=1)).to_have_text("anthropic, plan cannot serve")
    expect(row("limited")).to_contain_text("Ready")

    provider.script("limited", CHAT.spent_balance())
    provider.script("refused", CHAT.refused_key("That key was revoked."))
    stage.ask()
    expect(row("limited")).to_contain_text("Balance spent")
    expect(row("refused")).to_contain_text("Needs reauthorization")
    expect(row("refused")).to_contain_text("That key was revoked.")
    expect(page.get_by_role("heading", level=1)).to_have_text("No account can serve")
    expect(page).to_have_title(re.compile(r"\(\d\) Brama"))

    stage.add("fresh")
    expect(row("fresh")).to_be_visible()
    page.get_by_role("region", name="Overview").get_by_role("link", name="refused").click()
    expect(row("fresh")).to_be_hidden()
    expect(row("refused")).to_be_visible()


def test_a_degraded_account_shows_its_cause_until_it_serves(stage, provider, page, row):
    stage.add("team")
    provider.script("team", Json(CHAT.error("server_error", None, "Out of workers."), 500))
    stage.ask()
    stage.open(page)
    expect(row("team")).to_contain_text("Degraded")
    expect(row("team")).to_contain_text("Goes last for “small” at /chat/completions")
    expect(row("team")).to_contain_text("Out of workers.")

    provider.script("team", CHAT.answer("Hi."))
    assert stage.ask().status == 200
    expect(row("team")).to_contain_text("Ready")
    expect(row("team")).not_to_contain_text("Goes last")


def test_a_block_counts_down_by_the_gateways_clock(stage, provider, page, row):
    stage.add("team")
    provider.script("team", refusal("Slow down.", seconds=600))
    stage.ask()
    page.clock.set_system_time(time.time() + 86_400)
    stage.open(page)
    countdown = row("team").locator("time.until")
    expect(countdown).to_have_text(re.compile(r"in (10|9|8)m \d+s"))

    # Without a gateway, only the page's own timer can change it.
    stage.stop()
    expect(page.get_by_text("Offline")).to_be_visible()
    expect(countdown).not_to_have_text(countdown.inner_text())


def test_a_stale_reading_stays_beside_its_error(stage, provider, page, row):
    stage.add("team", "plan")
    stage.read_usage(team=windows(42, None))
    stage.open(page)
    expect(row("team").get_by_role("meter")).to_have_attribute("aria-valuenow", "42")
    expect(row("team")).to_contain_text(re.compile(r"5h42%resets in 3h \d+m"))
    expect(row("team")).to_contain_text("7dunknown")
    expect(row("team")).not_to_contain_text("Stale")

    provider.readings["team", "/usage"] = Json({"error": {"message": "Reports are down."}}, 500)
    page.get_by_role("button", name="Read quotas").click()
    expect(page.get_by_text("1 usage report could not be read.")).to_be_visible()
    expect(row("team")).to_contain_text("Stale reading")
    expect(row("team")).to_contain_text("Reports are down.")
    expect(row("team").get_by_role("meter", name="stale")).to_have_attribute("aria-valuenow", "42")


def test_a_sign_in_shows_its_stages_its_wait_and_its_failure(stage, page, row, dialog):
    gate = stage.add_vault_account("team", "Tap <b>47</b> on the phone.")
    stage.open(page)
    row("team").get_by_role("button", name="team").click()
    row("team").get_by_role("button", name="Sign in").click()
    dialog.get_by_role("button", name="Sign in").click()

    expect(row("team")).to_contain_text("Waiting for a person. Tap <b>47</b> on the phone.")
    stages = row("team").get_by_role("list", name="Stages").get_by_role("listitem")
    expect(stages).to_have_text(
        ["Started", "Browser started", "Password accepted", "Second factor"]
    )
    gate.open()
    expect(row("team")).to_contain_text("Nobody confirmed.")
    expect(stages).to_have_count(0)


def test_updates_keep_the_focus_and_what_is_open(stage, provider, page, row):
    stage.add("team")
    stage.open(page)
    page.get_by_text("Show as a table").click()
    row("team").get_by_role("button", name="team").click()
    retire = row("team").get_by_role("button", name="Retire")
    retire.focus()

    provider.script("team", refusal("Slow down."))
    stage.ask()
    stage.add("ahead")
    stage.add("another", "anthropic")
    expect(row("another")).to_be_visible()
    expect(row("team").get_by_role("button", name="Unblock")).to_be_visible()
    expect(retire).to_be_focused()
    expect(page.get_by_role("row", name=re.compile(r" 0 1 0$"))).to_be_visible()


def test_the_page_says_when_the_gateway_is_gone_and_recovers(stage, page, row):
    stage.add("team")
    stage.open(page)
    stage.stop()
    expect(page.locator("#outage")).to_contain_text("The gateway does not answer.")
    expect(row("team")).to_be_visible()

    stage.start()
    stage.add("later")
    expect(row("later")).to_be_visible()
    expect(page.locator("#outage")).to_be_hidden()


def test_a_thousand_accounts_are_paged_and_searched(stage, page, row):
    stage.restart(accounts=[str(number) for number in range(1, 501)])
    stage.open(page)
    rows = page.get_by_role("region", name="Accounts").get_by_role("listitem")
    expect(page.get_by_text("1–50 of 1,000")).to_be_visible()
    expect(rows).to_have_count(50)
    page.get_by_role("button", name="Next").click()
    expect(rows.first).to_have_accessible_name("anthropic-51")

    page.get_by_label("Find an account").fill("OPENAI-499")
    expect(rows).to_have_count(1)
    stage.act("retire", "openai-499")
    expect(row("openai-499")).to_contain_text("Retired")
    page.get_by_label("Find an account").fill("nobody")
    expect(page.get_by_text("No account matches.")).to_be_visible()


def test_the_verdict_warns_of_whatever_no_account_serves(stage, provider, page):
    stage.add("one")
    stage.add("two", "anthropic")
    stage.add("three", "plan", grant=grant("three"))
    stage.open(page)
    verdict = page.get_by_role("heading", level=1)
    expect(verdict).to_have_text("Every provider can serve")

    provider.script("one", refusal("Slow down."))
    stage.ask()
    expect(verdict).to_have_text("openai/small cannot serve")
    stage.act("unblock", "one")
    stage.act("remove", "three")
    expect(verdict).to_have_text("plan cannot serve")
    expect(page.get_by_role("button", name="Add one to plan")).to_be_visible()
    stage.add("misspelt", "plan", skarbiec="no-such-item")
    expect(page.get_by_role("region", name="Overview")).to_contain_text("plan: misspelt:")
    expect(verdict).to_have_text("plan cannot serve")


def test_accounts_blocked_for_one_model_are_not_ready(stage, provider, page):
    for number in range(10):
        stage.add(f"busy-{number}")
        provider.script(f"busy-{number}", refusal("Slow down."))
    stage.add("idle", "anthropic")
    while len(provider.calls) < 10:
        stage.ask()
    stage.open(page)
    page.get_by_label("Show").select_option("Not ready")
    expect(page.get_by_role("region", name="Accounts").get_by_role("listitem")).to_have_count(10)


def test_an_account_whose_provider_was_renamed_is_noticed_and_removed(
    stage, provider, page, dialog
):
    old = f'[providers.old]\nprofile = "openai"\nbase_url = "{provider.url}/v1"\n'
    stage.restart(tables=old)
    stage.add("team", "old")
    stage.restart(tables=old.replace("old", "new"))
    stage.open(page)
    expect(page.get_by_text("team is left out")).to_be_visible()
    page.get_by_role("button", name="Remove team").click()
    dialog.get_by_label("to confirm").fill("team")
    page.keyboard.press("Enter")
    expect(page.get_by_text("team is left out")).to_be_hidden()
    stage.add("team", "new")


def test_the_title_keeps_counting_while_the_tab_is_hidden(stage, provider, page):
    stage.add("team")
    page.clock.install()
    stage.open(page)
    page.evaluate("Object.defineProperty(document, 'hidden', { value: true })")
    with page.expect_response("**/v1/subscription-pool"):
        page.clock.run_for(3000)
    provider.script("team", CHAT.refused_key())
    stage.ask()
    page.clock.run_for(9000)
    expect(page).to_have_title("(1) Brama")
