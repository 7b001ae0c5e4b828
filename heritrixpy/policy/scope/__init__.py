"""Heritrix's decide rules: which URLs belong to a crawl."""
