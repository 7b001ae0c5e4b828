"""What the job runners of one process share."""

from pathlib import Path

from twisted.internet.defer import DeferredSemaphore

from heritrixpy.engine.runtime import Runtime


class Owner:
    def __init__(self, runtime: Runtime, webhook: str = "") -> None:
        self.runtime = runtime
        self.thread = runtime.thread("status")
        """For quick writes, in order."""
        self.pool = runtime.thread("operations", 4)
        self.checksum_pool = runtime.thread("checksums", 4)
        self.upload_slots = DeferredSemaphore(4)
        self.failing_uploads: set[Path] = set()
        self.jobs_with_new_archives: set[str] = set()
        """Their names, until WASAPI takes them."""
        self.webhook = webhook
        """For jobs that set no notify.webhook."""

    def schedule(self) -> None:
        """Called when a job is queued, paused or has ended. A service then launches queued jobs."""

    def has_free_place(self) -> bool:
        """Whether one more job may run now."""
        return True

    def why_queued(self) -> str:
        """What a queued job waits for."""
        return ""

    def collection_of(self, job: str) -> str:
        """The name of the collection that a job is a run of, if any."""
        return ""

    def close(self) -> None:
        self.thread.close()
        self.pool.close()
        self.checksum_pool.close()
