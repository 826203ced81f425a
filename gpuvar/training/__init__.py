"""Fitting models to labelled light curves."""
