"""What one node learns of the scope holds for the others."""

import threading

from tests.support import scope_sites
from tests.support.commands import until
from tests.support.output import log_lines


def test_nodes_agree_on_the_scope(join, serve):
    answering = threading.Event()

    def answer(request):
        answering.wait(60)
        return scope_sites.PAGES.get(request.target)

    proxy = serve(answer)
    settings = {"network__proxy": proxy.origin, "dns__resolver": "proxy"}
    nodes = [join(seeds=scope_sites.SEEDS, frontier__active_hosts=1, **settings) for _ in range(2)]
    until(lambda: len({request.address for request in proxy.requests}) == 2)
    answering.set()
    assert all(log_lines(node.ends().job) for node in nodes)
    assert scope_sites.documents(proxy.targets) == sorted(scope_sites.WANTED)
