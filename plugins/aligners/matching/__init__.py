"""Aligners that give each word at most one link, and differ in how they choose among rivals."""
