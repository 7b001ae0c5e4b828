"""The HTTP servers: the web console, its JSON API and metrics, and the search page."""
