"""The part of the command table that makes a job, and changes its seeds and settings.

Clients load this module, so it imports nothing slow.
"""

from typing import TYPE_CHECKING, Annotated, Literal

from heritrixpy.control.declaring import OnJob
from heritrixpy.service.options import JobOptions, Upload
from heritrixpy.service.results import Done, ScopePreview, SeedsTaken, Setting
from heritrixpy.util.arguments import File, argument, flag, option

if TYPE_CHECKING:
    from heritrixpy.service.home import Service


class AddCommand(JobOptions, frozen=True, kw_only=True):
    """Create a job. It takes the options of `heritrixpy crawl`."""

    name: Annotated[str, argument("NAME")]
    based_on: Annotated[
        str, option("JOB", "Begin with that job's settings, and its seeds if none are given.")
    ] = ""
    start: Annotated[bool, flag("Start it too.")] = False

    async def run(self, service: "Service") -> SeedsTaken:
        done = await service.add(self.name, self, self.based_on)
        if self.start:
            await service.job(self.name).start()
        return done


class PreviewQuery(JobOptions, frozen=True, kw_only=True):
    """Show the scope that `add` would give a job, without making one."""

    check: Annotated[list[str], option("URL", "Say whether a link to it would be followed.")] = []

    async def run(self, service: "Service") -> ScopePreview:
        from heritrixpy.service.preview import preview

        return await service.pool(preview, self, self.check)


class ImportCommand(OnJob, frozen=True, kw_only=True):
    """Queue URLs. Unless they are seeds, those outside the scope end as -5000."""

    urls: Annotated[list[str], argument("URL")] = []
    file: Annotated[list[File], option("FILE", "More of them: a file, a URL, or -.")] = []
    style: Annotated[
        Literal["list", "crawl-log", "journal"],
        option("STYLE", "What the file is: list (the default), crawl-log or journal."),
    ] = "list"
    as_seeds: Annotated[bool, flag("Make them seeds, which widens the scope.")] = False
    force: Annotated[bool, flag("Fetch them even if they have been fetched before.")] = False
    dry_run: Annotated[bool, flag("Only say what would become of each line.")] = False

    async def run(self, service: "Service") -> SeedsTaken:
        upload = Upload(self.urls, self.file, self.style, self.as_seeds)
        editor = service.editor(self.job)
        return await (editor.try_urls if self.dry_run else editor.import_urls)(upload, self.force)


class SettingsQuery(OnJob, frozen=True):
    """List a job's settings, each with its default and its meaning."""

    async def run(self, service: "Service") -> list[Setting]:
        return await service.queries(self.job).settings()


class SetCommand(OnJob, frozen=True, kw_only=True):
    """Change settings of a job, running or not, or of `service`. All are made, or none.

    KEY= restores the default. KEY+=ITEM adds an item to a list, and KEY-=ITEM removes one.
    """

    changes: Annotated[list[str], argument("KEY=VALUE")]

    async def run(self, service: "Service") -> Done:
        # "set JOB KEY VALUE" is as natural as the other way.
        is_pair = len(self.changes) == 2 and "=" not in self.changes[0]
        return await service.set(self.job, ["=".join(self.changes)] if is_pair else self.changes)
