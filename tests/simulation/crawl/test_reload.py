from twisted.internet.defer import ensureDeferred

from heritrixpy.job.directory import Changes
from heritrixpy.settings.parse import parse_assignment
from tests.support.simulation import Web
from tests.support.web import page


def test_wider_scope_takes_in_links_that_were_being_parsed(tmp_path):
    async def widen():
        with run.crawl.loop.held():
            run.job.change(Changes([parse_assignment("scope.exclude=")]))
            await run.crawl.reload()

    web = Web({"http://a.org/": page("/private")})
    web.processing_seconds = 5
    run = web.start(tmp_path, "http://a.org/", "scope.exclude=/private")
    context = run.until(lambda: "http://a.org/" in web.urls).advance(1).crawl.context
    assert not context.workers.idle
    widening = ensureDeferred(widen())
    run.finish()
    assert widening.result is None
    assert "http://a.org/private" in web.urls
