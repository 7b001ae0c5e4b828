"""Endless URL spaces and bot challenges.

A trap looks like a large real site in any one URL, so no URL is cut for its form. A worker notes
which of a page's links would lead deeper into one (`signals`), and the host's memory of earlier
pages decides (`memory`).
"""
