"""The worker processes, which turn a capture into links and records."""
