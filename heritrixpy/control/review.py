"""The part of the command table that reviews a crawl.

Clients load this module, so it imports nothing slow.
"""

from typing import TYPE_CHECKING, Annotated

from heritrixpy.control.declaring import Format
from heritrixpy.service.results import Text
from heritrixpy.util.arguments import Arguments, argument, flag

if TYPE_CHECKING:
    from heritrixpy.service.home import Service


class CompareQuery(Arguments, frozen=True, kw_only=True):
    """Compare two jobs by seed and host: what is new, gone, much smaller or now failing."""

    old: Annotated[str, argument("OLD")]
    new: Annotated[str, argument("NEW")]
    all: Annotated[bool, flag("List unchanged seeds and hosts too.")] = False
    by_url: Annotated[bool, flag("List the URLs that differ instead.")] = False
    format: Format = "text"

    async def run(self, service: "Service") -> Text:
        old = service.job(self.old).path
        return await service.queries(self.new).compare(old, self.format, self.all, self.by_url)
