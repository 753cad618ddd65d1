"""Parsers, for source text that comes without trees."""
