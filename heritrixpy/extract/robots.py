"""Sitemap lines in robots.txt."""

from heritrixpy.extract.document import BuiltInExtractor, Document, Links
from heritrixpy.model import Hop
from heritrixpy.policy.robots import sitemaps
from heritrixpy.urls.parse import target_of


def _accepts(document: Document) -> bool:
    return document.status == 200 and target_of(document.uri.url) == "/robots.txt"


def _extract(document: Document, links: Links) -> None:
    for url in sitemaps(document.body):
        links.add(url, Hop.SITEMAP, "Sitemap:")


EXTRACTOR = BuiltInExtractor(_accepts, _extract)
