"""Feature functions."""
