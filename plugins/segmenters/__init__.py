"""Segmenters: text to units and back."""
