"""Pages and listings for people."""
