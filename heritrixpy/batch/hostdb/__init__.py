"""The HostDB, with each host's counts, DNS checks, home pages and aggregates."""
