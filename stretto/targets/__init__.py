"""Writers of assembly and LLVM IR."""
