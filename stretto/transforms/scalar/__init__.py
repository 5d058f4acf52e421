"""Clean-up and memory optimisation on plain blocks."""
