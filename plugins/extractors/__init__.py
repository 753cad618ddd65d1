"""Phrase extractors."""
