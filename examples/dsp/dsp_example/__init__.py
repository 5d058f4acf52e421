"""A small compiler that embeds Stretto, for a core with a multiply-accumulate instruction."""
