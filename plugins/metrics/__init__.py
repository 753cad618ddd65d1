"""Metrics: judging output."""
