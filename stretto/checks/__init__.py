"""Checkers that share no logic with the passes that they check."""
