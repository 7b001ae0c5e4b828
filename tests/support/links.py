"""The links that the extractors find in a document."""

from heritrixpy.extract.document import Document
from heritrixpy.extract.links import extract
from heritrixpy.model import CrawlURI
from heritrixpy.settings.schema import ExtractSettings

ORIGIN = "http://a.example"


def found(body, mime="text/html", status=200, hops="L", via="", embedding=None, **headers):
    body = body.encode() if isinstance(body, str) else body
    uri, read = (
        CrawlURI(ORIGIN + "/d/p", b"", hops, via, embedding=embedding),
        lambda most: body[:most],
    )
    extraction = extract(
        Document(uri, status, {"content-type": mime} | headers, read, ExtractSettings())
    )
    assert not extraction.traceback
    return " ".join(
        f"{hop}:{url.removeprefix(ORIGIN)}" for url, (hop, _) in extraction.links.items()
    )
