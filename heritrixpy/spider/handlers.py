"""The callbacks that a spider may override."""

from heritrixpy.spider.page import PageInfo


class Handlers:
    def handle_link(self, page: PageInfo) -> None:
        """A good HTML page."""

    def handle_non_html_link(self, url: str, parent: str | None, page: PageInfo) -> None:
        """A good response of another type."""

    def handle_external_link(self, url: str, parent: str) -> None:
        """A link that leads outside, once for each page that holds it. It is never fetched."""

    def handle_bad_link(self, url: str, parent: str | None, page: PageInfo | None) -> None:
        """An error status or an endless redirect, or with no `page`, a malformed link."""

    def handle_bad_io(self, url: str, parent: str | None) -> None:
        """No response could be had."""

    def handle_failure(self, url: str, parent: str | None, why: str) -> None:
        """Override this in place of `handle_bad_io` to be told the reason too."""
        self.handle_bad_io(url, parent)

    def handle_redirect(self, url: str, target: str) -> None:
        """The target is treated as a link on the page that linked to `url`."""

    def handle_dead_end(self, url: str, why: str) -> None:
        """The base URL led nowhere, as when it is marked nofollow. Called last."""

    def should_follow(self, url: str, parent: str) -> bool:
        """Asked of each link that stays inside, on each page that holds it."""
        return True
