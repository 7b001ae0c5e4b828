"""Adding a pattern to `scope.exclude`, of a job and of the later runs of its collection."""

from typing import TYPE_CHECKING

import tomlkit

from heritrixpy.reports.patterns.exclusion import exclusion_of
from heritrixpy.reports.patterns.records import ExclusionPreview
from heritrixpy.service.collections.options import CollectionOptions
from heritrixpy.service.results import Done

if TYPE_CHECKING:
    from heritrixpy.service.home import Service


def _collection_of(service: "Service", job: str) -> str:
    """Empty unless the job is a run of a collection that can have more."""
    keeper = service.collections.keeper_of(job)
    return keeper.name if keeper and not keeper.ledger.definition.is_removed else ""


async def preview(service: "Service", job: str, pattern: str, examples: int) -> ExclusionPreview:
    await service.pool(exclusion_of, pattern)
    found = await service.analyses.preview(service.job(job), pattern, examples)
    found.collection = _collection_of(service, job)
    return found


async def exclude(service: "Service", job: str, pattern: str, this_run_only: bool) -> Done:
    """Adding a pattern twice changes nothing, so a call that failed halfway can be repeated."""
    await service.pool(exclusion_of, pattern)
    addition = f"scope.exclude+={tomlkit.string(pattern).as_string()}"
    done = await service.editor(job).set([addition])
    collection = "" if this_run_only else _collection_of(service, job)
    if collection:
        await service.collections.curator(collection).change(CollectionOptions(set=[addition]))
    later = f" and from the later runs of {collection}" if collection else ""
    return Done(f"Excluded from {job}{later}; what is captured stays archived", 1, done.warnings)
