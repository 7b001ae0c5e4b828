"""Endless URL spaces and bot challenges.

One URL of a trap looks like one of a large real site, so no URL is cut for its form. A worker notes
which of a page's links would lead deeper into a trap (`signals`). The host's record of its earlier
pages then decides (`memory`). Views that repeat other pages are judged later, at their turn in the
queue (`repeats`), from what each page held (`facts`) and what each link changes (`patterns`).
"""
