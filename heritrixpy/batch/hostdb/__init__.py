"""What is known of each host: counts, DNS checks, home pages and aggregates."""
