"""The searches by one periodogram, and that of the ASAS-SN paper."""
