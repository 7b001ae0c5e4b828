"""A manifest whose references lead into replay, for a player that is not in a browser.

pywb rewrites none of them, so such a player would fetch a segment on another host from the live
web. A relative reference stays in replay as it is.
"""

import re
from urllib.parse import urljoin

from lxml import etree
from lxml.etree import _Element

from heritrixpy.extract.streams import dash
from heritrixpy.extract.streams.dash_segments import children
from heritrixpy.extract.streams.listing import Manifest
from heritrixpy.util.regexes import lazy_regex

_LEAVES_REPLAY = lazy_regex(r"https?://|/", re.I)
_IN_HLS = lazy_regex(r'(?<=[\r\n])[ \t]*+[^#\s][^\r\n]*+|(?<=URI=")[^"\r\n]++')
_IN_DASH = ("media", "initialization", "index", "sourceURL")


def _into_replay(reference: str, base: str, prefix: str) -> str:
    return prefix + urljoin(base, reference) if _LEAVES_REPLAY.match(reference) else reference


def of_hls(manifest: Manifest, prefix: str) -> bytes:
    text = _IN_HLS.sub(lambda it: _into_replay(it[0].strip(), manifest.url, prefix), manifest.text)
    return text.encode()


def _relink(element: _Element, base: str, prefix: str) -> None:
    places = [(it, (it.text or "").strip()) for it in children(element, "BaseURL")]
    for it, reference in places:
        it.text = _into_replay(reference, base, prefix)
    base = urljoin(base, places[0][1]) if places else base
    for name in _IN_DASH:
        if reference := element.get(name, ""):
            element.set(name, _into_replay(reference, base, prefix))
    for child in element.iterchildren("{*}*"):
        _relink(child, base, prefix)


def of_dash(manifest: Manifest, prefix: str) -> bytes:
    root = dash.parse(manifest.text)
    etree.strip_elements(root, "{*}Location", "{*}UTCTiming")
    _relink(root, manifest.url, prefix)
    return dash.written(root)
