"""Tuners: fitting the feature weights."""
