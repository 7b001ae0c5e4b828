import pytest
from twisted.internet.defer import ensureDeferred
from twisted.internet.threads import blockingCallFromThread

from tests.support.rendering import Renderer, installed_chromium


@pytest.fixture(scope="module")
def render(reactor):
    """render(pages, ...) gives what Chromium made of them. A module's tests share one Chromium."""

    async def call(function, args):
        result = function(*args)
        return await result if hasattr(result, "__await__") else result

    def wait(function, *args):
        return blockingCallFromThread(reactor, lambda: ensureDeferred(call(function, args)))

    with Renderer(reactor, wait, installed_chromium()) as renderer:
        yield renderer
