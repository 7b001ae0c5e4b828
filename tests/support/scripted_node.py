"""`heritrixpy` with a simulated browser, for tests that need real processes and Redis.

A page runs the files of its script tags. Each line of one is a step:

    get URL [HEADER VALUE]    shows the response's body, which is run too
    part URL FIRST LAST       shows a range of it
    wait PATH                 creates PATH.waiting, and waits until the file PATH exists
"""

import re
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urljoin

from twisted.internet import task

from heritrixpy.cli.main import main
from heritrixpy.engine.runtime import Runtime
from tests.support.browsers import Browser
from tests.support.simulation import InlineRenderer


def renderer(runtime, on_news):
    async def load(tab, url, **options):
        reply = await tab.get(urljoin(tab.url, url), **options)
        body = reply.body[:1000].decode() if reply else "failed"
        tab.result.text += f"{body}\n"
        for step, *words in filter(None, map(str.split, body.splitlines())):
            if step == "get":
                await load(tab, words[0], headers=dict([words[1:]] if words[1:] else []))
            elif step == "part":
                await load(tab, words[0], range=(int(words[1]), int(words[2])))
            elif step == "wait":
                Path(f"{words[0]}.waiting").touch()
                while not Path(words[0]).exists():
                    await task.deferLater(runtime.reactor, 0.05)

    async def run(tab):
        page = await tab.get(tab.url, "document")
        for url in re.findall(r'<script src="(.*?)"', page.body.decode()):
            await load(tab, url, kind="script")

    web = SimpleNamespace(clock=runtime.reactor)
    Browser(web, run, seconds=0)
    return InlineRenderer(web, on_news)


if __name__ == "__main__":
    program = "simulated" if sys.argv.pop(1) == "with-browser" else ""
    Runtime.find_browser, Runtime.renderer = lambda *_: program, renderer
    main()
