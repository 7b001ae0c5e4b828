"""A site to recover, and the journal of its crawl."""

import gzip


def pages(urls):
    return sorted(url for url in urls if url.startswith("http") and not url.endswith("robots.txt"))


def saved(tmp_path, text):
    (tmp_path / "journal").write_bytes(gzip.compress(text.encode()))
    return tmp_path / "journal"
