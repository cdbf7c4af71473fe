"""The SDKs retry every 429 and 5xx unless `x-should-retry` tells them otherwise."""

import pytest

from harness.pairings import DIRECT
from harness.provider import Gate, Held, Json, Stream

pytestmark = [
    pytest.mark.gateway(accounts=["a"]),
    # google-genai retries only if it is asked to, and then by status alone.
    pytest.mark.pairings([pair for pair in DIRECT if "gemini" not in pair]),
]


@pytest.fixture
def caller(connect, dialect, route):
    """A client with the SDKs' default number of retries."""
    return connect(dialect, max_retries=2, model=route)


def assert_not_retried(caller, call, status, code):
    with pytest.raises(caller.sdk.APIStatusError) as raised:
        call()
    assert caller.refusal(raised.value)["code"] == code
    assert caller.statuses == [status]
    assert caller.headers["x-should-retry"] == "false"


def test_one_retry_after_the_stated_short_wait_succeeds(provider, wire, caller):
    provider.script("a", wire.rate_limited(seconds=1), wire.answer("Hello"))
    assert caller.ask().text == "Hello"
    assert caller.statuses == [429, 200]
    assert caller.responses[0].headers["x-should-retry"] == "true"


def test_an_overload_is_retried(provider, wire, caller):
    provider.script("a", wire.overloaded(), wire.events("Hello").whole())
    assert caller.ask_streaming().text == "Hello"
    assert caller.statuses == [503, 200]
    assert caller.responses[0].headers["x-should-retry"] == "true"


def test_a_wait_that_an_sdk_sleeps_through_at_the_provider_is_invited(
    provider, wire, connect, dialect, route
):
    provider.script("a", wire.rate_limited(seconds=110))
    caller = connect(dialect, max_retries=0, model=route)
    with pytest.raises(caller.sdk.RateLimitError):
        caller.ask()
    assert caller.headers["x-should-retry"] == "true"
    assert 100 < int(caller.headers["retry-after"]) <= 111


def test_a_wait_over_two_minutes_is_not_slept_through(provider, wire, caller):
    provider.script("a", wire.rate_limited(seconds=130))
    assert_not_retried(caller, caller.ask, 429, "provider_rate_limited")
    assert 120 < int(caller.headers["retry-after"]) <= 131


def test_a_spent_balance_is_not_retried(provider, wire, caller):
    provider.script("a", wire.spent_balance())
    assert_not_retried(caller, caller.ask, 502, "provider_quota_exhausted")


def test_a_refused_key_is_not_retried(provider, wire, caller):
    provider.script("a", wire.refused_key())
    assert_not_retried(caller, caller.ask, 503, "subscription_reauthorization_required")


@pytest.mark.gateway(accounts=["a", "b"], limits={"buffered_answer": "1s", "stream_idle": "1s"})
@pytest.mark.parametrize("call", ["ask", "ask_streaming"])
def test_a_call_that_may_be_billed_is_never_sent_twice(provider, wire, caller, call):
    provider.script("a", Held(Gate(), wire.answer("Too late")))
    assert_not_retried(caller, getattr(caller, call), 504, "dependency_timeout")
    assert provider.accounts_called == ["a"]


def test_a_429_that_states_no_wait_is_retried_on_the_same_account(provider, wire, caller):
    busy = wire.rate_limited(seconds=1)
    provider.script("a", Json(busy.body, busy.status), wire.answer("Hello"))
    assert caller.ask().text == "Hello"
    assert caller.statuses == [429, 200]
    assert provider.accounts_called == ["a", "a"]


@pytest.mark.gateway(accounts=["a", "b"])
def test_a_cut_answer_is_not_bought_again(provider, caller):
    provider.script("a", Stream(['{"id": "cut'], cut=True, content_type="application/json"))
    assert_not_retried(caller, caller.ask, 503, "dependency_unavailable")
    assert provider.accounts_called == ["a"]
