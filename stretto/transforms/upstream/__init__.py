"""Conversions between the upstream dialects and ours."""
