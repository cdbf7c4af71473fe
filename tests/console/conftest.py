import re

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.provider import Provider
from stage import Stage, launch

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider


@pytest.fixture
def stage(tmp_path, provider):
    stage = Stage(tmp_path, provider)
    stage.start()
    yield stage
    provider.open_gates()
    stage.stop()


@pytest.fixture
def page(browser, stage):
    """Fails its test on a script error, a breach of the page's policy or a call to another host."""
    faults = []

    def on_message(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def on_request(request):
        if (
            not request.url.removeprefix("blob:").startswith(f"{stage.url}/")
            or stage.token in request.url
        ):
            faults.append(request.url)

    with browser.new_context(viewport={"width": 1360, "height": 900}) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", on_message)
        page.on("request", on_request)
        yield page
    assert not faults


@pytest.fixture
def row(page):
    """Finds an account's row."""
    return lambda name: page.get_by_role("listitem", name=name, exact=True)


@pytest.fixture
def dialog(page):
    return page.get_by_role("dialog")


@pytest.fixture
def line(page):
    """Finds a table's row by the start of its first cell."""

    def line(table, name):
        first = page.get_by_role(
            "rowheader", name=re.compile(rf"^{re.escape(name)}(\s|$)".replace("/", r"\/"))
        )
        return (
            page.get_by_role("table", name=table, exact=True).get_by_role("row").filter(has=first)
        )

    return line


@pytest.fixture
def act(row, dialog):
    """Opens an action's dialog, and returns the button that sends it."""

    def act(name, verb):
        opener = row(name).get_by_role("button", name=name)
        if opener.get_attribute("aria-expanded") == "false":
            opener.click()
        row(name).locator(".more").get_by_role("button", name=verb).click()
        return dialog.locator(".primary")

    return act
