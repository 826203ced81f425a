"""Which survey's format a table is in, and its measurements as that format declares them."""
