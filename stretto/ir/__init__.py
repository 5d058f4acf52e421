"""Building and editing the IR, below every analysis and pass."""
