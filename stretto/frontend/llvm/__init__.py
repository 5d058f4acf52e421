"""Reads LLVM IR. llvmlite verifies and normalises it; the rest of this package parses the normal form."""
