"""The forms of a URL: as a browser spells it, as a SURT, and as a key."""
