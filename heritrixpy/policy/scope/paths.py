"""Rules that reject the ever longer paths that broken relative links produce."""

from heritrixpy.policy.scope.rule import Candidate, Context, Decide, Rule
from heritrixpy.settings.schema import Positive
from heritrixpy.urls.parse import path_of


def _repeats(segments: list[str], most: int) -> bool:
    for period in range(1, len(segments) // (most + 1) + 1):
        run = 0
        for place in range(period, len(segments)):
            run = run + 1 if segments[place] == segments[place - period] else 0
            # Dates and map tiles repeat numbers, as in /01/01/01/, and are no trap.
            if run >= period * most and not "".join(segments[place - run : place]).isdigit():
                return True
    return False


class PathologicalPath(Rule, frozen=True):
    """Reject a run of directories that comes more than `max-repetitions` times in a row."""

    max_repetitions: Positive | None = None

    def bind(self, context: Context) -> Decide:
        most = self.max_repetitions or context.settings.max_repetitions

        def decide(candidate: Candidate) -> bool | None:
            parts = candidate.url.split("/")
            if len(parts) <= most + 4 or len(parts) - len({*parts}) < most:
                return None
            return False if _repeats(path_of(candidate.url).split("/")[1:-1], most) else None

        return decide


class TooManyPathSegments(Rule, frozen=True):
    """Reject a URL with more than `max-path-depth` slashes."""

    max_path_depth: Positive | None = None

    def bind(self, context: Context) -> Decide:
        most = self.max_path_depth or context.settings.max_path_depth
        return lambda candidate: False if candidate.url.count("/") > most else None
