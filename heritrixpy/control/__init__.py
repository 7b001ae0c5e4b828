"""The operations on a service, and the protocols that carry them."""
