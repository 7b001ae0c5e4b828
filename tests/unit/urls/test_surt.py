"""What SURT prefixes cover, against the plain meaning of host, port and directory."""

from hypothesis import given, settings
from hypothesis import strategies as st

from heritrixpy.seeds.parse import parse_prefixes
from heritrixpy.urls.parse import BadURL, address_in, authority_of, host_of, normalize, path_of
from heritrixpy.urls.surt import Prefixes, directory_prefix, domain_prefixes, surt

NAMES = st.lists(st.sampled_from(["a", "ab", "a,b", "a)"]), min_size=1, max_size=3).map(".".join)
HOSTS = NAMES | st.sampled_from(["11.0.0.1", "11.0.0.10", "[::1]", "[::1:1]"])
URLS = st.builds(
    lambda *parts: "{}://{}{}/{}".format(*parts),
    st.sampled_from(["http", "https"]),
    HOSTS,
    st.sampled_from(["", "", ":81", ":810"]),
    st.text("aA/),?", max_size=4),
).map(normalize)


def covers(prefixes, url):
    return Prefixes(prefixes).longest(surt(url)) is not None


@settings(max_examples=2 * settings.default.max_examples)
@given(URLS, st.lists(URLS, min_size=5, max_size=5))
def test_prefixes_cover_their_own_and_no_more(seed, urls):
    host, directory = host_of(seed), path_of(seed).lower().rpartition("/")[0] + "/"
    for url in [seed, *urls]:
        same_server = authority_of(url) == authority_of(seed)
        under = same_server and path_of(url).lower().startswith(directory)
        assert covers([directory_prefix(seed)], url) == under
        within = host_of(url) == host or (
            host_of(url).endswith(f".{host}") and not address_in(host)
        )
        assert covers(domain_prefixes(seed), url) == (
            within if authority_of(seed) == host else same_server
        )


@given(URLS)
def test_a_prefix_reads_back_as_itself(url):
    for prefix in [directory_prefix(url), *domain_prefixes(url)]:
        assert parse_prefixes(prefix) == [prefix]


@given(st.lists(st.text("ab,", min_size=1, max_size=4)), st.text("ab,", max_size=6))
def test_longest_is_what_a_full_search_finds(entries, text):
    prefixes = Prefixes(entries[::2])
    for entry in entries[1::2]:
        prefixes.add(entry)
    assert prefixes.longest(text) == max(filter(text.startswith, entries), key=len, default=None)


@settings(max_examples=5 * settings.default.max_examples)
@given(
    st.lists(st.sampled_from("/\\:.@[]?#% \n\0aA1é\ud800")).map("".join),
    st.sampled_from(["utf-8", "cp932", "iso2022_jp"]),
)
def test_any_link_is_refused_or_has_one_plain_spelling(text, charset):
    try:
        url = normalize(text, "http://a.example/b/c", charset)
    except BadURL:
        return
    assert url.isascii()
    assert url.isprintable()
    assert " " not in url
    if url.startswith("http"):
        assert normalize(url) == url
        assert surt(url).startswith("http://(")
