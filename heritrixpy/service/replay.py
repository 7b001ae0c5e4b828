"""Where a service's jobs are replayed."""


class Replaying:
    def __init__(self) -> None:
        self.origin = ""
        """Empty while nothing is replayed."""
