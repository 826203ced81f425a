"""Figures of single stars. Only `figure` and `panels` import matplotlib."""
