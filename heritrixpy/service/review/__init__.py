"""Reviewing a job in the service: `qa` and its results, exclusions, and comparisons."""
