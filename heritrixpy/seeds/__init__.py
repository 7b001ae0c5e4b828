"""Seeds and prefixes, as people type and save them."""
