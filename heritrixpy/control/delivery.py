"""The part of the command table that serves a repository: WACZ, uploads and read-only tokens.

Clients load this module, so it imports nothing slow.
"""

from typing import TYPE_CHECKING, Annotated

from heritrixpy.control.declaring import OnJob
from heritrixpy.job.status import Stats
from heritrixpy.service.archive_results import Archives, Package
from heritrixpy.service.results import Done, NewToken, TokenRow
from heritrixpy.util.arguments import Arguments, argument, flag

if TYPE_CHECKING:
    from heritrixpy.service.home import Service


class OnArchives(Arguments, frozen=True, kw_only=True):
    name: Annotated[str, argument("NAME")]


class ArchivesQuery(OnArchives, frozen=True):
    """Show how much a job or a collection has archived, and the recrawls that need it."""

    async def run(self, service: "Service") -> Archives:
        from heritrixpy.service.packing import archives_at

        return await service.pool(archives_at, service.crawl_path(self.name), service.plain_jobs())


class PackCommand(OnArchives, frozen=True, kw_only=True):
    """Pack a job or a collection as a WACZ to download, unless it has not changed since."""

    wait: Annotated[bool, flag("Return only once it is packed, and fail if that does.")] = False

    async def run(self, service: "Service") -> Package:
        return await service.packer.pack(self.name, service.crawl_path(self.name), self.wait)


class PackageQuery(OnArchives, frozen=True):
    """Show how far `pack` is, and then the WACZ's file and its link on the console's port."""

    async def run(self, service: "Service") -> Package:
        return await service.packer.package(self.name, service.crawl_path(self.name))


class UploadNowCommand(OnJob, frozen=True):
    """Try a job's upload to S3 at once, and wait for it. It fails if the upload does."""

    async def run(self, service: "Service") -> Stats:
        return await service.job(self.job).upload_now()


class AddTokenCommand(Arguments, frozen=True):
    """Make a read-only token, for WASAPI and for watching jobs. It is shown only this once."""

    name: Annotated[str, argument("NAME")]

    async def run(self, service: "Service") -> NewToken:
        return await service.tokens.add(self.name)


class TokensQuery(Arguments, frozen=True):
    """List the read-only tokens."""

    async def run(self, service: "Service") -> list[TokenRow]:
        return service.tokens.rows()


class RevokeTokenCommand(Arguments, frozen=True):
    """End a read-only token at once, on open connections too."""

    name: Annotated[str, argument("NAME")]

    async def run(self, service: "Service") -> Done:
        return await service.tokens.revoke(self.name)
