"""Node processes, and a web for them that knows who asked for what, and when."""

import threading
from collections import Counter
from contextlib import closing
from itertools import pairwise

from heritrixpy.control.client import ControlClient
from heritrixpy.util.errors import CrawlError
from tests.support.commands import BIN, start, start_crawl, until
from tests.support.output import check_sound, log_lines
from tests.support.web import page

DELAY = 0.1


class Web:
    """Sites that grow until `end`. Each page has the only link to a leaf on another site."""

    def __init__(self, serve, hosts=6):
        self.answering = threading.Event()
        self.answering.set()
        self.waiting = set()
        self._sizes, self._has_ended, self._lock = [1] * hosts, False, threading.Lock()
        self.sites = [serve(self._pages(n), f"127.0.0.{n + 1}") for n in range(hosts)]
        self.seeds = [site.url for site in self.sites]

    def _pages(self, host):
        def answer(request):
            if not self.answering.is_set():
                self.waiting.add(host)
                self.answering.wait()
            name = request.target[1:] or "0"
            if not name.isdigit():
                return page() if name.startswith("leaf") else None
            with self._lock:
                if not self._has_ended:
                    self._sizes[host] = max(self._sizes[host], int(name) + 4)
            more = range(int(name) + 1, min(int(name) + 4, self._sizes[host]))
            return page(*(f"/{n}" for n in more), f"{self.sites[host - 1].url}leaf{name}")

        return answer

    def end(self):
        with self._lock:
            self._has_ended = True

    @property
    def urls(self):
        found = {site.url + name for site in self.sites for name in ("", "robots.txt")}
        for host, size in enumerate(self._sizes):
            found |= {f"{self.sites[host].url}{n}" for n in range(1, size)}
            found |= {f"{self.sites[host - 1].url}leaf{n}" for n in range(size)}
        return found

    @property
    def asked(self):
        return Counter(site.origin + it.target for site in self.sites for it in site.requests)

    def holders(self):
        """How many hosts each node was the last to ask."""
        return Counter(site.requests[-1].address for site in self.sites if site.requests)

    def by(self, node):
        return [it for site in self.sites for it in site.requests if it.address == node.address]

    def await_more(self, count=12):
        before = self.asked.total()
        until(lambda: self.asked.total() >= before + count)

    def check_polite(self, delay=DELAY):
        for site in self.sites:
            times = sorted(request.time for request in site.requests)
            assert min(later - earlier for earlier, later in pairwise(times)) >= delay

    def check_archived(self, *nodes):
        """Returns the URLs that more than one node has."""
        assert set(self.asked) == self.urls
        self.check_polite()
        for node in nodes:
            check_sound(node.job)
        archived = Counter(line.url for node in nodes for line in log_lines(node.job))
        assert set(archived) == self.urls
        return {url for url, count in archived.items() if count > 1}


class Node:
    """The web tells nodes apart by the address that they connect from."""

    def __init__(self, job, number, urls, seeds, settings):
        self.job, self.address = job, f"127.0.1.{number}"
        self._arguments = [*seeds, *(f"--redis={url}" for url in urls), "--delay", DELAY]
        self._settings = {"engine__workers": 1, "network__bind_address": self.address}
        self._settings |= {"engine__commit_seconds": 0.2, "scope__max_hops": 100_000} | settings

    def start(self, *more, **settings):
        self.process = start_crawl(self.job, *self._arguments, *more, **self._settings | settings)
        return self

    def patch(self):
        program = self._settings.get("program", [BIN / "heritrixpy"])
        self.process = start(*program, "patch", self.job)
        return self

    def call(self, operation, /, **given):
        with closing(ControlClient(str(self.job))) as client:
            return client.call(operation, job=self.job.name, **given)

    @property
    def state(self):
        try:
            return self.call("stats").state
        except CrawlError:
            return None

    @property
    def events(self):
        path = self.job / "logs/events.log"
        return path.read_text() if path.exists() else ""

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def ends(self, status=0):
        self.output, self.errors = self.process.communicate(timeout=120)
        assert self.process.returncode == status, self.errors
        assert "Traceback" not in self.errors, self.errors
        return self
