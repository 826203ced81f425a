"""Positions, colours and distances from catalogues, joined to light curves."""

from gpuvar.crossmatch.join import StarTables, with_stars

__all__ = ["StarTables", "with_stars"]
