"""What became of a host, for a row of `hosts`."""

from msgspec.structs import replace

from heritrixpy.frontier.advice import setting_for
from heritrixpy.frontier.browse import HostFigures
from heritrixpy.frontier.host import HostState, decode_state
from heritrixpy.frontier.problems import REFUSALS
from heritrixpy.job.status import HostQueue
from heritrixpy.model import Failure
from heritrixpy.service.query_results import HostRow


def _given_up(state: HostState) -> Failure | None:
    healths = [state.dns, *(it.health for it in state.origins.values())]
    return next(filter(None, (it.verdict for it in healths)), None)


def _outcome(host: HostFigures) -> tuple[str, Failure | None]:
    state, trouble = decode_state(host.queue.state), host.trouble
    if host.queue.length:
        if not state.is_down:
            return "", None
        return "failed", Failure(0, state.held_for, "it is down, and is set aside with its queue")
    if host.failures and (verdict := _given_up(state)):
        return "failed", verdict
    if trouble and host.fetched <= host.failures:  # Then nothing of it need be archived whole.
        is_refused = trouble.cause in REFUSALS
        if not host.fetched or (host.fetched == host.failures and _is_of_response(trouble)):
            return "refused" if is_refused else "failed", trouble
    return "done", None


def _is_of_response(trouble: Failure) -> bool:
    return trouble.cause.startswith(("http-", "bot-challenge", "logged-out"))


def host_row(host: HostFigures, wait: HostQueue, limit: str) -> HostRow:
    """`limit` is the setting that has ended the job, if any."""
    if limit and host.queue.snooze_until is not None:
        wait = replace(wait, waiting_for=f"a higher {limit}", until="")
    outcome, why = _outcome(host)
    waits = (wait.waiting_for, wait.until) if host.queue.length else ("", "")
    return HostRow(
        *(host.queue.host, host.urls, host.bytes, host.queue.length),
        *waits,
        fetched=host.fetched,
        failures=host.failures,
        seconds=host.seconds,
        mean=host.mean,
        outcome=outcome,
        cause=why.cause if why else "",
        detail=why.detail if why else "",
        setting=setting_for(why.cause) if why else "",
        tls=",".join(host.tls),
    )
