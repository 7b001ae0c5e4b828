"""Finds Chromium or Chrome on this machine."""

import os
import shutil

# The headless shell comes first because it takes the least CPU time and memory.
_PROGRAMS = (
    *("chromium-headless-shell", "chrome-headless-shell", "headless_shell"),
    *("chromium", "chromium-browser", "google-chrome-stable", "google-chrome", "chrome"),
    *(
        f"{folder}/{name}.app/Contents/MacOS/{name}"
        for name in ("Chromium", "Google Chrome")
        for folder in ("/Applications", "~/Applications")
    ),
)


def find_chromium(path: str) -> str:
    """The program at `path`, or with no `path` the first that is installed. "" if there is none."""
    found = (shutil.which(os.path.expanduser(it)) for it in ([path] if path else _PROGRAMS))
    return next((os.path.abspath(it) for it in found if it), "")
