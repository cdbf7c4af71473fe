"""Requests that are sound in the caller's dialect, but must be fitted to Gemini and Converse."""

from functools import partial

import pytest

from harness.gateway import ONLY_SPEAKER, only_route
from harness.history import history_of
from harness.turns import Turn, play

pytestmark = pytest.mark.gateway(profiles=ONLY_SPEAKER.values())

TARGETS = {
    "gemini": ("gemini", None),
    "claude": ("converse_claude", None),
    "nova": ("converse", None),
    "llama": ("converse", "us.meta.llama4-maverick-17b-instruct-v1:0"),
}
ASKED = "Go on."
PDF = {"filename": "a  report.v2.pdf", "file_data": "data:application/pdf;base64,JVBERi0="}
MARKED = {"type": "text", "text": "Note.", "cache_control": {"type": "ephemeral"}}


def user(content=ASKED):
    return {"role": "user", "content": content}


def assistant(content, *ids, name="look", arguments="{}"):
    function = {"name": name, "arguments": arguments}
    calls = [{"id": id, "type": "function", "function": function} for id in ids]
    return {"role": "assistant", "content": content} | ({"tool_calls": calls} if calls else {})


def result(id, content="Done."):
    return {"role": "tool", "tool_call_id": id, "content": content}


def tools(name="look", **fields):
    return [{"type": "function", "function": {"name": name, **fields}}]


def step(id, **call):
    return [assistant(None, id, **call), result(id)]


def chat(*messages, **fields):
    return "chat", {"messages": messages or [user()], **fields}


def messages(*messages, **fields):
    return "messages", {"messages": messages or [user()], "max_tokens": 4096, **fields}


def gemini(*parts, **config):
    return "gemini", {"contents": [ASKED, *parts], "config": config}


LOOK = {"name": "look", "input_schema": {"type": "object"}}
USE = {"type": "tool_use", "id": "toolu_1", "name": "look", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "toolu_1"}
PNG = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBORw=="}}
REQUESTS = {
    "the assistant opens": chat(assistant("Welcome."), user()),
    "a call opens": chat(*step("c1"), user(), tools=tools()),
    "roles repeat": chat(user("One."), user("Two."), assistant("A."), assistant("B."), user()),
    "blank texts": chat(
        {"role": "system", "content": ""},
        user(" "),
        assistant(""),
        user(""),
        assistant("\n"),
        user(),
    ),
    "a late system message": chat(user(), assistant("A."), {"role": "system", "content": "Hush."}),
    "blank text beside a call": chat(user(), assistant("\n\n", "c1"), result("c1"), tools=tools()),
    "blank results": chat(
        user(), assistant(None, "c1", "c2"), result("c2", ""), result("c1", "\n"), tools=tools()
    ),
    "empty arguments": chat(user(), *step("c1", arguments=""), tools=tools()),
    "calls without tools": chat(user(), *step("c1")),
    "calls with tools forbidden": chat(user(), *step("c1"), tools=tools(), tool_choice="none"),
    "a forced tool": chat(tools=tools(description=""), tool_choice="required"),
    "a forced tool with effort": chat(
        tools=tools(), tool_choice="required", reasoning_effort="high"
    ),
    "words after results": chat(user("Look."), *step("c1"), user(), tools=tools()),
    "odd call ids": chat(user(), *step("a|b/c"), *step("x" * 90), tools=tools()),
    "a call id twice": chat(user(), *step("c1"), *step("c1"), tools=tools()),
    "a name with a leading digit": chat(user(), *step("c1", name="3d"), tools=tools("3d")),
    "a schema without a type": chat(tools=tools(parameters={})),
    "a high temperature": chat(temperature=1.8),
    "one document twice": chat(user([{"type": "file", "file": PDF}] * 2), assistant("A."), user()),
    "many stops": messages(stop_sequences=list("tuvwxyz")),
    "a long tool name": messages(tools=[LOOK | {"name": "n" * 100}]),
    "four cache markers": messages(
        user([MARKED, MARKED | {"text": ASKED}]),
        system=[MARKED],
        tools=[LOOK | {"cache_control": MARKED["cache_control"]}],
    ),
    "an image in a result": messages(
        user(),
        {"role": "assistant", "content": [USE]},
        user([RESULT | {"content": [PNG], "is_error": True}]),
        tools=[LOOK],
    ),
    "a dotted tool name": gemini(tools=[{"function_declarations": [{"name": "files.read:v2"}]}]),
    "a text file": gemini({"inline_data": {"mime_type": "text/plain", "data": b"Note."}}),
    "a Markdown file": gemini({"inline_data": {"mime_type": "text/markdown", "data": b"# A"}}),
    "a budget above the limit": gemini(
        max_output_tokens=1500, thinking_config={"thinking_budget": 2048}
    ),
    "a small budget": gemini(max_output_tokens=500, thinking_config={"thinking_budget": 128}),
}


@pytest.mark.parametrize("target", TARGETS)
def test_each_request_is_fitted_to_the_providers_rules(provider, connect, subtests, target):
    spoken, model = TARGETS[target]
    callers = {dialect: connect(dialect) for dialect in ("chat", "messages", "gemini")}
    provider.script("a", partial(play, spoken, Turn("Hello")))
    for name, (dialect, arguments) in REQUESTS.items():
        with subtests.test(name):
            answer = callers[dialect].ask(model=only_route(spoken, model), **arguments)
            assert answer.text == "Hello"
            said = history_of(spoken, provider.calls[-1]).said
            assert any(ASKED in text for role, text in said if role == "user")
            assert provider.broken == []
        provider.broken.clear()
