"""Root certificates, for systems where OpenSSL's own search finds none, such as macOS."""

import os
import ssl

import certifi


def more_roots() -> str | None:
    """Returns a file of roots to add to OpenSSL's, or None if the environment names its own."""
    if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        return None
    return ssl.get_default_verify_paths().cafile or certifi.where()
