"""The options that describe a job, for `heritrixpy crawl` and `heritrixctl add` alike."""

from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

from msgspec import Meta

from heritrixpy.util.arguments import Arguments, File, argument, flag, option

if TYPE_CHECKING:
    from heritrixpy.job.directory import Changes
    from heritrixpy.seeds.reader import SeedReader


class Upload(NamedTuple):
    """URLs for a job that exists, as `import` takes them."""

    urls: list[str]
    files: list[File]
    style: str = "list"
    as_seeds: bool = False


class JobOptions(Arguments, frozen=True, kw_only=True):
    urls: Annotated[list[str], argument("URL")] = []
    seeds: Annotated[
        list[File],
        option("FILE", "A list or spreadsheet of seeds, its URL, or - for standard input."),
    ] = []
    deny: Annotated[list[File], option("FILE", "A domain deny list, to become scope.deny.")] = []
    config: Annotated[
        File | None, option("FILE", "Settings in TOML, to be copied into the job.")
    ] = None
    cookies: Annotated[File | None, option("FILE", "A cookies.txt, to be copied into the job.")] = (
        None
    )
    set: Annotated[
        list[str],
        option(
            "KEY=VALUE",
            "Change a setting, such as scope.max-hops=3. No value means the default. "
            "KEY+=ITEM adds to a list.",
        ),
    ] = []
    delay: Annotated[
        Annotated[float, Meta(ge=0)] | None,
        option(
            "SECONDS",
            "A fixed pause between requests to a host; 0 means none. Default: 1 s or more.",
        ),
    ] = None
    workers: Annotated[
        Annotated[int, Meta(ge=1)] | None,
        option("N", "Processes that parse and compress. Default: one a core."),
    ] = None
    allow_network: Annotated[
        list[str],
        option("CIDR", "Also fetch from this network that is not public, such as 10.0.0.0/8."),
    ] = []
    browser: Annotated[
        Literal["auto", "always", "never"] | None,
        option("MODE", "Render pages with scripts: auto (while it finds more), always or never."),
    ] = None
    dedup: Annotated[bool, flag("Store a payload once, however many URLs have it.")] = False
    since: Annotated[
        str,
        option("OLDJOB", "Store only what has changed since that job. Alone, it repeats that job."),
    ] = ""
    redis: Annotated[
        list[str],
        option("URL", "Share the crawl with other machines, through redis://HOST:PORT/DB."),
    ] = []

    def changes(self, reader: "SeedReader | None" = None) -> "Changes":
        """A `reader` notes what becomes of each line of the seeds, which takes longer."""
        # A client only passes these on, and starts faster without all this.
        from heritrixpy.cluster.passwords import without_password
        from heritrixpy.http.cookie_file import parse_cookie_file
        from heritrixpy.job.directory import Changes
        from heritrixpy.policy.scope.denylist import parse_denylist
        from heritrixpy.seeds.parse import parse_file, parse_lines
        from heritrixpy.settings.overrides import JobSettings
        from heritrixpy.settings.parse import flatten, parse_assignment, parse_toml
        from heritrixpy.settings.slips import refuse_slips

        changes = Changes(networks=self.allow_network)
        if reader:
            changes.seeds = reader.read(self.urls, self.seeds)
        else:
            changes.seeds = parse_lines(self.urls, "argument")
            for file in self.seeds:
                changes.seeds.extend(parse_file(file.content, file.name))
        if self.cookies:
            parse_cookie_file(self.cookies.content, self.cookies.name)
            changes.cookies = self.cookies.content
        if self.config:
            table = parse_toml(self.config.content, self.config.name)
            JobSettings(table, f"{self.config.name}: ")
            refuse_slips(table, f"{self.config.name}: ")
            changes.settings += flatten(table).items()
        if self.deny:
            denied = [it for file in self.deny for it in parse_denylist(file.content, file.name)]
            changes.settings.append((("scope", "deny"), denied))
        changes.settings += map(parse_assignment, self.set)
        flags: dict[tuple[str, str], object] = {
            ("politeness", "delay-seconds"): self.delay,
            ("engine", "workers"): self.workers,
        }
        flags |= {("browser", "mode"): self.browser}
        dedup = {("dedup", "within-crawl"): self.dedup, ("dedup", "since"): self.since}
        changes.settings += [(path, value) for path, value in dedup.items() if value]
        changes.settings += [(path, value) for path, value in flags.items() if value is not None]
        if self.redis:
            changes.settings.append((("cluster", "redis"), list(map(without_password, self.redis))))
        return changes
