"""A stream that fails after its 200 raises in the SDK, which alone would end it silently."""

import anthropic
import openai
import pytest

from harness.pairings import DIRECT, SPREAD
from harness.provider import Gate, Held, Stream

pytestmark = pytest.mark.pairings(SPREAD)
short_hold = pytest.mark.gateway(limits={"stream_hold": "100ms"})


def refusal_in(stream, caller):
    """The error object that ends the stream, which must yield no more text."""
    with pytest.raises(caller.sdk.APIError) as raised:
        next(stream.pieces)
    assert not isinstance(raised.value, openai.APIConnectionError | anthropic.APIConnectionError)
    assert caller.statuses == [200]
    refusal = caller.refusal(raised.value)
    assert refusal.keys() == {"message", "type", "code", "retryable", "attempts"}
    return refusal


@pytest.mark.parametrize("cut", [True, False], ids=["connection cut", "early end"])
def test_an_unfinished_stream_raises_and_is_not_replayed(provider, wire, caller, cut):
    events, gate = wire.events("Half"), Gate()
    provider.script("a", Stream([*events.opening, *events.output, gate], cut=cut))
    with caller.stream() as stream:
        assert next(stream.pieces) == "Half"
        gate.open()
        assert refusal_in(stream, caller)["code"] == "dependency_unavailable"
    assert provider.accounts_called == ["a"]


def test_a_stream_cut_inside_an_event_raises_the_gateways_error(provider, wire, caller):
    events, gate = wire.events("Half", "lost"), Gate()
    *early, last = events.output
    provider.script("a", Stream([*events.opening, *early, gate, last[:-20]], cut=True))
    with caller.stream() as stream:
        assert next(stream.pieces) == "Half"
        gate.open()
        assert refusal_in(stream, caller)["code"] == "dependency_unavailable"


@pytest.mark.gateway(limits={"stream_idle": "2s"})
@pytest.mark.pairings(DIRECT)
def test_a_stalled_stream_raises_a_timeout(provider, wire, caller):
    events = wire.events("Half")
    provider.script("a", Stream([*events.opening, *events.output, Gate()]))
    with caller.stream() as stream:
        assert next(stream.pieces) == "Half"
        assert refusal_in(stream, caller)["code"] == "dependency_timeout"
    assert provider.accounts_called == ["a"]


def test_a_providers_refusal_after_output_raises_and_is_not_replayed(provider, wire, caller):
    events = wire.events("Half")
    provider.script("a", Stream([*events.opening, *events.output, wire.rate_limit_event()]))
    with caller.stream() as stream:
        assert next(stream.pieces) == "Half"
        assert refusal_in(stream, caller)["code"] == "provider_rate_limited"
    assert provider.accounts_called == ["a"]


@short_hold
@pytest.mark.gateway(accounts=["a"])
@pytest.mark.parametrize("as_event", [True, False], ids=["error event", "http status"])
@pytest.mark.pairings(DIRECT)
def test_a_refusal_after_the_hold_raises(provider, wire, caller, as_event):
    gate = Gate()
    late_event = Stream([*wire.events().opening, gate, wire.rate_limit_event()])
    provider.script("a", late_event if as_event else Held(gate, wire.rate_limited(seconds=600)))
    with caller.stream() as stream:
        gate.open()
        refusal = refusal_in(stream, caller)
    # The event states no wait, and the SDK can no longer retry, so Brama does: six times for the
    # SDKs that it knows by their header, and twice for others.
    retries = 2 if wire.dialect == "gemini" else 6
    attempts = 1 + retries if as_event else 1
    assert (refusal["code"], refusal["attempts"]) == ("provider_rate_limited", attempts)


@short_hold
def test_the_walk_goes_on_after_the_hold(provider, wire, caller):
    events, gate = wire.events("Hello"), Gate()
    provider.script("a", Stream([*events.opening, gate, wire.rate_limit_event()]))
    provider.script("b", events.whole())
    with caller.stream() as stream:
        gate.open()
        assert list(stream.pieces) == ["Hello"]
        assert stream.finish().finished
    assert "x-brama-account" not in caller.headers, "the stream began with no keep-alive"
    assert provider.accounts_called == ["a", "b"]
