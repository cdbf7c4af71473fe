"""The page is public, its data is not, and nothing in the data becomes markup."""

from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect

from harness.provider import Json
from stage import CHAT, READER_TOKEN, VIEWS, refusal, until, visit

PAGE = Path(__file__).resolve().parents[2] / "src" / "console" / "page"
TAGS = '<img src=x onerror="document.title=1"><em>loud</em>'
# In a provider's text the entity is redacted, since an escape may hide part of a request.
MARKUP = f"{TAGS} &amp;"


def test_every_file_is_served_to_anyone_under_a_strict_policy(stage):
    served = [file for file in PAGE.rglob("*") if file.is_file() and file.suffix != ".ts"]
    files = {f"/console/{file.relative_to(PAGE)}": file for file in served}
    files["/console"] = files.pop("/console/index.html")
    for path, file in files.items():
        response = stage.send(path)
        assert response.body == file.read_bytes(), path
        assert response.headers["x-content-type-options"] == "nosniff"
        policy = response.headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
    assert stage.send("/console/").url == f"{stage.url}/console"
    assert stage.send("/console/absent.js").status == 404


def test_a_wrong_token_opens_nothing(stage, page):
    stage.add("team")
    page.goto(f"{stage.url}/console")
    for given, answer in {
        "wrong": "does not accept this token",
        "żółć": "plain ASCII",
    }.items():
        page.get_by_label("Admin token").fill(given)
        page.keyboard.press("Enter")
        expect(page.locator("#unlock").get_by_role("alert")).to_contain_text(answer)
        assert page.evaluate("sessionStorage.length") == 0
    assert "team" not in page.content()


def test_the_token_is_asked_for_once_and_forgotten_on_lock(stage, page, row):
    stage.add("team")
    stage.open(page)
    page.reload()
    expect(row("team")).to_be_visible()
    assert page.evaluate("Object.values(sessionStorage)") == [stage.token]
    assert page.evaluate("localStorage.length + document.cookie") == "0"

    page.get_by_role("button", name="Lock", exact=True).click()
    expect(page.get_by_label("Admin token")).to_be_focused()
    assert page.evaluate("sessionStorage.length") == 0
    assert "team" not in page.content()


def test_markup_from_providers_callers_and_operators_stays_text(stage, provider, page, row, dialog):
    for name in ["limited", "refused", "retired"]:
        stage.add(name)
    stage.add("unread", "plan")
    provider.script("limited", refusal(MARKUP))
    provider.script("refused", CHAT.refused_key(MARKUP))
    stage.act("retire", "retired", reason=MARKUP)
    stage.read_usage(unread=Json({"error": {"message": MARKUP}}, 500))
    stage.ask("openai/<em>model")
    stage.open(page)

    expect(row("retired")).to_contain_text(MARKUP)
    for name in ["limited", "refused", "unread"]:
        expect(row(name)).to_contain_text(TAGS)
    page.get_by_role("button", name="openai/<em>model").click()
    expect(dialog.get_by_role("listitem").filter(has_text="limited").first).to_contain_text(TAGS)
    page.keyboard.press("Escape")
    for view in VIEWS:
        visit(page, view)
        expect(page.get_by_text("Reading…")).to_have_count(0)
        expect(page.locator("em, img[src=x]")).to_have_count(0)
    visit(page, "Journal")
    expect(page.get_by_role("table")).to_contain_text(MARKUP)


def test_back_does_not_show_a_page_that_the_browser_kept_from_before_the_lock(stage, page, row):
    stage.add("team")
    stage.open(page)
    page.evaluate("window.wasKept = true")
    page.goto(f"{stage.url}/health")
    page.goto(f"{stage.url}/console")
    expect(row("team")).to_be_visible()
    page.get_by_role("button", name="Lock", exact=True).click()
    stage.stop()

    page.evaluate("history.go(-2)")
    # Playwright's locators do not follow a page back out of the cache.
    seen = page.context.new_cdp_session(page)
    kept = "window.wasKept && document.querySelector('#unlock') && document.body.innerText"
    text = until(lambda: seen.send("Runtime.evaluate", {"expression": kept})["result"].get("value"))
    assert "team" not in text
    assert "Live" not in text


def test_a_read_only_token_sees_every_view_and_no_action(stage, provider, page, row):
    for name in ["one", "two"]:
        stage.add(name)
        provider.script(name, CHAT.refused_key())
    stage.ask()
    stage.create_key("bot", team="red")
    stage.open(page, "#/?open=one", READER_TOKEN)
    expect(page.get_by_text("auditor · read only")).to_be_visible()
    expect(row("one")).to_contain_text("Priority")
    harmless = {"Explain", "Lock", "one", "two", "Filter", "Download CSV", "Copy"}
    for view in VIEWS:
        if view != "Accounts":
            visit(page, view)
        expect(page.get_by_text("Reading…")).to_have_count(0)
        assert set(page.locator("button:not(.refusal)").all_inner_texts()) <= harmless, view


def test_a_client_key_opens_its_own_spend_and_nothing_else(stage, provider, page, line):
    stage.add("team")
    provider.script("team", CHAT.answer("Hello"))
    key = stage.create_key("bot", budget_usd=5, budget_period="month")
    stage.create_key("neighbour")
    for holder in [{"key": key}, {}, {}]:
        assert stage.ask(**holder).status == 200
    asked = set()
    page.on("response", lambda answer: answer.ok and asked.add(urlsplit(answer.url).path))
    stage.open(page, "#/keys?client=sdk&by=client", key)

    expect(page.get_by_role("heading", level=1)).to_have_text("Spend of bot")
    expect(page.get_by_role("region", name="This key")).to_contain_text(
        "$0.081 of $5.00 this month"
    )
    expect(line("Breakdown", "openai/small").get_by_role("cell").nth(1)).to_have_text("1")
    expect(page.get_by_role("navigation")).to_have_count(0)
    assert {path for path in asked if path.startswith("/v1")} == {"/v1/key", "/v1/key/usage"}

    stage.admin("/v1/admin/keys/revoke", {"name": "bot"})
    expect(page.get_by_label("Admin token")).to_be_visible()


def test_each_view_has_an_address_for_reload_back_and_a_link(stage, page, row, dialog):
    for name in ["one", "two"]:
        stage.add(name)
    stage.act("retire", "two")
    request_id = stage.ask("nowhere/m").headers["x-request-id"]
    stage.open(page, f"#/requests?result=refused&explain={request_id}")
    expect(dialog).to_contain_text("nowhere/m")
    page.keyboard.press("Escape")
    expect(page.get_by_label("Result")).to_have_value("refused")

    visit(page, "Accounts")
    page.get_by_label("Show").select_option("Retired")
    expect(row("one")).to_be_hidden()
    page.reload()
    expect(row("two")).to_be_visible()
    expect(row("one")).to_be_hidden()
    page.go_back()
    expect(row("one")).to_be_visible()
    page.go_back()
    expect(page).to_have_title("Requests · Brama")
    expect(dialog).to_have_count(0)


def test_a_secret_is_neither_put_in_the_address_nor_lost_to_back(stage, page, dialog):
    stage.open(page)
    visit(page, "Keys")
    page.get_by_role("button", name="Create a key").click()
    dialog.get_by_label("name").fill("bot")
    page.keyboard.press("Enter")
    secret = dialog.locator("pre").inner_text()
    page.go_back()
    expect(page).to_have_title("Brama")
    expect(dialog).to_contain_text(secret)
    page.keyboard.press("Escape")

    page.get_by_label("Request id or model").fill(secret)
    page.keyboard.press("Enter")
    expect(page.get_by_text("That looks like a secret")).to_be_visible()
    assert secret not in page.url
