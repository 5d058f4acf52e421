"""From scalars to instructions: legalisation, selection, and the clean-up after it."""
