"""Root certificates, for systems where OpenSSL's own search finds none, such as macOS."""

import os
import ssl

import certifi


def more_roots() -> str | None:
    """A file to trust beside OpenSSL's defaults, unless the environment says whom to trust."""
    if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        return None
    return ssl.get_default_verify_paths().cafile or certifi.where()
