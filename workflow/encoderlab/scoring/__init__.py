"""Counts and the metrics that follow from them."""
