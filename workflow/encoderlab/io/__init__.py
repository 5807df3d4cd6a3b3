"""Readers that turn a file of any format into rows of named cells."""
