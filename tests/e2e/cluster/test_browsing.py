from tests.support.commands import until
from tests.support.inline import command
from tests.support.output import gaps
from tests.support.web import page, response


def test_a_node_shows_the_hosts_of_the_whole_cluster_as_they_grow(join, web):
    def fetched():
        return [it.urls for it in first.call("hosts", sort="host").hosts]

    first, second = join(), join()
    until(lambda: first.state == "running" and web.by(first) and web.by(second))
    before = until(lambda: len(counts := fetched()) == len(web.sites) and counts)
    until(lambda: all(now > then for now, then in zip(fetched(), before, strict=True)))


def test_a_node_shows_what_became_of_hosts_and_forgets_a_trap_that_is_excluded(join, web, serve):
    barred = serve({"/robots.txt": response("User-agent: *\nDisallow: /")}, "127.0.0.8")
    looping = serve({"/": page("gone", "x/x/x/x/", embeds=["x/x/x/x/a.png"])}, "127.0.0.9")

    def done():
        found = node.call("hosts", sort="host").hosts[1:]
        return [(it.outcome, it.fetched, it.failures) for it in found]

    node = join(seeds=[web.seeds[0], barred.url, looping.url])
    until(lambda: node.state == "running" and done() == [("refused", 0, 0), ("done", 2, 1)])
    assert node.call("stats").trapped == 2
    node.call("set", changes=["scope.exclude=/x/"])
    web.end()
    node.ends()
    assert command("report", node.job, "traps", "--json").stdout == "[]\n"
    assert gaps(node.job) == [("failed", "robots-forbid", barred.url)]
    assert "\n1 excluded-embeds" in command("report", node.job, "outcomes").stdout
