"""Turning a table of the config into the jobs behind it."""
