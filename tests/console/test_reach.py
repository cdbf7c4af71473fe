"""The console works by keyboard, on a phone and in the dark."""

import re

import pytest
from playwright.sync_api import expect

from stage import refusal, windows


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
    for name in ["team", "Retire"]:
        tab_to(page, row("team").get_by_role("button", name=name))
        page.keyboard.press("Enter")
    page.keyboard.type("by keyboard\n")
    expect(row("team")).to_contain_text("Retired. by keyboard")
    expect(row("team").get_by_role("button", name="Reinstate")).to_be_focused()


def test_long_names_and_messages_fit_a_phone(stage, provider, page, row, dialog):
    name = "a" * 128
    stage.add(name, "plan")
    stage.read_usage(**{name: windows(42, 90)})
    provider.script(name, refusal("Unbroken" * 100))
    stage.ask("plan/" + "m" * 100)
    page.set_viewport_size({"width": 360, "height": 740})
    stage.open(page)
    row(name).get_by_role("button", name=name).click()
    overflow = "element => element.scrollWidth - element.clientWidth"
    assert page.locator("html").evaluate(overflow) == 0
    assert row(name).get_by_role("meter").first.bounding_box()["width"] > 50

    page.get_by_role("region", name="Recent refusals").get_by_role("button").click()
    assert dialog.evaluate(overflow) == 0


def test_the_colours_follow_the_system(stage, page):
    stage.open(page)
    body = page.locator("body")
    page.emulate_media(color_scheme="light")
    assert brightness(body, "backgroundColor") - brightness(body, "color") > 180
    page.emulate_media(color_scheme="dark")
    assert brightness(body, "color") - brightness(body, "backgroundColor") > 180
