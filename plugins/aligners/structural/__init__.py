"""Aligning the phrases of two dependency trees (Nakazawa, Yu and Kurohashi 2007)."""
