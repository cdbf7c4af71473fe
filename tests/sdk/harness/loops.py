"""A tool loop as a user of each SDK writes it: the SDK's own answer goes back as it came."""

import json
from dataclasses import dataclass

from harness.turns import ToolCall


@dataclass
class Reply:
    text: str
    thought: str
    calls: list
    ending: str
    tokens: tuple


class Loop:
    def __init__(self, caller, model, tools, streamed):
        self.caller = caller
        self.streamed = streamed
        declared = [self.declare(name, schema) for name, schema in tools.items()]
        self.arguments = {"model": model, "tools": declared, **self.reasoning}
        self.history = []

    def say(self, text):
        self.history.append({"role": "user", "content": text})
        return self._turn()

    def give(self, results):
        self.history += self.results(results)
        return self._turn()

    def _turn(self):
        arguments = self.arguments | {self.history_field: self.history}
        if self.streamed:
            with self.caller.open_stream(**arguments) as helper:
                answer = self.caller.final(helper)
        else:
            answer = self.caller.create(**arguments)
        self.history += self.echo(answer)
        return self.read(answer)


class ChatLoop(Loop):
    history_field = "messages"
    reasoning = {"reasoning_effort": "medium"}
    endings = "tool_calls", "stop"

    def declare(self, name, schema):
        # The stream helper takes only strict tools.
        function = {"name": name, "parameters": schema, "strict": True}
        return {"type": "function", "function": function}

    def echo(self, completion):
        return [completion.choices[0].message]

    def results(self, results):
        return [{"role": "tool", "tool_call_id": id, "content": r} for id, r in results.items()]

    def read(self, completion):
        [choice] = completion.choices
        message, usage = choice.message, completion.usage
        calls = [
            ToolCall(call.id, call.function.name, json.loads(call.function.arguments))
            for call in message.tool_calls or ()
        ]
        thought = getattr(message, "reasoning_content", "")
        tokens = usage.prompt_tokens, usage.completion_tokens
        return Reply(message.content, thought, calls, choice.finish_reason, tokens)


class ResponsesLoop(Loop):
    history_field = "input"
    reasoning = {
        "reasoning": {"effort": "medium", "summary": "auto"},
        "include": ["reasoning.encrypted_content"],
        "store": False,
    }
    endings = "completed", "completed"

    def declare(self, name, schema):
        return {"type": "function", "name": name, "parameters": schema, "strict": True}

    def echo(self, response):
        return response.output

    def results(self, results):
        kind = {"type": "function_call_output"}
        return [kind | {"call_id": id, "output": result} for id, result in results.items()]

    def read(self, response):
        def items(kind):
            return [item for item in response.output if item.type == kind]

        calls = [
            ToolCall(item.call_id, item.name, json.loads(item.arguments))
            for item in items("function_call")
        ]
        thought = "".join(part.text for item in items("reasoning") for part in item.summary)
        tokens = response.usage.input_tokens, response.usage.output_tokens
        return Reply(response.output_text, thought, calls, response.status, tokens)


class MessagesLoop(Loop):
    history_field = "messages"
    reasoning = {"thinking": {"type": "enabled", "budget_tokens": 2048}, "max_tokens": 4096}
    endings = "tool_use", "end_turn"

    def declare(self, name, schema):
        return {"name": name, "input_schema": schema}

    def echo(self, message):
        return [{"role": "assistant", "content": message.content}]

    def results(self, results):
        kind = {"type": "tool_result"}
        blocks = [kind | {"tool_use_id": id, "content": result} for id, result in results.items()]
        return [{"role": "user", "content": blocks}]

    def read(self, message):
        def blocks(kind):
            return [block for block in message.content if block.type == kind]

        text = "".join(block.text for block in blocks("text"))
        thought = "".join(block.thinking for block in blocks("thinking"))
        calls = [ToolCall(block.id, block.name, block.input) for block in blocks("tool_use")]
        tokens = message.usage.input_tokens, message.usage.output_tokens
        return Reply(text, thought, calls, message.stop_reason, tokens)


LOOPS = {"chat": ChatLoop, "responses": ResponsesLoop, "messages": MessagesLoop}
