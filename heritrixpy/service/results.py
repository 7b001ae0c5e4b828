"""The results of the control operations. A job's stats and queues are in job/status.py."""

from typing import Any

from msgspec import Struct

from heritrixpy.seeds.lines import LineCounts, SeedLine


class Done(Struct, frozen=True):
    message: str
    count: int = 0
    warnings: list[str] = []


class SeedsTaken(Done, frozen=True):
    """`count` is the number of new seeds or URLs."""

    counts: LineCounts = LineCounts()
    lines: list[SeedLine] = []
    ignored: list[SeedLine] = []
    """Headings, titles and comments."""


class Text(Struct, frozen=True):
    format: str
    text: str


class Lines(Struct, frozen=True):
    lines: list[str]
    offset: int
    """Pass it as `after` to get what follows."""


class Attribute(Struct, frozen=True):
    name: str
    value: Any
    writable: bool


class ManagedObject(Struct, frozen=True):
    name: str
    kind: str
    attributes: list[Attribute]
    operations: list[str]


class ConsoleLink(Struct, frozen=True):
    url: str


class LogPage(Struct, frozen=True):
    lines: list[str]
    cursor: str
    """Pass it back for more. It is empty at the end."""
    total: int
    """How many lines of the whole log match, or have so far."""
    is_counted: bool
    """Until it is true, each call with the cursor 0 counts further."""


class TableField(Struct, frozen=True):
    name: str
    kind: str
    """text, secret, number, boolean, list or pairs."""
    choices: list[str] = []


class Setting(Struct, frozen=True):
    key: str
    value: str
    """As `set` takes it, unless a secret in it is masked."""
    default: str
    choices: list[str]
    is_masked: bool
    meaning: str
    kind: str = "text"
    """text, secret, number, bytes, boolean, choice, list or tables."""
    items: list[Any] = []
    """Those of a list: texts, or for `tables`, tables."""
    fields: list[TableField] = []
    """The keys that each of its tables may have."""
    takes_other_fields: bool = False
    is_overridable: bool = False
    """It can differ from one site to the next."""
    note: str = ""
    """Why it has no effect, or not for every site."""
    overruled_by: str = ""
    """The key that `note` blames."""
    delay: str = ""
    """When a running job takes up a change, unless it does so at once."""


class Reach(Struct, frozen=True):
    prefix: str
    covers: str


class Verdict(Struct, frozen=True):
    url: str
    rejected_by: str
    """The setting, or nothing if the URL is in scope."""


class ScopePreview(Struct, frozen=True):
    seeds: int
    prefixes: int
    scope: list[Reach]
    verdicts: list[Verdict]
    warnings: list[str]
    counts: LineCounts = LineCounts()
    lines: list[SeedLine] = []
    ignored: list[SeedLine] = []


class SnippetPart(Struct, frozen=True):
    text: str
    highlighted: bool


class VersionRow(Struct, frozen=True):
    tstamp: str
    segment: str
    """The job or the run that holds it."""
    digest: str
    matches: bool
    replay: str


class DateLink(Struct, frozen=True):
    label: str
    replay: str


class HitRow(Struct, frozen=True):
    url: str
    title: str
    snippet: list[SnippetPart]
    tstamp: str
    replay: str = ""
    """The address of the archived page, if the service replays."""
    versions: list[VersionRow] = []
    dates: list[DateLink] = []
    """The versions as they are shown, in at most thirteen parts."""


class HitPage(Struct, frozen=True):
    total: int
    hits: list[HitRow]
    warnings: list[str] = []


class TokenRow(Struct, frozen=True):
    name: str
    created: str


class NewToken(Struct, frozen=True):
    name: str
    token: str
