"""Real wikis, crawled with robots.txt and robots meta tags ignored."""

import os
import re

import pytest
from warcio.archiveiterator import ArchiveIterator

from tests.support.commands import crawl
from tests.support.wikis import articles, dokuwiki, mediawiki, picture

WIKIS = {"dokuwiki": (dokuwiki, 4, "auto"), "mediawiki": (mediawiki, 1, "never")}


@pytest.mark.parametrize("name", os.environ.get("WIKIS", "dokuwiki").split())
def test_wiki_ends_with_every_article_revision_and_file(tmp_path, name):
    """MediaWiki takes over a minute of CPU time, so it runs only if WIKIS names it."""
    wiki, count, mode = WIKIS[name]
    texts, files = articles(count, 3), {f"scan{it}.png": picture(it) for it in range(2)}
    with wiki(tmp_path, texts, files) as url:
        # The wikis link to other sites, and only this host may be asked.
        only_here = {"scope__max_trans_hops": 0, "limits__max_documents": 700}
        crawl(tmp_path / "job", url, robots__policy="ignore", browser__mode=mode, **only_here)
    bodies = []
    for path in (tmp_path / "job").rglob("*.warc.gz"):
        with path.open("rb") as file:
            bodies += [
                record.content_stream().read()
                for record in ArchiveIterator(file)
                if record.rec_type == "response"
            ]
    assert len(bodies) < 600
    assert set(files.values()) <= set(bodies)
    views = [body.decode("latin-1") for body in bodies if b"diff-" not in body]
    for revision in (it for revisions in texts.values() for it in revisions):
        paragraphs = r"\s*</p>\s*<p>\s*".join(map(re.escape, revision.split("\n\n")))
        assert any(re.search(rf"<p>\s*{paragraphs}\s*</p>\s*(?!\s|<p>)", it) for it in views)
