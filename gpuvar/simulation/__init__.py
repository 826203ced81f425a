"""Labelled light curves: made stars, and real ones observed again under worse conditions."""
