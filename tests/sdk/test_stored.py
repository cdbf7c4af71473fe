"""Stored responses, conversations, files and batches through both vendors' SDKs."""

import json

import anthropic
import openai
import pytest

from harness.callers import PROMPT
from harness.gateway import CLIENT_KEY
from harness.provider import Json, Stream
from harness.wire.common import MODEL, data_frame

ROUTE = f"openai/{MODEL}"
USAGE = {"input_tokens": 7, "output_tokens": 3}


def serve(provider, routes):
    """Account `a` answers each `METHOD /path` with its document, or as given."""

    def answer(call):
        found = routes[f"{call.method} {call.path}"]
        return found if isinstance(found, Stream) else Json(found)

    provider.judge = None
    provider.script("a", answer)


def page(*documents):
    return {"data": documents, "has_more": False}


def lines(*documents):
    return Stream([json.dumps(it) + "\n" for it in documents], content_type="application/jsonl")


def sent(provider, line):
    return next(call.body for call in provider.calls if f"{call.method} {call.path}" == line)


def test_a_background_response_is_polled_resumed_cancelled_and_deleted(provider, gateway, connect):
    queued = {"id": "resp_1", "status": "queued", "output": []}
    done = queued | {"status": "completed", "usage": USAGE}
    routes = {
        "POST /v1/responses": queued,
        "GET /v1/responses/resp_1": done,
        "GET /v1/responses/resp_1/input_items": page({"id": "msg_1", "type": "message"}),
        "POST /v1/responses/resp_1/cancel": done,
        "DELETE /v1/responses/resp_1": {"id": "resp_1", "deleted": True},
    }
    serve(provider, routes)
    responses = connect("responses").client.responses

    assert responses.create(model=ROUTE, input="Hi", background=True).status == "queued"
    assert responses.retrieve("resp_1").status == "completed"
    assert gateway.wait_for_log(event="job_settled")["output_tokens"] == 3
    assert [item.id for item in responses.input_items.list("resp_1")] == ["msg_1"]
    assert responses.cancel("resp_1").id == "resp_1"
    last = {"type": "response.completed", "sequence_number": 9, "response": done}
    routes["GET /v1/responses/resp_1"] = Stream([data_frame(last)])
    resumed = responses.retrieve("resp_1", stream=True, starting_after=8)
    assert [event.sequence_number for event in resumed] == [9]
    assert provider.calls[-1].body == {"stream": "true", "starting_after": "8"}
    responses.delete("resp_1")
    with pytest.raises(openai.NotFoundError):
        responses.retrieve("resp_2")


def test_a_conversation_and_its_items(provider, connect):
    conversation, item = {"id": "conv_1"}, {"id": "msg_1", "type": "message"}
    base = "/v1/conversations/conv_1"
    routes = {f"{method} {base}": conversation for method in ("GET", "POST", "DELETE")}
    routes |= {f"{method} {base}/items": page(item) for method in ("GET", "POST")}
    routes |= {f"GET {base}/items/msg_1": item, f"DELETE {base}/items/msg_1": conversation}
    serve(provider, routes | {"POST /v1/conversations": conversation})
    conversations = connect("responses").client.conversations
    items = conversations.items

    assert conversations.create().id == conversations.retrieve("conv_1").id == "conv_1"
    conversations.update("conv_1", metadata={"topic": "cats"})
    assert items.create("conv_1", items=PROMPT).data == list(items.list("conv_1"))
    assert items.retrieve("msg_1", conversation_id="conv_1").id == "msg_1"
    items.delete("msg_1", conversation_id="conv_1")
    conversations.delete("conv_1")

    assert sent(provider, f"POST {base}") == {"metadata": {"topic": "cats"}}
    assert len(provider.calls) == len(routes) + 1


@pytest.mark.parametrize("is_azure", [False, True])
def test_openais_files_and_batches(provider, gateway, connect, is_azure):
    file = {"id": "file-in", "purpose": "batch"}
    batch = {"id": "batch_1", "status": "completed", "output_file_id": "file-out"}
    result = {"custom_id": "1", "response": {"body": {"status": "completed", "usage": USAGE}}}
    routes = {
        "POST /v1/files": file,
        "GET /v1/files": page({"id": "file-of-a-stranger"}, file),
        "GET /v1/files/file-in": file,
        "DELETE /v1/files/file-in": {"id": "file-in", "deleted": True},
        "GET /v1/files/file-out/content": lines(result),
        "POST /v1/batches": batch | {"status": "validating", "output_file_id": None},
        "GET /v1/batches": page(batch),
        "GET /v1/batches/batch_1": batch,
        "POST /v1/batches/batch_1/cancel": batch,
    }
    serve(provider, routes)
    client = connect("responses").client
    if is_azure:
        client = openai.AzureOpenAI(azure_endpoint=gateway.url, api_key=CLIENT_KEY, api_version="1")
    line = {"custom_id": "1", "method": "POST", "url": "/v1/responses", "body": {"model": ROUTE}}

    with client:
        made = client.files.create(file=("in.jsonl", json.dumps(line).encode()), purpose="batch")
        begun = client.batches.create(
            input_file_id=made.id, endpoint="/v1/responses", completion_window="24h"
        )
        ended = client.batches.retrieve(begun.id)
        assert json.loads(client.files.content(ended.output_file_id).text) == result
        assert list(client.batches.list(limit=1)) == [client.batches.cancel(begun.id)]
        assert list(client.files.list()) == [client.files.retrieve(made.id)]
        assert client.files.delete(made.id).deleted

    assert json.loads(sent(provider, "POST /v1/files")["file"]) == line | {"body": {"model": MODEL}}
    assert sent(provider, "GET /v1/batches/batch_1") == {}
    assert gateway.wait_for_log(event="job_settled")["input_tokens"] == 7


@pytest.mark.parametrize("is_beta", [False, True])
def test_anthropics_files_and_batches(provider, gateway, connect, is_beta):
    base = "/v1/messages/batches/msgbatch_1"
    file = {"id": "file_1", "type": "file"}
    # The SDK would send its key to this address.
    batch = {"id": "msgbatch_1", "processing_status": "ended"}
    batch["results_url"] = f"{provider.url}{base}/results"
    result = {"custom_id": "1", "result": {"type": "succeeded", "message": {"usage": USAGE}}}
    routes = {
        "POST /v1/files": file,
        "GET /v1/files": {"data": [file], "next_page": None},
        "GET /v1/files/file_1": file,
        "GET /v1/files/file_1/content": Stream([b"\xff\x00"], content_type="image/png"),
        "DELETE /v1/files/file_1": file,
        "POST /v1/messages/batches": {"id": "msgbatch_1", "processing_status": "in_progress"},
        "GET /v1/messages/batches": page(batch),
        f"GET {base}": batch,
        f"POST {base}/cancel": batch,
        f"GET {base}/results": lines(result),
        f"DELETE {base}": {"id": "msgbatch_1"},
    }
    serve(provider, routes)
    client = connect("messages").client
    api = client.beta if is_beta else client
    files, batches = api.files, api.messages.batches
    params = {"model": f"anthropic/{MODEL}", "max_tokens": 16, "messages": PROMPT}

    assert files.upload(file=("a.png", b"\xff\x00", "image/png")).id == "file_1"
    assert list(files.list()) == [files.retrieve_metadata("file_1")]
    assert files.download("file_1").read() == b"\xff\x00"
    files.delete("file_1")
    begun = batches.create(requests=[{"custom_id": "1", "params": params}])
    assert [it.result.type for it in batches.results(begun.id)] == ["succeeded"]
    assert list(batches.list()) == [batches.cancel(begun.id)]
    batches.delete(begun.id)

    assert sent(provider, "POST /v1/messages/batches")["requests"][0]["params"]["model"] == MODEL
    assert gateway.wait_for_log(event="job_settled")["output_tokens"] == 3
    with pytest.raises(anthropic.NotFoundError):
        batches.retrieve("msgbatch_2")
