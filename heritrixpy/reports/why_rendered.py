"""Whether a page was rendered, and why or why not."""

from heritrixpy.frontier.advice import advice_on
from heritrixpy.frontier.renders import ALWAYS, PageStanding, RenderReport, State
from heritrixpy.model import Outcome
from heritrixpy.util.text import counted

_HTML = ("text/html", "application/xhtml+xml")


def _what_came_of(report: RenderReport) -> str:
    finds = [counted(report.new_urls, "URL")] if report.new_urls else []
    finds += [f"{counted(report.new_letters, 'character')} of text"] if report.new_letters else []
    text = f"it found {' and '.join(finds) or 'nothing'} that plain extraction had not"
    if report.unanswered:
        text += f"; {report.unanswered} of its {counted(report.requests, 'request')} failed"
    if report.refused:
        text += f"; {report.refused} was not sent, since it might change something or never end"
    return text


def _reason(page: PageStanding, mode: str) -> str:
    if mode == "always":
        return "browser.mode is always"
    if page.group.name == ALWAYS:
        return "it is a seed" if page.task.uri.seed else "an earlier render lacked something"
    return f"it is one of {counted(page.group.pages, 'page')} that load the same scripts"


def _trouble(report: RenderReport) -> str:
    return ": ".join(filter(None, (report.cause, report.detail, advice_on(report.cause))))


def why_unrendered(report: RenderReport) -> str:
    """For a page that another node has yet to render, or has not rendered to its end."""
    if not report.cause:
        return f"not rendered yet; {report.detail}"
    verdict = "rendered, but not to its end" if report.requests else "not rendered"
    return f"{verdict} ({_trouble(report)})"


def why_rendered(outcome: Outcome, page: PageStanding | None, mode: str) -> str:
    """Returns "" for what is not an HTML page."""
    if not page:
        if outcome.mime not in _HTML or outcome.status not in (200, 304):
            return ""
        if mode == "never":
            return "not rendered, since browser.mode is never"
        return "not rendered: it has no script, is another site's frame, or the browser was off"
    report, record = page.task.report, page.group.record
    if report and not report.requests:
        return f"not rendered ({_trouble(report)})"
    if report:
        cut = f", but not to its end ({_trouble(report)})" if report.cause else ""
        return f"rendered{cut}, since {_reason(page, mode)}; {_what_came_of(report)}"
    if mode == "never":
        return "not rendered, since browser.mode is never"
    if page.state == State.WAITING and page.group.is_due:
        return "not rendered yet; it is in the render queue"
    if not record.rendered:
        return "not rendered, since there was no browser; its markup has its text"
    return (
        f"not rendered: {counted(page.group.pages, 'page')} load the same scripts, and the last "
        f"{record.misses} of them to be rendered found nothing new; browser.mode=always renders all"
    )
