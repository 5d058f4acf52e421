"""The passes that make, transform and dissolve `loop.loop` ops."""
