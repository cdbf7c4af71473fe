"""Images, speech and transcriptions through OpenAI's SDK."""

import openai
import pytest

from harness.gateway import CLIENT_KEY
from harness.provider import Json, Stream
from harness.wire.common import MODEL, data_frame

ROUTE = f"openai/{MODEL}"
BINARY = bytes(range(256)) * 4
IMAGES = {"created": 1, "data": [{"b64_json": "AAAA"}]}


@pytest.fixture(params=["plain", "azure"])
def client(request, gateway):
    options = {"api_key": CLIENT_KEY, "max_retries": 0}
    if request.param == "plain":
        made = openai.OpenAI(base_url=f"{gateway.url}/v1", **options)
    else:
        made = openai.AzureOpenAI(azure_endpoint=gateway.url, api_version="2025-04-01", **options)
    with made:
        yield made


def test_images_are_made_edited_and_varied(provider, client):
    provider.script("a", Json(IMAGES))
    images = client.images
    answers = [
        images.generate(model=ROUTE, prompt="A cat"),
        images.edit(model=ROUTE, prompt="A hat", image=[("cat.png", BINARY)], mask=b"mask"),
        images.create_variation(model=ROUTE, image=("cat.png", BINARY), n=2),
    ]
    assert [answer.data[0].b64_json for answer in answers] == ["AAAA"] * 3
    model = MODEL.encode()
    assert [(call.path, call.body) for call in provider.calls] == [
        ("/v1/images/generations", {"model": MODEL, "prompt": "A cat"}),
        (
            "/v1/images/edits",
            {"model": model, "prompt": b"A hat", "image[]": BINARY, "mask": b"mask"},
        ),
        ("/v1/images/variations", {"model": model, "n": b"2", "image": BINARY}),
    ]


def test_an_image_streams_and_one_that_is_cut_raises(provider, client):
    kinds = ["image_generation.partial_image", "image_generation.completed"]
    frames = [data_frame({"type": kind, "b64_json": "AAAA"}) for kind in kinds]
    provider.script("a", Stream(frames), Stream(frames[:1]))

    def draw():
        return [it.type for it in client.images.generate(model=ROUTE, prompt="A cat", stream=True)]

    assert draw() == kinds
    with pytest.raises(openai.APIError, match="ended before its answer"):
        draw()


def test_speech_arrives_as_its_bytes(provider, client):
    provider.script("a", Stream([BINARY, BINARY], content_type="audio/mpeg"))
    speech = client.audio.speech.create(model=ROUTE, voice="alloy", input="Hello")
    assert (speech.content, speech.response.headers["content-type"]) == (BINARY * 2, "audio/mpeg")


def test_sound_is_transcribed_as_json_as_text_and_as_a_stream(provider, client):
    done = data_frame({"type": "transcript.text.done", "text": "Hello"})
    text = Stream(["Hello\n"], content_type="text/plain")
    provider.script("a", Json({"text": "Hello"}), text, Stream([done]), Json({"text": "Hello"}))
    request = {"model": ROUTE, "file": ("hello.wav", BINARY)}
    transcribe = client.audio.transcriptions.create

    assert transcribe(**request).text == "Hello"
    assert transcribe(**request, response_format="text") == "Hello\n"
    assert [event.text for event in transcribe(**request, stream=True)] == ["Hello"]
    assert client.audio.translations.create(**request).text == "Hello"
    assert [call.body["file"] for call in provider.calls] == [BINARY] * 4
