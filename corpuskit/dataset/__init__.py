"""A stored corpus as its users see it."""
