"""The options that describe a collection. Clients load this module, so it imports nothing slow."""

from typing import Annotated, Literal

from heritrixpy.service.options import JobOptions
from heritrixpy.util.arguments import Arguments, option


class CollectionOptions(JobOptions, frozen=True, kw_only=True):
    schedule: Annotated[
        str | None,
        option("CRON", "A cron line, or hourly, daily, weekly, monthly, quarterly, yearly, never."),
    ] = None
    time_zone: Annotated[
        str | None, option("ZONE", "The schedule's, such as Europe/Copenhagen. Default: UTC.")
    ] = None
    title: Annotated[str | None, option("TEXT", "The collection's title.")] = None
    metadata: Annotated[
        list[str], option("KEY=VALUE", "Describe the collection. No value removes the key.")
    ] = []
    budget: Annotated[
        str | None, option("SIZE", "New bytes for each run, such as 5GB. 0 means no limit.")
    ] = None
    qa: Annotated[
        Literal["on", "off"] | None,
        option("on|off", "Run qa after each run, if there is a browser. Default: on."),
    ] = None


class SeedOptions(Arguments, frozen=True, kw_only=True):
    url: Annotated[str | None, option("URL", "The seed's new address.")] = None
    title: Annotated[str | None, option("TEXT", "The seed's title.")] = None
    frequency: Annotated[
        str | None, option("WORDS", "Such as monthly, or never. Empty means every run.")
    ] = None
    depth: Annotated[str | None, option("N", "Links from the seed, or all.")] = None
    metadata: Annotated[
        list[str], option("KEY=VALUE", "Fill another column. No value empties it.")
    ] = []
