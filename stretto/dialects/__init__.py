"""The IR: `prim` scalars and memory, `cfg` branches, `loop` regions and `mach` instructions."""
