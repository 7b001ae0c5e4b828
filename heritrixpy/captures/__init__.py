"""Reading archived responses back."""
