import os

import pytest

from harness.callers import CALLERS
from harness.gateway import Gateway
from harness.provider import Provider
from harness.wire import WIRES


def pytest_configure(config):
    config.addinivalue_line("markers", "gateway(**settings): arguments for harness.gateway.config")


@pytest.fixture(autouse=True)
def _no_ambient_sdk_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider
    assert not provider.unscripted, "the gateway called an account that it should have left alone"


@pytest.fixture
def gateway(request, tmp_path, provider):
    settings = {}
    for marker in reversed(list(request.node.iter_markers("gateway"))):
        settings |= marker.kwargs
    with Gateway(tmp_path, provider.url, **settings) as gateway:
        yield gateway
        provider.open_gates()


@pytest.fixture
def connect(gateway):
    """Makes SDK clients of the gateway, and closes them afterwards."""
    callers = []

    def connect(dialect, **options):
        callers.append(CALLERS[dialect](gateway.url, **options))
        return callers[-1]

    yield connect
    for caller in callers:
        caller.client.close()


@pytest.fixture(params=list(WIRES))
def dialect(request):
    return request.param


@pytest.fixture
def wire(dialect):
    return WIRES[dialect]


@pytest.fixture
def caller(connect, dialect):
    """A client that never retries, so that a test sees the gateway's first answer."""
    return connect(dialect)
