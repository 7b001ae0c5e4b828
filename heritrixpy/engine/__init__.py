"""The crawl loop: one run of one job."""
