"""Reordering models and constraints."""
