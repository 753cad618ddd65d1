"""Keeping negations and questions (after Ideue et al. 2012)."""
