"""Models and aliases."""

import re

from playwright.sync_api import expect

from harness.provider import Json
from stage import CHAT, refusal


def test_models_show_their_facts_shares_and_lessons(stage, provider, page, line, dialog):
    stage.restart(tables='[aliases]\nmain = { share = { "openai/small" = 3, "plan/small" = 1 } }\n')
    stage.add("team")
    stage.add("other", "plan")
    unsupported = CHAT.error("invalid_request_error", "unsupported_parameter", "Not this one.")
    unsupported["error"]["param"] = "temperature"
    provider.script("team", Json(unsupported, 400), CHAT.answer("Hello"))
    assert stage.ask("main", temperature=0.5).status == 200
    provider.script("other", refusal("Slow down."))
    stage.ask("plan/small")

    stage.open(page, "#/models")
    expect(line("Aliases", "main")).to_contain_text(
        re.compile("100% openai/small Usually 75%0% plan/small Unavailable.*Slow down")
    )
    expect(line("Models", "openai/small")).to_contain_text("$1,000 in, $10,000 out")
    expect(line("Models", "openai/small")).to_contain_text("Refuses temperature")
    line("Models", "plan/small").get_by_role("link").click()
    expect(dialog).to_contain_text("otherSkipped")
