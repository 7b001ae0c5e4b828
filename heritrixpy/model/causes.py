"""The causes, annotations and contexts that several packages name."""

from typing import Final

BOT_CHALLENGE = "bot-challenge"
TOO_MANY_LINKS = "too-many-links"
NOFOLLOW = "robots.obey-meta"
SIGN_OUT = "login.avoid-sign-out"
"""With NOFOLLOW, the settings that reject a link for what its page says of it."""
PROFILE_ONLY = "profile-only"
"""Rejects a link that shows what a seed loses if its redirect is wrongly taken for a profile."""
LOGGED_OUT = "logged-out"
"""The cause of a sign-in page in place of the content, on a site that we have a login for."""
LOGIN_REQUIRED = "login-required"
"""The cause of a page that our account may not see, or of a seed that needs a login."""
LOGIN_ELSEWHERE = "login-elsewhere"
"""A seed that has a login has redirected to this page, on a site that has none."""
SESSION_EXPOSED = "session-exposed"
"""The site has written its session cookie where masking would break the capture."""
WITHHELD = "cookies-withheld"
"""The server's certificate was bad, so the request went without its secrets."""
ADDRESS_REFUSED = "address-not-public"
NO_ROOM = "no-room"
"""The cause of a response that does not fit on the disk."""
OUT_OF_MEMORY = "extract-out-of-memory"
"""The cause of a capture whose reading took more than `engine.worker-memory-bytes`."""
NOT_STORED = "not-stored"
"""The cause of a response that killed its worker even when it was not read for links."""
LIVE_CUT, TOO_MANY_SEGMENTS, DRM = "live-stream-cut", "too-many-segments", "drm"
"""The causes of a stream's manifest of which some segments, or all, are not fetched."""
NOT_MEDIA = "not-media"
"""The cause of a page, or the like, that came in place of a playlist or a segment."""
LINKS_UNREAD = (
    OUT_OF_MEMORY,
    "worker-died",
    "extract-timeout",
    "extract-error",
    "extract-too-large",
    TOO_MANY_LINKS,
    LIVE_CUT,
    TOO_MANY_SEGMENTS,
    NOT_MEDIA,
)
"""Causes of a whole capture with unread links, which another try or a setting may read."""
LINKS_UNREADABLE = (DRM, "extract-too-deep", "extract-unreadable", "url-too-long")
"""Causes of a whole capture with links that nothing could read."""
NO_BROWSER, NO_SANDBOX = "no-browser", "no-sandbox"
RENDER_TIMEOUT, RENDER_CRASHED = "render-timeout", "render-crashed"
RENDER_OUT_OF_MEMORY = "render-out-of-memory"
TOO_MANY_REQUESTS, TOO_MANY_STEPS = "render-too-many-requests", "render-too-many-steps"
TOO_MANY_ROUTES = "render-too-many-routes"
"""With the seven before it, the causes of a page that was not rendered to its end."""
BEHAVIOUR_FAILED = "behaviour-failed"
"""The cause of a page in which the script of `browser.behaviour` threw an exception."""
NODE_MISSING, TOO_LARGE_TO_SHARE = "render-node-missing", "render-too-large-to-share"
"""The causes of a page that did not get a response which another node has archived."""
DUPLICATE: Final = "duplicate"
"""The annotation of a capture whose payload is stored elsewhere. It may go on with a colon."""
NOT_MODIFIED: Final = "notModified"
"""The annotation of a 304, with a colon and the size of the body that it stands for."""
DOUBTED: Final = "doubted"
"""The context of a guess from a script whose real requests a render has shown."""
SCRIPT_FILE: Final = "script"
"""The context of a link in a script file. An inline script's has a fingerprint after it."""
