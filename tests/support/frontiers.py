"""Driving a frontier by hand."""

from heritrixpy.frontier.interface import Batch
from heritrixpy.model import CrawlURI, Finished, Outcome
from heritrixpy.urls.seen_keys import fingerprint


class Blocking:
    def __init__(self, wait, connect):
        self._wait, self._connect = wait, connect
        self.inner = wait(connect)

    def __getattr__(self, name):
        return lambda *args: self._wait(getattr(self.inner, name), *args)

    def store(self, now=100, **parts):
        self.commit(Batch(now=now, **parts))

    def crash(self):
        """Start again without having released anything."""
        self.close()
        self.inner = self._wait(self._connect)

    def claimed(self, most=9, due_by=100):
        return [lease.host for lease in self.claim(most, due_by)]

    def taken(self, host, most=99):
        return self.take({host: most})[host]


def uri(name, hops="L", **more):
    url = f"http://{name}"
    return CrawlURI(url, fingerprint(url), hops, **more)


def done(uri, status=200, cause=""):
    return Finished(Outcome(uri, status, cause=cause), 100.0, "file.warc.gz", 7)


def names(uris):
    return [each.url.removeprefix("http://") for each in uris]
