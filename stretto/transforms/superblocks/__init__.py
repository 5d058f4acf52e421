"""Branch prediction, superblock formation, and the passes that prepare for it or profit from it."""
