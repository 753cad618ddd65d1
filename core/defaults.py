"""Defaults that the library and the command line share. `--help` imports this, so it imports nothing."""

PRIOR_WEIGHT = 3.0
"""How many links a dictionary entry, or a known link, counts as."""
