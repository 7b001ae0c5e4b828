"""Reading archived responses back, and parsing them into pages. `store.Captures` is the entry."""
