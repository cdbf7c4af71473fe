"""The page is public, its data is not, and nothing in the data becomes markup."""

from pathlib import Path

from playwright.sync_api import expect

from harness.gateway import CLIENT_KEY
from harness.provider import Json
from stage import CHAT, refusal

PAGE = Path(__file__).resolve().parents[2] / "src" / "console" / "page"
TAGS = '<img src=x onerror="document.title=1"><em>loud</em>'
# In a provider's text the entity is redacted, since an escape may hide part of a request.
MARKUP = f"{TAGS} &amp;"


def test_every_file_is_served_to_anyone_under_a_strict_policy(stage):
    files = {f"/console/{file.name}": file for file in PAGE.iterdir() if file.suffix != ".ts"}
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


def test_only_the_admin_token_opens_the_console(stage, page):
    stage.add("team")
    page.goto(f"{stage.url}/console")
    for given, answer in {
        "wrong": "does not accept this token",
        CLIENT_KEY: "not a client key",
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
    expect(page.locator("em, img[src=x]")).to_have_count(0)
