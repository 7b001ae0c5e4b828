"""The annotations that the extractors give a document."""

from heritrixpy.extract.document import Document
from heritrixpy.extract.links import extract
from heritrixpy.model import CrawlURI
from heritrixpy.settings.schema import ExtractSettings
from tests.support.links import ORIGIN


def notes(body, mime="application/octet-stream", **settings):
    body = body.encode() if isinstance(body, str) else body
    uri, read = CrawlURI(ORIGIN + "/d/p", b"", "L"), lambda most: body[:most]
    document = Document(uri, 200, {"content-type": mime}, read, ExtractSettings(**settings))
    assert not extract(document).traceback
    return document.notes
