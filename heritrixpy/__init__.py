"""An archival web crawler. The names in `__all__` are public; everything else is internal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from heritrixpy.util.version import VERSION as __version__

if TYPE_CHECKING:
    from heritrixpy.extract.plugin import Extractor
    from heritrixpy.extract.processor import Processor
    from heritrixpy.heritrix.bundle import bundle_manifest
    from heritrixpy.heritrix.hoppath import hop_path
    from heritrixpy.heritrix.mapper import RecoveryLogMapper
    from heritrixpy.plugins.views import Document, Links, Response
    from heritrixpy.policy.scope.rule import Candidate, Rule
    from heritrixpy.reports.plugin import Fetch, JobSnapshot, Report
    from heritrixpy.spider.page import PageInfo
    from heritrixpy.spider.visitor import Spider
    from heritrixpy.util.errors import CrawlError

__all__ = [
    "Candidate",
    "CrawlError",
    "Document",
    "Extractor",
    "Fetch",
    "JobSnapshot",
    "Links",
    "PageInfo",
    "Processor",
    "RecoveryLogMapper",
    "Report",
    "Response",
    "Rule",
    "Spider",
    "__version__",
    "bundle_manifest",
    "hop_path",
]

# Loaded on first use, since every command and every worker imports this package.
_MODULES = {
    "Candidate": "policy.scope.rule",
    "CrawlError": "util.errors",
    "Document": "plugins.views",
    "Extractor": "extract.plugin",
    "Fetch": "reports.plugin",
    "JobSnapshot": "reports.plugin",
    "Links": "plugins.views",
    "PageInfo": "spider.page",
    "Processor": "extract.processor",
    "Report": "reports.plugin",
    "Response": "plugins.views",
    "Rule": "policy.scope.rule",
    "Spider": "spider.visitor",
    "RecoveryLogMapper": "heritrix.mapper",
    "bundle_manifest": "heritrix.bundle",
    "hop_path": "heritrix.hoppath",
}

if not TYPE_CHECKING:  # A type checker would take it to mean that any name can be imported.

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
