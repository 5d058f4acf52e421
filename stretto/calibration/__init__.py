"""Measures a core with generated microbenchmarks, and builds its model."""
