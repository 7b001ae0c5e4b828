from tests.support.commands import until


def test_a_node_shows_the_hosts_of_the_whole_cluster_as_they_grow(join, web):
    def fetched():
        return [it.urls for it in first.call("hosts", sort="host").hosts]

    first, second = join(), join()
    until(lambda: first.state == "running" and web.by(first) and web.by(second))
    before = until(lambda: len(counts := fetched()) == len(web.sites) and counts)
    until(lambda: all(now > then for now, then in zip(fetched(), before, strict=True)))
