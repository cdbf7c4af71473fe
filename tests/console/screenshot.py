"""Stages a busy gateway and photographs its console: `screenshot.py docs/console.png`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from harness.provider import Provider
from scene import busy
from stage import Stage, launch

with TemporaryDirectory() as folder, Provider() as provider, sync_playwright() as playwright:
    stage = Stage(Path(folder), provider)
    try:
        stage.start()
        busy(stage)
        page = launch(playwright).new_page(viewport={"width": 1360, "height": 800})
        stage.open(page)
        page.get_by_role("img", name="Calls by hour").wait_for()
        page.get_by_text("Waiting for a person").wait_for()
        page.screenshot(path=sys.argv[1], full_page=True)
    finally:
        provider.open_gates()
        stage.stop()
