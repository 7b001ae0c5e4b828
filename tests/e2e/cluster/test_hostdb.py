import json

from tests.support.commands import heritrixpy, until
from tests.support.inline import command


def test_unfetched_counts_the_cluster_s_queues_once(join, serve, tmp_path):
    site = serve({})
    slow = {"more": ["--delay", 3600]}  # Only robots.txt is fetched.

    def counts(*nodes):
        jobs = [node.job for node in nodes]
        said = heritrixpy("batch", "updatehostdb", "-hostdb", tmp_path / "h", "-crawldb", *jobs)
        assert "Warning" not in said.stderr
        rows = command("batch", "readhostdb", tmp_path / "h", "-", "-format", "json").stdout
        return {it["hostname"]: it["unfetched"] for it in map(json.loads, rows.splitlines())}

    seeds = [f"{site.url}{n}" for n in range(7)]
    nodes = [join(seeds=seeds, **slow)]
    until(lambda: nodes[0].state == "running" and site.requests)
    nodes.append(join(seeds=seeds, **slow))
    until(lambda: nodes[1].state == "running")
    assert counts(*nodes) == {"127.0.0.1": 7}
    for node in nodes:
        node.kill()
    assert counts(*nodes) == counts(nodes[1]) == {"127.0.0.1": 7}
