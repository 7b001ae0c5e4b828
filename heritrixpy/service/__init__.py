"""The jobs of one process: creating, changing and browsing them."""
