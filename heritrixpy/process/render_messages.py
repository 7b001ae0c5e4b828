"""The messages between the crawl loop and its renderer. Each render has a number."""

from msgspec import Struct

from heritrixpy.browser.messages import PageOrder, PageRequest, Reply
from heritrixpy.http.tokens import Tokens
from heritrixpy.model import CrawlURI, Finished, TrapSignal
from heritrixpy.settings.schema import Table
from heritrixpy.util.spool import Blob


class RendererSetup(Struct, frozen=True, tag=True):
    job: str
    program: str
    settings: Table


class Render(Struct, frozen=True, tag=True):
    render: int
    uri: CrawlURI
    order: PageOrder
    tokens: Tokens | None = None
    """If its site has a login, what to mask in its records. Chromium is not given these."""


class Abandon(Struct, frozen=True, tag=True):
    render: int


class Quit(Struct, frozen=True, tag=True):
    """The renderer is to close the browser, and exit."""


class Need(Struct, frozen=True, tag=True):
    """A page's request. The loop answers with `Met`."""

    render: int
    number: int
    request: PageRequest
    is_particular: bool = False
    """The URL's usual capture will not do, so it is to be fetched with these very headers."""


class Met(Struct, frozen=True, tag=True):
    number: int
    finished: Finished | None
    """The request's committed outcome, or None if it has none and will get none."""
    set_cookie: str = ""
    """The cookies that the page's scripts can read from now on."""
    is_private: bool = False
    """It was fetched with the login of a site other than the one that asks."""
    tokens: Tokens | None = None
    """Replaces those of the render, if there are more by now."""
    reply: Reply | None = None
    """The response itself, if its record is on another node of the cluster."""


class Rendered(Struct, frozen=True, tag=True):
    render: int
    cause: str = ""
    detail: str = ""
    links: dict[str, str] = {}
    """The live page's URLs that plain extraction has not found, each with its hop."""
    barred: dict[str, str] = {}
    """Those of them that the page rules out, each with the setting."""
    routes: list[str] = []
    new_lines: dict[int, int] = {}
    """A hash and the length of each line of text with a word that the page's markup lacks."""
    letters: int = 0
    records: Blob = b""
    refused: str = ""
    signals: list[TrapSignal] = []


RenderCommand = RendererSetup | Render | Abandon | Met | Quit
RenderNews = Need | Rendered
