"""A simulated browser, in which a page's script is a coroutine."""

from twisted.internet import task

from heritrixpy.browser.messages import Exchange, PageRequest, Rendering
from heritrixpy.model import RequestSpec
from tests.support.web import response

PROSE = "The reading room is open on weekdays, and its catalogue lists every manuscript. " * 3


def scripted(*links, script="/app.js", text=PROSE, **headers):
    anchors = "".join(f'<a href="{it}"></a>' for it in links)
    return response(f'<script src="{script}"></script><p>{text}</p>{anchors}', **headers)


class Tab:
    def __init__(self, order, source):
        self.order, self.url, self._source = order, order.url, source
        self.result = Rendering()

    async def get(self, url, kind="fetch", headers=None, **spec):
        request = PageRequest(RequestSpec(url, **spec), kind, headers or {})
        reply = await self._source(request)
        self.result.exchanges.append(Exchange(request, reply.status if reply else 0))
        return reply


class Browser:
    def __init__(self, web, script=None, seconds=0.5):
        web.browser, self._clock = self, web.clock
        self.script, self._seconds = script, seconds
        self.opened = []

    async def render(self, order, source):
        self.opened.append(order.url)
        tab = Tab(order, source)
        await tab.get(order.url.partition("#")[0], "document")
        await task.deferLater(self._clock, self._seconds)
        if self.script:
            await self.script(tab)
        return tab.result

    def close(self):
        pass
