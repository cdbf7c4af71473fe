"""The request log, refusals, and their walks."""

import re
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from harness.gateway import CLIENT_KEY
from harness.provider import Gate, Held, key_of
from stage import CHAT, refusal, until


def test_a_refusal_opens_into_its_walk(stage, provider, page, dialog):
    for priority, name in enumerate(["first", "second"]):
        stage.add(name, api_key=key_of(name), priority=priority)
    provider.script("first", refusal("First is busy."))
    provider.script("second", CHAT.answer("Hello"), refusal("Second is busy."))
    stage.open(page)
    assert stage.ask().status == 200
    refused = stage.ask()

    listed = page.get_by_role("region", name="Recent refusals").get_by_role("button")
    expect(listed).to_contain_text(["Provider rate limited", "Served after 2 calls"])
    listed.first.click()
    expect(dialog.get_by_role("listitem")).to_contain_text(
        [re.compile("firstSkipped"), re.compile(r"secondRefused.*HTTP 429.*Second is busy\.")]
    )
    expect(dialog).to_contain_text(f"Brama fixes this. {refused.headers['x-brama-recovery']}")
    expect(dialog).to_contain_text(re.compile(r"Soonest return: in \d+m"))
    expect(dialog).to_contain_text(refused.headers["x-request-id"])
    page.keyboard.press("Escape")
    expect(listed.first).to_be_focused()


def test_explain_takes_a_request_id_or_a_model_and_calls_no_provider(stage, provider, page, dialog):
    stage.add("team")
    provider.script("team", CHAT.overloaded())
    request_id = stage.ask().headers["x-request-id"]
    calls = len(provider.calls)
    stage.open(page)
    for subject, title, text in [
        (request_id, "What happened", "teamRefused"),
        (f'"{request_id}".', "What happened", "teamRefused"),
        (f"x-request-id: {request_id}", "What happened", "teamRefused"),
        ("openai/small", "What would happen now", "teamFailing"),
        ("openai/other", "What would happen now", "teamNext"),
        ("req_0000000000000000", "What happened", "no request of this id is on record"),
    ]:
        page.get_by_label("Request id or model").fill(subject)
        page.keyboard.press("Enter")
        expect(dialog).to_have_accessible_name(title)
        expect(dialog).to_contain_text(text)
        page.keyboard.press("Escape")
        expect(dialog).to_have_count(0)
    assert len(provider.calls) == calls


def test_a_burst_of_refusals_keeps_the_row_in_focus(stage, page):
    stage.add("team")
    stage.ask("nowhere/first")
    stage.open(page)
    first = page.get_by_role("button", name="nowhere/first")
    first.focus()
    for number in range(51):
        stage.ask(f"nowhere/{number}")
    expect(page.get_by_role("button", name="nowhere/50")).to_be_visible()
    expect(first).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("nowhere/first")


def test_an_open_forecast_follows_the_gateway_and_the_chosen_client(stage, provider, page, dialog):
    stage.add("team", api_key=key_of("team"), max_concurrent=1)
    stage.create_key("narrow", models=["anthropic/*"])
    stage.open(page, "#/?explain=openai/small")
    result = dialog.locator(".pill").first
    expect(result).to_have_text("Would serve")

    gate = Gate()
    provider.script("team", Held(gate, CHAT.answer("Hello")))
    with ThreadPoolExecutor() as callers:
        callers.submit(stage.ask)
        try:
            expect(result).to_have_text("Would wait")
        finally:
            gate.open()
    dialog.get_by_label("Client").select_option("As narrow")
    expect(result).to_have_text("Forbidden")
    dialog.get_by_label("Client").select_option("As sdk")
    expect(result).to_have_text("Would serve")
    stage.stop()
    expect(dialog).to_contain_text("The gateway does not answer.")
    expect(dialog).not_to_contain_text("Would serve")


def test_a_long_walk_counts_every_account_and_names_everyone_who_must_act(
    stage, provider, page, dialog
):
    answers = [refusal("Slow down.")] * 38 + [CHAT.spent_balance(), CHAT.refused_key()]
    for number, answer in enumerate(answers):
        stage.add(f"k{number}", api_key=key_of(f"k{number}"), priority=number)
        provider.script(f"k{number}", answer)
    while len(set(provider.accounts_called)) < len(answers):
        stage.ask()
    stage.open(page, f"#/?explain={stage.ask().headers['x-request-id']}")
    for text in [
        "40 accounts did not serve",
        "a person must act too",
        "k38. An operator must top up",
        "k39. An operator must replace",
        "8 more accounts could not serve",
    ]:
        expect(dialog).to_contain_text(text)


def test_a_request_without_a_model_is_explained_while_there_is_no_account(stage, page, dialog):
    request_id = stage.send("/v1/chat/completions", {"messages": []}, CLIENT_KEY).headers[
        "x-request-id"
    ]
    stage.open(page)
    page.get_by_label("Request id or model").fill(request_id)
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("heading", level=3)).to_have_text("POST /v1/chat/completions")


def test_the_log_is_filtered_and_paged(stage, provider, page, dialog):
    stage.add("team")
    provider.script("team", CHAT.answer("Hello"))
    stage.ask(key=stage.create_key("bot"))
    for _ in range(50):
        stage.ask("nowhere/m")
    stage.open(page, "#/requests")
    rows = page.get_by_role("table", name="Ended").get_by_role("rowheader")
    expect(rows).to_have_count(50)
    page.get_by_role("link", name="Older").click()
    expect(rows).to_have_text([re.compile("openai/small.*bot")])

    page.get_by_text("More filters").click()
    page.get_by_label("Cost from").fill("much")
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Ended")).to_contain_text("`min_cost`")
    page.get_by_label("Cost from").fill("0.05")
    page.keyboard.press("Enter")
    expect(rows).to_have_count(1)
    rows.get_by_role("link").click()
    expect(dialog).to_contain_text("Cost$0.081")


def test_a_running_request_is_listed_and_a_slow_provider_stands_out(stage, provider, page, line):
    stage.add("quick")
    stage.add("slow", "plan")
    gate, stream = Gate(), CHAT.events("Hello").whole()
    provider.script("quick", stream)
    provider.script("slow", Held(gate, stream))
    for _ in range(3):
        stage.ask(stream=True)
    stage.open(page, "#/requests")

    with ThreadPoolExecutor() as callers:
        callers.submit(stage.ask, "plan/small", stream=True)
        try:
            expect(line("Running", "plan/small")).to_be_visible()
            until(lambda: stage.admin("/v1/admin/request-log")["running"][0]["duration_ms"] > 1500)
        finally:
            gate.open()
    page.reload()
    slowest = page.get_by_role("table", name="Time to first token").get_by_role("row").nth(1)
    expect(slowest).to_contain_text(re.compile("plan/small.*× the fastest"))
    expect(line("Time to first token", "openai/small")).not_to_contain_text("× the fastest")
