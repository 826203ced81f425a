"""Positions, colours and distances from catalogues, joined to light curves."""

from gpuvar.matching.join import StarTables, with_stars

__all__ = ["StarTables", "with_stars"]
