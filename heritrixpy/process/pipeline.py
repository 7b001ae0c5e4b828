"""From a capture to a result: digest, processors, extract, scope, encode. Run in the workers."""

import traceback
from collections.abc import Collection, Generator, Iterator
from functools import partial
from itertools import zip_longest

from msgspec import msgpack
from msgspec.structs import replace

from heritrixpy.archive.files import chosen_formats
from heritrixpy.archive.format import ArchiveEntry, Fields
from heritrixpy.dedup.marks import MAYBE_TRAP
from heritrixpy.extract.http import location
from heritrixpy.extract.links import EXTRACTORS, Extraction, extract, forbids_following
from heritrixpy.extract.processor import Response
from heritrixpy.extract.sign_in import asks_to_sign_in, sign_out_links
from heritrixpy.http.payload import decoded, digest, payload
from heritrixpy.model import (
    BOT_CHALLENGE,
    DUPLICATE,
    LINKS_UNREAD,
    LINKS_UNREADABLE,
    LOGGED_OUT,
    LOGIN_REQUIRED,
    NOFOLLOW,
    SIGN_OUT,
    TOO_MANY_LINKS,
    WITHHELD,
    Capture,
    CrawlURI,
    Failure,
    FetchStatus,
    Hop,
    Outcome,
    Outlink,
    Result,
)
from heritrixpy.policy.scope.chain import Scope
from heritrixpy.policy.scope.rule import Candidate
from heritrixpy.policy.traps.challenge import is_challenge
from heritrixpy.policy.traps.signals import DEEP, chain_signal, trap_signals
from heritrixpy.process.messages import Setup, Task
from heritrixpy.process.parts import SPIDER, make_processors
from heritrixpy.process.redirects import is_gate, leads_back
from heritrixpy.settings.overrides import JobSettings
from heritrixpy.settings.schema import Settings
from heritrixpy.urls.parse import BadURL, host_of, is_web, normalize, site_of
from heritrixpy.urls.seen_keys import REDIRECT_SALT, SeenKeys, fingerprint
from heritrixpy.util.spool import Blob, size_of

_TRUNCATIONS = {"length": "lenTrunc", "time": "timeTrunc", "disconnect": "disconnectTrunc"}
_NOTED_CAUSES = (LOGGED_OUT, LOGIN_REQUIRED, WITHHELD, *LINKS_UNREAD, *LINKS_UNREADABLE)
_FOLLOWED = (Hop.LINK, Hop.GUESS)
_DEPTH_LIMITS = ("scope.max-hops", "scope.max-redirects")
_REMEMBERED_LINKS = 25_000
_LINK_BYTES_HELD = 20_000


class _Recent:
    """A set that forgets what has not been added for a while."""

    def __init__(self) -> None:
        self.new: set[str] = set()
        self.old: set[str] = set()

    def add(self, url: str) -> None:
        self.new.add(url)
        if len(self.new) > _REMEMBERED_LINKS:
            self.old, self.new = self.new, set()

    def discard(self, urls: set[str]) -> None:
        self.new -= urls
        self.old -= urls

    def among(self, urls: Collection[str]) -> set[str]:
        return self.new.intersection(urls) | self.old.intersection(urls)

    def __contains__(self, url: str) -> bool:
        return url in self.new or url in self.old


class Pipeline:
    def __init__(self, setup: Setup, number: int) -> None:
        self._settings = JobSettings(setup.settings)
        self.scope = Scope(self._settings, setup.prefixes, setup.exclusions)
        self._key = SeenKeys(self._settings.base.frontier.canonicalize)
        self._scratch = setup.scratch
        self._number = number
        # A site's pages repeat each other's links, and the frontier needs to hear of each once.
        # A spider is told of them all, and may refuse on one page what it takes on the next.
        self._remembers = SPIDER not in setup.processors
        self._accepted = _Recent()
        self._unsettled = _Recent()
        base = self._settings.base
        self._processors = make_processors(base, setup.processors)
        self._extract = partial(extract, plug_ins=EXTRACTORS.plug_ins(base.plugins.extractors))

    def process(self, tasks: list[Task]) -> list[Result]:
        """All take each step before any takes the next. Warm caches make that a tenth quicker."""
        results: dict[int, Result] = {}
        for step in zip_longest(*map(self._guarded, tasks)):
            results |= {number: result for number, result in enumerate(step) if result}
        return [results[number] for number in range(len(tasks))]

    def _guarded(self, task: Task) -> Iterator[Result | None]:
        try:
            yield (yield from self._steps(task.uri, task.capture, task.skip_extraction_reason))
        except OSError:
            raise
        except Exception as error:
            failure = Failure(FetchStatus.RUNTIME_ERROR, "runtime-error", repr(error))
            yield Result(Outcome.of_failure(task.uri, failure), traceback=traceback.format_exc())

    def _steps(
        self, uri: CrawlURI, capture: Capture, skip_extraction_reason: str
    ) -> Generator[None, None, Result]:
        settings = self._settings.for_url(uri.url)
        if not is_web(uri.url):
            entry = ArchiveEntry(uri, capture, "text/dns", digest(payload(capture)), [])
            outcome = self._outcome(entry, list(capture.annotations), skip_extraction_reason)
            return Result(outcome, self._records(entry, settings))

        response = Response(uri, capture, settings.extract, self._extract)
        yield from _pause(response)

        notes = response.notes
        notes += capture.annotations
        if capture.truncated:
            notes.append(_TRUNCATIONS[capture.truncated])
        candidate = Candidate(uri.url, uri.hops, uri.via, uri.seed, capture.status, response.mime)
        rule = self.scope.against_writing(candidate)
        response.is_written = not rule
        counters: dict[str, dict[str, int]] = {}
        errors = ""
        read = partial(decoded, capture)
        if not skip_extraction_reason and is_challenge(
            capture.status, capture.headers, response.start, read
        ):
            skip_extraction_reason = BOT_CHALLENGE
        if skip_extraction_reason:
            notes.append(skip_extraction_reason)
            response.extraction = Extraction()
        elif self._processors and not uri.is_prerequisite:
            errors = self._run_processors(response, counters)
            if response.original and capture.status == 304:  # It is judged as what it stands for.
                rule = self.scope.against_writing(
                    replace(candidate, status=200, mime=response.mime)
                )
        if uri.seed and not capture.has_login and asks_to_sign_in(response):
            notes.append(LOGIN_REQUIRED)
        yield from _pause(response)

        extraction = response.extraction
        seen = (
            trap_signals(uri, extraction.links, lambda: response.body) if response.charset else []
        )
        if len(uri.hops) > DEEP and settings.scope.max_hops is None and settings.traps.chain_pages:
            chain = chain_signal(uri, extraction.links, lambda: response.body)
            seen = [chain, *seen] if chain.links else seen
        yield from _pause(response)

        obeys = settings.robots.policy == "obey" and settings.robots.obey_meta
        barred: dict[str, str] = {}
        if obeys and forbids_following(response, settings.robots.agent):
            notes.append("nofollow")
            followed = (url for url, it in extraction.links.items() if it.hop in _FOLLOWED)
            barred = dict.fromkeys(followed, NOFOLLOW)
        if capture.has_login and settings.login.avoid_sign_out:
            barred |= dict.fromkeys(sign_out_links(response, extraction.links), SIGN_OUT)

        metadata = _metadata(response) + [("annotation", MAYBE_TRAP)] * bool(seen)
        entry = ArchiveEntry(
            uri, capture, response.mime, response.digest, metadata, response.original
        )
        yield from _pause(response)

        records = {} if rule else self._records(entry, settings)
        yield from _pause(response)

        if not records:
            notes.append(f"unwritten:{rule or DUPLICATE}")
        outcome = self._outcome(entry, notes, skip_extraction_reason)
        target = outcome.redirect
        opens = target and leads_back(uri, capture, target) and is_gate(uri, capture)
        key = response.payload_key
        revisit_template = (
            msgpack.encode(replace(entry, capture=replace(capture, body=b""))) if key else b""
        )
        # Last, since a link counts as reported once it has been through here.
        outlinks = self._outlinks(uri, extraction, settings, barred, target if opens else "")
        for signal in seen:  # These may be cut, and must be reported again from a sounder page.
            self._accepted.discard(set(signal.links) & {link.url for link in outlinks})
        return Result(
            outcome,
            records,
            outlinks,
            extraction.bad_links,
            extraction.traceback + errors,
            extraction.counts,
            seen,
            counters,
            key,
            revisit_template,
            response.page,
        )

    def _run_processors(self, response: Response, counters: dict[str, dict[str, int]]) -> str:
        """Returns the tracebacks. A response is archived whatever becomes of them."""
        errors = ""
        for name, processor in self._processors.items():
            response.counters = {}
            try:
                processor.process(response)
            except Exception:
                response.note("processor-error")
                errors += traceback.format_exc()
            counters[name] = response.counters
        return errors

    def _records(self, entry: ArchiveEntry, settings: Settings) -> dict[str, Blob]:
        return {
            name: format.records(entry, settings.archive, self._scratch)
            for name, format in chosen_formats(settings.archive).items()
            if name == "warc" or not entry.original
        }

    def _outcome(
        self, entry: ArchiveEntry, notes: list[str], skip_extraction_reason: str
    ) -> Outcome:
        uri, capture = entry.uri, entry.capture
        redirect = _redirect(uri, capture)
        is_stuck = redirect and leads_back(uri, capture, redirect) and not is_gate(uri, capture)
        cause = (
            "redirect-loop"
            if is_stuck
            else _cause(uri, capture, skip_extraction_reason) or _noted(notes)
        )
        if not (cause or redirect) and location(capture.status, capture.headers):
            cause = "bad-redirect"
        return Outcome(
            uri,
            capture.status,
            began=capture.began,
            took=capture.took,
            size=size_of(capture.body),
            head_size=len(capture.head),
            mime=entry.mime,
            digest=entry.digest,
            annotations=tuple(notes),
            cause=cause,
            redirect=redirect,
            worker=self._number,
        )

    def _outlinks(
        self,
        uri: CrawlURI,
        extraction: Extraction,
        settings: Settings,
        barred: dict[str, str],
        comes_back: str,
    ) -> list[Outlink]:
        """`barred` has the links that the page itself rules out, each with the setting."""
        outlinks = []
        is_entry = uri.seed or (bool(uri.hops) and not uri.hops.strip(Hop.REDIRECT))
        reported = set() if is_entry else self._accepted.among(extraction.links)
        for url, (hop, _) in extraction.links.items():
            is_redirect = hop == Hop.REDIRECT
            if (url in reported and not is_redirect) or not is_web(url):
                continue
            # Many sites redirect every path to their front page, which is a seed's to find.
            if is_redirect and uri.is_prerequisite and not url.endswith(".txt"):
                continue
            seed = is_redirect and uri.seed and settings.scope.seed_redirects
            rule = self.scope.against_fetching(Candidate(url, uri.hops + hop, uri.url, seed))
            is_wanted = rule in _DEPTH_LIMITS and self._is_in_site(url, hop, uri)
            if barred and url in barred:
                rule, is_wanted = barred[url], not rule and barred[url] == NOFOLLOW
            # A rejected or guessed URL is reported again if it is found or judged in another way.
            unsettled = f"{hop}{rule} {url}" if rule or hop == Hop.GUESS else ""
            if unsettled and unsettled in self._unsettled and not is_entry:
                continue
            key = self._key(url)
            # A redirect that only adds a session id or a www. must not pass for a repeat.
            if url == comes_back or (is_redirect and url != uri.url and key == self._key(uri.url)):
                key = fingerprint(url, REDIRECT_SALT)
            if self._remembers:
                (self._unsettled if unsettled else self._accepted).add(unsettled or url)
            is_wanted = is_wanted and hop != Hop.GUESS
            outlinks.append(Outlink(url, key, hop, rule, seed and not rule, is_wanted))
        return _with_way_on(uri, outlinks) if is_entry else outlinks

    def _is_in_site(self, url: str, hop: str, page: CrawlURI) -> bool:
        """Whether the scope would take this link from a seed."""
        return not self.scope.against_fetching(Candidate(url, hop, page.url))


def _with_way_on(seed: CrawlURI, outlinks: list[Outlink]) -> list[Outlink]:
    """If the scope leaves a seed nowhere to go, its redirect or a link within its site is a gap."""
    onward = [it for it in outlinks if it.hop in (Hop.LINK, Hop.REDIRECT) and it.url != seed.url]
    if any(link.is_wanted or not link.rejected_by for link in onward):
        return outlinks
    for link in onward:
        is_own = link.hop == Hop.REDIRECT or site_of(host_of(link.url)) == site_of(
            host_of(seed.url)
        )
        if is_own and link.rejected_by != SIGN_OUT:
            return [replace(it, is_wanted=True) if it is link else it for it in outlinks]
    return outlinks


def _pause(response: Response) -> Iterator[None]:
    """For the rest of the batch. Small responses may decode to gigabytes, so it holds little."""
    response.forget_body()
    if response.link_bytes <= _LINK_BYTES_HELD:
        yield


def _metadata(response: Response) -> Fields:
    uri, capture, links = response.uri, response.capture, response.extraction.links
    fields = [("via", uri.via), ("hopsFromSeed", uri.hops)] if uri.hops else []
    if uri.seed:
        fields.append(("seed", ""))
    fields += [("sourceTag", uri.source), ("fetchTimeMs", str(int(capture.took * 1000)))]
    if response.charset:
        fields.append(("charsetForLinkExtraction", response.charset))
    fields += [("annotation", annotation) for annotation in response.notes]
    if capture.interim.strip():
        fields.append(("interimResponses", capture.interim.decode("latin-1")))
    return fields + [("outlink", f"{url} {hop} {context}") for url, (hop, context) in links.items()]


def _cause(uri: CrawlURI, capture: Capture, skip_extraction_reason: str) -> str:
    if skip_extraction_reason == BOT_CHALLENGE:
        return skip_extraction_reason
    if capture.status in (404, 410) and uri.hops.endswith((Hop.GUESS, Hop.INFERRED)):
        return ""  # Nobody said that it was there.
    if capture.request and capture.status >= 400:
        return f"http-{capture.status}"
    return f"cut-short-{capture.truncated}" if capture.truncated else skip_extraction_reason


def _noted(notes: list[str]) -> str:
    """The cause that the annotations of a whole response give, if any."""
    if not notes:
        return ""
    names = {TOO_MANY_LINKS if note.startswith("dol:") else note for note in notes}
    return next((name for name in _NOTED_CAUSES if name in names), "")


def _redirect(uri: CrawlURI, capture: Capture) -> str:
    try:
        target = location(capture.status, capture.headers)
        return normalize(target, uri.url) if target else ""
    except BadURL:
        return ""
