"""These readers turn a data file of any supported format into rows of named cells."""
