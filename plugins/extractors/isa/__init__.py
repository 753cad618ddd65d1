"""Integrated segmentation and alignment (Zhang, Vogel and Waibel 2003)."""
