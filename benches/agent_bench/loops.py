"""One streamed turn on each official SDK. The SDK's own answer goes back into the history."""

import json
from collections.abc import Callable
from typing import Any, Protocol

import anthropic
import openai

from . import script
from .script import Reply

Client = anthropic.Anthropic | openai.OpenAI


class Loop(Protocol):
    def turn(self, on_output: Callable[[], None]) -> Reply: ...

    def give(self, result: str) -> None: ...


def path_in(arguments: Any) -> str:
    given = json.loads(arguments) if isinstance(arguments, str) else arguments
    return str(given.get("path"))


class Messages:
    def __init__(self, client: Any, model: str, prompt: str) -> None:
        self.client, self.model = client, model
        self.history: list[Any] = [{"role": "user", "content": [{"type": "text", "text": prompt}]}]

    def turn(self, on_output: Callable[[], None]) -> Reply:
        *earlier, last = self.history
        marked = [block | {"cache_control": {"type": "ephemeral"}} for block in last["content"]]
        with self.client.messages.stream(
            model=self.model,
            max_tokens=4096,
            system=[
                {"type": "text", "text": script.SYSTEM, "cache_control": {"type": "ephemeral"}}
            ],
            tools=[{"name": script.TOOL, "input_schema": script.SCHEMA}],
            messages=[*earlier, last | {"content": marked}],
        ) as stream:
            for event in stream:
                if event.type == "content_block_delta":
                    on_output()
            self.blocks = stream.get_final_message().content
        text = "".join(block.text for block in self.blocks if block.type == "text")
        return Reply(text, tuple(path_in(it.input) for it in self.blocks if it.type == "tool_use"))

    def give(self, result: str) -> None:
        [id] = [block.id for block in self.blocks if block.type == "tool_use"]
        given = {"type": "tool_result", "tool_use_id": id, "content": result}
        self.history += [
            {"role": "assistant", "content": self.blocks},
            {"role": "user", "content": [given]},
        ]


class Responses:
    def __init__(self, client: Any, model: str, prompt: str) -> None:
        self.client, self.model = client, model
        self.history: list[Any] = [{"role": "user", "content": prompt}]

    def turn(self, on_output: Callable[[], None]) -> Reply:
        with self.client.responses.stream(
            model=self.model,
            instructions=script.SYSTEM,
            tools=[{"type": "function", "name": script.TOOL, "parameters": script.SCHEMA}],
            input=self.history,
            store=False,
            include=["reasoning.encrypted_content"],
        ) as stream:
            for event in stream:
                if event.type.endswith(".delta"):
                    on_output()
            response = stream.get_final_response()
        self.items = response.output
        self.calls = [item for item in self.items if item.type == "function_call"]
        return Reply(response.output_text, tuple(path_in(it.arguments) for it in self.calls))

    def give(self, result: str) -> None:
        [call] = self.calls
        given = {"type": "function_call_output", "call_id": call.call_id, "output": result}
        self.history += [*self.items, given]


class Chat:
    def __init__(self, client: Any, model: str, prompt: str) -> None:
        self.client, self.model = client, model
        self.history: list[Any] = [
            {"role": "system", "content": script.SYSTEM},
            {"role": "user", "content": prompt},
        ]

    def turn(self, on_output: Callable[[], None]) -> Reply:
        # The stream helper takes only strict tools.
        schema = script.SCHEMA | {"additionalProperties": False}
        function = {"name": script.TOOL, "parameters": schema, "strict": True}
        with self.client.chat.completions.stream(
            model=self.model,
            tools=[{"type": "function", "function": function}],
            messages=self.history,
        ) as stream:
            for event in stream:
                if event.type == "content.delta" and event.delta:
                    on_output()
            self.message = stream.get_final_completion().choices[0].message
        calls = self.message.tool_calls or ()
        paths = tuple(path_in(call.function.arguments) for call in calls)
        return Reply(self.message.content or "", paths)

    def give(self, result: str) -> None:
        [call] = self.message.tool_calls
        self.history += [self.message, {"role": "tool", "tool_call_id": call.id, "content": result}]


LOOPS: dict[str, Callable[[Any, str, str], Loop]] = {
    "anthropic": Messages,
    "openai": Responses,
    "deepseek": Chat,
}


def connect(vendor: str, url: str, key: str, task: int) -> Client:
    """All but the timeout is the SDK's default, and so are its two retries."""
    kind = anthropic.Anthropic if vendor == "anthropic" else openai.OpenAI
    # Only LiteLLM reads this.
    session = {"x-litellm-session-id": f"session-{task}"}
    return kind(base_url=url, api_key=key, timeout=script.TIMEOUT, default_headers=session)
