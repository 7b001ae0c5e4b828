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


def is_headless_shell(program: str) -> bool:
    return "headless" in os.path.basename(program)


def find_chromium(path: str, is_visible: bool = False) -> str:
    """The program at `path`, or with no `path` the first that is installed. "" if there is none."""
    programs = [it for it in _PROGRAMS if not (is_visible and is_headless_shell(it))]
    found = (shutil.which(os.path.expanduser(it)) for it in ([path] if path else programs))
    return next((os.path.abspath(it) for it in found if it), "")
