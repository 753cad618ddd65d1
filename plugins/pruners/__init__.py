"""Pruners of the phrase table."""
