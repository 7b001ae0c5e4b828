"""What the job runners of one process share."""

from heritrixpy.engine.runtime import Runtime


class Owner:
    def __init__(self, runtime: Runtime, webhook: str = "") -> None:
        self.runtime = runtime
        self.thread = runtime.thread("status")
        """For quick writes, in order."""
        self.pool = runtime.thread("operations", 4)
        self.webhook = webhook
        """For jobs that set no notify.webhook."""

    def schedule(self) -> None:
        """Called when a job is queued or has ended. A service then launches queued jobs."""

    def close(self) -> None:
        self.thread.close()
        self.pool.close()
