"""The short cuts that are taken for each link give what the long way gives."""

from functools import partial
from random import Random

import pytest

from heritrixpy.urls.parse import BadURL, normalize
from heritrixpy.urls.resolve import resolver
from heritrixpy.urls.surt import Prefixes

STARTS = ["", "/", "//a.example/", "https://b.example/", "http://1.2/", "mailto:", "tel:", "?"]
PIECES = [*"/./?&=:@;%'^|{`\\ #+-_~[é", "..", "%2e", "%2E", "a", "B", "index.html", "xn--", "80"]


def outcome(resolve, reference):
    try:
        return resolve(reference)
    except BadURL:
        return None


@pytest.mark.parametrize("base", ["http://a.example/", "https://a.example:8443/b/c?d=/e"])
def test_a_reference_resolves_as_the_parser_resolves_it(base):
    random, quick, slow = Random(1), resolver(base, "utf-8"), partial(normalize, base=base)
    for _ in range(5000):
        reference = random.choice(STARTS) + "".join(random.choices(PIECES, k=random.randrange(5)))
        assert outcome(quick, reference) == outcome(slow, reference), reference


def test_a_text_is_covered_if_any_prefix_matches():
    random = Random(1)

    def word(longest):
        return "".join(random.choices("abc", k=random.randint(2, longest)))

    for _ in range(100):
        known = [word(5) for _ in range(4)]
        prefixes = Prefixes(known)
        for _ in range(10):
            known.append(word(5))
            prefixes.add(known[-1])
            text = word(7)
            assert prefixes.covers(text) == text.startswith(tuple(known))
