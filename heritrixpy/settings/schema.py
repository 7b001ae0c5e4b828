"""Every setting: its name, type, default and meaning. The docs list them from this."""

import ipaddress
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from heritrixpy.settings.proxy import Proxy, parse_proxy
from heritrixpy.settings.redis import parse_redis_url
from heritrixpy.util.patterns import Pattern

FORMAT_VERSION = 1

Seconds = Annotated[float, Meta(ge=0, le=1e9)]
Deadline = Annotated[float, Meta(gt=0, le=1e9)]
Lifetime = Annotated[float, Meta(ge=1, le=1e9)]
Count = Annotated[int, Meta(ge=0, le=2**62)]
Positive = Annotated[int, Meta(ge=1, le=2**62)]
Line = Annotated[str, Meta(pattern=r"\A[^\x00-\x1f\x7f]*\Z")]
FileNamePart = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_.${}-]{1,80}\Z")]
Table = dict[str, Any]

SECRET = Meta(extra={"secret": True})
"""Marks a setting that is never shown or logged. See settings/secrets.py."""


PATH = Meta(extra={"path": True})
"""Marks a setting that names a file or directory. See settings/paths.py."""


SECRET_HEADERS = Meta(extra={"secret-headers": True})
"""Marks headers of which some may be secret. See `is_public_header`."""


SECRET_IN_URL = Meta(extra={"secret-in-url": True})
"""Marks the URL of a proxy, which may hold a password."""


def doc(text: str) -> Meta:
    return Meta(description=text)


class Section(Struct, frozen=True, kw_only=True, rename="kebab", forbid_unknown_fields=True):
    pass


class OperatorSettings(Section, frozen=True):
    """Who runs the crawl. All of it goes into each archive file's first record."""

    contact: Annotated[
        Line,
        doc("A URL or e-mail address for site owners. It is sent in the User-Agent."),
    ] = ""
    name: Annotated[Line, doc("The person or team that runs the crawl.")] = ""
    organization: Annotated[Line, doc("The institution that publishes the archive.")] = ""
    description: Annotated[Line, doc("What the crawl is for.")] = ""
    audience: Annotated[Line, doc("Who the archive is for.")] = ""


class SeedDepth(Section, frozen=True):
    seed: Line
    depth: Count | None = None


class ScopeSettings(Section, frozen=True):
    """Which links are followed. See [Seeds and scope](scope.md)."""

    include: Annotated[
        list[str], doc("More hosts, URLs or SURT prefixes to stay within, beside the seeds'.")
    ] = []
    exclude: Annotated[
        list[str], doc("Regular expressions. A URL that contains a match is not fetched.")
    ] = []
    deny: Annotated[
        list[str], doc("Hosts, registered domains and public suffixes to keep off (`--deny`).")
    ] = []
    max_hops: Annotated[
        Count | None,
        doc("The longest hop path from a seed, embeds apart. Unset, `traps.chain-pages` decides."),
    ] = None
    seed_depths: Annotated[
        list[SeedDepth],
        doc("A table for each `seed`, with its [`depth`](collections.md#depth) if it has one."),
    ] = []
    max_trans_hops: Annotated[
        Count | None,
        doc(
            "Embeds in a row that may leave the scope. 0 allows none, nor any redirect. "
            "Unset, only [endless nesting](scope.md#embeds) is cut."
        ),
    ] = None
    max_speculative_hops: Annotated[
        Count | None,
        doc(
            "How many of those may be guesses. Unset, any number, "
            "but [none from a guessed page](scope.md#guesses) outside the scope."
        ),
    ] = None
    max_redirects: Annotated[Count, doc("Redirects in a row.")] = 20
    max_repetitions: Annotated[
        Positive, doc("How often a run of path segments may come in a row.")
    ] = 2
    max_path_depth: Annotated[Positive, doc("Slashes in a URL.")] = 20
    seed_redirects: Annotated[
        bool, doc("The target of a seed's redirect becomes a seed, and widens the scope.")
    ] = True
    default_rules: Annotated[
        bool, doc("Use the default chain. If false, `rules` is the whole chain.")
    ] = True
    rules: Annotated[list[Table], doc("Decide rules of your own.")] = []

    def __post_init__(self) -> None:
        for pattern in self.exclude:
            Pattern(pattern)


class LimitSettings(Section, frozen=True):
    """When to stop. 0 means no limit. URLs past a limit stay queued: raise it and resume."""

    max_documents: Annotated[Count, doc("Responses in all, not counting DNS and robots.txt.")] = 0
    max_bytes: Annotated[Count, doc("Bytes downloaded. Fetches under way may overshoot it.")] = 0
    max_new_bytes: Annotated[Count, doc("The same, but revisits, DNS and robots.txt are free.")] = 0
    max_seconds: Annotated[Seconds, doc("Time spent crawling, over all runs of the job.")] = 0
    max_host_documents: Annotated[Count, doc("Responses from one host.")] = 0
    max_host_bytes: Annotated[Count, doc("Bytes from one host.")] = 0


class PolitenessSettings(Section, frozen=True):
    """The pause between two requests to one host, which never has two at once."""

    delay_seconds: Annotated[
        Seconds | None, doc("A fixed pause in place of the adaptive one (`--delay`).")
    ] = None
    delay_factor: Annotated[
        Seconds, doc("The adaptive pause is this many times as long as the last fetch took.")
    ] = 4
    min_delay_seconds: Annotated[Seconds, doc("The shortest adaptive pause.")] = 1
    max_delay_seconds: Annotated[Seconds, doc("The longest adaptive pause.")] = 20
    segment_delay_factor: Annotated[
        Seconds | None,
        doc(
            "The pause after a [stream's segment](video.md#speed), as a part of its playing time. "
            "Unset, 0.1, unless you have set or raised one of the four above."
        ),
    ] = None
    max_crawl_delay_seconds: Annotated[
        Seconds, doc("The longest Crawl-delay that is honoured. A longer one is cut to this.")
    ] = 300
    max_retry_after_seconds: Annotated[
        Seconds, doc("The longest Retry-After that is honoured.")
    ] = 3600
    max_bytes_per_second: Annotated[Count, doc("The bandwidth of one host. 0 means no limit.")] = 0


class RobotsSettings(Section, frozen=True):
    """robots.txt (RFC 9309) and robots meta tags."""

    policy: Annotated[
        Literal["obey", "ignore"],
        doc("With `ignore`, robots.txt is archived but neither it nor a meta tag is obeyed."),
    ] = "obey"
    agent: Annotated[
        Annotated[str, Meta(pattern=r"\A[A-Za-z_-]+( [A-Za-z_-]+)*\Z")],
        doc("The name that picks our group in robots.txt, or several with spaces between."),
    ] = "heritrixpy"
    obey_meta: Annotated[
        bool, doc("Follow no links from a page marked `nofollow`. Its embeds are still fetched.")
    ] = True
    unreachable: Annotated[
        Literal["disallow", "allow"],
        doc("What to assume when robots.txt has failed, or answered 5xx or 429, on every try."),
    ] = "disallow"
    validity_seconds: Annotated[Lifetime, doc("How long a robots.txt is relied on.")] = 86400
    timeout_seconds: Annotated[Deadline, doc("The deadline for fetching one.")] = 30


class RetrySettings(Section, frozen=True):
    """What follows a failed fetch, a 429 or a 503."""

    attempts: Annotated[
        Positive, doc("Tries for one URL, and for a host that has never answered.")
    ] = 4
    delay_seconds: Annotated[
        Seconds, doc("A host's pause after a failure. It doubles with each failure in a row.")
    ] = 2
    max_delay_seconds: Annotated[Seconds, doc("The longest such pause.")] = 60
    outage_seconds: Annotated[
        Seconds, doc("How long a host that used to answer is waited for before it is set aside.")
    ] = 600
    forget_seconds: Annotated[
        Lifetime, doc("After this, a host that was given up or set aside gets another try.")
    ] = 3600


def parse_header(line: str) -> tuple[str, str]:
    """No error repeats the line, which may hold a secret."""
    header = re.fullmatch(r" *([\w!#$%&'*+.^`|~-]+) *:([^\x00-\x1f\x7f]*)", line, re.A)
    if not header:
        raise ValueError('each of the headers is one line, such as "Accept-Language: da"')
    if header[1].lower() in ("host", "content-length", "transfer-encoding", "proxy-authorization"):
        raise ValueError(f"the {header[1]} header cannot be set")
    return header[1], header[2].strip()


_PUBLIC_HEADER = re.compile(
    r"accept(?:-[a-z]+)?|user-agent|from|referer|origin|dnt|cache-control|pragma|connection|te"
    r"|range|priority|save-data|upgrade-insecure-requests|x-requested-with|sec-(?:gpc|ch-.+|fetch-.+)"
)


def is_public_header(line: str, also: Iterable[str] = ()) -> bool:
    """Any header that browsers do not send of themselves may hold a key."""
    name, _, value = (part.strip() for part in line.lower().partition(":"))
    is_flag = len(value) <= 1 or value in ("true", "false", "yes", "no")
    return is_flag or bool(_PUBLIC_HEADER.fullmatch(name)) or name in map(str.lower, also)


class FetchSettings(Section, frozen=True):
    """One HTTP exchange or FTP transfer."""

    user_agent: Annotated[
        Line, doc("Replaces the User-Agent. `operator.contact` is added unless it is in there.")
    ] = ""
    accept_encoding: Annotated[Line, doc("The Accept-Encoding header.")] = "gzip, deflate, br"
    headers: Annotated[
        list[str],
        SECRET_HEADERS,
        doc("More headers, as `Name: value`. Those that a browser would not send count as secret."),
    ] = []
    public_headers: Annotated[
        list[str], doc("Names among them that are no secret, and go to every host.")
    ] = []
    send_referer: Annotated[bool, doc("Say which page led to the URL.")] = True
    cookies: Annotated[bool, doc("Keep and send cookies.")] = True
    keep_alive: Annotated[bool, doc("Use a connection for more than one request.")] = True
    http2: Annotated[
        Literal["auto", "prefer", "never"],
        doc(
            "When to speak [HTTP/2](fetching.md#http2). `auto`: to a server that turns HTTP/1.1 "
            "away. `prefer`: to every HTTPS server that has it."
        ),
    ] = "auto"
    connect_timeout_seconds: Annotated[Deadline, doc("The wait for a connection.")] = 15
    idle_timeout_seconds: Annotated[Deadline, doc("The wait for the next byte.")] = 20
    timeout_seconds: Annotated[Deadline, doc("The deadline for a whole exchange.")] = 300
    min_bytes_per_second: Annotated[
        Count,
        doc("A body of declared length may pass the deadline while it averages this. 0: never."),
    ] = 20_000
    max_bytes: Annotated[Count, doc("Longer bodies are cut here. 0 means no limit.")] = 0
    max_stream_bytes: Annotated[
        Positive, doc("The same for bodies of undeclared length, which may be endless.")
    ] = 10_000_000_000

    def __post_init__(self) -> None:
        for name, _ in map(parse_header, self.headers):
            if name.lower() in ("authorization", "cookie"):
                raise ValueError(f"{name} is a secret, so it belongs in the headers of login.sites")

    @property
    def secret_headers(self) -> list[str]:
        return [line for line in self.headers if not is_public_header(line, self.public_headers)]


class Login(Section, frozen=True):
    site: Line
    user: Line = ""
    password: Annotated[Line, SECRET] = ""
    realm: Line = ""
    headers: Annotated[list[str], SECRET] = []
    form: Line = ""
    fields: Annotated[dict[str, str], SECRET] = {}
    any_certificate: bool = False


class LoginSettings(Section, frozen=True):
    """Sites that need a password. See [Logins](logins.md)."""

    sites: Annotated[list[Login], doc("A table for each site, with its credentials.")] = []
    mask_requests: Annotated[
        bool, doc("Write asterisks for credentials and session cookies in the archives.")
    ] = True
    avoid_sign_out: Annotated[
        bool, doc("On a site with a login or cookies, follow no link that would sign out.")
    ] = True


class NetworkSettings(Section, frozen=True):
    """Connections, and where they may go."""

    allow: Annotated[
        list[str], doc("Networks that are not public but may be fetched (`--allow-network`).")
    ] = []
    max_connections: Annotated[Positive, doc("Open connections in all.")] = 100
    max_connections_per_address: Annotated[Positive, doc("Open connections to one IP address.")] = 4
    max_bytes_per_second: Annotated[Count, doc("The job's bandwidth. 0 means no limit.")] = 0
    bind_address: Annotated[Line, doc("The local IP address that connections come from.")] = ""
    proxy: Annotated[
        Line,
        SECRET_IN_URL,
        doc(
            "A [proxy](fetching.md#proxies) for every fetch: `http://HOST:PORT`, "
            "`socks5://HOST:PORT`, or `socks5h://HOST:PORT` to have it look names up."
        ),
    ] = ""
    proxy_user: Annotated[Line, doc("The user name for the proxy, unless its URL has one.")] = ""
    proxy_password: Annotated[Line, SECRET, doc("Its password.")] = ""

    def __post_init__(self) -> None:
        if self.proxy:
            parse_proxy(self.proxy, self.proxy_user, self.proxy_password)
        if self.bind_address:
            ipaddress.ip_address(self.bind_address)
        for network in self.allow:
            try:
                ipaddress.ip_network(network, strict=False)
            except ValueError:
                raise ValueError(f"{network!r} is not a network such as 10.0.0.0/8") from None

    @property
    def parsed_proxy(self) -> Proxy | None:
        return parse_proxy(self.proxy, self.proxy_user, self.proxy_password) if self.proxy else None


def parse_dns_server(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:\[(.+)\]|([^:]+)):(\d{1,5})", text)
    address, port = (match[1] or match[2], int(match[3])) if match else (text, 53)
    try:
        return str(ipaddress.ip_address(address)), port
    except ValueError:
        raise ValueError(f"{text!r} is not an IP address with an optional port") from None


class DnsSettings(Section, frozen=True):
    """Name look-ups. The hosts file is read first."""

    resolver: Annotated[
        Literal["dns", "system", "proxy"],
        doc(
            "`system` uses getaddrinfo, which also knows mDNS but gives no TTL. "
            "`proxy` leaves names to `network.proxy`."
        ),
    ] = "dns"
    servers: Annotated[
        list[str],
        doc(
            "Name servers, as `ADDRESS` or `ADDRESS:PORT`. Default: those of resolv.conf, "
            "with its search domains and options."
        ),
    ] = []
    timeout_seconds: Annotated[Deadline, doc("The wait for each name server.")] = 6
    min_ttl_seconds: Annotated[Lifetime, doc("An answer is kept at least this long.")] = 30
    max_ttl_seconds: Annotated[Lifetime, doc("An answer is kept at most this long.")] = 21600

    def __post_init__(self) -> None:
        for server in self.servers:
            parse_dns_server(server)


class ExtractSettings(Section, frozen=True):
    """Finding links. A document past a limit is archived all the same."""

    extractors: Annotated[list[str], doc("The extractors to run.")] = field(
        default_factory=lambda: [
            *("http", "html", "css", "xml", "pdf", "office", "script", "streams", "robots")
        ]
    )
    guess: Annotated[
        bool,
        doc(
            "Follow likely URLs in [scripts](links.md#links-in-scripts), JSON, data attributes "
            "and options."
        ),
    ] = True
    lazy_attributes: Annotated[
        list[str], doc("Attributes that hold lazily loaded embeds. `*` matches anything.")
    ] = field(
        default_factory=lambda: [
            *("data-src", "data-*-src", "data-srcset", "data-*-srcset", "data-original"),
            *("data-lazy", "data-bg", "data-background-image", "data-poster"),
        ]
    )
    ftp_listings: Annotated[
        bool, doc("Follow the entries of [FTP](fetching.md#ftp) directories.")
    ] = True
    ftp_parents: Annotated[bool, doc("Follow an FTP URL to the directory that holds it.")] = False
    max_links: Annotated[Count, doc("Distinct links taken from one document.")] = 100_000
    max_bytes: Annotated[Positive, doc("Decoded bytes read of one document.")] = 64_000_000
    timeout_seconds: Annotated[Deadline, doc("Time spent on one document.")] = 60


class VideoSettings(Section, frozen=True):
    """HLS and DASH streams. See [Streaming video](video.md)."""

    renditions: Annotated[
        Literal["all", "best"],
        doc("`best` takes only those that pywb and ReplayWeb.page pick, which is one or two."),
    ] = "all"
    max_height: Annotated[Count, doc("The tallest picture, such as 720. 0 means no limit.")] = 0
    max_bandwidth: Annotated[
        Count, doc("The highest bit rate that a rendition may declare. 0 means no limit.")
    ] = 0
    live_seconds: Annotated[Seconds, doc("The playing time at which a live stream is cut.")] = 60
    max_segments: Annotated[
        Positive, doc("A playlist or a manifest that needs more is a gap, and none is fetched.")
    ] = 200_000


class BrowserSettings(Section, frozen=True):
    """Rendering pages in Chromium. See [The browser](browser.md)."""

    mode: Annotated[
        Literal["auto", "always", "never"],
        doc("Which pages with scripts are rendered (`--browser`). `auto`: while it finds more."),
    ] = "auto"
    path: Annotated[Line, PATH, doc("Chromium or Chrome. Default: the first one found.")] = ""
    tabs: Annotated[Annotated[int, Meta(ge=1, le=64)], doc("Pages that are open at once.")] = 4
    behaviour: Annotated[
        Line, PATH, doc("A script file that runs in each page, after the built-in behaviours.")
    ] = ""
    screenshots: Annotated[
        Literal["seeds", "all", "none"], doc("The rendered pages that get a screenshot.")
    ] = "seeds"
    timeout_seconds: Annotated[
        Deadline, doc("Time for one page, not counting the waits for its requests.")
    ] = 60
    max_requests: Annotated[Positive, doc("Requests that one page may make.")] = 2000
    max_memory_bytes: Annotated[Positive, doc("Memory that one page may take.")] = 1_000_000_000
    max_steps: Annotated[
        Count, doc("Times that one page is extended by scrolling, a button or a key.")
    ] = 100
    max_routes: Annotated[Count, doc("`#/` routes that are rendered of one page.")] = 1000


class TrapSettings(Section, frozen=True):
    """Cutting off endless URL spaces. 0 or false turns one off. See [Traps](gaps.md#traps)."""

    calendar_pages: Annotated[
        Count, doc("Empty pages in a row, after which an empty one leads to no other date.")
    ] = 60
    chain_pages: Annotated[
        Count, doc("Pages in a row with nothing new, past 20 hops, after which a chain is cut.")
    ] = 300
    facet_pages: Annotated[Count, doc("Views of one page with filters upon filters.")] = 200
    repeat_pages: Annotated[
        Count, doc("Pages in a row with nothing new, after which links of their pattern are cut.")
    ] = 100
    session_repeats: Annotated[
        Count, doc("Pages that come again under a new token, after which it is a session id.")
    ] = 4
    soft_404s: Annotated[
        bool, doc("Follow no relative link from a page that the server gives for any path.")
    ] = True
    failed_guesses: Annotated[
        Count, doc("Wrong guesses, less four for each right one, at which a script is given up.")
    ] = 20


class ArchiveSettings(Section, frozen=True):
    """The archive files, named PREFIX-TIME-SERIAL-SUFFIX."""

    format: Annotated[
        Literal["warc", "arc", "both"],
        doc("WARC 1.1 in `warcs/`, ARC version 1 in `arcs/`, or both."),
    ] = "warc"
    prefix: Annotated[FileNamePart, doc("The start of each file name.")] = "IAH"
    suffix: Annotated[
        FileNamePart,
        doc("Its end. `${HOSTNAME}` is expanded, and `${JOB}` to the job directory's name."),
    ] = "${HOSTNAME}-${JOB}"
    max_bytes: Annotated[Positive, doc("A file is closed once it is this large.")] = 1_000_000_000
    compression_level: Annotated[
        Annotated[int, Meta(ge=1, le=9)], doc("From 1, the fastest, to 9, the smallest.")
    ] = 1
    requests: Annotated[bool, doc("Write request records.")] = True
    metadata: Annotated[bool, doc("Write metadata records, which list the outlinks.")] = True
    rules: Annotated[
        list[Table], doc("Decide rules. A response that they reject is logged but not written.")
    ] = []


class DedupSettings(Section, frozen=True):
    """Storing each payload once. See [Recrawling](dedup.md)."""

    enabled: Annotated[
        bool | None, doc("Default: on if one of the next three is set. `false` turns them off.")
    ] = None
    index_location: Annotated[Line, PATH, doc("An index that `dedupdigest` has made.")] = ""
    since: Annotated[
        Line, PATH, doc("The job or collection that this one is a recrawl of (`--since`).")
    ] = ""
    within_crawl: Annotated[bool, doc("Store a payload once in this crawl (`--dedup`).")] = False
    matching_method: Annotated[
        Literal["URL", "DIGEST", "url", "digest"],
        doc("How the index is searched. `DIGEST` also counts mirrors."),
    ] = "URL"
    try_equivalent: Annotated[bool, doc("Accept an equivalent URL in the index.")] = False
    mime_filter: Annotated[
        str, doc("A regular expression for whole content types. It holds for the index alone.")
    ] = "^text/.*"
    filter_mode: Annotated[
        Literal["blacklist", "whitelist"] | bool,
        doc("Whether types that match are left out (`blacklist`, `true`) or the only ones taken."),
    ] = "blacklist"
    analysis_mode: Annotated[
        Literal["none", "timestamp"] | bool,
        doc("With `timestamp` or `true`, count how often Last-Modified foretells a change."),
    ] = "none"
    log_level: Annotated[
        Literal["warning", "info", "debug"],
        doc("`info` notes each verdict in crawl.log, and `debug` also why a URL was passed over."),
    ] = "warning"
    stats_per_host: Annotated[bool, doc("Add a table of hosts to the report.")] = False
    skip_extraction: Annotated[
        bool, doc("Take no links from a duplicate of an earlier crawl's capture.")
    ] = False
    origin_handling: Annotated[
        Literal["none", "processor", "index"],
        doc('Where `duplicate:"ORIGIN"` gets its name: from `origin`, or first the index.'),
    ] = "none"
    origin: Annotated[Line, doc("A name for where the originals are kept.")] = ""

    def __post_init__(self) -> None:
        if self.index_location:
            Pattern(self.mime_filter)
        if self.enabled and not self.is_on:
            raise ValueError("it is enabled, but has no index-location, since or within-crawl")

    @property
    def is_on(self) -> bool:
        has_source = bool(self.index_location or self.since or self.within_crawl)
        return has_source and self.enabled is not False

    @property
    def analyses(self) -> bool:
        return self.analysis_mode in ("timestamp", True)

    @property
    def by_digest(self) -> bool:
        return self.matching_method.upper() == "DIGEST"


class PluginSettings(Section, frozen=True):
    """Each is a name, or a table of `name` and its settings. See [Plug-ins](python.md#plug-ins)."""

    extractors: Annotated[list[str | Table], doc("They run after `extract.extractors`.")] = []
    processors: Annotated[list[str | Table], doc("They see each response, in this order.")] = []
    reports: Annotated[list[str | Table], doc("They are written with the others.")] = []


class FrontierSettings(Section, frozen=True):
    """The queues and the seen-set."""

    canonicalize: Annotated[
        list[
            Literal[
                "strip-server-sessions", "strip-session-ids", "lowercase", "strip-www", "fix-query"
            ]
        ],
        doc("Rules that make two URLs count as one. They cannot change once a job has begun."),
    ] = field(default_factory=lambda: ["strip-server-sessions"])
    active_hosts: Annotated[
        Positive,
        doc("Hosts that are crawled side by side, at 8 kB each and [rules](limits.md#robotstxt)."),
    ] = 5000
    host_turn: Annotated[
        Positive, doc("URLs after which an active host makes way, if others are waiting.")
    ] = 3000


class RecoverSettings(Section, frozen=True):
    """How `--recover` reads a journal. See [Recovery](output.md#recovering-from-a-journal)."""

    retain_failures: Annotated[bool, doc("URLs that failed are not tried again.")] = False
    scope_includes: Annotated[
        bool, doc("Only fetched URLs that are in this job's scope count as done.")
    ] = False
    scope_enqueues: Annotated[
        bool, doc("URLs outside the scope are not queued. Otherwise they end as -5000.")
    ] = True


class EngineSettings(Section, frozen=True):
    """The crawl loop."""

    workers: Annotated[
        Annotated[int, Meta(ge=0, le=256)],
        doc("Processes that parse and compress (`--workers`). 0 means one a core, up to 8."),
    ] = 0
    worker_memory_bytes: Annotated[
        Count, doc("Memory that documents may take in one worker, on Linux. 0 means no limit.")
    ] = 500_000_000
    commit_seconds: Annotated[Deadline, doc("The longest time between two commits.")] = 1
    progress_seconds: Annotated[Deadline, doc("Time between rows of progress-statistics.log.")] = 20
    min_free_bytes: Annotated[
        Count,
        doc("The job pauses while the disk has less room than this, or than 5% if that is less."),
    ] = 500_000_000


class CheckpointSettings(Section, frozen=True):
    """Copies of the state that a job can go back to. A crash needs none."""

    interval_seconds: Annotated[Seconds, doc("Time between two. 0 means only when asked.")] = 0
    keep: Annotated[Count, doc("How many of the latest are kept. 0 means all.")] = 0


class ClusterSettings(Section, frozen=True):
    """One crawl on many machines. See [Clusters](cluster.md)."""

    redis: Annotated[list[str], doc("The servers' URLs, without passwords (`--redis`).")] = []
    name: Annotated[
        Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_.-]{1,80}\Z")],
        doc("Nodes that give the same name make one crawl."),
    ] = "default"
    lease_seconds: Annotated[
        Annotated[float, Meta(ge=1, le=3600)],
        doc("How long a node may be silent before the others take over its hosts."),
    ] = 30
    ca_file: Annotated[
        Line, PATH, doc("Certificates to trust for `rediss://`, in place of the system's.")
    ] = ""

    def __post_init__(self) -> None:
        if len(set(map(parse_redis_url, self.redis))) < len(self.redis):
            raise ValueError("a Redis server is named twice")


class NotifySettings(Section, frozen=True):
    """Telling other programs."""

    webhook: Annotated[
        Annotated[str, Meta(pattern=r"\A(https?://[!-~]+)?\Z")],
        SECRET,
        doc("A URL to POST the job's stats to when it finishes, fails or pauses itself."),
    ] = ""


class UploadSettings(Section, frozen=True):
    """Copying the job to S3. See [Delivery](delivery.md#s3)."""

    to: Annotated[
        Line,
        doc("`s3://BUCKET/PREFIX`. Archives go up as they close, and the rest at the end."),
    ] = ""
    endpoint: Annotated[
        Line, doc("The server's URL. Unset, the AWS configuration names it, or else it is AWS.")
    ] = ""
    remove_local: Annotated[
        bool,
        doc("Remove each archive from the disk once its copy has been read back whole."),
    ] = False
    retry_seconds: Annotated[
        Seconds, doc("How long a foreground crawl that has ended waits out an outage of S3.")
    ] = 120

    def __post_init__(self) -> None:
        if self.to and not re.fullmatch(r"s3://[\w.-]{3,255}(/.{0,500})?", self.to, re.A):
            raise ValueError("to must be s3://BUCKET or s3://BUCKET/PREFIX")
        if {".", ".."} & set(self.to.split("/")):
            raise ValueError("to cannot have . or .. as a part of its prefix")
        if self.endpoint and not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", self.endpoint):
            raise ValueError("endpoint must be an http:// or https:// URL, with no password")


class Settings(Section, frozen=True):
    format_version: int = FORMAT_VERSION
    operator: OperatorSettings = field(default_factory=OperatorSettings)
    scope: ScopeSettings = field(default_factory=ScopeSettings)
    limits: LimitSettings = field(default_factory=LimitSettings)
    politeness: PolitenessSettings = field(default_factory=PolitenessSettings)
    robots: RobotsSettings = field(default_factory=RobotsSettings)
    retry: RetrySettings = field(default_factory=RetrySettings)
    fetch: FetchSettings = field(default_factory=FetchSettings)
    login: LoginSettings = field(default_factory=LoginSettings)
    network: NetworkSettings = field(default_factory=NetworkSettings)
    dns: DnsSettings = field(default_factory=DnsSettings)
    extract: ExtractSettings = field(default_factory=ExtractSettings)
    video: VideoSettings = field(default_factory=VideoSettings)
    browser: BrowserSettings = field(default_factory=BrowserSettings)
    traps: TrapSettings = field(default_factory=TrapSettings)
    archive: ArchiveSettings = field(default_factory=ArchiveSettings)
    dedup: DedupSettings = field(default_factory=DedupSettings)
    plugins: PluginSettings = field(default_factory=PluginSettings)
    frontier: FrontierSettings = field(default_factory=FrontierSettings)
    recover: RecoverSettings = field(default_factory=RecoverSettings)
    engine: EngineSettings = field(default_factory=EngineSettings)
    checkpoint: CheckpointSettings = field(default_factory=CheckpointSettings)
    cluster: ClusterSettings = field(default_factory=ClusterSettings)
    notify: NotifySettings = field(default_factory=NotifySettings)
    upload: UploadSettings = field(default_factory=UploadSettings)
    overrides: dict[str, Table] = {}

    def __post_init__(self) -> None:
        proxy = self.network.parsed_proxy
        if self.dns.resolver == "proxy" and not (proxy and proxy.takes_names):
            raise ValueError('dns.resolver = "proxy" needs network.proxy, as http:// or socks5h://')

    @property
    def leaves_names(self) -> bool:
        """The proxy looks names up, and we ask no name server."""
        proxy = self.network.parsed_proxy
        return proxy is not None and (proxy.scheme == "socks5h" or self.dns.resolver == "proxy")


# The sections and keys that can differ from one host or URL prefix to the next.
OVERRIDABLE = (
    *("scope", "politeness", "robots", "retry", "fetch", "extract", "video", "traps"),
    *("limits.max-host-documents", "limits.max-host-bytes", "archive.rules"),
    *("network.proxy", "network.proxy-user", "network.proxy-password"),
    *("browser.mode", "browser.behaviour", "browser.screenshots", "browser.timeout-seconds"),
    *("browser.max-requests", "browser.max-steps", "browser.max-routes"),
)

# Those that can differ from one node of a cluster to the next. Every secret is among them.
OF_ONE_NODE = (
    *("engine", "dns", "login", "notify", "frontier.active-hosts", "checkpoint.keep"),
    *("network.max-connections", "network.max-connections-per-address"),
    *("network.max-bytes-per-second", "network.bind-address"),
    *("network.proxy", "network.proxy-user", "network.proxy-password"),
    *("archive.prefix", "archive.suffix", "archive.max-bytes", "archive.compression-level"),
    *("dedup.index-location", "dedup.since", "cluster.redis", "cluster.name", "cluster.ca-file"),
    *("browser.path", "browser.tabs", "browser.max-memory-bytes", "browser.behaviour"),
)
