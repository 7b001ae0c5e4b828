"""The service, on the fake clock and network."""

from twisted.internet import defer

from heritrixpy.control.session import ControlSession
from heritrixpy.service.config import read_service_settings
from heritrixpy.service.home import Service
from tests.support.web import page

A, B = "http://a.example/", "http://b.example/"


def fan(size, root=A):
    return {root: page(*map(str, range(size)))} | {f"{root}{n}": page() for n in range(size)}


class Driver:
    def __init__(self, home, web):
        self.home, self.web = home, web
        self.boot()

    def boot(self):
        self.service = Service(self.web, self.home, read_service_settings(self.home), lambda: None)
        self.service.begin()

    def until(self, condition):
        clock = self.web.clock
        deadline = clock.seconds() + 20_000
        while not condition():
            assert clock.seconds() < deadline
            clock.advance(max(0, clock.getDelayedCalls()[0].getTime() - clock.seconds()))

    def finish(self, work):
        ended = []
        defer.ensureDeferred(work).addBoth(ended.append)
        self.until(lambda: ended)
        if hasattr(ended[0], "raiseException"):
            ended[0].raiseException()
        return ended[0]

    def __call__(self, operation, job=None, **given):
        given |= {"job": job} if job else {}
        return self.finish(ControlSession(self.service, None).call(operation, given))

    def run(self, name, *urls, **given):
        self("add", name=name, urls=list(urls), start=True, **given)

    def advance(self, seconds):
        self.finish(defer.Deferred().addTimeout(seconds, self.web.clock).addErrback(lambda _: None))

    def states(self):
        return " ".join(job.state for job in self("jobs"))
