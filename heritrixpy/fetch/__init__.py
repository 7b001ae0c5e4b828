"""The network: DNS, TLS and HTTP, recorded as they cross the wire."""
