"""Brings each star's rows together, wherever they lie in the input."""
