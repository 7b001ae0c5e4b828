"""The operations on a service, and the protocols that carry them."""

# Whoever reads the command table gets all of it.
import heritrixpy.control.queries  # noqa: F401
