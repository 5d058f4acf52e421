"""Readers that turn C, LLVM IR and upstream MLIR into our dialects."""
