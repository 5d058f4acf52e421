"""Stretto: a loop optimiser and back end for in-order RISC-V cores."""
