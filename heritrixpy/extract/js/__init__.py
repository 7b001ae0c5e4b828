"""Finding URLs in JavaScript and JSON without running them."""
