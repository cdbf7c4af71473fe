"""Models that the gateway finds by itself, as the SDKs see them."""

import pytest

from harness.callers import PROMPT
from harness.provider import Json
from harness.wire import WIRES

pytestmark = pytest.mark.gateway(accounts=("a",))

# More than a page of Anthropic's list, whose SDK would also ask the gateway for a next one.
CLAUDES = [f"claude-{number:02}" for number in range(45)]
PAGE = 20


def model_list(call):
    if "anthropic-version" not in call.headers:
        return Json({"object": "list", "data": [{"id": "gpt-x", "created": 1, "owned_by": "o"}]})
    names = [name for name in CLAUDES if name > call.body.get("after_id", "")]
    rows = [{"type": "model", "id": name} for name in names[:PAGE]]
    return Json({"data": rows, "has_more": len(names) > PAGE, "last_id": rows[-1]["id"]})


def routes(client):
    models = list(client.models.list())
    for model in models:
        # The SDKs build their objects unchecked, so a missing field would pass unseen.
        type(model).model_validate(model.to_dict())
    return sorted(model.id for model in models if "/" in model.id)


@pytest.mark.parametrize("sdk_dialect", ["chat", "messages"])
def test_every_page_of_every_provider_is_listed_once(provider, connect, sdk_dialect):
    provider.script("a", model_list)
    expected = [f"anthropic/{name}" for name in CLAUDES] + ["openai/gpt-x"]
    assert routes(connect(sdk_dialect).client) == expected


@pytest.mark.parametrize("sdk_dialect", ["chat", "messages"])
def test_a_partial_list_is_still_a_list(provider, connect, sdk_dialect):
    outage = Json({"error": {"type": "api_error", "message": "Busy right now."}}, 503)
    provider.script(
        "a", lambda call: outage if "anthropic-version" in call.headers else model_list(call)
    )
    client = connect(sdk_dialect).client
    assert routes(client) == ["openai/gpt-x"]
    [error] = client.models.with_raw_response.list().http_response.json()["errors"]
    assert error["context"]["subscription"] == "anthropic-a"


def test_a_discovered_model_is_called_by_its_bare_name(provider, connect):
    answer = WIRES["messages"].answer("Hello")
    provider.script("a", lambda call: model_list(call) if call.path == "/v1/models" else answer)
    messages = connect("messages").client.messages
    message = messages.create(model=CLAUDES[-1], max_tokens=16, messages=PROMPT)
    assert message.content[0].text == "Hello"
    assert provider.calls[-1].body["model"] == CLAUDES[-1]
