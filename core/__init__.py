"""Phrase-based statistical translation and word alignment, with every technique a plugin.

The names here are for using phraseloom. Those for writing a plugin are in `phraseloom.api`.
"""
