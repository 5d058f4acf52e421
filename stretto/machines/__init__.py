"""Registers, the calling convention and the timing models of cores."""
