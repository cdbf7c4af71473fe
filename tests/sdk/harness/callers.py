"""Each dialect's calls in its official SDK, behind one interface."""

from contextlib import contextmanager
from dataclasses import dataclass

import anthropic
import openai

from harness.gateway import CLIENT_KEY, PATIENCE_SECONDS
from harness.wire import MODEL

PROMPT = [{"role": "user", "content": "Say hello."}]


@dataclass
class Answer:
    text: str
    finished: bool
    input_tokens: int
    output_tokens: int


class Caller:
    """An SDK client that remembers every HTTP response that it got, retried ones included."""

    def __init__(self, gateway_url, key=CLIENT_KEY, max_retries=0):
        self.responses = []
        hooks = {"response": [self.responses.append]}
        self.client = self.client_type(
            api_key=key,
            base_url=gateway_url + self.base_path,
            max_retries=max_retries,
            timeout=PATIENCE_SECONDS,
            http_client=self.sdk.DefaultHttpxClient(event_hooks=hooks, trust_env=False),
        )

    @property
    def statuses(self):
        return [response.status_code for response in self.responses]

    @property
    def headers(self):
        return self.responses[-1].headers

    def ask(self, **arguments):
        return self.read(self.create(**self.arguments | arguments))

    @contextmanager
    def stream(self, **arguments):
        """Opens the SDK's own stream helper, which returns once the headers have arrived."""
        with self.open_stream(**self.arguments | arguments) as helper:
            yield Streamed(self.pieces(helper), lambda: self.read(self.final(helper)))

    def ask_streaming(self, **arguments):
        with self.stream(**arguments) as stream:
            return stream.finish()


class Streamed:
    def __init__(self, pieces, final):
        self.pieces = pieces
        self.finish = final


class OpenAiCaller(Caller):
    sdk = openai
    client_type = openai.OpenAI
    base_path = "/v1"

    def refusal(self, error):
        """The gateway's error object, as the SDK hands it to its user."""
        return error.body


class ChatCaller(OpenAiCaller):
    arguments = {"model": f"openai/{MODEL}", "messages": PROMPT}

    def create(self, **arguments):
        return self.client.chat.completions.create(**arguments)

    def open_stream(self, **arguments):
        options = {"include_usage": True}
        return self.client.chat.completions.stream(stream_options=options, **arguments)

    def pieces(self, helper):
        return (event.delta for event in helper if event.type == "content.delta" and event.delta)

    def final(self, helper):
        return helper.get_final_completion()

    def read(self, completion):
        [choice] = completion.choices
        tokens = completion.usage.prompt_tokens, completion.usage.completion_tokens
        return Answer(choice.message.content, choice.finish_reason == "stop", *tokens)


class ResponsesCaller(OpenAiCaller):
    arguments = {"model": f"openai/{MODEL}", "input": PROMPT}

    def create(self, **arguments):
        return self.client.responses.create(**arguments)

    def open_stream(self, **arguments):
        return self.client.responses.stream(**arguments)

    def pieces(self, helper):
        return (event.delta for event in helper if event.type == "response.output_text.delta")

    def final(self, helper):
        return helper.get_final_response()

    def read(self, response):
        tokens = response.usage.input_tokens, response.usage.output_tokens
        return Answer(response.output_text, response.status == "completed", *tokens)


class MessagesCaller(Caller):
    sdk = anthropic
    client_type = anthropic.Anthropic
    base_path = ""
    arguments = {"model": f"anthropic/{MODEL}", "messages": PROMPT, "max_tokens": 64}

    def create(self, **arguments):
        return self.client.messages.create(**arguments)

    def open_stream(self, **arguments):
        return self.client.messages.stream(**arguments)

    def pieces(self, helper):
        return helper.text_stream

    def final(self, helper):
        return helper.get_final_message()

    def read(self, message):
        text = "".join(block.text for block in message.content)
        tokens = message.usage.input_tokens, message.usage.output_tokens
        return Answer(text, message.stop_reason == "end_turn", *tokens)

    def refusal(self, error):
        return error.body["error"]


CALLERS = {"chat": ChatCaller, "responses": ResponsesCaller, "messages": MessagesCaller}
