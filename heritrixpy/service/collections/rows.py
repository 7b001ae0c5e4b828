"""A run as it is shown and sent."""

from msgspec.structs import asdict

from heritrixpy.service.collections.records import Run
from heritrixpy.service.collections.results import Health, RunRow
from heritrixpy.service.collections.schedule import shown_time
from heritrixpy.util.text import counted


def result_of(run: Run, worse: int) -> str:
    """How it went, in a few words. Empty until it has ended."""
    if not (run.state and run.checks):
        return ""
    parts = ["incomplete" if run.state == "finished" and not run.is_complete else run.state]
    parts += [counted(run.problems, "problem")] if run.problems else []
    if broken := run.checks.broken_seeds:
        parts.append(f"{counted(broken, 'seed')} broken")
    if run.checks.verify != "passed":
        parts.append("verify failed" if run.checks.verify == "failed" else "not verified")
    return ", ".join(parts + [f"{counted(worse, 'seed')} worse"] * bool(worse))


def health_of(run: Run, worse: int) -> Health:
    if not (run.state and run.checks):
        return ""
    if run.state == "failed" or run.checks.verify != "passed":
        return "bad"
    has_faults = run.problems or run.checks.broken_seeds or worse
    return "warning" if has_faults or not run.is_complete else "good"


def run_row(run: Run, zone: str) -> RunRow:
    fields = {key: it for key, it in asdict(run).items() if key in RunRow.__struct_fields__}
    times = {"due": shown_time(run.due, zone), "ended": shown_time(run.ended, zone)}
    worse = len(run.checks.worse) if run.checks else 0
    return RunRow(result=result_of(run, worse), health=health_of(run, worse), **fields | times)
