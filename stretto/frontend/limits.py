"""Limits on input, well above real use. Beyond them Stretto refuses at once."""

LLVM_VERSION = 22
"""That of llvmlite, which cannot read IR from a newer one."""
MAX_FILE_BYTES = 256 << 20
MAX_NESTING = 100
"""Of types, constants and regions."""
MAX_INTEGER_BITS = 4096
MAX_AGGREGATE_SCALARS = 4096
"""In an aggregate that is used as a value. One in memory may have any size."""
MAX_INITIALISER_BYTES = 256 << 20
"""Up to a variable's last byte that is not zero."""
MAX_VERIFIER_SECONDS = 120
