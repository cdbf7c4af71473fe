"""The console works by keyboard, on a phone and in the dark."""

import os
import re

import pytest
from playwright.sync_api import expect

from scene import crowd
from stage import CHAT, VIEWS, refusal, visit, windows

STICKING_OUT = """() => [document.documentElement, ...document.querySelectorAll(".card")]
    .filter((box) => box.scrollWidth > box.clientWidth + 1)
    .map((box) => box.ariaLabel ?? box.tagName)"""


def tab_to(page, target):
    for _ in range(30):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab does not reach {target}")


def brightness(locator, part):
    colour = locator.evaluate("(element, part) => getComputedStyle(element)[part]", part)
    return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3


def test_an_account_is_retired_by_keyboard_alone(stage, page, row):
    stage.add("team")
    page.goto(f"{stage.url}/console")
    expect(page.get_by_label("Admin token")).to_be_focused()
    page.keyboard.type(stage.token + "\n")
    expect(page.get_by_role("main")).to_be_focused()
    expect(row("team")).to_be_visible()
    for name in ["team", "Retire"]:
        tab_to(page, row("team").get_by_role("button", name=name))
        page.keyboard.press("Enter")
    expect(page.get_by_label("Reason")).to_be_focused()
    page.keyboard.type("by keyboard\n")
    expect(row("team")).to_contain_text("Retired. by keyboard")
    expect(row("team").get_by_role("button", name="Reinstate")).to_be_focused()


def test_long_names_and_messages_fit_a_phone(stage, provider, page, row, dialog):
    name = "a" * 128
    stage.add(name, "plan")
    stage.read_usage(**{name: windows(42, 90)})
    provider.script(name, refusal("Unbroken" * 100))
    stage.ask("plan/" + "m" * 100)
    provider.script(name, CHAT.refused_key())
    stage.ask("plan/other")
    page.set_viewport_size({"width": 360, "height": 740})
    stage.open(page)
    row(name).get_by_role("button", name=name).click()
    overflow = "element => element.scrollWidth - element.clientWidth"
    assert page.locator("html").evaluate(overflow) == 0
    assert row(name).get_by_role("meter").first.bounding_box()["width"] > 50

    refused = page.get_by_role("region", name="Recent refusals").get_by_role("button")
    assert refused.first.locator("b").bounding_box()["width"] > 120
    refused.first.click()
    assert dialog.evaluate(overflow) == 0


def test_the_colours_follow_the_system(stage, page):
    stage.open(page)
    body = page.locator("body")
    page.emulate_media(color_scheme="light")
    assert brightness(body, "backgroundColor") - brightness(body, "color") > 180
    page.emulate_media(color_scheme="dark")
    assert brightness(body, "color") - brightness(body, "backgroundColor") > 180


@pytest.mark.parametrize("is_crowded", [False, True], ids=["empty", "crowded"])
def test_every_view_fits_a_phone_and_a_laptop(stage, page, is_crowded):
    """With a folder in GALLERY, it also photographs each view there."""
    if is_crowded:
        crowd(stage)
    stage.open(page)
    for view in VIEWS:
        visit(page, view)
        expect(page.get_by_role("heading", level=1)).to_be_visible()
        expect(page.get_by_text("Reading…")).to_have_count(0)
        for width in [360, 1280]:
            page.set_viewport_size({"width": width, "height": 900})
            assert page.evaluate(STICKING_OUT) == [], (view, width)
            for scheme in ["light", "dark"] if os.environ.get("GALLERY") else []:
                page.emulate_media(color_scheme=scheme)
                name = f"{'crowded' if is_crowded else 'empty'}-{view}-{width}-{scheme}.png"
                page.screenshot(path=f"{os.environ['GALLERY']}/{name}", full_page=True)
