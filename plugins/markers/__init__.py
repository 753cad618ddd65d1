"""Markers: translations and walls that the user imposes on the input."""
