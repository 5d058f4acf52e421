"""Counts the cycles of a run on a machine model."""
