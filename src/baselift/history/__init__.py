"""Recorded runs, and what they say about a model over time."""
