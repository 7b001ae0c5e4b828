"""/metrics: each job's stats, for Prometheus."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

from heritrixpy.job.status import JobState, Stats
from heritrixpy.util.version import VERSION
from heritrixpy.web.replies import Reply

# Each metric's field of the stats, and its help.
_COUNTERS = {
    "documents": ("documents", "Responses, apart from DNS and robots.txt."),
    "downloaded_bytes": ("bytes", "Bytes downloaded."),
    "running_seconds": ("seconds", "Time spent crawling."),
    "rendered_pages": ("rendered", "Pages and routes that were opened in the browser."),
    "trapped_links": ("trapped", "Links that were cut off as traps."),
}
_GAUGES = {
    "discovered_urls": ("discovered", "URLs seen."),
    "queued_urls": ("queued", "URLs still to fetch."),
    "retired_urls": ("retired", "Queued URLs on hosts that are down or over budget."),
    "failed_urls": ("failures", "URLs whose last fetch failed, with an error status or none."),
    "fetched_seeds": ("seeds_fetched", "Seeds that answered."),
    "requests_under_way": ("fetching", "Requests under way."),
    "active_hosts": ("active_hosts", "Hosts in memory."),
}


class _Jobs(Collector):
    def __init__(self, jobs: list[Stats]) -> None:
        self._jobs = jobs

    def collect(self) -> Iterator[Metric]:
        yield InfoMetricFamily("heritrixpy_build", "The release.", {"version": VERSION})
        for kind, metrics in ((CounterMetricFamily, _COUNTERS), (GaugeMetricFamily, _GAUGES)):
            for name, (field, text) in metrics.items():
                family = kind(f"heritrixpy_{name}", text, labels=["job"])
                for job in self._jobs:
                    family.add_metric([job.name], getattr(job, field))
                yield family
        states = GaugeMetricFamily(
            "heritrixpy_job_state", "1 for the state that a job is in.", labels=["job", "state"]
        )
        urls = CounterMetricFamily(
            "heritrixpy_urls", "Lines of crawl.log.", labels=["job", "disposition"]
        )
        problems = CounterMetricFamily(
            "heritrixpy_problems", "URLs that had a problem.", labels=["job", "cause"]
        )
        uploads = GaugeMetricFamily(
            "heritrixpy_upload_state", "1 for the state of a job's upload.", labels=["job", "state"]
        )
        left = GaugeMetricFamily(
            "heritrixpy_upload_bytes_left", "Bytes of closed archives not on S3.", labels=["job"]
        )
        for job in self._jobs:
            if job.upload:
                left.add_metric([job.name], job.upload.bytes_left)
                for name in ("pending", "failing", "held", "done"):
                    uploads.add_metric([job.name, name], job.upload.state == name)
            for state in JobState:
                states.add_metric([job.name, state], job.state == state)
            for disposition in ("succeeded", "failed", "disregarded"):
                urls.add_metric([job.name, disposition], getattr(job, disposition))
            for problem in job.problems:
                problems.add_metric([job.name, problem.cause], problem.urls)
        yield from (states, urls, problems, uploads, left)


def metrics(jobs: list[Stats], accept: str) -> Reply:
    registry = CollectorRegistry()
    registry.register(_Jobs(jobs))
    ProcessCollector(registry=registry)
    encode, kind = choose_encoder(accept)
    return Reply(encode(registry), kind)
